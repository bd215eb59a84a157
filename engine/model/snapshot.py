"""A cluster at one moment. The engine never changes a snapshot or anything in it."""

from collections.abc import Mapping
from datetime import datetime

from msgspec import Struct

from engine.model.node_groups import NodeGroups
from engine.model.pods import OwnerRef, Pod
from engine.model.quantity import Resources
from engine.model.reasons import SchedulerDown
from engine.model.results import Finding
from engine.model.selectors import Labels, NodeTerm, Selector, Taint
from engine.model.topology import HyperNode, NetworkTopology, SubGroupPolicy
from engine.model.workloads import Descriptor, Workload


class Node(Struct, frozen=True):
    name: str
    allocatable: Resources = {}
    capacity: Resources = {}
    labels: Labels = {}
    annotations: Labels = {}
    taints: tuple[Taint, ...] = ()
    cordoned: bool = False
    ready: bool = True
    images: frozenset[str] = frozenset()
    volume_limits: Mapping[str, int] = {}  # by CSI driver, from its CSINode


class Queue(Struct, frozen=True):
    name: str
    created: float = 0.0
    weight: int = 1
    priority: int = 0
    parent: str = ""
    reclaimable: bool = True
    capability: Resources = {}
    deserved: Resources = {}
    guarantee: Resources = {}
    state: str = "Open"
    allocated_pods: int = 0  # from its status; only the webhook reads it
    hierarchy: str = ""  # the annotation volcano.sh/hierarchy
    hierarchy_weights: str = ""
    node_groups: NodeGroups | None = None  # spec.affinity
    limits_node_groups: bool = False  # the annotation volcano.sh/nodegroup-resource-limits
    assumed: bool = False  # not read, but the scheduler creates it


class PodGroup(Struct, frozen=True, gc=False):
    namespace: str
    name: str
    uid: str = ""
    created: float = 0.0
    queue: str = "default"
    min_member: int = 0
    min_resources: Resources | None = None  # readers share one mapping among equal groups
    min_task_member: Mapping[str, int] = {}
    priority_class: str = ""
    phase: str = ""
    owner: OwnerRef | None = None
    sla_waiting_times: tuple[str, ...] = ()  # volcano.sh/sla-waiting-time, then sla-waiting-time
    network_topology: NetworkTopology | None = None
    subgroups: tuple[SubGroupPolicy, ...] = ()
    message: str = ""  # Volcano's own, from the latest condition
    from_manifest: bool = False  # derived from a manifest, so it is not in the cluster
    notes: tuple[str, ...] = ()  # what was assumed in deriving it
    top_owner: OwnerRef | None = None  # only where `owner` has an owner of its own
    user: str = ""  # who submitted it, where a label or an annotation says
    preemptable: bool = True  # only the gang actions read a PodGroup's own mark

    @property
    def topologies(self) -> list[NetworkTopology]:
        """Its own, and those of its subgroups."""
        of_subgroups = (policy.network_topology for policy in self.subgroups)
        return list(filter(None, [self.network_topology, *of_subgroups]))

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def known_name(self) -> str:
        """The name that people know it by."""
        return (self.top_owner or self.owner or self).name

    @property
    def known_key(self) -> str:
        """Its namespace, and the name that people know it by."""
        return f"{self.namespace}/{self.known_name}"

    @property
    def awaits_admission(self) -> bool:
        return self.phase in ("", "Pending")

    @property
    def known_kind(self) -> str:
        owner = self.top_owner or self.owner
        return owner.kind if owner else ""


class PriorityClass(Struct, frozen=True):
    name: str
    value: int
    global_default: bool = False
    never_preempts: bool = False


class Quota(Struct, frozen=True):
    namespace: str
    name: str
    hard: Resources = {}  # from its status
    used: Resources = {}
    scopes: Selector = ()  # over the names of scopes; it counts only the pods that these select


class Budget(Struct, frozen=True):
    """A PodDisruptionBudget."""

    namespace: str
    name: str
    selector: Selector = ()
    disruptions_allowed: int = 0
    disrupted_pods: frozenset[str] = frozenset()


class Claim(Struct, frozen=True):
    namespace: str
    name: str
    volume: str = ""  # empty until it is bound
    storage_class: str = ""
    deleting: bool = False
    lost: bool = False


class Volume(Struct, frozen=True):
    name: str
    required_terms: tuple[NodeTerm, ...] | None = None
    labels: Labels = {}


class StorageClass(Struct, frozen=True):
    name: str
    waits_for_consumer: bool = False


class SchedulerSetup(Struct, frozen=True):
    conf: str | None = None  # the file's text, with any password in a URL replaced by REDACTED
    conf_namespace: str = ""  # of the ConfigMap; empty if the conf came from elsewhere
    conf_name: str = ""
    conf_key: str = ""
    version: str = ""  # the image tag as written; empty if there is no scheduler pod
    names: tuple[str, ...] = ("volcano",)
    flags: tuple[str, ...] = ()  # each as `--name=value`
    outage: SchedulerDown | None = None  # its pods were found, and none of them runs
    rivals: tuple[str, ...] = ()  # running pods of other installations with the same name
    extender_works: bool = True  # False where the server knows of no call to it that succeeds
    vendor_image: str = ""  # the image that `version` comes from, if it is not Volcano's own


class Snapshot(Struct, frozen=True, kw_only=True):
    scheduler: SchedulerSetup = SchedulerSetup()
    nodes: tuple[Node, ...] = ()
    pods: tuple[Pod, ...] = ()
    groups: tuple[PodGroup, ...] = ()
    queues: tuple[Queue, ...] = ()
    priority_classes: tuple[PriorityClass, ...] = ()
    quotas: tuple[Quota, ...] = ()
    budgets: tuple[Budget, ...] = ()
    claims: tuple[Claim, ...] = ()
    volumes: tuple[Volume, ...] = ()
    storage_classes: tuple[StorageClass, ...] = ()
    hypernodes: tuple[HyperNode, ...] = ()
    workloads: tuple[Workload, ...] = ()
    descriptors: tuple[Descriptor, ...] = ()
    device_configs: Mapping[str, str] = {}  # deviceshare's file, by its ConfigMap's namespace/name
    # Stored without the details of affinity, spread, node groups, cards and CSI drivers.
    lacks_placement: bool = False
    taken_at: datetime | None = None  # of our own dump; callers then give it as "now"
    # Not read is not the same as not there. Kinds are named as in Kubernetes; Volcano's Job is
    # "VolcanoJob", to tell it from the Job of batch/v1.
    kinds_read: frozenset[str] = frozenset()
    # By API group and kind, the owners of which `workloads` holds every one.
    owner_kinds_read: frozenset[tuple[str, str]] = frozenset()
    # UIDs of the admitted PodGroups that syncs have seen without pods for five minutes.
    idle_before: frozenset[str] = frozenset()
    findings: tuple[Finding, ...] = ()  # from reading: malformed objects, and what was assumed
