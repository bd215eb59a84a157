"""One module for each of Volcano's plugins that is modelled. Predicates are in cycle/filters.py."""

from engine.cycle.plugin import Plugin
from engine.plugins.binpack import Binpack
from engine.plugins.capacity import Capacity
from engine.plugins.conformance import Conformance
from engine.plugins.drf import Drf
from engine.plugins.gang import Gang
from engine.plugins.nodeorder import NodeOrder
from engine.plugins.overcommit import Overcommit
from engine.plugins.pdb import Pdb
from engine.plugins.priority import Priority
from engine.plugins.proportion import Proportion
from engine.plugins.resourcequota import ResourceQuota
from engine.plugins.sla import Sla

PLUGINS: dict[str, type[Plugin]] = {
    "binpack": Binpack,
    "capacity": Capacity,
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
