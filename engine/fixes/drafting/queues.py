"""Edits to queues, with whatever else Volcano's webhook needs before it accepts them."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from msgspec import Struct, structs

from engine.fixes.changes import Patch, combined, queue_target
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import (
    CreateQueue,
    Edit,
    MakeReclaimable,
    OpenQueue,
    SetLimit,
    SetQueuePriority,
    SetWeight,
)
from engine.model.policy import QueueOverride, override_queue, queues_under
from engine.model.quantity import format_quantity
from engine.model.queue_tree import ancestors, children
from engine.model.snapshot import Queue
from engine.volcano.releases import Release, release_for
from engine.volcano.webhook import LIMITS, check_queues, check_write

Tree = dict[str, Queue]


class _Setting(Struct, frozen=True):
    queue: str
    field: str
    resource: str  # empty for a field that is not a map
    value: Any

    def held_by(self, holder: Queue | QueueOverride) -> Any:
        field = getattr(holder, self.field)
        return field.get(self.resource) if self.resource else field

    def text(self, value: Any) -> Any:
        return format_quantity(self.resource, value) if self.resource else value

    def patch(self) -> Patch:
        value = self.text(self.value)
        return {self.field: {self.resource: value} if self.resource else value}

    def onto(self, override: QueueOverride) -> QueueOverride:
        value = self.value
        if self.resource:
            value = {**getattr(override, self.field), self.resource: value}
        return structs.replace(override, **{self.field: value})


def edit_queues(draft: Draft, edits: Sequence[Edit]) -> None:
    asked = []
    for edit in edits:
        match edit:
            case CreateQueue(queue=name):
                _create(draft, name)
            case OpenQueue(queue=name):
                _open(draft, name)
            case SetLimit(field="accelerator_caps" | "model_caps"):
                _set_cap(draft, edit)
            case SetLimit():
                asked.append(_Setting(edit.queue, edit.field, edit.resource, edit.value))
            case SetWeight():
                asked.append(_Setting(edit.queue, "weight", "", int(edit.value)))
            case SetQueuePriority():
                asked.append(_Setting(edit.queue, "priority", "", edit.value))
            case MakeReclaimable():
                asked.append(_Setting(edit.queue, "reclaimable", "", value=True))
    if asked:
        _set_fields(draft, asked)


def _override(draft: Draft, setting: _Setting) -> None:
    override = setting.onto(draft.policy.queues.get(setting.queue, QueueOverride()))
    queues = {**draft.policy.queues, setting.queue: override}
    draft.patch_policy({"queues": {setting.queue: setting.patch()}}, queues=queues)


def _create(draft: Draft, name: str) -> None:
    current = {queue.name: queue for queue in draft.snapshot.queues}
    if check_write(current, Queue(name), release_for(draft.snapshot.scheduler.version)):
        raise RefusedError
    setting = _Setting(name, "weight", "", 1)
    _override(draft, setting)
    draft.express({"queues": {name: setting.patch()}})
    draft.phrases.append(f"create queue {name}")


def _open(draft: Draft, name: str) -> None:
    tree = {queue.name: queue for queue in draft.snapshot.queues}
    if name not in tree:
        raise RefusedError
    # The queue controller closes a queue again for as long as its parent is closed.
    above = [q for q in ancestors(tree[name], tree) if q.state in ("Closed", "Closing")]
    for queue in (*reversed(above), tree[name]):
        tree[queue.name] = structs.replace(queue, state="Open")
        draft.patch(queue_target(queue.name), {"status": {"state": "Open"}})
        draft.phrases.append(f"open queue {queue.name}")
    draft.update(queues=tuple(tree.values()))
    draft.express(None)


def _set_cap(draft: Draft, edit: SetLimit) -> None:
    setting = _Setting(edit.queue, edit.field, edit.resource, edit.value)
    old = setting.held_by(draft.policy.queues[edit.queue])
    _override(draft, setting)
    draft.express({"queues": {edit.queue: setting.patch()}})
    draft.phrases.append(
        f"raise the {edit.resource} cap of queue {edit.queue} "
        f"from {setting.text(old)} to {setting.text(edit.value)}"
    )


def _set_fields(draft: Draft, asked: list[_Setting]) -> None:
    before = queues_under(draft.snapshot.queues, draft.policy)
    if any(setting.queue not in before for setting in asked):
        raise RefusedError
    tree = _with(before, asked)
    for name in sorted({setting.queue for setting in asked}):
        _settle(name, tree, before, asked)
    settings = [s for name in tree for s in _differences(before[name], tree[name])]
    cluster = {queue.name: queue for queue in draft.snapshot.queues}
    read = {name for name, queue in cluster.items() if not queue.assumed}
    patched = [s for s in settings if s.queue in read and not _overridden(draft, s)]
    release = release_for(draft.snapshot.scheduler.version)
    order = _write_order(cluster, _with(cluster, patched), release)
    if order is None:
        # They may lean on overrides that the cluster does not have yet, so they go with those.
        patched, order = [], []
    written = _with(cluster, patched)
    touched = {setting.queue for setting in settings}
    if any(refusal.queue in touched for refusal in check_queues(written, tree, release)):
        raise RefusedError
    draft.update(queues=tuple(written.values()))
    for setting in sorted(patched, key=lambda setting: order.index(setting.queue)):
        spec = setting.patch()
        if setting.field == "guarantee":
            spec = {"guarantee": {"resource": spec["guarantee"]}}
        draft.patch(queue_target(setting.queue), {"spec": spec})
    whole: Patch = {}
    for setting in sorted(settings, key=lambda setting: setting not in asked):
        if setting not in patched:
            _override(draft, setting)
        whole = combined(whole, {setting.queue: setting.patch()})
        phrase = _phrase(setting, setting.held_by(before[setting.queue]))
        if setting in asked:
            draft.phrases.append(phrase)
        else:
            draft.note(f"For Volcano's webhook to accept it, the fix has to {phrase} as well.")
    draft.express({"queues": whole})


def _with(queues: Tree, settings: list[_Setting]) -> Tree:
    result = dict(queues)
    for setting in settings:
        result[setting.queue] = override_queue(result[setting.queue], setting.onto(QueueOverride()))
    return result


def _overridden(draft: Draft, setting: _Setting) -> bool:
    field = getattr(draft.policy.queues.get(setting.queue, QueueOverride()), setting.field)
    return setting.resource in field if setting.resource else field is not None


def _settle(name: str, tree: Tree, before: Tree, asked: list[_Setting]) -> None:
    """Gives the queue and its ancestors the amounts that the webhook demands of them."""
    lifted = {s.resource for s in asked if s.queue == name and s.field in ("deserved", "guarantee")}
    queue = tree[name] = _consistent(tree[name], lifted)
    if all(getattr(queue, field) == getattr(before[name], field) for field in LIMITS):
        return
    if name != "root":
        queue = tree[name] = _consistent(_covering(queue, tree), lifted)
    ceilings = dict(queue.capability)
    for stale in ancestors(queue, tree):
        above = tree[stale.name]
        capability = {
            resource: max(amount, ceilings.get(resource, amount)) if amount > 0 else amount
            for resource, amount in above.capability.items()
        }
        wanted = structs.replace(_covering(above, tree), capability=capability)
        if wanted != above:
            tree[above.name] = _consistent(wanted, set(wanted.deserved))
        ceilings |= tree[above.name].capability.items() - before[above.name].capability.items()


def _consistent(queue: Queue, lifted: set[str]) -> Queue:
    """With guarantee ≤ deserved ≤ capability. Capability gives way only to the lifted names."""
    capability, deserved = dict(queue.capability), dict(queue.deserved)
    for name, amount in queue.guarantee.items():
        deserved[name] = max(deserved.get(name, amount), amount)
    for name, amount in deserved.items():
        if amount > capability.get(name, amount):
            # A cpu or memory of 0 means no limit, and any amount here would become one.
            unlimited = capability[name] == 0 and name in ("cpu", "memory")
            if unlimited:
                raise RefusedError
            if name in lifted or queue.guarantee.get(name, 0) > capability[name]:
                capability[name] = amount
            else:
                deserved[name] = capability[name]
    return structs.replace(queue, capability=capability, deserved=deserved)


def _covering(queue: Queue, tree: Tree) -> Queue:
    """With a deserved and a guarantee of at least the sums of its children's."""
    fields = {}
    for field in ("deserved", "guarantee"):
        sums: dict[str, Fraction] = {}
        for child in children(queue.name, tree):
            for name, amount in getattr(child, field).items():
                sums[name] = sums.get(name, 0) + amount
        own = getattr(queue, field)
        fields[field] = {**own, **{n: max(total, own.get(n, total)) for n, total in sums.items()}}
    return structs.replace(queue, **fields)


