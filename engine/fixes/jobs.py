"""One job in a snapshot: its pods, and which changes to it are open."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from engine.model.owners import Owners
from engine.model.pods import Pod
from engine.model.quantity import Resources
from engine.model.quota_names import request_of
from engine.model.requests import total_request
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import Workload


def pods_of(snapshot: Snapshot, group: PodGroup) -> list[Pod]:
    pods = [p for p in snapshot.pods if p.group == group.name and p.namespace == group.namespace]
    return sorted(pods, key=lambda pod: pod.name)


def volcano_job(owners: Owners, group: PodGroup) -> Workload | None:
    """Its owner, if that is a Volcano Job: no other kind keeps its minimum outside a list."""
    workload = owners.workload(group)
    return workload if workload and workload.api_version.startswith("batch.volcano.sh/") else None


def over_reserved(group: PodGroup, pods: Sequence[Pod]) -> Resources:
    """What all of a complete job's pods ask for, under the names where `minResources` is more."""
    if len(pods) < max(1, group.min_member):
        return {}
    total = total_request(pods)
    return {
        name: asked
        for name, amount in (group.min_resources or {}).items()
        if (asked := total.get(request_of(name))) is not None and asked < amount
    }


def is_ownerless(group: PodGroup) -> bool:
    """Whether a patch of the PodGroup lasts. An owner would write its own values back."""
    return group.owner is None and not group.from_manifest


def is_editable(owners: Owners, group: PodGroup) -> bool:
    """Whether a patch can change its minimum, priority and topology."""
    return is_ownerless(group) or volcano_job(owners, group) is not None


def with_group(snapshot: Snapshot, group: PodGroup, **fields: Any) -> Snapshot:
    """With other values in these fields of one of its PodGroups."""
    edited = structs.replace(group, **fields)
    groups = tuple(edited if other is group else other for other in snapshot.groups)
    return structs.replace(snapshot, groups=groups)
