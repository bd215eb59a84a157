"""The jobs whose end lets a job start."""

from collections.abc import Collection
from contextlib import suppress

from engine.fixes.free_resources import FreeResources
from engine.fixes.moves.jobs import cover
from engine.fixes.prover import PACKING_CYCLES, OutOfBudgetError, Prover
from engine.fixes.situation import Situation
from engine.model.reasons import NoNodeFits, QueueShare, SharingConsent, Shortfall
from engine.model.reasons.placement import NoCardFits, PodAffinityUnmet
from engine.model.reasons.topology import NoHyperNodeFits
from engine.simulation.preemptors import is_small
from engine.simulation.removal import after_end_of

_MOST_ROUNDS = 25


def starts_after(prover: Prover, idle: Collection[str], *, has_fix: bool) -> tuple[str, ...]:
    """Empty if no such jobs were found. Idle jobs never end by themselves, so they are left out.

    A large cluster affords few cycles, so a job without a fix gets a long list rather than none.
    """
    baseline = prover.baseline
    if baseline.job.can_never_run:
        return ()

    def after(keys: set[str]) -> Situation:
        return prover.evaluate(after_end_of(baseline.snapshot, keys), baseline.policy)

    proved: set[str] = set()
    with suppress(OutOfBudgetError):
        ended: set[str] = set()
        situation = baseline
        for _ in range(_MOST_ROUNDS):
            prover.spend(PACKING_CYCLES if situation.reasons(NoNodeFits) else 0)
            more = _in_the_way(situation, baseline, idle)
            if ended and not has_fix and not is_small(baseline.snapshot):
                more |= _ahead_in_queue(baseline, idle) - ended
            if not more:
                return ()
            ended |= more
            if (situation := after(ended)).solved:
                proved = ended
                break
        # Ever smaller parts are left out, so that a few cycles already cut a long list down.
        size = len(proved) // 2
        while size:
            keys = sorted(proved)
            for first in range(0, len(keys), size):
                fewer = proved - set(keys[first : first + size])
                if fewer and after(fewer).solved:
                    proved = fewer
            size //= 2
    return tuple(sorted(proved))


def _ahead_in_queue(baseline: Situation, idle: Collection[str]) -> set[str]:
    """Where many jobs wait, they take what a few ends free. An empty queue is served first."""
    own = baseline.job
    return {
        key
        for key, job in baseline.decisions.jobs.items()
        if job.queue == own.queue
        and job.verdict != "finished"
        and (job.position or 0) < (own.position or 0)
        and not job.can_never_run
        and key not in idle
    }


def _in_the_way(situation: Situation, baseline: Situation, idle: Collection[str]) -> set[str]:
    def will_end(key: str) -> bool:
        job = baseline.decisions.jobs.get(key)
        return bool(job and not job.can_never_run and key not in (baseline.job.key, *idle))

    keys: set[str] = set()
    for reason in situation.reasons(Shortfall):
        holders = [holder for holder in reason.holders if will_end(holder.job)]
        short = reason.requested - reason.available
        short -= sum(holder.amount for holder in holders if holder.job in keys)
        keys.update(h.job for h in cover([h for h in holders if h.job not in keys], short))
    for miss in situation.reasons(NoHyperNodeFits):
        holders = [h for h in miss.holders if will_end(h.job) and h.job not in keys]
        lack = (miss.requested or 0) - (miss.available or 0)
        keys.update(holder.job for holder in cover(holders, max(lack, 1)))
    if situation.reasons(NoNodeFits):
        keys.update(FreeResources(situation).jobs_in_the_way(keys, will_end))
    if not keys:
        keys = _placement_blockers(situation) or _indirectly_in_the_way(situation)
    return set(filter(will_end, keys))


def _indirectly_in_the_way(situation: Situation) -> set[str]:
    """Holders of what is not counted in amounts, and the rivals that shrink a queue's share."""
    if named := {
        holder.job
        for reason in situation.job.reasons
        if isinstance(reason, SharingConsent | NoNodeFits)
        for holder in reason.holders
    }:
        return named
    if not situation.reasons(QueueShare) and not any(
        count.cause == "ports" for miss in situation.reasons(NoNodeFits) for count in miss.causes
    ):
        return set()
    jobs = situation.decisions.jobs.values()
    return {job.key for job in jobs if job.verdict in ("running", "starts", "preempts", "evicted")}


def _placement_blockers(situation: Situation) -> set[str]:
    """The jobs that hold the nearest cards, or whose pods close nodes to this one."""
    reasons = (r for r in situation.job.reasons if isinstance(r, NoCardFits | PodAffinityUnmet))
    return {key for reason in reasons for key in reason.jobs}
