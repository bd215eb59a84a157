"""What all kinds of object have in common."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, convert, field, msgpack, structs

from engine.model.quantity import parse_quantity

Time = Annotated[datetime, Meta(tz=True)]
Int32 = Annotated[int, Meta(ge=-(2**31), le=2**31 - 1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]


class Quantity(str):
    """The text of an amount that is known to parse."""

    __slots__ = ()


Quantities = dict[str, Quantity]


def _quantity(_: type, value: object) -> Quantity:
    if parse_quantity(str(value)) < 0:
        raise ValueError(f"{value} is negative")
    return Quantity(value)


# msgspec's hook for `Quantity`. The cache spares nearly every call a Python frame.
read_quantity: Callable[[Any, Any], Quantity] = lru_cache(maxsize=8192, typed=True)(_quantity)

# Equal parts of objects, which cannot be hashed, have equal ones.
fingerprint = msgpack.Encoder(enc_hook=str).encode


class Fields(Struct, rename="camel", omit_defaults=True, gc=False):
    # A custom resource's other keys at this place. Where they are given, typos are refused.
    unread: ClassVar[str | None] = None


class FrozenFields(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """One instance of these can be the default of many objects."""

    unread: ClassVar[str | None] = None


class OwnerReference(FrozenFields, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Annotations(FrozenFields, frozen=True):
    """Others are dropped: the one that `kubectl apply` leaves holds a pod's whole environment."""

    group: str = field(default="", name="scheduling.k8s.io/group-name")
    role: str = field(default="", name="volcano.sh/task-spec")
    task_priority: str = field(default="", name="volcano.sh/task-priority")
    preemptable: str | None = field(default=None, name="volcano.sh/preemptable")
    queue: str = field(default="", name="scheduling.volcano.sh/queue-name")
    min_member: str = field(default="", name="scheduling.volcano.sh/group-min-member")
    sla: str | None = field(default=None, name="volcano.sh/sla-waiting-time")
    bare_sla: str | None = field(default=None, name="sla-waiting-time")
    topology_mode: str = field(default="", name="volcano.sh/network-topology-mode")
    topology_tier: str = field(default="", name="volcano.sh/network-topology-highest-tier")
    cooldown: str = field(default="", name="volcano.sh/cooldown-time")
    hierarchy: str = field(default="", name="volcano.sh/hierarchy")
    hierarchy_weights: str = field(default="", name="volcano.sh/hierarchy-weights")
    qos_level: str = field(default="", name="katalyst.kubewharf.io/qos_level")
    descriptor: str = field(default="", name="spd.katalyst.kubewharf.io/name")
    sentinels: str = field(default="", name="spd.katalyst.kubewharf.io/extendedBaselineSentinel")
    main_container: str = field(default="", name="kubernetes.io/main-container-name")
    own_ray_command: str = field(default="", name="ray.io/overwrite-container-cmd")
    job_queue: str = field(default="", name="volcano.sh/queue-name")
    node_group_limits: str = field(default="", name="volcano.sh/nodegroup-resource-limits")
    vgpu_slices: str = field(default="", name="volcano.sh/vgpu-ids-new")
    hami_slices: str = field(default="", name="hami.io/vgpu-devices-allocated")
    gpu_index: str = field(default="", name="volcano.sh/gpu-index")
    # The usual ones for a job's user.
    user: str = ""
    username: str = ""
    created_by: str = field(default="", name="created-by")
    owner: str = ""
    # These are named as in PlacementOptions.
    use_types: str | None = field(default=None, name="nvidia.com/use-gputype")
    avoid_types: str | None = field(default=None, name="nvidia.com/nouse-gputype")
    use_cards: str = field(default="", name="volcano.sh/vgpu-use-gpuuuid")
    avoid_cards: str = field(default="", name="volcano.sh/vgpu-nouse-gpuuuid")
    mode: str | None = field(default=None, name="volcano.sh/vgpu-mode")
    card_policy: str = field(default="", name="volcano.sh/vgpu-podgroup-policy")
    strategy: str = field(default="", name="volcano.sh/resource-strategy-scoring-type")
    strategy_weights: str = field(default="", name="volcano.sh/resource-strategy-weight")


class Identity(Fields):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""  # empty in a manifest, which no API server has seen
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None


class Metadata(Identity):
    labels: dict[str, str] = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[OwnerReference, ...] = ()
    user_annotation: tuple[tuple[str, str], ...] = ()  # ours: the one that the admin names


class _AllAnnotations(Fields):
    annotations: dict[str, str] = {}


class Untrimmed(Fields):
    metadata: _AllAnnotations


class Object(Fields):
    metadata: Metadata


_ANNOTATIONS_READ = {member.encode_name for member in structs.fields(Annotations)}
_SECRET_KEY = re.compile(
    r"secret|token|passw|credential|key$|env|args|command|config", re.IGNORECASE
)
_USER_NAME = re.compile(r"[\w .@:+/#|-]{1,128}")


class OwnerMetadata(Identity):
    """An admin may name any annotation as the user's, so those that could hold a name stay."""

    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()
    user_annotation: tuple[tuple[str, str], ...] = ()  # as in Metadata

    def __post_init__(self) -> None:
        self.annotations = {
            key: value
            for key, value in self.annotations.items()
            if key in _ANNOTATIONS_READ or _could_name_user(key, value)
        }

    @property
    def known(self) -> Annotations:
        return convert(self.annotations, Annotations)


def _could_name_user(key: str, value: str) -> bool:
    has_password = "://" in value and "@" in value
    return bool(_USER_NAME.fullmatch(value)) and not has_password and not _SECRET_KEY.search(key)


class OwnerObject(Fields):
    metadata: OwnerMetadata


class OwnerCondition(FrozenFields, frozen=True):
    """Without its message, which may quote a command."""

    type: str = ""
    status: str = ""


class OwnerStatus(FrozenFields, frozen=True):
    conditions: tuple[OwnerCondition, ...] = ()


class Expression(Fields):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class LabelSelector(Fields):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Expression, ...] = ()


class NodeSelectorTerm(Fields):
    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()


class NodeSelector(Fields):
    node_selector_terms: tuple[NodeSelectorTerm, ...] = ()


class Condition(Fields):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class Named(Fields):
    name: str = ""


class Present(Fields):
    """Stands for a field of which only the presence matters."""
