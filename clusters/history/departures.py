"""Objects that were deleted between two snapshots, in the state that they were last seen in."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from engine.model.snapshot import Snapshot
from manifests import Kind, Objects, build_snapshot
from manifests.kinds import find_kind
from manifests.schema.cluster import GroupObject
from manifests.schema.kind import AnyObject
from manifests.schema.pods import PodObject
from manifests.values.pods import group_values, pod_values
from manifests.values.shapes import Shapes


class Deleted(NamedTuple):
    kind: Kind
    item: AnyObject  # as `Objects.read` gave it
    at: float


class Departures(Struct, frozen=True):
    # The deleted pods, PodGroups and nodes, with their owners. Here a name may occur twice.
    snapshot: Snapshot = Snapshot()
    deleted_at: Mapping[str, float] = {}  # by UID
    complete: bool = True  # nothing else was deleted since the last look


def departures(deleted: Sequence[Deleted], present: Objects) -> Departures:
    """`present` has the owners that outlive what was deleted."""
    objects = Objects(present.user_key)
    for kind, item, _ in deleted:
        add_owners(item, present, objects)
        objects.put(kind, item)
    built = build_snapshot(objects)
    named = {group.key: group for group in built.groups}
    items = [each.item for each in deleted]
    groups = tuple(
        structs.replace(group, top_owner=named[group.key].top_owner, user=named[group.key].user)
        for group in group_values([item for item in items if isinstance(item, GroupObject)], 0)
    )
    pods = pod_values([item for item in items if isinstance(item, PodObject)], Shapes())
    return Departures(
        structs.replace(built, groups=groups, pods=tuple(pods)),
        {each.item.metadata.uid: each.at for each in deleted},
    )


def add_owners(item: AnyObject, present: Objects, objects: Objects) -> None:
    namespace = item.metadata.namespace
    for ref in getattr(item.metadata, "owner_references", ()):
        kind = find_kind(ref.api_version, ref.kind)
        if kind is None or objects.get(kind.schema, namespace, ref.name):
            continue
        if owner := present.get(kind.schema, namespace, ref.name):
            objects.put(kind, owner)
            add_owners(owner, present, objects)
