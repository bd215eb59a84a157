"""What a snapshot says of owners as a whole: which kinds are complete, and who is at the top."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec import structs

from engine.model.owners import Owners
from engine.model.quantity import format_quantity
from engine.model.quotas import charge
from engine.model.results import Finding
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import Workload
from manifests.kinds import JOB_KINDS, KINDS, find_kind

# Volcano makes their PodGroup only once they have a pod.
_GROUP_FROM_POD = (("apps/v1", "ReplicaSet"), ("apps/v1", "StatefulSet"), ("batch/v1", "Job"))


def with_owners(snapshot: Snapshot, *, from_files: bool) -> Snapshot:
    kinds = (KINDS[name] for name in JOB_KINDS if name in snapshot.kinds_read)
    read = {(kind.api_group, kind.api_kind) for kind in kinds}
    if from_files and snapshot.workloads:
        read -= _picked_out(snapshot)
    snapshot = structs.replace(snapshot, owner_kinds_read=frozenset(read))
    owners = Owners(snapshot)
    return structs.replace(
        snapshot, groups=tuple(_with_top(g, owners) if g.owner else g for g in snapshot.groups)
    )


def _picked_out(snapshot: Snapshot) -> set[tuple[str, str]]:
    """Kinds of which a file holds only some: had an owner gone, its pods would be going too."""
    known = {workload.uid for workload in snapshot.workloads}
    known |= {workload.name for workload in snapshot.workloads}
    return {
        (owner.api_version.rpartition("/")[0], owner.kind)
        for pod in snapshot.pods
        if (owner := pod.owner) and not pod.deleting and (owner.uid or owner.name) not in known
    }


def _with_top(group: PodGroup, owners: Owners) -> PodGroup:
    *below, top = owners.chain(group)
    if below:
        group = structs.replace(group, top_owner=top.ref)
    if not top.read and not find_kind(top.ref.api_version, top.ref.kind):
        note = f"Its owner, {top.ref.kind} {top.ref.name}, is of a kind that is not read."
        group = structs.replace(group, notes=(*group.notes, note))
    return group


def owners_without_pods(snapshot: Snapshot) -> Iterator[Finding]:
    """Those whose first pod is refused. They have no PodGroup, so no job stands for them."""
    candidates = [
        workload
        for workload in snapshot.workloads
        if (workload.api_version, workload.kind) in _GROUP_FROM_POD
        and workload.state == "active"
        and workload.templates
    ]
    at_work = {pod.owner.uid for pod in snapshot.pods if pod.owner} if candidates else set()
    for workload in candidates:
        if workload.uid not in at_work and (problem := _refusal(workload, snapshot)):
            known = workload.owner or workload
            yield Finding(
                code="pods-refused",
                title="A workload gets no pods",
                message=f"{known.kind} {workload.namespace}/{known.name} has no pods, because the "
                f"API server refuses them. {problem}",
                remedy="Change its template, or raise the limit.",
                evidence={"kind": known.kind, "namespace": workload.namespace, "name": known.name},
            )


def _refusal(workload: Workload, snapshot: Snapshot) -> str:
    pod = workload.templates[0].pod
    for quota in () if pod.refusal else snapshot.quotas:
        for name, amount in sorted(charge(quota, pod).items()):
            left = quota.hard[name] - quota.used.get(name, 0)
            if amount and amount > left:
                return (
                    f"A pod needs {format_quantity(name, amount)} of {name}, and the ResourceQuota "
                    f"{quota.name} has {format_quantity(name, max(left, Fraction(0)))} left."
                )
    return pod.refusal
