"""Whether the jobs that a cycle pipelines really start."""

from collections.abc import Callable, Collection

from msgspec import structs

from engine.model.reasons import NextCycle, NoEviction, Reason
from engine.model.reasons.over_time import EvictionLoop, OtherJob, PipelinedInVain
from engine.model.results import Eviction
from engine.model.snapshot import Snapshot
from engine.simulation.causes import Causes
from engine.simulation.step import on_eviction, replaced_at_once
from engine.simulation.timeline import Cycle, Timeline
from engine.volcano.cycle.jobs import Job, Status
from engine.volcano.cycle.vectors import Request

# Up to this many nodes, pods and PodGroups, a cycle takes a few hundredths of a second.
_SMALL_CLUSTER = 3_000
_CYCLES_ON_LARGE = 3
_CYCLES_ON_REQUEST = 8

# Runs the cycles on for some preemptors, and returns the keys of those that do not start.
Follow = Callable[[Timeline, Collection[str]], set[str]]


def is_small(snapshot: Snapshot) -> bool:
    return len(snapshot.nodes) + len(snapshot.pods) + len(snapshot.groups) <= _SMALL_CLUSTER


def suspects(cycle: Cycle, preemptors: Collection[Job]) -> list[Job]:
    """Those for which the end of the cycle already shows a sign of trouble."""
    ledger, tiers = cycle.ledger, cycle.session.tiers
    overtaken = {
        victim.preemptor.job
        for task, victim in (ledger.victims.items() if preemptors else ())
        if _comes_first(cycle, task.job, victim.preemptor.job)
        and tiers.allocatable(task.job, task.demand)
        and on_eviction(ledger, task.job, task.pod) != "fails"
    }
    return [job for job in preemptors if job in overtaken or _over_limit(cycle, job)]


def follow_to_rest(timeline: Timeline, keys: Collection[str]) -> set[str]:
    timeline.run()
    return {key for key in keys if _never_starts(timeline, key)}


def follow_suspects(timeline: Timeline, keys: Collection[str]) -> set[str]:
    """A large cluster never comes to rest, so this ends when none of them is only pipelined."""
    for _ in range(_CYCLES_ON_LARGE):
        timeline.run(1)
        pipelined = (job for job, end in timeline.last.endings.items() if end.verdict == "preempts")
        if not any(job.key in keys and timeline.start_of(job.key) is None for job in pipelined):
            break
    return {key for key in keys if _never_starts(timeline, key)}


def follow_to_start(timeline: Timeline, keys: Collection[str]) -> set[str]:
    for _ in range(_CYCLES_ON_REQUEST):
        if all(timeline.start_of(key) is not None for key in keys):
            break
        timeline.run(1)
    return {key for key in keys if timeline.start_of(key) is None}


def _never_starts(timeline: Timeline, key: str) -> bool:
    """Without a state that repeats, the last cycles must have done the same for the job."""
    if timeline.start_of(key) is not None:
        return False
    if timeline.settled or _repeated_evictions(timeline, key):
        return True
    return not any(e.caused_by == key for e in timeline.records[-1].evictions)


def _repeated_evictions(timeline: Timeline, key: str) -> list[Eviction]:
    if timeline.settled:
        return [eviction for eviction in timeline.loop if eviction.caused_by == key]
    last = [[e for e in r.evictions if e.caused_by == key] for r in timeline.records[-3:]]
    always = set.intersection(*({eviction.job for eviction in cycle} for cycle in last))
    return [eviction for eviction in last[-1] if eviction.job in always and len(last) == 3]


def _over_limit(cycle: Cycle, job: Job) -> bool:
    """Reclaim does not ask the limits that allocate will. The job's pods are in the accounts."""
    demands = {task.demand for task in job.tasks if task.status is Status.PIPELINED}
    return not all(
        cycle.session.tiers.allocatable(
            job, Request((), tuple((dim, 0.0) for dim, _ in d.asked), [0.0] * len(d.dense))
        )
        for d in demands
    )


def _comes_first(cycle: Cycle, victim: Job, preemptor: Job) -> bool:
    if victim.queue is preemptor.queue:
        return cycle.session.tiers.job_before(victim, preemptor)
    return victim.queue.priority > preemptor.queue.priority


class Fates:
    """What a timeline says of the preemptors."""

    def __init__(self, first: Cycle, timeline: Timeline) -> None:
        self._first, self._timeline = first, timeline
        self._causes = Causes(timeline.last.session)
        self._jobs = {job.key: job for job in first.ledger.jobs}
        self._last_jobs = {job.key: job for job in timeline.last.ledger.jobs}

    def loop(self, key: str) -> EvictionLoop | None:
        evictions = _repeated_evictions(self._timeline, key)
        if not evictions:
            return None
        own = self._jobs[key].queue
        victims = [self._jobs[victim] for victim in sorted({e.job for e in evictions})]
        first = max((job.queue for job in victims), key=lambda queue: queue.priority)
        ahead = first.priority > own.priority
        return EvictionLoop(
            action=evictions[0].action,
            queue=own.name,
            victims=tuple(map(other_job, victims)),
            ahead=first.name if ahead else "",
            ahead_priority=first.priority if ahead else 0,
            race=not any(replaced_at_once(task.pod) for job in victims for task in job.tasks),
        )

    def why_not_started(self, job: Job, cycle: Cycle) -> tuple[Reason, ...]:
        """`cycle` is the one that pipelined the job."""
        reasons: tuple[Reason, ...] = ()
        if later := self._last_jobs.get(job.key):
            end = self._timeline.last.endings[later]
            reasons = tuple(
                reason
                for reason in self._causes.reasons(later, structs.replace(end, verdict="waits"))
                # Where an action does pipeline the job, it is not for lack of victims.
                if not isinstance(reason, NextCycle)
                and not (end.pipelined and isinstance(reason, NoEviction))
            )
        if loop := self.loop(job.key):
            return (loop, *reasons)
        in_vain = self.in_vain(job, cycle)
        return (in_vain, *reasons) if in_vain.taken_by else (*reasons, in_vain)

    def in_vain(self, job: Job, cycle: Cycle) -> PipelinedInVain:
        promised = (task.node for task in job.tasks if task.status is Status.PIPELINED)
        nodes = sorted({cycle.ledger.nodes.nodes[node].name for node in promised})
        records = self._timeline.records
        takers = {
            node: sorted({key for r in records[1:] for key in r.bound.get(node, ())} - {job.key})
            for node in nodes
        }
        node = next((node for node in nodes if takers[node]), nodes[0])
        return PipelinedInVain(
            node=node,
            evicted=len({e.pod for r in records for e in r.evictions if e.caused_by == job.key}),
            taken_by=tuple(other_job(self._jobs[key]) for key in takers[node]),
        )


def other_job(job: Job) -> OtherJob:
    return OtherJob(job.key, job.group.known_key, job.queue.name)
