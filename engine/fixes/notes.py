"""What to know about a waiting job besides its fixes."""

from collections.abc import Iterator

from engine.fixes.jobs import is_ownerless
from engine.fixes.situation import Situation
from engine.model.reasons import (
    ClaimUnusable,
    HierarchyBroken,
    NamespaceQuota,
    PodsGated,
    QueueMissing,
    Reason,
    Shortfall,
    TooFewPods,
)
from engine.model.reasons.deadlocks import DependsOn, RolloutStalled
from engine.model.results import JobResult
from engine.simulation.effects import BLOCKED
from engine.text.doubts import describe_doubts
from engine.text.reasons import describe
from engine.text.spelling import meant_by

ALLOWED_BY_POLICY = (
    "The policy already lets this job start, but the cluster is not set that way and the job goes "
    "on waiting. Apply the policy to the cluster. The fixes here are for the cluster as it is set."
)
_MOST_HOLDERS = 3


def caveats(job: JobResult) -> list[str]:
    notes = []
    if job.live and job.live.verdict not in BLOCKED and job.verdict in BLOCKED:
        notes.append(
            "Only the policy keeps this job waiting. As the cluster is set now, its verdict is "
            f"“{job.live.verdict}”; what follows is about the policy."
        )
    if job.doubts:
        notes.append(" ".join(["This is not certain.", *describe_doubts(job.doubts)]))
    return notes


def wrong_queue(situation: Situation) -> Iterator[str]:
    """Where the job is probably in the wrong queue, and no patch can move it."""
    if is_ownerless(situation.group):
        return
    if situation.reasons(QueueMissing) and (
        meant := meant_by(situation.job.queue, situation.queues)
    ):
        yield f"If queue {meant} was meant, submit the job again to that one."
    for reason in situation.reasons(HierarchyBroken):
        if reason.cause == "job-in-parent" and situation.job.key in reason.jobs:
            yield "Its queue has children. Delete the job, and submit it to a queue that has none."


def stuck_holders(situation: Situation) -> Iterator[str]:
    """Admitted jobs in its way that no free resources would start. Mending them frees nothing
    now, but they then run and end."""
    keys = (holder.job for reason in situation.reasons(Shortfall) for holder in reason.holders)
    jobs = (situation.decisions.jobs[key] for key in dict.fromkeys(keys))
    stuck = [
        (job, cause)
        for job in jobs
        if job.verdict == "waits" and (cause := next(filter(_is_its_own, job.reasons), None))
    ]
    for job, cause in stuck[:_MOST_HOLDERS]:
        name = situation.decisions.name_of(job.key)
        yield f"{name} reserves what this job needs, and cannot start. {describe(cause)}"
    if (more := len(stuck) - _MOST_HOLDERS) > 0:
        yield f"The same goes for {more:,} more of the jobs that its reasons name."


def _is_its_own(reason: Reason) -> bool:
    kinds = (ClaimUnusable, PodsGated, DependsOn, RolloutStalled, TooFewPods, NamespaceQuota)
    return isinstance(reason, kinds)
