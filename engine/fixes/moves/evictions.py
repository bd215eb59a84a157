"""Letting preempt or reclaim make room for a job."""

from collections.abc import Iterator
from fractions import Fraction

from engine.findings.conf.tiers import VICTIM_FLAGS, victim_tiers
from engine.fixes.edits import (
    BreakGangs,
    DropPlugin,
    MakeReclaimable,
    Move,
    SetAction,
    SetFlag,
    SetLimit,
    SetQueuePriority,
)
from engine.fixes.moves.limits import lower_limit, raise_limit, share_moves
from engine.fixes.situation import Situation
from engine.model.reasons import (
    ClusterOvercommit,
    NoEviction,
    NoNodeFits,
    PreemptDidNotHelp,
    QueueCapability,
    QueueShare,
    Shortfall,
)
from engine.model.reasons.over_time import EvictionLoop
from engine.model.requests import pod_request
from engine.volcano.webhook import Limit

# Critical pods and jobs of higher priority stay protected, whatever that costs the waiting job.
_MAY_BE_SWITCHED_OFF = ("gang", "drf", "pdb")
_PROTECTING: tuple[Limit, ...] = ("deserved", "guarantee")
_CHOOSERS = {"preempt": ("priority",), "reclaim": ("proportion", "capacity")}


def eviction_moves(situation: Situation) -> Iterator[Move]:
    conf = situation.conf
    if situation.stuck_pods:
        return  # Volcano evicts only for a job that lacks its minimum.
    for loop in situation.reasons(EvictionLoop):
        yield [SetQueuePriority(queue=loop.queue, value=loop.ahead_priority)] if loop.ahead else []
        yield from _keep_victims_out(situation, loop)
    if situation.reasons(QueueShare) and conf.plugin("capacity"):
        yield [DropPlugin(plugin="proportion")]
    if situation.job.verdict == "held":
        # Dropping enqueue also lifts quotas and caps, so it is no answer to those.
        limits = situation.reasons(Shortfall)
        if limits and all(isinstance(r, QueueCapability | ClusterOvercommit) for r in limits):
            yield [SetAction(action="enqueue", value=False)]
        return
    for reason in situation.reasons(NoEviction):
        action = "preempt" if isinstance(reason, PreemptDidNotHelp) else "reclaim"
        if not _has_rivals(situation, action):
            continue
        if reason.by_gang:
            yield [BreakGangs(action=f"gang{action}")] if "whole-bundle" in reason.causes else []
        elif action not in conf.actions:
            yield [SetAction(action=action, value=True)]
            continue
        else:
            yield from _past_plugins(situation, action, reason)
        if action == "reclaim":
            yield from _past_shares(situation, reason)


def _keep_victims_out(situation: Situation, loop: EvictionLoop) -> Iterator[Move]:
    """With a lower capability, the victims' replacements no longer fit into their queue."""
    for miss in situation.reasons(NoNodeFits):
        resource = miss.resource or ""
        asked = sum(pod_request(pod.shape).get(resource, 0) for pod in situation.missing_pods)
        for name in sorted({victim.queue for victim in loop.victims} - {loop.queue}):
            held = Fraction(situation.decisions.queues[name].allocated.get(resource, 0))
            if held > asked > 0 and held.denominator == 1:
                start = situation.queues[name].capability.get(resource, held)
                yield [
                    SetLimit(
                        queue=name,
                        field="capability",
                        resource=resource,
                        start=start,
                        value=held - asked,
                        too_little=held,
                    )
                ]


def _has_rivals(situation: Situation, action: str) -> bool:
    """Whether any queue that the action takes from holds anything."""
    own = situation.job.queue
    return any(
        queue.allocated and (name == own) == (action == "preempt") and name != "root"
        for name, queue in situation.decisions.queues.items()
    )


def _past_plugins(situation: Situation, action: str, reason: NoEviction) -> Iterator[Move]:
    flag = VICTIM_FLAGS[action]
    protecting = [name for name in _MAY_BE_SWITCHED_OFF if name in reason.causes]
    for name in protecting:
        yield [SetFlag(plugin=name, flag=flag, value=False)]
    if len(protecting) > 1:
        yield [SetFlag(plugin=name, flag=flag, value=False) for name in protecting]
    tiers = victim_tiers(situation.conf, action)
    if not any(name in tier for tier in tiers for name in _CHOOSERS[action]):
        for chooser in filter(situation.conf.plugin, _CHOOSERS[action]):
            yield [SetFlag(plugin=chooser, flag=flag, value=True)]


def _past_shares(situation: Situation, reason: NoEviction) -> Iterator[Move]:
    own = situation.job.queue
    accounts = situation.decisions.queues
    if "not-reclaimable" in reason.causes:
        guarded = [q for q in accounts.values() if q.allocated and not q.reclaimable]
        yield [MakeReclaimable(queue=q.name) for q in guarded if q.name not in (own, "root")]
    lacking = {miss.resource for miss in situation.reasons(NoNodeFits) if miss.resource}
    for resource in sorted(lacking):
        asked = sum(float(pod_request(p.shape).get(resource, 0)) for p in situation.missing_pods)
        needed = accounts[own].allocated.get(resource, 0) + asked
        if not situation.conf.plugin("capacity"):
            if {"within-share", "queue-at-share"} & set(reason.causes):
                share = accounts[own].deserved.get(resource, 0)
                wanted = needed if share < needed else share + asked
                yield from share_moves(situation, resource, wanted)
            continue
        if "queue-at-share" in reason.causes:
            # If that much is deserved already, other jobs of the queue use it up in this cycle.
            deserved = float(situation.queues[own].deserved.get(resource, 0))
            wanted = needed if deserved < needed else deserved + asked
            yield raise_limit(situation, own, "deserved", resource, wanted)
        if "within-share" in reason.causes:
            yield from _take_from_others(situation, resource, asked)


def _take_from_others(situation: Situation, resource: str, asked: float) -> Iterator[Move]:
    """Lowers a queue's deserved, and its guarantee, until the job's amount counts as borrowed."""
    parents = {queue.parent for queue in situation.queues.values()}
    holders = [
        account
        for name, account in situation.decisions.queues.items()
        if name not in (situation.job.queue, "root", *parents) and resource in account.allocated
    ]
    holders.sort(key=lambda q: q.deserved.get(resource, 0) - q.allocated[resource])
    for account in holders[:2]:
        queue = situation.queues[account.name]
        kept = max(0.0, account.allocated[resource] - asked)
        if queue.deserved.get(resource, 0) <= kept and queue.guarantee.get(resource, 0) <= kept:
            kept = 0  # Its pods are larger than what is asked, and go only as a whole.
        yield [
            edit
            for field, amounts in zip(_PROTECTING, (queue.deserved, queue.guarantee), strict=True)
            if (excess := float(amounts.get(resource, 0)) - kept) > 0
            for edit in lower_limit(situation, queue.name, field, resource, excess)
        ]
