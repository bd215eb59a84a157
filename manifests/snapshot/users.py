"""Who submitted each job. Kubernetes does not record it, so a label or an annotation must say."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter

from msgspec import structs

from engine.model.snapshot import PodGroup, Snapshot
from manifests.kinds import JOB_KINDS, KINDS
from manifests.objects import Objects
from manifests.schema.cluster import GroupObject
from manifests.schema.common import Annotations, Metadata, OwnerMetadata
from manifests.schema.pods import PodObject

# The keys that are tried where the admin names none, the likeliest first.
UNDER_ANY_PREFIX = ("user", "username", "submitted-by", "submitter", "creator")
BARE = ("skypilot-user", "created-by", "owner")  # With a prefix, the last two name a controller.
MAX_USER_LENGTH = 253

_KEPT_KEYS = ("user", "username", "created-by", "owner")  # of the annotations of pods and PodGroups
_KEPT = attrgetter(*(key.replace("-", "_") for key in _KEPT_KEYS))
_NONE_KEPT = ("",) * len(_KEPT_KEYS)


def with_users(snapshot: Snapshot, objects: Objects, marked: list[PodObject]) -> Snapshot:
    """The top owner's word counts first, then the direct owner's, the PodGroup's and a pod's.

    `marked` are the pods whose annotations may name a user.
    """
    key = objects.user_key
    of_owners = {
        (KINDS[name].api_kind, item.metadata.namespace, item.metadata.name): user
        for name in JOB_KINDS
        if name != "Pod"
        for item in objects.of(KINDS[name].schema)
        if isinstance(item.metadata, Metadata | OwnerMetadata)
        and (user := _user(item.metadata, key))
    }
    of_groups = _of_pods(snapshot, marked, key) | {
        (metadata.namespace, metadata.name): user
        for metadata in _marked(objects.of(GroupObject))
        if (user := _user(metadata, key))
    }
    if not of_owners and not of_groups:
        return snapshot

    def named(group: PodGroup) -> PodGroup:
        for owner in (group.top_owner, group.owner):
            if owner and (user := of_owners.get((owner.kind, group.namespace, owner.name))):
                return structs.replace(group, user=user)
        user = of_groups.get((group.namespace, group.name))
        return structs.replace(group, user=user) if user else group

    return structs.replace(snapshot, groups=tuple(map(named, snapshot.groups)))


def _of_pods(snapshot: Snapshot, marked: list[PodObject], key: str) -> dict[tuple[str, str], str]:
    """By PodGroup. Where its pods differ the first by the alphabet counts, in any order of them."""
    # Equal pods share one mapping of labels.
    distinct = {id(pod.labels): pod.labels for pod in snapshot.pods if pod.labels}
    labelled = {same: user for same, labels in distinct.items() if (user := _among(labels, key))}
    by_label = {
        ((pod.namespace, pod.group), user)
        for pod in (snapshot.pods if labelled else ())
        if (user := labelled.get(id(pod.labels), ""))
    }
    by_annotation = {
        ((pod.metadata.namespace, pod.metadata.annotations.group), user)
        for pod in marked
        if (user := _user(pod.metadata, key))
    }
    return dict(sorted(by_label, reverse=True) + sorted(by_annotation, reverse=True))


def annotates_user(kept: Annotations) -> bool:
    return bool(kept.user or kept.username or kept.created_by or kept.owner)


def _marked(items: Iterable[GroupObject]) -> Iterator[Metadata]:
    """The few that may name a user."""
    for item in items:
        metadata = item.metadata
        if metadata.labels or metadata.user_annotation or annotates_user(metadata.annotations):
            yield metadata


def _user(metadata: Metadata | OwnerMetadata, key: str) -> str:
    if isinstance(metadata, OwnerMetadata):
        annotations = metadata.annotations
    elif (kept := _KEPT(metadata.annotations)) != _NONE_KEPT:
        annotations = {name: value for name, value in zip(_KEPT_KEYS, kept, strict=True) if value}
    elif not metadata.labels and not metadata.user_annotation:
        return ""
    else:
        annotations = {}
    # A label cannot hold an address, so an annotation of the same key has the truer name.
    return _among(metadata.labels | annotations | dict(metadata.user_annotation), key)


def _among(marks: Mapping[str, str], key: str) -> str:
    names = (key,) if key else _usual(tuple(marks))
    return next((user[:MAX_USER_LENGTH] for n in names if (user := marks.get(n, "").strip())), "")


@lru_cache(maxsize=1024)
def _usual(keys: tuple[str, ...]) -> list[str]:
    prefixed = (k for name in UNDER_ANY_PREFIX for k in sorted(keys) if k.split("/")[-1] == name)
    return [*prefixed, *(key for key in BARE if key in keys)]
