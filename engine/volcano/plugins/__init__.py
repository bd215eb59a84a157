"""One module for each of Volcano's plugins that is modelled.

Those that filter nodes are in cycle/predicates/, and network-topology-aware is cycle/network.py.
"""

from collections.abc import Container

from engine.volcano.conf import PluginConf
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.plugin import Plugin
from engine.volcano.plugins.binpack import Binpack
from engine.volcano.plugins.capacity import Capacity
from engine.volcano.plugins.cdp import Cdp
from engine.volcano.plugins.conformance import Conformance
from engine.volcano.plugins.drf import Drf
from engine.volcano.plugins.gang import Gang
from engine.volcano.plugins.hdrf import HierarchicalDrf
from engine.volcano.plugins.nodeorder import NodeOrder
from engine.volcano.plugins.old_capacity import OldCapacity
from engine.volcano.plugins.overcommit import Overcommit
from engine.volcano.plugins.pdb import Pdb
from engine.volcano.plugins.priority import Priority
from engine.volcano.plugins.proportion import Proportion
from engine.volcano.plugins.resourcequota import ResourceQuota
from engine.volcano.plugins.sla import Sla

PLUGINS: dict[str, type[Plugin]] = {
    "binpack": Binpack,
    "capacity": Capacity,
    "cdp": Cdp,
    "conformance": Conformance,
    "drf": Drf,
    "gang": Gang,
    "nodeorder": NodeOrder,
    "overcommit": Overcommit,
    "pdb": Pdb,
    "priority": Priority,
    "proportion": Proportion,
    "resourcequota": ResourceQuota,
    "sla": Sla,
}


def open_plugin(ledger: Ledger, conf: PluginConf) -> Plugin:
    if conf.name == "capacity" and ledger.release.reclaims_unrelated_pods:
        return OldCapacity(ledger, conf)
    if conf.name == "drf" and conf.enabled("enableHierarchy"):
        return HierarchicalDrf(ledger, conf)
    return PLUGINS[conf.name](ledger, conf)


def open_plugins(ledger: Ledger, names: Container[str]) -> dict[str, Plugin]:
    """Those of `names` that the conf lists, in its order and once each."""
    listed = dict.fromkeys(entry.name for entry in ledger.conf.plugins() if entry.name in names)
    entries = filter(None, map(ledger.conf.plugin, listed))
    return {entry.name: open_plugin(ledger, entry) for entry in entries}
