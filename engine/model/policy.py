"""What admins set. Policy holds only overrides; all else follows the cluster."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Literal

from msgspec import Struct, structs

from engine.model.node_groups import NodeGroups
from engine.model.quantity import Resources
from engine.model.queue_tree import ROOT
from engine.model.snapshot import Queue, Snapshot

# A name that is absent follows the cluster, and None removes it.
ResourceOverrides = Mapping[str, Fraction | None]

KATALYST_SHARED_NAMES = (
    "resource.katalyst.kubewharf.io/milligpu",
    "resource.katalyst.kubewharf.io/gpu_memory",
)


class QueueOverride(Struct, frozen=True, kw_only=True):
    capability: ResourceOverrides = {}
    deserved: ResourceOverrides = {}
    guarantee: ResourceOverrides = {}
    weight: int | None = None
    priority: int | None = None
    parent: str | None = None
    reclaimable: bool | None = None
    # By field of NodeGroups. A list stands in place of the cluster's, so an empty one removes it.
    node_groups: Mapping[str, tuple[str, ...]] = {}
    accelerator_caps: Mapping[str, Fraction] = {}  # devices by kind
    model_caps: Mapping[str, Fraction] = {}  # devices by a name of their model, such as H100

    @property
    def sets_queue_fields(self) -> bool:
        """Whether any of it is written to the Queue object."""
        return structs.replace(self, **{field: {} for field in CAPS}) != QueueOverride()


# The fields of an override that a Queue object has no place for.
CAPS = ("accelerator_caps", "model_caps")
GROUP_LISTS = NodeGroups.__struct_fields__


class NodeCondition(Struct, frozen=True):
    """A node's label or annotation `key` exists and its value matches the glob `value`."""

    key: str
    value: str = "*"
    source: Literal["label", "annotation"] = "label"


class MappingRow(Struct, frozen=True, kw_only=True):
    """How one resource name, or a glob of names, turns into devices."""

    pattern: str
    kind: str = ""
    role: Literal["amount", "count", "each", "ignore"] = "amount"
    units_per_device: str = "1"  # a fraction, `label:<key>` or `capacity`
    when: tuple[NodeCondition, ...] = ()
    family: str = ""
    replicas_label: str = ""
    whole_if_missing: str = ""
    vendor: str = ""
    model_label: str = ""  # the node label that names the device's model
    ray_name: str = ""


class SharingFlag(Struct, frozen=True, kw_only=True):
    """Consent to share GPUs. With no scope it holds for the cluster."""

    enable_share_gpu: bool
    queue: str = ""
    namespace: str = ""
    workload: str = ""  # a name within `namespace`


class Policy(Struct, frozen=True, kw_only=True):
    queues: Mapping[str, QueueOverride] = {}
    # All rows in force, the catalogue's included. Of two rows with the same pattern and
    # conditions, the later one counts.
    accelerator_mappings: tuple[MappingRow, ...] = ()
    sharing_flags: tuple[SharingFlag, ...] = ()
    shared_names: tuple[str, ...] = KATALYST_SHARED_NAMES
    prices: Mapping[str, Fraction] = {}  # of one device for an hour, by its model or its kind
    # A conf to try. `live` keeps to the snapshot's.
    scheduler_conf: str | None = None
    # By `namespace/name`, for the descriptors that hold a value of ours: what their owner had set.
    owners_words: Mapping[str, bool | None] = {}

    def conf_text(self, snapshot: Snapshot) -> str | None:
        """The scheduler conf that verdicts follow."""
        return snapshot.scheduler.conf if self.scheduler_conf is None else self.scheduler_conf


def _overlay(current: Resources, overrides: ResourceOverrides) -> Resources:
    return {name: amount for name, amount in {**current, **overrides}.items() if amount is not None}


def override_queue(queue: Queue, override: QueueOverride) -> Queue:
    scalars = {
        field: value
        for field in ("weight", "priority", "parent", "reclaimable")
        if (value := getattr(override, field)) is not None
    }
    if override.node_groups:
        groups = structs.replace(queue.node_groups or NodeGroups(), **override.node_groups)
        scalars["node_groups"] = None if groups.is_empty else groups
    return structs.replace(
        queue,
        capability=_overlay(queue.capability, override.capability),
        deserved=_overlay(queue.deserved, override.deserved),
        guarantee=_overlay(queue.guarantee, override.guarantee),
        **scalars,
    )


def queues_under(queues: Iterable[Queue], policy: Policy) -> dict[str, Queue]:
    """The queues as the policy would have them, with those that exist only in policy."""
    result = {queue.name: queue for queue in queues}
    youngest = max((queue.created for queue in result.values()), default=0.0)
    for name, override in policy.queues.items():
        new = Queue(name, created=youngest + 1, parent="" if name == ROOT else ROOT)
        result[name] = override_queue(result.get(name, new), override)
    return dict(sorted(result.items()))
