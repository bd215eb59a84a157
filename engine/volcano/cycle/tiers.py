"""How the plugins' answers are combined."""

from collections.abc import Callable, Iterable, Sequence
from functools import cmp_to_key, partial
from itertools import chain

from engine.model.reasons import EvictionObstacle, Reason
from engine.model.snapshot import Queue
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.demands import Demand
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.plugin import Plugin
from engine.volcano.cycle.subjobs import JobTopology, SubJob
from engine.volcano.cycle.vectors import Items, Request
from engine.volcano.releases import Release

Tiered = list[list[Plugin]]
JobRank = tuple[list[float], float, str]


class Tiers:
    def __init__(
        self, tiers: Sequence[Sequence[tuple[PluginConf, Plugin]]], release: Release
    ) -> None:
        self._release = release

        def tiered(question: str, flag: str) -> Tiered:
            asked = (
                [p for conf, p in tier if p.answers(question) and (not flag or conf.enabled(flag))]
                for tier in tiers
            )
            return [tier for tier in asked if tier]

        def flat(question: str, flag: str = "") -> list[Plugin]:
            return list(chain.from_iterable(tiered(question, flag)))

        self.plugins = {conf.name: plugin for conf, plugin in chain.from_iterable(tiers)}
        for plugin in self.plugins.values():
            plugin.sort_victims = self.in_victim_order
        self.admission = tiered("enqueueable", "enableJobEnqueued")
        self.recorders = flat("record", "enableJobEnqueued")
        self.limiters = flat("allocatable", "enabledAllocatable")
        self.share_keepers = flat("overused", "enabledOverused")
        self.scorers = flat("score", "enableNodeOrder")
        self.victim_tiers = {
            "preempt": tiered("preemptable", "enablePreemptable"),
            "reclaim": tiered("reclaimable", "enableReclaimable"),
        }
        self._gang_victims = tiered("gang_victims", "")
        self._subjob_ready = flat("subjob_ready", "enabledSubJobReady")
        self._subjob_pipelined = flat("subjob_pipelined", "enabledSubJobPipelined")
        self._subjob_rank = flat("subjob_rank", "enabledSubJobOrder")
        self._invalid = flat("invalid")
        self._ready = flat("ready", "enableJobReady")
        self.gangs = bool(self._ready)  # whether a job needs its minimum at once
        self._pipelined = tiered("pipelined", "enableJobPipelined")
        self._starving = next(iter(tiered("starving", "enableJobStarving")), [])
        self._preemptive = flat("preemptive", "enablePreemptive")
        self._job_rank = flat("job_rank", "enableJobOrder")
        self._task_rank = flat("task_rank", "enableTaskOrder")
        self._queue_order = flat("queue_order", "enableQueueOrder")
        self._victim_queue_order = flat("victim_queue_order")

    def invalid(self, job: Job) -> Reason | None:
        for plugin in self._invalid:
            if reason := plugin.invalid(job):
                return reason
        return None

    def schedulable(self, jobs: Iterable[Job]) -> list[Job]:
        """The jobs that the actions after enqueue work on."""
        return [job for job in jobs if not job.awaits_admission and not self.invalid(job)]

    def ready(self, job: Job) -> bool:
        for plugin in self._ready:  # noqa: SIM110 (asked for each pod; all() doubles its time)
            if not plugin.ready(job):
                return False
        return True

    def pipelined(self, job: Job) -> bool:
        for tier in self._pipelined:
            votes = [plugin.pipelined(job) for plugin in tier]
            if any(votes):
                return min(votes) >= 0
        return True

    def subjob_ready(self, job: Job, subjob: SubJob) -> bool:
        if not job.group.subgroups:
            return self.ready(job)
        return all(plugin.subjob_ready(subjob) for plugin in self._subjob_ready)

    def subjob_pipelined(self, job: Job, subjob: SubJob) -> bool:
        if not job.group.subgroups:
            return self.pipelined(job)
        return all(plugin.subjob_pipelined(subjob) for plugin in self._subjob_pipelined)

    def subjob_rank(self, subjob: SubJob) -> tuple[list[float], tuple[int, str]]:
        return [plugin.subjob_rank(subjob) for plugin in self._subjob_rank], subjob.order

    def required_subjobs(self, topology: JobTopology) -> set[SubJob]:
        """The first of each policy that are not ready, as many as its minimum still lacks."""
        required: set[SubJob] = set()
        for policy in topology.policies:
            own = [subjob for subjob in topology.subjobs if subjob.policy is policy]
            waiting = [subjob for subjob in own if not self.subjob_ready(topology.job, subjob)]
            lacking = max(0, policy.minimum - len(own) + len(waiting))
            required.update(sorted(waiting, key=self.subjob_rank)[:lacking])
        return required

    def starving(self, job: Job) -> bool:
        return bool(self._starving) and all(plugin.starving(job) for plugin in self._starving)

    def overused(self, queue: Queue) -> bool:
        for plugin in self.share_keepers:  # noqa: SIM110 (as in `ready`)
            if plugin.overused(queue):
                return True
        return False

    def allocatable(self, job: Job, request: Request) -> bool:
        for plugin in self.limiters:  # noqa: SIM110 (as in `ready`)
            if not plugin.allocatable(job, request):
                return False
        return True

    def excess(self, job: Job, request: Request) -> Items:
        return tuple(item for plugin in self.limiters for item in plugin.excess(job, request))

    def preemptive(self, job: Job, request: Request) -> bool:
        return all(plugin.preemptive(job, request) for plugin in self._preemptive)

    def score(self, demand: Demand, node: int) -> float:
        total = 0.0
        for plugin in self.scorers:
            total += plugin.score(demand, node)
        return total

    def victims(
        self, action: str, preemptor: Task, candidates: Sequence[Task]
    ) -> tuple[list[Task], tuple[str, ...]]:
        """The victims, and the plugins that agreed on them."""

        def ask(plugin: Plugin) -> list[Task]:
            question = plugin.preemptable if action == "preempt" else plugin.reclaimable
            return question(preemptor, candidates)

        return self._agreed(self.victim_tiers[action], ask)

    def gang_victims(
        self, candidates: Sequence[Task], *, reclaims: bool
    ) -> tuple[list[Task], tuple[str, ...], list[EvictionObstacle]]:
        """The same for gangpreempt and gangreclaim, with why the others were spared."""
        spared: list[EvictionObstacle] = []

        def ask(plugin: Plugin) -> list[Task]:
            offered = plugin.gang_victims(candidates, reclaims=reclaims)
            if len(offered) < len(candidates):
                spared.append(plugin.obstacle)
            return offered

        return *self._agreed(self._gang_victims, ask), spared

    def _agreed(
        self, tiers: Tiered, ask: Callable[[Plugin], list[Task]]
    ) -> tuple[list[Task], tuple[str, ...]]:
        """An empty answer is no veto: the next tier then decides alone."""
        sticks, started = self._release.empty_victims_stay_empty, False
        for tier in tiers:
            chosen: list[Task] = []
            agreed: tuple[str, ...] = ()
            for plugin in tier:
                if not (offered := ask(plugin)):
                    chosen = []
                    break
                if chosen or (started and sticks):
                    also = set(offered)
                    chosen, agreed = [t for t in chosen if t in also], (*agreed, plugin.name)
                else:
                    chosen, agreed = offered, (plugin.name,)
                started = True
            if chosen:
                return chosen, agreed
        return [], ()

    def job_rank(self, job: Job) -> JobRank:
        return [plugin.job_rank(job) for plugin in self._job_rank], job.group.created, job.key

    def job_before(self, left: Job, right: Job) -> bool:
        return self.job_rank(left) < self.job_rank(right)

    def queue_before(self, left: Queue, right: Queue) -> bool:
        for plugin in self._queue_order:
            if order := plugin.queue_order(left, right):
                return order < 0
        return (left.created, left.name) < (right.created, right.name)

    def task_before(self, left: Task, right: Task) -> bool:
        for plugin in self._task_rank:
            if order := plugin.task_rank(left) - plugin.task_rank(right):
                return order < 0
        left_index, right_index = left.index, right.index
        if left_index is not None and right_index is not None and left_index != right_index:
            return left_index < right_index
        one, other = left.pod, right.pod
        return (one.created, one.uid, one.key) < (other.created, other.uid, other.key)

    def in_task_order(self, tasks: Iterable[Task]) -> list[Task]:
        tasks = list(tasks)
        if len(tasks) < 2:
            return tasks
        indexes = [task.index for task in tasks]
        if None not in indexes and len(set(indexes)) == len(tasks):  # as in a gang of one role
            ranks = [map(plugin.task_rank, tasks) for plugin in self._task_rank]
            return [row[-1] for row in sorted(zip(*ranks, indexes, tasks, strict=True))]
        # The order is not transitive where only some names end in an index, so start from names.
        by_name = sorted(tasks, key=lambda task: task.pod.name)
        return sorted(by_name, key=cmp_to_key(self._compare_tasks))

    def _compare_tasks(self, left: Task, right: Task) -> int:
        return -1 if self.task_before(left, right) else 1

    def victim_heap(self, preemptor: Task, victims: Iterable[Task]) -> LiveHeap[Task]:
        return LiveHeap(partial(self._evicted_before, preemptor.job.queue), victims)

    def in_victim_order(self, preemptor: Task, victims: Iterable[Task]) -> list[Task]:
        return self.victim_heap(preemptor, victims).drain()

    def loses_first(self, preemptor: Queue, left: Queue, right: Queue) -> bool:
        for plugin in self._victim_queue_order:
            if order := plugin.victim_queue_order(left, right, preemptor):
                return order < 0
        return not self.queue_before(left, right)

    def _evicted_before(self, preemptor: Queue, left: Task, right: Task) -> bool:
        one, other = left.job, right.job
        if one.queue is not other.queue and not self._release.victims_ignore_queues:
            return self.loses_first(preemptor, one.queue, other.queue)
        if one is not other:
            if self._release.youngest_job_loses:
                return not self.job_before(one, other)
            for plugin in self._job_rank:
                if (rank := plugin.job_rank(one)) != (other_rank := plugin.job_rank(other)):
                    return rank > other_rank
        return not self.task_before(left, right)
