"""The books of one cycle. All that it reserves, places or evicts goes here, not in the snapshot."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from engine.model.reasons import MAX_HOLDERS, Reason
from engine.model.reasons.releases import SchedulerCrashes
from engine.model.results import EvictingAction
from engine.model.snapshot import Queue, Snapshot
from engine.volcano.conf import Conf, PluginConf
from engine.volcano.cycle.cluster_info import ClusterInfo
from engine.volcano.cycle.jobs import (
    EVICTED,
    NO_NODE,
    PENDING,
    PIPELINED,
    RUNNING,
    Job,
    Status,
    Task,
)
from engine.volcano.releases import Behaviour, Release
from engine.volcano.releases.blame import blame


class Victim(Struct, frozen=True):
    preemptor: Task
    action: EvictingAction
    plugins: tuple[str, ...]


def _hides_undone_victims(predicates: PluginConf | None, release: Release) -> bool:
    """The predicates plugin tries to reserve such a pod's volumes and devices again.

    That fails for a pod that was never pending in this cycle, and it is not put back in the view.
    """
    if predicates is None or not release.undone_victims_stay_hidden:
        return False
    return any(
        predicates.arguments.boolean(f"predicate.{test}Enable", default=True)
        for test in ("VolumeBinding", "DynamicResourceAllocation")
    )


class Ledger(ClusterInfo):
    def __init__(
        self,
        snapshot: Snapshot,
        queues: Mapping[str, Queue],
        conf: Conf,
        now: float,
        explains: Callable[[str], bool],
    ) -> None:
        super().__init__(snapshot, queues, conf)
        self.now, self._explains = now, explains
        self.most_holders = MAX_HOLDERS  # that one reason names
        self.listeners: list[Callable[[Task, int], None]] = []
        self.moved: list[Task] = []  # once for each change, undone or not
        self.victims: dict[Task, Victim] = {}
        self.reasons: dict[Job, list[Reason]] = {}
        self.blamed: dict[Job, list[Reason]] = {}  # the release's behaviours that a job ran into
        self.crash: SchedulerCrashes | None = None
        self._predicates = conf.plugin("predicates")
        self._hides_undone_victims = _hides_undone_victims(self._predicates, self.release)
        self._out_of_view: set[Task] = set()
        self.pipelined: dict[Task, None] = {}

    def explains(self, job: Job) -> bool:
        return self._explains(job.key)

    def note(self, job: Job, *reasons: Reason) -> None:
        noted = self.reasons.setdefault(job, [])
        noted.extend(reason for reason in reasons if reason not in noted)

    def blame(self, job: Job, behaviour: Behaviour) -> None:
        """Name the behaviour after the job's reasons, should it end the cycle without its pods."""
        if self.explains(job):
            blamed, reason = self.blamed.setdefault(job, []), blame(self.release, behaviour)
            if reason not in blamed:
                blamed.append(reason)

    def place(self, task: Task, node: int, status: Status) -> None:
        task.node = node
        task.job.set_status(task, status)
        self._book_placement(task, 1)

    def unplace(self, task: Task) -> None:
        self._book_placement(task, -1)
        task.node = NO_NODE
        task.job.set_status(task, PENDING)

    def evict(self, task: Task, victim: Victim) -> None:
        task.job.set_status(task, EVICTED)
        self.victims[task] = victim
        task.job.ready -= 1
        self._book(task, -1, now=False)
        if task not in self._out_of_view:
            self._show(task, -1)

    def unevict(self, task: Task) -> None:
        task.job.set_status(task, RUNNING)  # as in Volcano, even if it was Bound
        del self.victims[task]
        task.job.ready += 1
        self._book(task, 1, now=False)
        if self._hides_undone_victims:
            self._out_of_view.add(task)
        else:
            self._show(task, 1)

    def _show(self, task: Task, sign: int) -> None:
        if self._predicates:  # no other plugin keeps the view up to date
            self.nodes.show(task, sign)

    def _book_placement(self, task: Task, sign: int) -> None:
        job, now = task.job, task.status is not PIPELINED
        job.pending -= sign
        job.pending_best_effort -= sign * task.best_effort
        if now:
            job.ready += sign
        else:
            job.pipelined += sign
            if sign > 0:
                self.pipelined[task] = None
            else:
                del self.pipelined[task]
        self._book(task, sign, now=now)
        self._show(task, sign)

    def _book(self, task: Task, sign: int, *, now: bool) -> None:
        self.nodes.take(task, sign, now=now)
        allocated = self.allocated[task.job.index]
        for dim, amount in task.demand.items:
            allocated[dim] += sign * amount
        if self.topologies and (topology := self.topologies.get(task.job)):
            topology.follow(task, sign)
        for listener in self.listeners:
            listener(task, sign)
        self.moved.append(task)
        self.node_use.moves[task.node].append((task, sign))
