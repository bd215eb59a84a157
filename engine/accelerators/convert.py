"""The one conversion from resource names to devices."""

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import NamedTuple

from engine.accelerators.cards import registered
from engine.accelerators.devices import NONE, UNKNOWN, ZERO, Amount, ByModel, Devices, Family
from engine.accelerators.memo import Memo
from engine.accelerators.nodes import NodeClass, Use
from engine.accelerators.table import MappingTable
from engine.model.pods import PodShape, combine_containers
from engine.model.policy import MappingRow, NodeCondition
from engine.model.quantity import Resources
from engine.model.snapshot import Node

# A claim under dynamic resource allocation names no amount, and is most often for GPUs.
CLAIMED = Family("GPU", "resource claims")


class Share:
    """A pod's devices. Equal shares are one object, so pods can be counted before they add."""

    def __init__(self, devices: Devices, models: ByModel) -> None:
        self.devices, self.models = devices, models


class _Offer(NamedTuple):
    capacity: Resources
    allocatable: Resources
    labels_read: set[str]
    key: object


class Converter:
    def __init__(self, rows: Iterable[MappingRow]) -> None:
        self.table = MappingTable(rows)
        self.nowhere = NodeClass(self.table)
        self.is_device: Memo[str, bool] = Memo(self.table.is_device)
        self.asks: Memo[PodShape, bool] = Memo(self._asks)
        self.shares: Memo[tuple[PodShape, NodeClass], Share] = Memo(self._share_of_alike)
        # Thousands of shapes differ only in what is no device. One stands for all those.
        self._alike: Memo[PodShape, PodShape] = Memo(self._first_alike)
        self._firsts: dict[object, PodShape] = {}
        self._sums: dict[object, Devices] = {}
        self._interned: dict[object, Share] = {}
        self._classes: dict[object, NodeClass] = {}
        self._offers: dict[tuple[int, int], tuple[Node, _Offer]] = {}
        self._labels_read: Memo[tuple[str, ...], set[str]] = Memo(self.table.labels_read)
        self._conditions: dict[str, dict[str, list[NodeCondition]]] = {
            "label": {},
            "annotation": {},
        }
        for condition in self.table.conditions:
            self._conditions[condition.source].setdefault(condition.key, []).append(condition)

    def node_class(self, node: Node) -> NodeClass:
        # Equal nodes share their mappings. Keeping the node stops those ids from being used again.
        same = id(node.capacity), id(node.allocatable)
        if same not in self._offers:
            self._offers[same] = node, self._offer(node)
        offer = self._offers[same][1]
        labels = {key: node.labels[key] for key in node.labels.keys() & offer.labels_read}
        if cards := registered(node):
            labels = dict(cards.labels) | labels
        met = [
            condition
            for source, values in (("label", node.labels), ("annotation", node.annotations))
            for key in values.keys() & self._conditions[source].keys()
            for condition in self._conditions[source][key]
            if fnmatchcase(values[key], condition.value)
        ]
        key = (frozenset(met), frozenset(labels.items()), offer.key, cards)
        if key not in self._classes:
            self._classes[key] = NodeClass(
                self.table, key[0], labels, offer.capacity, offer.allocatable, cards
            )
        return self._classes[key]

    def meeting(self, conditions: frozenset[NodeCondition]) -> NodeClass:
        """A node of which nothing is known but that it meets these."""
        if conditions and conditions not in self._classes:
            self._classes[conditions] = NodeClass(self.table, conditions)
        return self._classes.get(conditions, self.nowhere)

    def device_names(self, shape: PodShape) -> frozenset[str]:
        asked = (pair for container in shape.containers for pair in container.held.items())
        return frozenset(name for name, amount in asked if self.is_device[name] and amount)

    def container(self, resources: Resources, node: NodeClass) -> Devices:
        return {
            family: self._largest(family, uses, node)
            for family, uses in node.uses(resources).items()
        }

    def summed(self, resources: Resources) -> Devices:
        """The devices of a sum over containers, which does not tell what is on each card."""
        key = self._device_part(resources)
        if key not in self._sums:
            self._sums[key] = self._summed(resources)
        return self._sums[key]

    def _summed(self, resources: Resources) -> Devices:
        devices = {}
        for family, uses in self.nowhere.uses(resources).items():
            totals = [use for use in uses if use.row.role != "each"]
            if len(totals) == len(uses):
                devices[family] = self._largest(family, uses, self.nowhere)
            else:
                amounts = [use for use in totals if use.row.role == "amount"]
                low = self._largest(family, amounts, self.nowhere).low if amounts else ZERO
                devices[family] = _between(low, _count(uses))
        return devices

    def touched(self, resources: Resources, node: NodeClass) -> dict[Family, int]:
        """How many separate devices a container is given, however little it has of each."""
        devices = {}
        for family, uses in node.uses(resources).items():
            counts = [use.quantity for use in uses if use.row.role == "count" or _is_mig(use.name)]
            share = max(counts) if counts else self._largest(family, uses, node).low
            devices[family] = max(1, math.ceil(share))
        return devices

    def _offer(self, node: Node) -> _Offer:
        is_device = self.is_device
        allocatable = {name: amount for name, amount in node.allocatable.items() if is_device[name]}
        capacity = allocatable | {n: amount for n, amount in node.capacity.items() if is_device[n]}
        labels_read = self._labels_read[tuple(capacity)]
        return _Offer(capacity, allocatable, labels_read, (_exact(capacity), _exact(allocatable)))

    def _largest(self, family: Family, uses: list[Use], node: NodeClass) -> Amount:
        """The largest dimension is the part of the devices that others cannot use."""
        stated = _count(uses)
        cards = stated or Fraction(1)
        candidates: list[Fraction] = []
        unknown = False
        for use in uses:
            if use.row.role == "count" and use.applies:
                continue
            if units := node.units(use, family):
                on_cards = cards if use.row.role == "each" else 1
                candidates.append(on_cards * use.quantity / use.replicas / units)
            else:
                unknown = True
        named = {use.row.whole_if_missing for use in uses if use.row.role == "each"}
        if (named and self.table.tags(family) - named) or not (candidates or unknown):
            candidates.append(cards)
        low = max(candidates, default=ZERO)
        return _between(low, stated) if unknown else Amount(low, low)

    def _asks(self, shape: PodShape) -> bool:
        for container in shape.containers:
            for name, amount in container.held.items():
                if self.is_device[name] and amount:
                    return True
        return shape.resource_claims

    def _device_part(self, resources: Resources) -> object:
        is_device = self.is_device
        return tuple([(n, a.as_integer_ratio()) for n, a in resources.items() if is_device[n]])

    def _first_alike(self, shape: PodShape) -> PodShape:
        parts = [(c.role, self._device_part(c.held)) for c in shape.containers]
        return self._firsts.setdefault((shape.resource_claims, *parts), shape)

    def _share_of_alike(self, key: tuple[PodShape, NodeClass]) -> Share:
        first = self._alike[key[0]]
        return self._share(key) if first is key[0] else self.shares[first, key[1]]

    def _share(self, key: tuple[PodShape, NodeClass]) -> Share:
        shape, node = key
        containers = [(c.role, self.container(c.held, node)) for c in shape.containers]
        devices = {CLAIMED: UNKNOWN} if shape.resource_claims else {}
        for family in {family for _, found in containers for family in found}:
            parts = [(role, found.get(family, NONE)) for role, found in containers]
            bounds = combine_containers(
                [(role, {"low": part.low, "high": part.high or ZERO}) for role, part in parts]
            )
            bounded = all(part.high is not None for _, part in parts)
            devices[family] = Amount(bounds["low"], bounds["high"] if bounded else None)
        models: dict[str, Fraction] = {}
        for family, amount in sorted(devices.items()):
            if amount.low and (model := node.model(family)):
                models[model] = models.get(model, ZERO) + amount.low
        same = frozenset(devices.items()), frozenset(models.items())
        return self._interned.setdefault(same, Share(devices, models))


def _count(uses: list[Use]) -> Fraction | None:
    counts = (u.quantity / u.replicas for u in uses if u.row.role == "count" and u.applies)
    return max(counts, default=None)


def _between(low: Fraction, stated: Fraction | None) -> Amount:
    return Amount(low, stated if stated is not None and stated >= low else None)


def _is_mig(name: str) -> bool:
    """KubeRay knows a MIG instance by its name, and gives Ray one GPU for each."""
    return "/mig-" in name


def _exact(resources: Resources) -> tuple[tuple[str, tuple[int, int]], ...]:
    """A key that hashes many times faster than fractions do."""
    return tuple([(name, amount.as_integer_ratio()) for name, amount in resources.items()])
