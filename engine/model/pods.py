"""Pods, and the shapes that many of them share."""

from fractions import Fraction
from typing import Literal

from msgspec import Struct

from engine.model.quantity import Resources
from engine.model.selectors import Labels, NodeTerm, Selector, Toleration

ENDED = ("Succeeded", "Failed")  # phases


class Container(Struct, frozen=True):
    name: str
    requests: Resources = {}
    role: Literal["app", "sidecar", "init"] = "app"
    image: str = ""
    # What the kubelet reports once it is merged with the spec; it differs during a resize.
    resized: Resources | None = None
    limits: Resources = {}

    @property
    def held(self) -> Resources:
        return self.requests if self.resized is None else self.resized


class HostPort(Struct, frozen=True):
    port: int
    protocol: str = "TCP"
    ip: str = "0.0.0.0"  # noqa: S104 (Kubernetes' default for hostIP)


class PodTerm(Struct, frozen=True):
    """An inter-pod affinity or anti-affinity term."""

    selector: Selector | None  # None selects nothing
    topology_key: str  # empty in a snapshot that was stored without it
    anti: bool = False
    required: bool = True
    weight: int = 0  # of a preferred term
    namespaces: tuple[str, ...] = ()  # with no namespace selector either, the pod's own
    namespace_selector: Selector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()


class Spread(Struct, frozen=True):
    """A topology spread constraint."""

    selector: Selector | None  # None selects nothing
    topology_key: str  # empty in a snapshot that was stored without it
    max_skew: int = 1
    required: bool = True  # whenUnsatisfiable is DoNotSchedule
    min_domains: int = 1
    honors_affinity: bool = True  # nodeAffinityPolicy
    honors_taints: bool = False  # nodeTaintsPolicy
    match_label_keys: tuple[str, ...] = ()


class Attachment(Struct, frozen=True):
    """A CSI volume. Volcano adds it to the pod's request, as a resource named after its driver."""

    claim: str
    driver: str


class Slice(Struct, frozen=True, gc=False):
    """The part of one card that a container was given."""

    card: str  # its UUID, or its index under gpu-memory and gpu-number sharing
    memory: int = 0  # MiB; with an index, the pod's request tells
    cores: int = 0  # percent


class PlacementOptions(Struct, frozen=True, gc=False):
    """A pod's annotations that choose among cards, or change how nodes are scored."""

    use_types: str | None = None  # nvidia.com/use-gputype
    avoid_types: str | None = None  # nvidia.com/nouse-gputype
    use_cards: str = ""  # volcano.sh/vgpu-use-gpuuuid
    avoid_cards: str = ""  # volcano.sh/vgpu-nouse-gpuuuid
    mode: str | None = None  # volcano.sh/vgpu-mode
    card_policy: str = ""  # volcano.sh/vgpu-podgroup-policy
    strategy: str = ""  # volcano.sh/resource-strategy-scoring-type
    strategy_weights: str = ""  # volcano.sh/resource-strategy-weight


NO_OPTIONS = PlacementOptions()


class PodShape(Struct, frozen=True, eq=False):
    """What a pod asks of a node.

    Shapes compare by identity. Readers share one among equal pods, and the engine works out
    requests, selectors and taints once per shape.
    """

    containers: tuple[Container, ...] = ()  # init containers first, in their declared order
    pod_requests: Resources = {}
    overhead: Resources = {}
    node_selector: Labels = {}
    required_terms: tuple[NodeTerm, ...] | None = None
    preferred_terms: tuple[NodeTerm, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    host_ports: tuple[HostPort, ...] = ()
    claims: tuple[str, ...] = ()  # PersistentVolumeClaims, by name
    ephemeral_claims: bool = False
    resource_claims: bool = False  # dynamic resource allocation
    pod_terms: tuple[PodTerm, ...] = ()
    topology_spread: tuple[Spread, ...] = ()
    gates: tuple[str, ...] = ()
    never_preempts: bool = False
    pod_limits: Resources = {}
    deadline_seconds: int | None = None  # activeDeadlineSeconds
    attachments: tuple[Attachment, ...] = ()  # none where CSINodes were not read


class OwnerRef(Struct, frozen=True, gc=False):
    api_version: str
    kind: str
    name: str
    uid: str = ""


class Pod(Struct, frozen=True, gc=False):
    namespace: str
    name: str
    shape: PodShape
    uid: str = ""
    created: float = 0.0  # seconds since the epoch, as are all times in a snapshot
    group: str = ""  # its PodGroup's name
    node: str = ""
    phase: str = "Pending"
    deleting: bool = False
    scheduler: str = "volcano"
    priority: int | None = None  # spec.priority
    task_priority: int | None = None  # the annotation volcano.sh/task-priority
    priority_class: str = ""
    role: str = ""
    preemptable: bool = True
    labels: Labels = {}
    owner: OwnerRef | None = None
    nominated_node: str = ""
    preempted: bool = False  # a true DisruptionTarget condition, reason PreemptionByScheduler
    eviction: str = ""  # the message of the condition that Volcano sets on a pod that it evicts
    message: str = ""  # of a false PodScheduled condition
    guest: bool = False  # Katalyst's QoS level reclaimed_cores
    descriptor: str = ""  # its ServiceProfileDescriptor's name
    main_container: str = ""  # kubernetes.io/main-container-name
    named_queue: str = ""  # by a label or annotation of its own
    slices: tuple[Slice, ...] = ()  # of its node's cards
    options: PlacementOptions = NO_OPTIONS
    started: float | None = None  # status.startTime
    ended: float | None = None  # when its last container did, or else when its grace period does
    evicted_at: float | None = None
    from_template: bool = False  # from a manifest or a template, so no quota counts it yet
    refusal: str = ""  # why the API server would not create it
    cooldown_seconds: float | None = None  # volcano.sh/cooldown-time
    scheduled: float | None = None  # when it was bound; read only with a cooldown

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def job_key(self) -> str:
        return f"{self.namespace}/{self.group}" if self.group else ""

    @property
    def holds_room(self) -> bool:
        return bool(self.node) and self.phase not in ENDED


def combine_containers(parts: list[tuple[str, Resources]]) -> dict[str, Fraction]:
    """A pod's amounts from its containers' roles and amounts, by Kubernetes' init rule."""
    total: dict[str, Fraction] = {}
    sidecars: dict[str, Fraction] = {}
    init_peak: dict[str, Fraction] = {}
    for role, amounts in parts:
        if role == "init":
            for name in amounts.keys() | sidecars.keys():
                need = amounts.get(name, Fraction(0)) + sidecars.get(name, 0)
                init_peak[name] = max(init_peak.get(name, need), need)
            continue
        for name, amount in amounts.items():
            total[name] = total[name] + amount if name in total else amount  # adding is slow
            if role == "sidecar":
                sidecars[name] = sidecars.get(name, 0) + amount
    for name, need in init_peak.items():
        total[name] = max(total.get(name, need), need)
    return total
