"""The objects that own PodGroups, and Katalyst's descriptors of them."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from engine.model.pods import OwnerRef, Pod
from engine.model.quantity import Resources
from engine.model.selectors import Labels

# What a controller does when a pod is evicted. It makes that pod again; it ends the job's other
# pods too and makes them all again; or the job fails, and gets no more pods.
OnEviction = Literal["recreates", "restarts", "fails"]
WorkloadState = Literal["active", "suspended", "finished"]
OwnerState = Literal[WorkloadState, "gone", "other-scheduler", "unknown"]


class PodTemplate(Struct, frozen=True):
    """Pods that a controller creates: `pod` is their prototype, and its name their prefix."""

    pod: Pod
    replicas: int
    on_eviction: OnEviction = "recreates"
    # Roles whose pods must be running before these are created, as by a Volcano task's dependsOn.
    depends_on: tuple[str, ...] = ()
    one_by_one: bool = False  # each is created only when the one before it is running


class RayContainer(Struct, frozen=True):
    requests: Resources = {}
    limits: Resources = {}


class RayGroup(Struct, frozen=True):
    """A head or worker group as it is written, for what KubeRay derives from it."""

    name: str  # "headgroup" for the head
    containers: tuple[RayContainer, ...] = ()
    head: bool = False
    replicas: int = 0  # 1 for the head
    min_replicas: int = 0
    max_replicas: int = 2**31 - 1
    hosts: int = 1
    suspended: bool = False
    start_params: Mapping[str, str] = {}  # only num-gpus, num-cpus, memory and resources
    resources: Mapping[str, str] = {}  # the group-level field
    own_command: bool = False  # KubeRay's generated `ray start` is not used


class Workload(Struct, frozen=True):
    """An object whose controller makes pods, itself or through the objects that it owns."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""
    owner: OwnerRef | None = None
    state: WorkloadState = "active"
    uses_volcano: bool = True
    templates: tuple[PodTemplate, ...] = ()  # of one PodGroup, at its full desired size
    ray_groups: tuple[RayGroup, ...] = ()
    pods_after_admission: bool = False  # it creates none while its PodGroup is Pending
    max_surge: int | None = None  # the pods that a Deployment's rolling update may add
    max_unavailable: int | None = None  # and those that it may take away; None for Recreate
    labels: Labels = {}
    annotations: Labels = {}  # only those that could name a user
    deadline_seconds: int | None = None  # activeDeadlineSeconds
    running_estimate_seconds: float | None = None  # a Volcano Job's runningEstimate
    not_modelled: tuple[str, ...] = ()  # rules that its controller adds, and the templates lack

    def template_of(self, pod: Pod) -> PodTemplate | None:
        """Most controllers mark a pod's role by labels, which Volcano does not read."""
        named = (t for t in self.templates if t.pod.role == pod.role)
        labelled = (t for t in self.templates if t.pod.labels.items() <= pod.labels.items())
        return next(named, None) or next(labelled, self.templates[-1] if self.templates else None)


class Descriptor(Struct, frozen=True):
    """A ServiceProfileDescriptor, reduced to its `ReclaimResource` entry."""

    namespace: str
    name: str
    target: OwnerRef | None = None
    has_entry: bool = False
    enable_share_gpu: bool | None = None
    baseline_percent: int | None = None
    sentinel: tuple[float, str] | None = None  # creation time and name of the last baseline pod
    error: str = ""  # why the entry cannot be read
