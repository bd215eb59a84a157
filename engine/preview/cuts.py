"""Limits that fall below what a queue uses or needs.

Volcano evicts nothing for that, so no verdict need change. The harm comes later: the queue starts
nothing more, and a pod that is lost does not come back.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from math import inf

from msgspec import structs

from engine.accelerators.devices import by_kind, number
from engine.accelerators.model_accounts import ModelAccounts
from engine.accelerators.model_books import Cap, ModelCaps, confined
from engine.accelerators.model_names import model_words
from engine.model.node_groups import GROUP_LABEL, NodeGroups
from engine.model.requests import pod_request
from engine.model.snapshot import PodGroup
from engine.preview.report import Cut
from engine.preview.sides import Side
from engine.text.amounts import amount_of
from engine.text.phrases import counted, listed
from engine.volcano.cycle.predicates.nodegroup import GroupSettings

_SLACK = 1 + 1e-9  # amounts are floats here


def find_cuts(old: Side, new: Side) -> Iterator[Cut]:
    yield from _capabilities(old, new)
    yield from _caps(old, new)
    yield from _model_caps(old, new)
    yield from _node_groups(old, new)


def _capabilities(old: Side, new: Side) -> Iterator[Cut]:
    for name, queue in sorted(new.decisions.queues.items()):
        earlier = old.decisions.queues.get(name)
        # Without hierarchy, a capability holds only for the queue's own jobs.
        binds_below = queue.with_children is not None and queue.with_children.binding
        waiting = [group for group in new.waiting[name] if binds_below or group.queue == name]
        for resource, limit in queue.real_capability.items():
            before = earlier.real_capability.get(resource) if earlier else None
            if earlier is None or (before is not None and before <= limit * _SLACK):
                continue
            needs = {group.key: _minimum(new, group, resource) for group in waiting}
            # The capability in force also falls with the nodes, and with others' guarantees.
            own = queue.capability.get(resource) == limit
            subject = "capability" if own else "capability in force"
            used = queue.allocated.get(resource, 0)
            cut = Cut(
                queue=name,
                field="capability",
                resource=resource,
                before=before,
                after=limit,
                used=used,
                jobs=_stranded(needs, before, limit),
                message="",
            )
            yield from _worded(cut, subject, new)


def _caps(old: Side, new: Side) -> Iterator[Cut]:
    if not any(override.accelerator_caps for override in new.policy.queues.values()):
        return
    earlier = {(row.queue, row.kind): row for row in old.inventory.queues}
    for row in new.inventory.queues:
        was = earlier.get((row.queue, row.kind))
        before = was.cap if was else None
        if row.cap is None or (before is not None and before <= row.cap):
            continue
        needs = {
            group.key: float(amount.low)
            for group in new.waiting[row.queue]
            if (amount := by_kind(new.usage.unheld_minimum(group)).get(row.kind))
        }
        cut = Cut(
            queue=row.queue,
            field="accelerator_caps",
            resource=row.kind,
            before=before,
            after=row.cap,
            used=row.with_children,
            jobs=_stranded(needs, before, row.cap),
            message="",
        )
        yield from _worded(cut, "cap", new)


def _model_caps(old: Side, new: Side) -> Iterator[Cut]:
    caps = ModelCaps.under(new.policy, new.queues)
    if not caps.limits:
        return
    earlier = ModelCaps.under(old.policy, old.queues)
    accounts = ModelAccounts(new.usage, caps)
    for (queue, name), limit in caps.limits.items():
        before = min(
            (float(n) for cap, n in earlier.limits.items() if _is_same(cap, (queue, name))),
            default=None,
        )
        if before is not None and before <= limit:
            continue
        needs = {
            group.key: float(confined(bound, [(queue, name)]))
            for group in new.waiting[queue]
            if (bound := caps.bound(group.queue, accounts.wanted(group)))
        }
        cut = Cut(
            queue=queue,
            field="model_caps",
            resource=name,
            before=before,
            after=number(limit),
            used=number(limit - accounts.books.room((queue, name))),
            jobs=_stranded(needs, before, float(limit)),
            message="",
        )
        yield from _worded(cut, f"{name} cap", new)


def _is_same(one: Cap, other: Cap) -> bool:
    return one[0] == other[0] and model_words(one[1]) == model_words(other[1])


def _node_groups(old: Side, new: Side) -> Iterator[Cut]:
    if not new.conf.plugin("nodegroup"):
        return
    group_of = {node.name: node.labels.get(GROUP_LABEL, "") for node in new.snapshot.nodes}
    queue_of = {group.key: group.queue for group in new.snapshot.groups}
    pods = Counter(
        (queue, group_of[pod.node])
        for pod in new.snapshot.pods
        if pod.holds_room and pod.node in group_of and (queue := queue_of.get(pod.job_key))
    )
    for (queue, group), count in sorted(pods.items()):
        if _may_use(old, queue, group) and not _may_use(new, queue, group):
            where = f"node group {group}" if group else "nodes of no group"
            yield Cut(
                queue=queue,
                field="node_groups",
                resource=group,
                before=None,
                after=0,
                used=count,
                message=f"Queue {queue} runs {counted(count, 'pod')} on {where}, which it may no "
                "longer use. They stay, but none is placed there again.",
            )


def _may_use(side: Side, queue: str, group: str) -> bool:
    if (plugin := side.conf.plugin("nodegroup")) is None or queue not in side.queues:
        return True
    settings = GroupSettings(plugin, side.conf.release)
    _, groups = settings.affinity(queue, side.queues)
    return (group or None) in settings.open_to(groups or NodeGroups())


def _minimum(side: Side, group: PodGroup, resource: str) -> float:
    if group.min_resources and resource in group.min_resources:
        return float(group.min_resources[resource])
    asked = sorted(pod_request(pod.shape).get(resource, 0) for pod in side.usage.pods_of(group))
    return float(sum(asked[: max(1, group.min_member)]))


def _stranded(needs: Mapping[str, float], before: float | None, after: float) -> tuple[str, ...]:
    most = inf if before is None else before * _SLACK
    return tuple(sorted(key for key, need in needs.items() if after * _SLACK < need <= most))


def _worded(cut: Cut, subject: str, side: Side) -> Iterator[Cut]:
    """Nothing, if the lower limit still has room for what runs and for each job that waits."""
    exceeded = cut.used > cut.after * _SLACK
    if not exceeded and not cut.jobs:
        return
    start = "no limit" if cut.before is None else amount_of(cut.resource, cut.before)
    end = amount_of(cut.resource, cut.after)
    sentences = [f"The {subject} of queue {cut.queue} falls from {start} to {end}."]
    if exceeded:
        sentences.append(
            f"It uses {amount_of(cut.resource, cut.used)}. Its pods stay, but none that needs "
            "more is started, or replaced, until it is back within that."
        )
    if cut.jobs:
        names = [side.decisions.jobs[key].name for key in cut.jobs]
        sentences.append(f"With so little, {listed(names)} can never start.")
    yield structs.replace(cut, message=" ".join(sentences))
