"""Changing the waiting job itself, or releasing the idle ones in its way."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from engine.findings.reservations import IdleReservation
from engine.fixes.edits import (
    DeleteJob,
    Move,
    SetMinimum,
    SetPriorityClass,
    SetQueuePriority,
    SurgeAtOnce,
    TrimReservation,
)
from engine.fixes.jobs import is_editable, is_ownerless, over_reserved, pods_of
from engine.fixes.situation import Situation
from engine.model.reasons import (
    ClusterOvercommit,
    GangIncomplete,
    Holder,
    NeverFits,
    NoNodeFits,
    PreemptDidNotHelp,
    QueueShare,
    Shortfall,
    TooFewPods,
)
from engine.model.reasons.deadlocks import DependsOn, PoolDeadlock, RolloutStalled
from engine.simulation.effects import STARTING

_MOST_RELEASES = 50


def cover(holders: Sequence[Holder], short: float) -> list[Holder]:
    """Few and small holders that together hold `short`, or all if they do not."""
    left, chosen = sorted(holders, key=lambda holder: (holder.amount, holder.job)), []
    while left and short > 0:
        holder = next((h for h in left if h.amount >= short), left[-1])
        left.remove(holder)
        chosen.append(holder)
        short -= holder.amount
    return chosen


def deletion_moves(situation: Situation, idle: Mapping[str, IdleReservation]) -> Iterator[Move]:
    jobs = situation.decisions.jobs
    others = {key: r for key, r in idle.items() if key in jobs and key != situation.job.key}
    abandoned = {key for key, r in others.items() if r.cause in ("finished", "pods-left", "gone")}
    for allowed in (abandoned, others.keys()):
        keys = {
            holder.job
            for reason in situation.reasons(Shortfall)
            for holder in cover(
                [h for h in _reservers(situation, reason, others) if h.job in allowed],
                reason.requested - reason.available,
            )
        }
        yield [
            DeleteJob(job=key, abandoned=key in abandoned) for key in sorted(keys)[:_MOST_RELEASES]
        ]
    for deadlock in situation.reasons(PoolDeadlock):
        youngest = max(deadlock.holders, key=lambda holder: (jobs[holder.job].created, holder.job))
        yield [DeleteJob(job=youngest.job, abandoned=False, deadlocked=True)]
    on_nodes = sorted(key for key, r in others.items() if r.cause == "pods-left")
    for miss in situation.reasons(NoNodeFits):
        nearest = [holder.job for holder in miss.holders if holder.job in on_nodes]
        for chosen in (nearest, on_nodes[:_MOST_RELEASES]):
            yield [DeleteJob(job=key, abandoned=True) for key in chosen]


def _reservers(
    situation: Situation, reason: Shortfall, idle: Mapping[str, IdleReservation]
) -> Iterator[Holder]:
    """The idle jobs that count against the limit. A reason names only the largest holders."""
    named = {holder.job: holder for holder in reason.holders}
    queue = getattr(reason, "queue", None)
    for key, reservation in idle.items():
        group = reservation.group
        amount = float(reservation.resources.get(reason.resource, 0))
        if key in named:
            yield named[key]
        elif isinstance(reason, QueueShare):
            # Pending pods enlarge their queue's share, at the cost of the others'.
            if amount and group.queue != queue and situation.decisions.jobs[key].pods:
                yield Holder(key, group.known_name, amount)
        elif amount and reason.more_holders and queue in (None, group.queue):
            yield Holder(key, group.known_name, amount)


def job_moves(situation: Situation) -> Iterator[Move]:
    group = situation.group
    if situation.reasons(RolloutStalled):
        yield [SurgeAtOnce(job=situation.job.key)]
    if not situation.stuck_pods and is_editable(situation.owners, group):
        yield _fewer_pods(situation)
        yield _higher_class(situation)
    if (
        is_ownerless(group)
        and situation.job.verdict == "held"
        and over_reserved(group, pods_of(situation.snapshot, group))
    ):
        yield [TrimReservation(job=situation.job.key)]
    yield _first_in_line(situation)


def _fewer_pods(situation: Situation) -> Move:
    minimum = situation.group.min_member
    counts = [r.available for r in situation.reasons(GangIncomplete)]
    counts += [r.available for r in situation.reasons(TooFewPods) if not r.role]
    counts += [r.available for r in situation.reasons(DependsOn)]
    for reason in situation.job.reasons:
        if not isinstance(reason, Shortfall | NeverFits) or getattr(reason, "scope", "") == "pod":
            continue
        if reason.requested and reason.available:
            counts.append(math.floor(minimum * reason.available / reason.requested))
    count = min(counts, default=0)
    if not 0 < count < minimum:
        return []
    start = Fraction(minimum)
    return [SetMinimum(job=situation.job.key, start=start, value=Fraction(count), too_little=start)]


def _rivals(situation: Situation) -> list[tuple[str, int]]:
    """The queue and priority of each job that gets in this cycle what this one waits for."""
    jobs = situation.decisions.jobs
    if situation.job.verdict == "held":
        pending = (jobs[g.key] for g in situation.snapshot.groups if g.awaits_admission)
        return [(job.queue, job.priority) for job in pending if job.admitted]
    return [
        (job.queue, job.priority)
        for job in jobs.values()
        if job.verdict in STARTING or job.placed or job.pipelined
    ]


def _higher_class(situation: Situation) -> Move:
    job = situation.job
    above = [priority for queue, priority in _rivals(situation) if queue == job.queue]
    if job.verdict == "held" and not situation.reasons(Shortfall):
        return []
    floor = max(above, default=None)
    if any("priority" in reason.causes for reason in situation.reasons(PreemptDidNotHelp)):
        floor = job.priority
    if floor is None or floor < job.priority or not situation.conf.plugin("priority"):
        return []
    higher = [
        (cls.value, cls.name)
        for cls in situation.snapshot.priority_classes
        if cls.value > max(floor, job.priority) and not cls.name.startswith("system-")
    ]
    return [SetPriorityClass(job=job.key, value=min(higher)[1])] if higher else []


def _first_in_line(situation: Situation) -> Move:
    """Lets its queue choose before those that take the free room in this cycle."""
    own = situation.job.queue
    if not any(isinstance(r, NoNodeFits | ClusterOvercommit) for r in situation.job.reasons):
        return []
    ahead = [situation.queues[queue].priority for queue, _ in _rivals(situation) if queue != own]
    if not ahead or max(ahead) < situation.queues[own].priority:
        return []
    return [SetQueuePriority(queue=own, value=max(ahead) + 1)]
