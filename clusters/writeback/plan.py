"""The writes that bring a cluster to its policy."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from clusters.writeback import fields
from clusters.writeback.contents import Contents, Holder
from clusters.writeback.fields import DESCRIPTOR, EXISTS, QUEUE, SHARE_GPU, Change, Target
from clusters.writeback.ledger import Ledger
from clusters.writeback.order import order_writes
from engine.accelerators.consent import deciding_flag
from engine.policy import Policy, QueueOverride, override_queue, queues_under
from engine.snapshot import Queue
from engine.workloads import Descriptor
from manifests import KINDS

NO_DESCRIPTOR = (
    "It has no ServiceProfileDescriptor, and Katalyst would delete one that Queuewarden created. "
    'Its owner must add the annotation spd.katalyst.kubewharf.io/enable: "true" to the workload, '
    "and its kind must be among the Katalyst controller's --spd-workload-resources."
)


class PlannedWrite(Struct, frozen=True, kw_only=True):
    verb: Literal["create", "patch"]
    kind: str
    namespace: str
    name: str
    changes: tuple[Change, ...]
    # A new object or a merge patch. A descriptor's entry is merged into the list that it has.
    body: dict[str, Any]
    interim: bool = False  # a later write takes this queue the rest of the way

    @property
    def target(self) -> Target:
        return Target(self.kind, self.namespace, self.name)


class Problem(Struct, frozen=True):
    """Why a part of the policy is not written."""

    kind: str
    namespace: str
    name: str
    message: str


class Plan(Struct, frozen=True):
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
    ledger: Ledger,
    leave: Collection[Target] = (),
) -> Plan:
    """Brings the ledger up to date as well. Objects in `leave` are not written."""
    parts = list(_queues(contents.queues, policy, ledger, leave))
    if contents.descriptors is not None:
        parts += _descriptors(contents.descriptors, holders, policy, ledger, leave)
    for row in ledger:
        if row.drifted:
            parts.append(Problem(*row.target, f"Someone else changed {row.field}, so it is left."))
    return Plan(
        tuple(part for part in parts if isinstance(part, PlannedWrite)),
        tuple(part for part in parts if isinstance(part, Problem)),
    )


def _queues(
    queues: Iterable[Queue], policy: Policy, ledger: Ledger, leave: Collection[Target]
) -> Iterator[PlannedWrite | Problem]:
    current = {queue.name: queue for queue in queues}
    names = sorted({*policy.queues, *(target.name for target in ledger.targets(QUEUE))})
    # A missing queue counts as holding the defaults, to which a dropped override then returns.
    starts = queues_under(queues, Policy(queues=dict.fromkeys(names, QueueOverride())))
    held, goals = {}, {}
    for name in names:
        target = Target(QUEUE, "", name)
        held[name] = fields.values_of(starts[name]) | {EXISTS: "true" if name in current else None}
        if name not in current:
            ledger.forget(target, keep=EXISTS)
        ledger.notice(target, held[name])
        override = policy.queues.get(name)
        wanted = {} if override is None else fields.values_of(override) | {EXISTS: "true"}
        aims = ledger.aim(target, held[name], wanted)
        if target not in leave and (name in current or EXISTS in aims):
            changed = {f: value for f, value in aims.items() if value != held[name].get(f)}
            goals[name] = override_queue(starts[name], fields.as_override(changed))

    steps, blocked = order_writes(current, goals)
    for step in steps:
        name = step.queue.name
        after = fields.values_of(step.queue) | {EXISTS: "true"}
        changes = fields.differences(held[name], after)
        creates = held[name][EXISTS] is None
        held[name] = after
        if creates:
            body = queue_object(step.queue)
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


def queue_object(queue: Queue, removed: Iterable[str] = ()) -> dict[str, Any]:
    """The queue with every field that policy can set, and null for the `removed` ones."""
    values = {f: value for f, value in fields.values_of(queue).items() if value is not None}
    if queue.name == "root":
        del values["parent"]
    return {
        "apiVersion": KINDS[QUEUE].api_version,
        "kind": QUEUE,
        "metadata": {"name": queue.name},
        "spec": fields.queue_spec(values | dict.fromkeys(removed), queue),
    }


def _descriptors(
    descriptors: Iterable[Descriptor],
    holders: list[Holder],
    policy: Policy,
    ledger: Ledger,
    leave: Collection[Target],
) -> Iterator[PlannedWrite | Problem]:
    present = {Target(DESCRIPTOR, d.namespace, d.name): d for d in descriptors}
    managed = ledger.targets(DESCRIPTOR)
    for target in managed - present.keys():
        ledger.forget(target)

    users: dict[Target, list[Holder]] = {}
    lacking = set()
    for holder in holders:
        if (target := Target(DESCRIPTOR, holder.namespace, holder.descriptor)) in present:
            users.setdefault(target, []).append(holder)
        elif _flag([holder], policy, None):
            lacking.add(Target("Workload", holder.namespace, holder.workload))
    yield from (Problem(*target, NO_DESCRIPTOR) for target in sorted(lacking))

    named = {(flag.namespace, flag.workload) for flag in policy.sharing_flags if flag.workload}
    for target, descriptor in sorted(present.items()):
        workload = descriptor.target.name if descriptor.target else descriptor.name
        # Wide flags pass over services without GPUs. One that only has no pods just now is kept.
        if not (target in users or target in managed or (target.namespace, workload) in named):
            continue
        those = users.get(target) or [Holder(target.namespace, workload, "", target.name)]
        if descriptor.error:
            if _flag(those, policy, None) is not None:
                yield Problem(*target, f"Its owner must mend it first: {descriptor.error}")
            continue
        held = {SHARE_GPU: fields.flag_text(descriptor.enable_share_gpu)}
        owners_word = fields.flag_value(ledger.notice(target, held)[SHARE_GPU])
        flag = _flag(those, policy, owners_word)
        wanted = {}
        if flag is not None:
            # No flag means no consent already, and a false of ours would only look like the owner's.
            wanted[SHARE_GPU] = fields.flag_text(flag) if flag or owners_word is not None else None
        aims = ledger.aim(target, held, wanted)
        if target not in leave and (changes := fields.differences(held, held | aims)):
            entry = {
                "name": fields.ENTRY,
                "indicators": {SHARE_GPU: fields.flag_value(aims[SHARE_GPU])},
            }
            body = {"spec": {"extendedIndicator": [entry]}}
            yield PlannedWrite(verb="patch", **target._asdict(), changes=changes, body=body)


def _flag(holders: list[Holder], policy: Policy, owners_word: bool | None) -> bool | None:
    """What policy says for all the pods that share one descriptor; None where it is silent."""
    flags = (
        deciding_flag(policy.sharing_flags, h.namespace, h.workload, h.queue, owners_word)
        for h in holders
    )
    values = {None if flag is None else flag.enable_share_gpu for flag in flags}
    return next(value for value in (False, None, True) if value in values)
