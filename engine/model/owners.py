"""Who owns each PodGroup, up to the top, and what state that owner is in."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from engine.model.pods import OwnerRef, Pod
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import OnEviction, OwnerState, Workload

_LWS = "leaderworkerset.x-k8s.io/v1"
# Where one of these was not read, a label on its pods still names its owner.
_OWNER_LABELS = {
    "StatefulSet": ("leaderworkerset.sigs.k8s.io/name", _LWS, "LeaderWorkerSet"),
    "Job": ("jobset.sigs.k8s.io/jobset-name", "jobset.x-k8s.io/v1alpha2", "JobSet"),
}
_STANDS_FOR = {"Pod": "LeaderWorkerSet", "ReplicaSet": "Deployment"}
_MAX_DEPTH = 8  # the API server lets owners form a circle


class Owner(NamedTuple):
    ref: OwnerRef  # without a UID where it is known by name only
    workload: Workload | None = None
    pod: Pod | None = None  # for an owner that is a pod

    @property
    def read(self) -> bool:
        return self.workload is not None or self.pod is not None


class Owners:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._by_uid = {w.uid: w for w in snapshot.workloads if w.uid}
        self._by_name = {_key(w, w.namespace): w for w in snapshot.workloads}

    def chain(self, group: PodGroup) -> list[Owner]:
        """The group's owner, that one's owner, and so on. Empty for a group without one."""
        return list(self._upwards(group))

    def top(self, group: PodGroup) -> Owner | None:
        """What people know the job as, and what must be deleted for it to stay away."""
        chain = self.chain(group)
        return chain[-1] if chain else None

    def workload(self, group: PodGroup) -> Workload | None:
        """The owner whose templates describe this group's pods."""
        if group.owner is None or not self._by_name:
            return None
        direct = self._find(group.owner, group.namespace)
        # A leader pod stands for its group, and an unread ReplicaSet has its Deployment's template.
        kind = _STANDS_FOR.get(group.owner.kind)
        if direct or kind is None or self._is_gone(group):
            return direct
        above = (owner.workload for owner in self._upwards(group))
        return next((w for w in above if w and w.kind == kind and w.templates), None)

    def state(self, group: PodGroup) -> OwnerState:
        if workload := self.workload(group):
            if workload.state == "active" and not workload.uses_volcano:
                return "other-scheduler"
            return workload.state
        return "gone" if self._is_gone(group) else "unknown"

    def finished(self, group: PodGroup) -> bool:
        """Whether its state is "finished", which is known without a look at any pod."""
        workload = self.workload(group)
        return workload is not None and workload.state == "finished"

    def on_eviction(self, group: PodGroup, pod: Pod) -> OnEviction | None:
        """What follows the eviction of this pod of the group. None if its owner was not read."""
        for owner in reversed(self.chain(group)):  # The one at the top has the last word.
            if owner.workload and (template := owner.workload.template_of(pod)):
                return template.on_eviction
        if pod.owner is None:
            return "fails"
        return "recreates" if pod.owner.kind in ("ReplicaSet", "StatefulSet", "DaemonSet") else None

    def _upwards(self, group: PodGroup) -> Iterator[Owner]:
        ref = group.owner
        for _ in range(_MAX_DEPTH):
            if ref is None:
                return
            if _is_pod(ref) and (pod := self._pods.get((group.namespace, ref.name))):
                yield Owner(ref, pod=pod)
                ref = pod.owner
            elif workload := self._find(ref, group.namespace):
                yield Owner(ref, workload)
                ref = workload.owner
            else:
                yield Owner(ref)
                ref = self._owner_by_name(ref, group)

    def _find(self, ref: OwnerRef, namespace: str) -> Workload | None:
        if not self._by_name:
            return None
        if ref.uid in self._by_uid:
            return self._by_uid[ref.uid]
        namesake = self._by_name.get(_key(ref, namespace))
        # A namesake with another UID is a newer object, which does not own this group.
        return namesake if namesake and not (namesake.uid and ref.uid) else None

    def _owner_by_name(self, ref: OwnerRef, group: PodGroup) -> OwnerRef | None:
        if ref.api_version not in ("apps/v1", "batch/v1"):
            return None
        pod = self._first_pods.get((group.namespace, group.name))
        labels = pod.labels if pod else {}
        if ref.kind == "ReplicaSet":
            name, _, suffix = ref.name.rpartition("-")
            deployment = OwnerRef("apps/v1", "Deployment", name)
            named = labels.get("pod-template-hash") == suffix
            return deployment if named or self._find(deployment, group.namespace) else None
        label, api_version, kind = _OWNER_LABELS.get(ref.kind, ("", "", ""))
        return OwnerRef(api_version, kind, labels[label]) if label in labels else None

    @cached_property
    def _pods(self) -> dict[tuple[str, str], Pod]:
        return {(pod.namespace, pod.name): pod for pod in self._snapshot.pods}

    @cached_property
    def _first_pods(self) -> dict[tuple[str, str], Pod]:
        return {(pod.namespace, pod.group): pod for pod in reversed(self._snapshot.pods)}

    def _is_gone(self, group: PodGroup) -> bool:
        """For a group whose owner is not among the workloads."""
        owner, snapshot = group.owner, self._snapshot
        if owner is None or group.from_manifest:
            return False
        if _is_pod(owner):
            return "Pod" in snapshot.kinds_read and (group.namespace, owner.name) not in self._pods
        return _key(owner, "")[:2] in snapshot.owner_kinds_read


def _is_pod(ref: OwnerRef) -> bool:
    return ref.kind == "Pod" and ref.api_version == "v1"


def _key(item: OwnerRef | Workload, namespace: str) -> tuple[str, str, str, str]:
    """Several projects have a Job, so the API group is part of a name."""
    return item.api_version.rpartition("/")[0], item.kind, namespace, item.name
