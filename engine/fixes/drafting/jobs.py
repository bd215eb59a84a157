"""Edits to jobs. A merge patch replaces a list whole, so none of them touches an owner's lists."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import structs

from engine.accelerators.devices import ZERO, add_exact
from engine.fixes.changes import Patch, group_target, owner_target
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import (
    Edit,
    MoveJob,
    SetMinimum,
    SetPriorityClass,
    SurgeAtOnce,
    TrimReservation,
)
from engine.fixes.jobs import over_reserved, pods_of, volcano_job, with_group
from engine.model.owners import Owners
from engine.model.pods import Pod
from engine.model.quantity import Resources, format_quantity
from engine.model.quotas import pod_usage
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import Workload
from engine.simulation.assumed import rest_of_gang

_JobEdit = SetMinimum | TrimReservation | SetPriorityClass | MoveJob


def edit_jobs(draft: Draft, edits: Sequence[Edit]) -> None:
    for edit in edits:
        if isinstance(edit, _JobEdit):
            _edit(draft, edit)
        elif isinstance(edit, SurgeAtOnce):
            _surge(draft, edit.job)


def _surge(draft: Draft, key: str) -> None:
    snapshot, group = draft.snapshot, draft.group(key)
    if (top := Owners(snapshot).top(group)) is None:
        raise RefusedError
    name = f"Deployment {group.namespace}/{top.ref.name}"
    if old := top.workload:
        new = structs.replace(old, max_surge=sum(t.replicas for t in old.templates))
        draft.update(workloads=tuple(new if w is old else w for w in snapshot.workloads))
    else:
        more = rest_of_gang(snapshot, group, pods_of(snapshot, group), None)
        draft.update(pods=(*snapshot.pods, *more))
    strategy = {"rollingUpdate": {"maxSurge": "100%"}}
    draft.patch(owner_target(top.ref, group), {"spec": {"strategy": strategy}})
    draft.phrases.append(f"set maxSurge: 100% on {name}")
    draft.note("Old and new pods then run side by side, so a rollout needs twice the resources.")
    draft.express(None)


def _edit(draft: Draft, edit: _JobEdit) -> None:
    group = draft.group(edit.job)
    workload = volcano_job(Owners(draft.snapshot), group)
    name = group.known_key
    fields: dict[str, Any]
    match edit:
        case SetMinimum():
            count = int(edit.value)
            amounts = _min_resources(draft.snapshot, group, workload, count)
            fields = {"min_member": count, "min_resources": amounts}
            spec: Patch = {"minMember": count}
            if amounts is not None:
                spec["minResources"] = {n: format_quantity(n, a) for n, a in amounts.items()}
            owner_spec: Patch = {"minAvailable": count}
            field = "minAvailable" if workload else "minMember"
            draft.phrases.append(f"lower the {field} of {name} from {group.min_member} to {count}")
            if not (workload and any(template.depends_on for template in workload.templates)):
                draft.note(f"Do this only if the job can work with {count} of its pods.")
            if len(group.min_task_member) > 1 and count < sum(group.min_task_member.values()):
                draft.note("Volcano then no longer waits for the minimum of each role.")
        case TrimReservation():
            excess = over_reserved(group, pods_of(draft.snapshot, group))
            if not excess:
                raise RefusedError
            fields = {"min_resources": {**(group.min_resources or {}), **excess}}
            spec = owner_spec = {
                "minResources": {n: format_quantity(n, a) for n, a in excess.items()}
            }
            draft.phrases.append(f"lower the minResources of {name} to what its pods ask for")
        case SetPriorityClass():
            fields = {"priority_class": edit.value}
            spec = owner_spec = {"priorityClassName": edit.value}
            draft.phrases.append(f"set priorityClassName: {edit.value} on {name}")
        case MoveJob():
            fields = {"queue": edit.value}
            spec = owner_spec = {"queue": edit.value}
            draft.phrases.append(f"move {name} to queue {edit.value}")
    if workload:
        draft.patch(owner_target(workload, group), {"spec": owner_spec})
    if not group.from_manifest:
        # The job controller would copy the owner's change here; this spares the wait for it.
        draft.patch(group_target(group), {"spec": spec})
    draft.snapshot = with_group(draft.snapshot, group, **fields)
    draft.express(None)


def _min_resources(
    snapshot: Snapshot, group: PodGroup, workload: Workload | None, count: int
) -> Resources | None:
    """Those of a job with a lower minimum, as Volcano's job controller sums them."""
    if group.min_resources is None:
        return None
    pods = _task_pods(snapshot, group, workload, count) if workload else pods_of(snapshot, group)
    if len(pods) < count:
        raise RefusedError
    total = add_exact((pod_usage(pod.shape, plain_devices=True), 1) for pod in pods[:count])
    return {name: total.get(name, ZERO) for name in group.min_resources}


def _task_pods(snapshot: Snapshot, group: PodGroup, workload: Workload, count: int) -> list[Pod]:
    """By priority. If `count` covers every task's own minimum, those pods come first."""
    values = {cls.name: cls.value for cls in snapshot.priority_classes}
    templates = sorted(workload.templates, key=lambda t: -values.get(t.pod.priority_class, 0))
    minimums = Counter(group.min_task_member)
    if count < minimums.total():
        minimums.clear()
    first, rest = [], []
    for template in templates:
        own = min(template.replicas, minimums[template.pod.role])
        minimums[template.pod.role] -= own
        first += [template.pod] * own
        rest += [template.pod] * min(template.replicas - own, count)
    return first + rest
