"""What a node filter provides. It follows the cycle through the ledger's listeners."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from engine.model.pods import Pod
from engine.model.reasons import NodeCause, Reason
from engine.volcano.conf import Conf, PluginConf
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.vectors import Floats, Indexes, Mask

# The weighted scores of these nodes, when they are the ones compared.
Score = Callable[[Indexes], Floats]


class Check:
    """One test of the nodes, for one kind of pod.

    It keeps its own answer up to date, since only it knows which nodes a placement bears on: one
    node for a card, a whole zone for anti-affinity, every node for a skew.
    """

    cause: NodeCause
    # Volcano's Unschedulable, where preempt and reclaim still try the node, as against its
    # UnschedulableAndUnresolvable.
    curable = True
    prefiltered = False  # Kubernetes counts once for each attempt, before any eviction
    fixed = False  # its answer is the same throughout a cycle

    def passing(self) -> Mask:
        """Callers do not change it."""
        raise NotImplementedError

    def explain(self, task: Task, refused: Mask) -> Reason | None:
        """`refused` are the nodes to speak of. All of them fail the test."""
        return None

    def note_tested(self, nodes: Mask) -> None:
        """Volcano has run the test on these nodes, which may leave traces."""

    def can_reserve(self, node: int) -> bool:
        """Whether a pod that is put on the node without the test gets what it needs there."""
        return True

    def passes_without(self, node: int, gone: Sequence[Task]) -> bool:
        """In topology-aware preemption's dry run, which repeats only some tests."""
        return True

    def ever_passing(self) -> Mask | None:
        """The nodes that could pass on an empty cluster, whatever the queue. None: any node."""
        return None

    def at_most(self, pods: Floats) -> Floats:
        """Lower how many such pods each node of the empty cluster holds."""
        return pods


class Constraints(Struct, eq=False):
    """What one plugin asks of the nodes for a pod. Pods that it treats alike share one."""

    checks: tuple[Check, ...] = ()
    scores: tuple[Score, ...] = ()


class FilterPlugin:
    def constraints(self, pod: Pod) -> Constraints | None:
        raise NotImplementedError


def active_predicates(conf: Conf) -> PluginConf | None:
    plugin = conf.plugin("predicates")
    return plugin if plugin and plugin.enabled("enablePredicate") else None


def predicate_enabled(conf: Conf, test: str) -> bool:
    """Whether the predicates plugin runs this test of Kubernetes."""
    plugin = active_predicates(conf)
    return plugin is not None and plugin.arguments.boolean(f"predicate.{test}Enable", default=True)


def score_weight(conf: Conf, name: str, default: int) -> int:
    """The weight that the nodeorder plugin gives to this score of Kubernetes."""
    plugin = conf.plugin("nodeorder")
    if plugin is None:
        return 0
    return conf.times_scored("nodeorder") * plugin.arguments.integer(f"{name}.weight", default)
