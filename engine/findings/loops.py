"""Evictions that repeat for ever, since the victims' replacements take the freed resources back."""

from collections.abc import Iterator

from engine.model.reasons.over_time import EvictionLoop
from engine.model.results import Decisions, Finding, JobResult
from engine.text.phrases import listed

EVICTION_LOOP = "eviction-loop"
_TITLE = "Eviction loop"
_REMEDY = (
    "Let the waiting job be served first: give its queue a priority no lower than that of the "
    "victims' queue, or lower the capability of the victims' queue until their replacements no "
    "longer fit. Dropping the action from the scheduler conf also ends the evictions."
)


def loop_findings(decisions: Decisions) -> Iterator[Finding]:
    for job in decisions.jobs.values():
        if not job.reasons and not job.live:
            continue
        reasons = (*(job.live.reasons if job.live else ()), *job.reasons)
        if loop := next((r for r in reasons if isinstance(r, EvictionLoop)), None):
            victims = listed([victim.name for victim in loop.victims], most=3)
            yield Finding(
                code=EVICTION_LOOP,
                title=_TITLE,
                message=f"The {loop.action} action evicts pods of {victims} for {_name(job)} "
                "again and again. Their owners make them again, and the new pods take the "
                "freed resources back.",
                remedy=_remedy(loop),
                severity="error",
                jobs=(job.key, *(victim.job for victim in loop.victims)),
                queues=tuple(sorted({loop.queue, *(victim.queue for victim in loop.victims)})),
                evidence={"preemptor": job.key, "syncs": 0, "live": _is_live(job, decisions)},
            )


def _remedy(loop: EvictionLoop) -> str:
    if not loop.ahead:
        return _REMEDY
    return (
        f"Set priority: {loop.ahead_priority} on queue {loop.queue}, as on queue {loop.ahead}, or "
        f"lower the capability of queue {loop.ahead} to what it deserves. Dropping {loop.action} "
        "from the scheduler conf also ends the evictions."
    )


def _is_live(job: JobResult, decisions: Decisions) -> bool:
    """Whether the cluster loops as it is set now, and not only under the policy."""
    live = decisions.live_evictions
    return live is None or any(eviction.caused_by == job.key for eviction in live)


def seen_loop(victim: JobResult, preemptor: JobResult | None, syncs: int) -> Finding:
    jobs = (preemptor, victim) if preemptor else (victim,)
    cause = f" for {_name(preemptor)}, which still has not started" if preemptor else ""
    return Finding(
        code=EVICTION_LOOP,
        title=_TITLE,
        message=f"{syncs} recent syncs have each found newly evicted pods of {_name(victim)}"
        f"{cause}. Its owner keeps making them again.",
        remedy=_REMEDY,
        severity="error",
        jobs=tuple(job.key for job in jobs),
        queues=tuple(sorted({job.queue for job in jobs})),
        evidence={"preemptor": preemptor.key if preemptor else "", "syncs": syncs, "live": True},
    )


def _name(job: JobResult) -> str:
    return f"{job.key.partition('/')[0]}/{job.name}"
