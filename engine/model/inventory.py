"""What the inventory says. `msgspec.to_builtins` gives its JSON. Amounts are devices."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from engine.model.reach import Enforced
from engine.model.results import DeviceRange

NodeState = Literal["ready", "cordoned", "not-ready"]


class InventoryRow(Struct, frozen=True, kw_only=True):
    """Used, reserved, free and unusable add up to the total."""

    total: float
    used: float
    reserved: float  # a reservation names no node, so on a node this is 0
    free: float
    unusable: float  # not in use, and failed or on a node that is cordoned or not ready
    largest_free_block: float  # on one node, whatever is reserved
    overbooked: float = 0  # reserved beyond what is free
    overlap: float = 0  # what pods hold beyond the total, as guests beside holders do
    # Set where the number above is only a lower bound.
    total_bounds: DeviceRange | None = None
    used_bounds: DeviceRange | None = None
    reserved_bounds: DeviceRange | None = None  # for a whole kind, overbooked included


class ModelInventory(InventoryRow, frozen=True, kw_only=True):
    kind: str
    vendor: str
    model: str  # empty where no label names it


class SliceInventory(Struct, frozen=True, kw_only=True):
    pod: str
    job: str  # empty for a pod of no job
    memory_mib: int
    cores_percent: int


class CardInventory(Struct, frozen=True, kw_only=True):
    index: int
    id: str
    model: str
    healthy: bool
    memory_mib: int
    unused_memory_mib: int  # below 0 if the card is overcommitted
    unused_cores_percent: int
    slots: int | None  # how many containers may share it
    slices: tuple[SliceInventory, ...]


class NodeInventory(Struct, frozen=True):
    name: str
    state: NodeState
    devices: tuple[ModelInventory, ...]
    cards: tuple[CardInventory, ...] = ()  # where a plugin that shares them lists them


class NodeHolder(Struct, frozen=True):
    job: str  # its key; empty for a pod that is in no job
    name: str  # with its namespace, as people know it
    devices: Mapping[str, float]  # by kind


class JobInventory(Struct, frozen=True):
    """By kind. An amount that is unknown counts as its lower bound."""

    used: Mapping[str, float]
    reserved: Mapping[str, float]
    overbooked: Mapping[str, float]  # the part of that which no unused device covers


class ModelUse(Struct, frozen=True, kw_only=True):
    model: str  # empty where no label names it, and for what is reserved on any of several
    used: float
    reserved: float
    with_children: float  # used and reserved, here and below


class ModelCapUse(Struct, frozen=True, kw_only=True):
    """The amounts include the queues below."""

    name: str  # as in the policy
    models: tuple[str, ...]  # those of the cluster that the name matches
    cap: float
    used: float
    reserved: float  # by admitted jobs that can run on nothing else
    enforced: Enforced


class QueueInventory(Struct, frozen=True, kw_only=True):
    queue: str  # empty for the pods that are in no queue
    kind: str
    used: float
    reserved: float
    unknown: bool  # the amounts are lower bounds
    with_children: float  # used and reserved, here and below: what a cap counts
    cap: float | None
    models: tuple[ModelUse, ...] = ()  # they add up to the amounts above
    model_caps: tuple[ModelCapUse, ...] = ()


class RayGroupStart(Struct, frozen=True, kw_only=True):
    name: str
    pods: int
    num_gpus: str | None  # as passed to `ray start`
    resources: str | None
    own_command: bool  # the two above are then not used
    error: str
    missed: tuple[str, ...]  # names that KubeRay does not pass on, or passes in the wrong unit
    paste: str  # YAML for the group that mends it


class RayTotals(Struct, frozen=True, kw_only=True):
    kind: str
    namespace: str
    name: str
    job: str | None
    accelerators: Mapping[str, float | None]
    accelerator_bounds: Mapping[str, DeviceRange]
    desired_gpu: float
    desired_tpu: float
    groups: tuple[RayGroupStart, ...]


class SharingHolder(Struct, frozen=True, kw_only=True):
    pod: str
    job: str  # the pod's own key if it has no PodGroup
    namespace: str
    workload: str
    queue: str
    descriptor: str
    devices: int
    consents: bool
    decided_by: str
    subject: str
    message: str


class NodeSharing(Struct, frozen=True, kw_only=True):
    """Free, shareable and closed add up to the devices."""

    node: str
    devices: float
    free: float  # with no holder
    shareable: float  # held, with consent
    closed: float  # what consent would open
    room: Mapping[str, float]  # of each shared name, in its own units
    holders: tuple[SharingHolder, ...]


class Inventory(Struct, frozen=True, kw_only=True):
    kinds: Mapping[str, InventoryRow]
    models: tuple[ModelInventory, ...]
    nodes: tuple[NodeInventory, ...]
    queues: tuple[QueueInventory, ...]
    overbooked: Mapping[str, Mapping[str, float]]  # by job and kind
    ray: tuple[RayTotals, ...]
    sharing: tuple[NodeSharing, ...]
