"""Raising the limits that a job runs into, each by what it is short of."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction

from msgspec import structs

from engine.fixes.edits import (
    Amount,
    Edit,
    LimitOrCap,
    Move,
    SetLimit,
    SetOvercommit,
    SetQuota,
    SetWeight,
)
from engine.fixes.situation import Situation
from engine.model.policy import CAPS
from engine.model.quantity import is_bytes
from engine.model.queue_tree import ancestors
from engine.model.quota_names import resource_of
from engine.model.reasons import (
    AcceleratorCap,
    ClusterOvercommit,
    LimitStep,
    NamespaceQuota,
    QueueCapability,
    QueueShare,
    Shortfall,
)
from engine.model.reasons.model_caps import ModelCap
from engine.volcano.webhook import MAX_WEIGHT, Limit, is_whole

_FACTOR_STEP = Fraction(1, 100)


def limit_moves(situation: Situation) -> Iterator[Move]:
    """Each move lifts all limits at once: the first ways for each, then the second ways."""
    ways = list(filter(None, (_options(situation, r) for r in situation.reasons(Shortfall))))
    for choice in range(max(map(len, ways), default=0)):
        edits = [edit for options in ways for edit in options[min(choice, len(options) - 1)]]
        # Two reasons may ask for the same edit. The later one in a move counts.
        yield sorted(edits, key=_reach)


def _options(situation: Situation, reason: Shortfall) -> list[Move]:
    needed = reason.limit + reason.requested - reason.available
    crowded = _ways(situation, reason, needed + _asked_ahead(situation, reason))
    ample = {e.target: e.value for move in crowded for e in move if isinstance(e, Amount)}
    return [
        [structs.replace(edit, ample=ample.get(edit.target, Fraction(0))) for edit in move]
        for move in _ways(situation, reason, needed)
        if move
    ]


def _asked_ahead(situation: Situation, reason: Shortfall) -> float:
    """At most how much the jobs that come before this one would take of new room."""
    own = situation.job
    keys = {
        job.key
        for job in situation.decisions.jobs.values()
        if job.verdict == own.verdict
        and (
            (job.position or 0) < (own.position or 0)
            if job.queue == own.queue
            else isinstance(reason, ClusterOvercommit)
        )
    }
    minimums = (g.min_resources for g in situation.snapshot.groups if keys and g.key in keys)
    return sum(float(minimum.get(reason.resource, 0)) for minimum in minimums if minimum)


def _reach(edit: Edit) -> Fraction:
    assert isinstance(edit, Amount)
    return abs(edit.value - edit.start)


def _rounded_up(resource: str, amount: float) -> tuple[Fraction, Fraction]:
    """The amount as someone would type it, and the step in which such amounts go."""
    if is_bytes(resource):
        fine, coarse = Fraction(2**20), Fraction(2**30)
    elif is_whole(resource_of(resource)):
        fine = coarse = Fraction(1)
    else:
        fine, coarse = Fraction(1, 1000), Fraction(1)
    value = math.ceil(round(amount / fine, 6)) * fine
    return value, coarse if value % coarse == 0 else fine


def raise_limit(
    situation: Situation, queue: str, field: LimitOrCap, resource: str, needed: float
) -> Move:
    holder = situation.policy.queues if field in CAPS else situation.queues
    start = getattr(holder[queue], field).get(resource, Fraction(0))
    value, step = _rounded_up(resource, needed)
    if field in CAPS:
        value, step = Fraction(math.ceil(round(needed, 6))), Fraction(1)
    if value <= start:
        return []
    edit = SetLimit(
        queue=queue,
        field=field,
        resource=resource,
        start=start,
        value=value,
        too_little=value - step,
        step=step,
    )
    return [edit]


def lower_limit(situation: Situation, queue: str, field: Limit, resource: str, by: float) -> Move:
    start = getattr(situation.queues[queue], field).get(resource, Fraction(0))
    cut, step = _rounded_up(resource, by)
    value = max(Fraction(0), start - cut)
    if value == start:
        return []
    edit = SetLimit(
        queue=queue,
        field=field,
        resource=resource,
        start=start,
        value=value,
        too_little=start,
        step=step,
    )
    return [edit]


def lower_in_turn(
    situation: Situation, queues: Iterable[str], field: Limit, resource: str, by: float
) -> Move:
    """Lowers the sum over the queues. Each gives all that it has before the next gives any."""
    move: Move = []
    for queue in queues:
        if by > 0:
            move += lower_limit(situation, queue, field, resource, by)
            by -= float(getattr(situation.queues[queue], field).get(resource, 0))
    return move


def _ways(situation: Situation, reason: Shortfall, needed: float) -> Iterator[Move]:
    match reason:
        case QueueCapability():
            yield from _ceiling(situation, reason.queue, reason, needed)
        case QueueShare():
            yield from share_moves(situation, reason.resource, needed)
        case AcceleratorCap():
            yield raise_limit(situation, reason.queue, "accelerator_caps", reason.resource, needed)
        case ModelCap():
            for cap in reason.caps:
                yield raise_limit(
                    situation, cap.queue, "model_caps", cap.name, cap.limit + cap.short
                )
        case NamespaceQuota():
            value, step = _rounded_up(reason.resource, needed)
            yield [
                SetQuota(
                    namespace=situation.group.namespace,
                    quota=reason.quota,
                    resource=reason.resource,
                    start=_rounded_up(reason.resource, reason.limit)[0],
                    value=value,
                    too_little=value - step,
                    step=step,
                )
            ]
        case ClusterOvercommit() if reason.limit:
            factor = reason.derivation[-1].operand or 1
            value = math.ceil(round(factor * needed / reason.limit * 100, 6)) * _FACTOR_STEP
            start = Fraction(str(factor))
            value = max(value, start + _FACTOR_STEP)
            least = value - _FACTOR_STEP
            yield [SetOvercommit(start=start, value=value, too_little=least, step=_FACTOR_STEP)]


def _ceiling(situation: Situation, queue: str, reason: Shortfall, needed: float) -> Iterator[Move]:
    """Follows the limit's derivation back to its source, lifting each step that is too low."""
    move: Move = []
    for step in reversed(reason.derivation):
        if step.source == "parent":
            queue = step.subject
        elif step.amount >= needed:
            needed += (step.operand or 0) if step.source == "other-guarantees" else 0
        elif step.source == "capability" and step.subject != "root":
            move += raise_limit(situation, step.subject, "capability", reason.resource, needed)
        elif step.source == "other-guarantees":
            yield move + _cut_guarantees(situation, queue, reason.resource, needed - step.amount)
            needed += step.operand or 0
        elif step.source != "guarantee":
            return  # The cluster's size and root's capability are not ours to change.
    yield move


