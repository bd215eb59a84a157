"""What the nodes offer, and so which models a pod without a node could be placed on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property

from engine.accelerators.convert import Converter
from engine.accelerators.devices import ZERO, add_exact
from engine.accelerators.eligibility import NodeChoice
from engine.accelerators.members import Members
from engine.accelerators.memo import Memo
from engine.accelerators.model_names import matches_model
from engine.accelerators.nodes import NodeClass
from engine.model.pods import PodShape
from engine.model.quantity import Resources
from engine.model.snapshot import Node

# Devices that have no node yet, by the models that they could be of. One without a label is "".
Claims = Mapping[frozenset[str], Fraction]


class Offers:
    def __init__(self, nodes: Mapping[NodeClass, Sequence[Node]], converter: Converter) -> None:
        self.nodes, self._converter = nodes, converter
        self._possible: dict[object, list[NodeClass]] = {}
        self._of_shape: Memo[PodShape, Claims] = Memo(self._claim_of_shape)
        self.ways_to_ask: Memo[str, set[frozenset[str]]] = Memo(self._ways_to_ask)

    @classmethod
    def of(cls, nodes: Iterable[Node], converter: Converter) -> "Offers":
        by_class = defaultdict(list)
        for node in nodes:
            by_class[converter.node_class(node)].append(node)
        return cls(by_class, converter)

    @cached_property
    def classes(self) -> Mapping[str, NodeClass]:
        """By node name. A pod with no node, or with one that is gone, is nowhere."""
        classes: Memo[str, NodeClass] = Memo(lambda _: self._converter.nowhere)
        classes.update((node.name, each) for each, nodes in self.nodes.items() for node in nodes)
        return classes

    @cached_property
    def models(self) -> list[str]:
        named = {node.model(family) for node in self.nodes for family in node.owned}
        return sorted(filter(None, named))

    def matching(self, name: str) -> tuple[str, ...]:
        return tuple(model for model in self.models if matches_model(name, model))

    def possible_classes(
        self, names: Collection[str], choice: NodeChoice | None
    ) -> list[NodeClass]:
        """Those of the nodes that offer one of the names, and that the choice allows."""
        key = frozenset(names), choice
        if key not in self._possible:
            self._possible[key] = [
                node_class
                for node_class, nodes in self.nodes.items()
                if any(map(node_class.capacity.get, names))
                and (choice is None or any(map(choice.allows, nodes)))
            ]
        return self._possible[key]

    def claims(self, members: Iterable[Members], left: Resources) -> Claims:
        """`left` is a sum that no known pod asks for, so it could be on any node."""
        parts = [(self._of_shape[member.shape], member.pods) for member in members]
        for family, amount in self._converter.summed(left).items():
            names = [use.name for use in self._converter.nowhere.uses(left)[family]]
            asked = {name: left[name] for name in names}
            nodes = self.possible_classes(names, None)
            models = frozenset(node.model(f) for node in nodes for f in node.uses(asked))
            parts.append(({models: amount.low}, 1))
        return {models: n for models, n in add_exact(parts).items() if n and any(models)}

    def _claim_of_shape(self, shape: PodShape) -> Claims:
        """A slice is another fraction on each model, and the least of them is sure."""
        converter = self._converter
        nodes = self.possible_classes(converter.device_names(shape), NodeChoice.of(shape))
        shares = [converter.shares[shape, node] for node in nodes]
        models = frozenset(model for share in shares for model in share.models or [""])
        return {models: min((n for share in shares for n in share.models.values()), default=ZERO)}

    def _ways_to_ask(self, name: str) -> set[frozenset[str]]:
        """The resource names under which pods get the models that a name in policy matches."""
        ways = set()
        for node in self.nodes:
            for family, uses in node.uses(node.capacity).items():
                if matches_model(name, node.model(family)):
                    # A name that sizes a slice stands beside the one that counts the slices.
                    sizing = frozenset(use.name for use in uses if use.row.role == "each")
                    counting = {frozenset([use.name]) for use in uses if use.name not in sizing}
                    ways |= counting or {sizing}
        return ways
