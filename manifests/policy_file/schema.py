"""The keys of the policy document."""

from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from engine.model.policy import (
    KATALYST_SHARED_NAMES,
    MappingRow,
    SharingFlag,
)
from manifests.schema.common import Int32, Quantity


class NodeGroupLists(Struct, forbid_unknown_fields=True):
    required: tuple[str, ...] | None = None
    preferred: tuple[str, ...] | None = None
    forbidden: tuple[str, ...] | None = None
    avoided: tuple[str, ...] | None = None


class QueueFields(Struct, forbid_unknown_fields=True):
    capability: dict[str, Quantity | None] = {}
    deserved: dict[str, Quantity | None] = {}
    guarantee: dict[str, Quantity | None] = {}
    weight: Int32 | None = None
    priority: Int32 | None = None
    parent: str | None = None
    reclaimable: bool | None = None
    node_groups: NodeGroupLists | None = None
    accelerator_caps: dict[str, Quantity | None] = {}
    model_caps: dict[str, Quantity | None] = {}


class _Condition(Struct, forbid_unknown_fields=True, omit_defaults=True):
    key: str
    value: str = "*"
    source: Literal["label", "annotation"] = "label"


class Row(MappingRow, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    when: tuple[_Condition, ...] = ()  # type: ignore[assignment]


class Flag(SharingFlag, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Document(Struct, forbid_unknown_fields=True):
    queues: dict[str, QueueFields | None] = {}
    accelerator_mappings: tuple[Row, ...] = ()
    sharing_flags: tuple[Flag, ...] = ()
    shared_names: tuple[str, ...] = KATALYST_SHARED_NAMES
    prices: dict[str, Quantity | None] = {}
    scheduler_conf: str | None = None
    revision: Annotated[int, msgspec.Meta(ge=0, le=2**62)] | None = None