def _differences(old: Queue, new: Queue) -> Iterator[_Setting]:
    if old is new:
        return
    for field in LIMITS:
        for resource, amount in sorted(getattr(new, field).items()):
            if getattr(old, field).get(resource) != amount:
                yield _Setting(new.name, field, resource, amount)
    for scalar in ("weight", "priority", "reclaimable"):
        if getattr(old, scalar) != getattr(new, scalar):
            yield _Setting(new.name, scalar, "", getattr(new, scalar))


def _write_order(cluster: Tree, wanted: Tree, release: Release) -> list[str] | None:
    """An order in which the webhook accepts each write, if there is one."""
    current = dict(cluster)
    left = [queue for name, queue in sorted(wanted.items()) if queue is not cluster[name]]
    order = []
    while left:
        queue = next((queue for queue in left if not check_write(current, queue, release)), None)
        if queue is None:
            return None
        left.remove(queue)
        current[queue.name] = queue
        order.append(queue.name)
    return order


def _phrase(setting: _Setting, old: Any) -> str:
    if setting.field == "reclaimable":
        return f"set reclaimable: true on queue {setting.queue}"
    subject = f"the {setting.resource} {setting.field}" if setting.resource else None
    subject = f"{subject or f'the {setting.field}'} of queue {setting.queue}"
    if old is None:
        return f"set {subject} to {setting.text(setting.value)}"
    verb = "raise" if setting.value > old else "lower"
    return f"{verb} {subject} from {setting.text(old)} to {setting.text(setting.value)}"
