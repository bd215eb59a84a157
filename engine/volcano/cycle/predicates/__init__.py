"""Node filters and scores that depend on more than a pod's shape and a node's room."""

from collections.abc import Iterator

from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.predicates.affinity import InterPodAffinity
from engine.volcano.cycle.predicates.deviceshare import DeviceShare
from engine.volcano.cycle.predicates.drivers import VolumeDrivers
from engine.volcano.cycle.predicates.nodegroup import NodeGroup
from engine.volcano.cycle.predicates.plugin import FilterPlugin
from engine.volcano.cycle.predicates.residents import Residents
from engine.volcano.cycle.predicates.spread import TopologySpread
from engine.volcano.cycle.predicates.strategy_fit import ResourceStrategyFit

FILTER_PLUGINS = {
    "nodegroup": NodeGroup,
    "resource-strategy-fit": ResourceStrategyFit,
    "deviceshare": DeviceShare,
}


def filter_plugins(ledger: Ledger) -> Iterator[FilterPlugin]:
    """Only those that the cluster uses, so that the others cost nothing."""
    for name, plugin in FILTER_PLUGINS.items():
        if conf := ledger.conf.plugin(name):
            yield plugin(ledger, conf)
    nodes = ledger.nodes.nodes
    drivers = ledger.dims.drivers()
    if lacking := [name for name in drivers if any(name not in n.volume_limits for n in nodes)]:
        yield VolumeDrivers(ledger, lacking)
    ruled = [shape for shape in ledger.demands.of if shape.pod_terms or shape.topology_spread]
    if ruled:
        residents = Residents(ledger)
        if any(shape.pod_terms for shape in ruled):
            yield InterPodAffinity(ledger, residents)
        if any(shape.topology_spread for shape in ruled):
            yield TopologySpread(ledger, residents)
