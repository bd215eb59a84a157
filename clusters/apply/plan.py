"""The writes that bring a cluster to its policy."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from clusters.apply import fields
from clusters.apply.contents import Contents, Holder
from clusters.apply.descriptors import plan_descriptors
from clusters.apply.fields import EXISTS, QUEUE, Target
from clusters.apply.managed_fields import ManagedFields
from clusters.apply.order import order_writes
from clusters.apply.writes import PlannedWrite, Problem
from engine.model.policy import Policy, QueueOverride, override_queue, queues_under
from engine.model.snapshot import Queue
from engine.volcano import release_for
from manifests import KINDS


class WritePlan(Struct, frozen=True):
    writes: tuple[PlannedWrite, ...] = ()
    problems: tuple[Problem, ...] = ()

    @property
    def digest(self) -> str:
        """Equal for plans that make the same changes."""
        return hashlib.sha256(msgspec.json.encode(self.writes, order="sorted")).hexdigest()[:16]


def make_plan(
    contents: Contents,
    holders: list[Holder],
    policy: Policy,
    managed: ManagedFields,
    leave: Collection[Target] = (),
) -> WritePlan:
    """Brings the managed fields up to date as well. Objects in `leave` are not written."""
    parts = [
        *_queues(contents, policy, managed, leave),
        *_descriptors(contents, holders, policy, managed, leave),
    ]
    parts += (
        Problem(*row.target, f"Someone else changed {row.field}, so it is not overwritten.")
        for row in managed
        if row.drifted
    )
    return WritePlan(
        tuple(part for part in parts if isinstance(part, PlannedWrite)),
        tuple(part for part in parts if isinstance(part, Problem)),
    )


def survey(
    contents: Contents, holders: list[Holder], policy: Policy, managed: ManagedFields
) -> None:
    """Only brings the managed fields up to date, which is much less work than to order writes."""
    _goals(contents, policy, managed)
    _descriptors(contents, holders, policy, managed, ())


def _descriptors(
    contents: Contents,
    holders: list[Holder],
    policy: Policy,
    managed: ManagedFields,
    leave: Collection[Target],
) -> list[PlannedWrite | Problem]:
    if contents.descriptors is None:
        return []
    tree = queues_under(contents.queues, policy)
    return list(plan_descriptors(contents.descriptors, holders, policy, tree, managed, leave))


def _goals(contents: Contents, policy: Policy, managed: ManagedFields) -> dict[str, Queue]:
    current = {queue.name for queue in contents.queues}
    names = sorted({*policy.queues, *(target.name for target in managed.targets(QUEUE))})
    # A missing queue counts as it was last seen or, if it never was, as holding the defaults.
    seen = {name: _last_seen(name, managed) for name in names if name not in current}
    starts = queues_under(contents.queues, Policy(queues=seen))
    goals = {}
    for name in names:
        target, override = Target(QUEUE, "", name), policy.queues.get(name)
        if name not in current and override is None:
            managed.forget(target)
            continue
        values = fields.values_of(starts[name])
        held = values | {EXISTS: "true" if name in current else None}
        managed.notice(target, held)
        wanted = {} if override is None else fields.values_of(override) | {EXISTS: "true"}
        aims = managed.aim(target, held, wanted)
        if name in current and (row := managed.existence(target)):
            row.last_values = values
        if name in current or EXISTS in aims:
            changed = {field: value for field, value in aims.items() if value != held.get(field)}
            goals[name] = override_queue(starts[name], fields.as_override(changed))
    return goals


def _last_seen(name: str, managed: ManagedFields) -> QueueOverride:
    row = managed.existence(Target(QUEUE, "", name))
    if row is None:
        return QueueOverride()
    return fields.as_override(row.last_values)


def _queues(
    contents: Contents, policy: Policy, managed: ManagedFields, leave: Collection[Target]
) -> Iterator[PlannedWrite | Problem]:
    queues = contents.queues
    current = {queue.name: queue for queue in queues}
    goals = _goals(contents, policy, managed)
    goals = {name: goal for name, goal in goals.items() if Target(QUEUE, "", name) not in leave}
    leaves = set(contents.must_stay_leaves) - {queue.parent for queue in queues}
    for name in [name for name, goal in goals.items() if goal.parent in leaves]:
        parent = goals.pop(name).parent
        cause = f"Queue {parent} still has jobs, and a child under it would stop all scheduling."
        yield Problem(QUEUE, "", name, cause)

    steps, blocked = order_writes(current, goals, release_for(contents.version))
    for step in steps:
        name, before = step.queue.name, current.get(step.queue.name)
        creates = before is None
        held = fields.values_of(before or Queue(name)) | {EXISTS: None if creates else "true"}
        after = fields.values_of(step.queue) | {EXISTS: "true"}
        changes = fields.differences(held, after)
        current[name] = step.queue
        if creates:
            row = managed.existence(Target(QUEUE, "", name))
            body = queue_object(step.queue, row.last_rest if row else {})
            # A field that goes back to its default is ours all the same, and no drift afterwards.
            seen = row.last_values if row else {}
            changes += tuple(
                c for c in fields.differences(seen, after) if seen and c.after == held.get(c.field)
            )
        else:
            body = {"spec": fields.queue_spec({c.field: c.after for c in changes}, step.queue)}
        yield PlannedWrite(
            verb="create" if creates else "patch",
            **Target(QUEUE, "", name)._asdict(),
            changes=changes,
            body=body,
            interim=step.interim,
        )
    yield from (Problem(QUEUE, "", name, cause) for name, cause in blocked.items())


def queue_object(queue: Queue, rest: Mapping[str, Any]) -> dict[str, Any]:
    """The queue with every field that policy can set, on top of the `rest` of a manifest."""
    values = {f: value for f, value in fields.values_of(queue).items() if value is not None}
    if queue.name == "root":
        del values["parent"]
    return {
        "apiVersion": KINDS[QUEUE].api_version,
        "kind": QUEUE,
        "metadata": {"name": queue.name, **rest.get("metadata", {})},
        "spec": rest.get("spec", {}) | fields.queue_spec(values, queue),
    }
