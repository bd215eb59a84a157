"""Pods and pod templates. A container's env, command and args are not among the fields."""

from typing import Annotated, Literal

from msgspec import Meta, field

from manifests.schema.common import (
    Condition,
    Fields,
    FrozenFields,
    Int32,
    LabelSelector,
    Metadata,
    Named,
    NodeSelector,
    NodeSelectorTerm,
    Object,
    Present,
    Quantities,
    Time,
)

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Requirements(FrozenFields, frozen=True):
    requests: Quantities = {}
    limits: Quantities = {}


class Port(Fields):
    container_port: Int32 = 0
    host_port: Int32 = 0
    protocol: str = ""
    host_ip: str = field(default="", name="hostIP")


class ContainerSpec(Fields):
    name: str = ""
    image: str = ""
    resources: Requirements | None = None
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()
    resized: Quantities | None = None  # ours: from the pod's status, where that differs


class PreferredNodeTerm(Fields):
    weight: Int32
    preference: NodeSelectorTerm


class NodeAffinity(Fields):
    required: NodeSelector | None = field(default=None, name=_REQUIRED)
    preferred: tuple[PreferredNodeTerm, ...] = field(default=(), name=_PREFERRED)


class PodAffinityTerm(Fields):
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    topology_key: str = ""
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class PreferredPodTerm(Fields):
    pod_affinity_term: PodAffinityTerm
    weight: Int32 = 0


class PodAffinity(Fields):
    required: tuple[PodAffinityTerm, ...] = field(default=(), name=_REQUIRED)
    preferred: tuple[PreferredPodTerm, ...] = field(default=(), name=_PREFERRED)


class Affinity(Fields):
    node_affinity: NodeAffinity | None = None
    pod_affinity: PodAffinity | None = None
    pod_anti_affinity: PodAffinity | None = None


class SpreadConstraint(Fields):
    label_selector: LabelSelector | None = None
    topology_key: str = ""
    max_skew: Int32 = 1
    when_unsatisfiable: str = ""
    min_domains: Int32 | None = None
    node_affinity_policy: str | None = None
    node_taints_policy: str | None = None
    match_label_keys: tuple[str, ...] = ()


class TolerationSpec(Fields):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""


class ClaimSource(Fields):
    claim_name: str


class VolumeSource(Fields):
    """Without its name, which is random for a token and would set every pod apart."""

    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Present | None = None


class PodSpec(Fields):
    containers: Annotated[tuple[ContainerSpec, ...], Meta(min_length=1)]
    init_containers: tuple[ContainerSpec, ...] = ()
    node_name: str = ""
    scheduler_name: str = ""
    priority: Int32 | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    resources: Requirements | None = None
    overhead: Quantities = {}
    node_selector: dict[str, str] = {}
    affinity: Affinity | None = None
    tolerations: tuple[TolerationSpec, ...] = ()
    volumes: tuple[VolumeSource, ...] = ()
    resource_claims: tuple[Present, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    scheduling_gates: tuple[Named, ...] = ()
    host_network: bool = False
    runtime_class_name: str = ""
    active_deadline_seconds: int | None = None


class Termination(Fields):
    finished_at: Time | None = None


class ContainerState(Fields):
    terminated: Termination | None = None


class PodCondition(Condition):
    last_transition_time: Time | None = None


class ContainerStatus(Fields):
    name: str = ""
    state: ContainerState | None = None
    resources: Requirements | None = None
    allocated_resources: Quantities = {}


class PodStatus(FrozenFields, frozen=True):
    phase: Literal["", "Pending", "Running", "Succeeded", "Failed", "Unknown"] = ""
    nominated_node_name: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    start_time: Time | None = None
    finished_at: Time | None = None  # ours: of its last container, once the pod has ended

    @property
    def bound_at(self) -> Time | None:
        bound = (c for c in self.conditions if c.type == "PodScheduled" and c.status == "True")
        return next((condition.last_transition_time for condition in bound), None)


class SchedulerProcess(Fields):
    """How a pod of Volcano's scheduler was started."""

    image: str = ""
    flags: tuple[str, ...] = ()
    config_map: str = ""
    conf_key: str = ""
    stopped: str = ""  # the kubelet's word for why its container does not run


class PodObject(Object):
    spec: PodSpec
    status: PodStatus = PodStatus()
    node: str = ""  # ours: moved out of the spec, so that equal pods can share one
    process: SchedulerProcess | None = None  # ours
    scheduled: Time | None = None  # ours: from its conditions, if it has a cooldown


class Template(Fields):
    spec: PodSpec
    metadata: Metadata = field(default_factory=Metadata)
