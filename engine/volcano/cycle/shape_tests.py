"""The predicates that a pod's shape and volumes settle: cordons, selectors, taints and zones."""

from collections.abc import Callable, Hashable, Iterator

import numpy as np

from engine.model.pods import PodShape
from engine.model.reasons import NodeCause
from engine.model.selectors import Taint, tolerated
from engine.model.snapshot import Node
from engine.volcano.conf import Conf
from engine.volcano.cycle.nodes import Nodes
from engine.volcano.cycle.predicates.plugin import active_predicates, predicate_enabled
from engine.volcano.cycle.vectors import Mask
from engine.volcano.cycle.volumes import Mounts, in_zones

_CORDON = Taint("node.kubernetes.io/unschedulable", effect="NoSchedule")


class ShapeTests:
    def __init__(self, nodes: Nodes, conf: Conf) -> None:
        self._nodes, self._conf = nodes, conf
        self.has_predicates = active_predicates(conf) is not None
        self._enabled: dict[str, bool] = {}
        self._masks: dict[Hashable, Mask] = {}

    def enabled(self, test: str) -> bool:
        if test not in self._enabled:
            self._enabled[test] = predicate_enabled(self._conf, test)
        return self._enabled[test]

    def of(self, shape: PodShape, mounts: Mounts) -> Iterator[tuple[NodeCause, Mask]]:
        """The nodes that pass each."""
        labels = self._nodes.labels
        if self.has_predicates and not tolerated(_CORDON, shape.tolerations):
            yield "cordoned", self._mask("cordoned", lambda node: not node.cordoned)
        if self.enabled("NodeAffinity"):
            yield "selector", labels.selected(shape)
        if self.enabled("TaintToleration"):
            yield "taint", self._nodes.tolerating(shape.tolerations)
        for terms in mounts.affinities:
            yield "volume", labels.any_of(terms)
        if (zones := mounts.zones) and self.enabled("VolumeZone"):
            yield "volume", self._mask(zones, lambda node: in_zones(zones, node.labels))

    def _mask(self, key: Hashable, test: Callable[[Node], bool]) -> Mask:
        if key not in self._masks:
            self._masks[key] = np.fromiter(map(test, self._nodes.nodes), np.bool_, len(self._nodes))
        return self._masks[key]