def _cut_guarantees(situation: Situation, queue: str, resource: str, short: float) -> Move:
    """Takes from the guarantees that are used least."""
    tree = situation.queues
    in_tree = situation.conf.hierarchical

    def unused(name: str) -> float:
        account = situation.decisions.queues.get(name)
        used = account.allocated.get(resource, 0) if account else 0
        return float(tree[name].guarantee[resource]) - used

    others = [
        other.name
        for other in tree.values()
        if other.name not in (queue, "root")
        and other.guarantee.get(resource, 0) > 0
        and (not in_tree or ancestors(other, tree) == ancestors(tree[queue], tree))
    ]
    others.sort(key=unused, reverse=True)
    return lower_in_turn(situation, others, "guarantee", resource, short)


def share_moves(situation: Situation, resource: str, needed: float) -> Iterator[Move]:
    """Two ways to a larger share under proportion: more weight, or a guarantee."""
    queue = situation.queues[situation.job.queue]
    account = situation.decisions.queues[queue.name]
    room: Move = []
    if resource in queue.capability and account.real_capability.get(resource, needed) < needed:
        room = raise_limit(situation, queue.name, "capability", resource, needed)
    steps = account.derivation.get(resource, ())
    for reason in situation.reasons(QueueShare):
        steps = reason.derivation if reason.resource == resource else steps
    if weight := _weight_for(situation, steps, needed):
        start = Fraction(queue.weight)
        yield [*room, SetWeight(queue=queue.name, start=start, value=weight, too_little=start)]
    if steps and needed <= steps[0].amount:  # A guarantee beyond the cluster would be a lie.
        yield room + raise_limit(situation, queue.name, "guarantee", resource, needed)


def _weight_for(
    situation: Situation, steps: tuple[LimitStep, ...], needed: float
) -> Fraction | None:
    own = situation.queues[situation.job.queue].weight
    if len(steps) < 2 or own >= MAX_WEIGHT:
        return None
    pool, rivals = steps[-2].amount, (steps[-1].total or 0) - own
    if pool <= needed or rivals <= 0:
        # The queues that now get all they ask for have to give something up too.
        asking = (q for q in situation.decisions.queues.values() if q.request)
        pool, rivals = steps[0].amount, sum(queue.weight for queue in asking) - own
    if pool <= needed:
        return None
    weight = math.ceil(round(needed * rivals / (pool - needed), 6))
    return Fraction(min(MAX_WEIGHT, max(own + 1, weight)))
