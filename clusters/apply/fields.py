"""The fields that policy can set, flat and as text, and the patches that change them.

A field is named like `weight` or `capability.nvidia.com/gpu`. None stands for an absent one.
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct, structs

from engine.model.node_groups import NodeGroups, affinity_patch
from engine.model.policy import CAPS, QueueOverride
from engine.model.quantity import format_quantity, parse_quantity
from engine.model.snapshot import Queue
from engine.volcano import LIMITS
from policies.difference import SCALARS

Values = Mapping[str, str | None]

QUEUE = "Queue"
DESCRIPTOR = "ServiceProfileDescriptor"
ENTRY = "ReclaimResource"
SHARE_GPU = "enableShareGPU"
# Not a field of the object. It makes a queue that someone deleted drift like any other change.
EXISTS = "exists"
_GROUPS = "node_groups"
SPEC_KEYS = (*LIMITS, *SCALARS, "affinity")


class Target(NamedTuple):
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {f'{self.namespace}/{self.name}'.removeprefix('/')}"


class Change(Struct, frozen=True):
    field: str
    before: str | None
    after: str | None


def flag_text(flag: bool | None) -> str | None:
    return None if flag is None else json.dumps(flag)


def flag_value(text: str | None) -> bool | None:
    return None if text is None else text == "true"


def values_of(source: Queue | QueueOverride) -> dict[str, str | None]:
    """What a queue holds, or what an override sets."""
    values: dict[str, str | None] = {}
    for limit in LIMITS:
        for name, amount in getattr(source, limit).items():
            values[f"{limit}.{name}"] = None if amount is None else format_quantity(name, amount)
    if source.weight is not None:
        values["weight"] = str(source.weight)
    if source.priority is not None:
        # Volcano leaves out a priority of 0, so this restores a queue that never had one.
        values["priority"] = str(source.priority) if source.priority else None
    if source.parent is not None:
        values["parent"] = source.parent or "root"
    if source.reclaimable is not None:
        values["reclaimable"] = flag_text(source.reclaimable)
    lists = source.node_groups or {}
    if isinstance(lists, NodeGroups):
        lists = {key: groups for key, groups in structs.asdict(lists).items() if groups}
    for key, groups in lists.items():
        values[f"{_GROUPS}.{key}"] = ", ".join(groups) or None
    return values


def as_override(values: Values) -> QueueOverride:
    limits: dict[str, Any] = {limit: {} for limit in LIMITS}
    scalars = {}
    groups = {}
    for field, text in values.items():
        limit, _, name = field.partition(".")
        if limit == _GROUPS:
            groups[name] = tuple(text.split(", ")) if text else ()
        elif name:
            limits[limit][name] = None if text is None else parse_quantity(text)
        elif field in SCALARS:
            scalars[field] = _scalar(field, text or "0")
    return QueueOverride(**limits, **scalars, node_groups=groups)


def with_values(override: QueueOverride, values: Values) -> QueueOverride:
    """The override with these values and no others. Its caps, which are never written, stay."""
    caps = {field: getattr(override, field) for field in CAPS}
    return structs.replace(as_override(values), **caps)


def differences(before: Values, after: Values) -> tuple[Change, ...]:
    changes = (Change(f, before.get(f), after.get(f)) for f in sorted({*before, *after}))
    return tuple(change for change in changes if change.before != change.after)


def queue_spec(values: Values, result: Queue) -> dict[str, Any]:
    """The `spec` of a JSON merge patch that sets these fields, and leaves the queue as `result`."""
    spec: dict[str, Any] = {}
    for field, text in values.items():
        limit, _, name = field.partition(".")
        if not name:
            spec[field] = None if text is None else _scalar(field, text)
        elif limit == _GROUPS:
            lists = [key.partition(".")[2] for key in values if key.startswith(_GROUPS)]
            spec["affinity"] = affinity_patch(lists, result.node_groups)
        elif getattr(result, limit):
            spec.setdefault(limit, {})[name] = text
        else:
            spec[limit] = None  # Its last name goes, and no empty map stays behind.
    if spec.get("guarantee"):
        spec["guarantee"] = {"resource": spec["guarantee"]}
    return spec


def with_flag(entries: Iterable[Mapping[str, Any]], flag: bool | None) -> list[Mapping[str, Any]]:
    """A descriptor's `extendedIndicator` with the flag set or taken out, and all else kept."""
    result = list(entries)
    place = next((i for i, entry in enumerate(result) if entry.get("name") == ENTRY), len(result))
    entry: dict[str, Any] = dict(result[place]) if place < len(result) else {"name": ENTRY}
    indicators = dict(entry.pop("indicators", None) or {})
    indicators.pop(SHARE_GPU, None)
    if flag is not None:
        indicators[SHARE_GPU] = flag
    if indicators:
        entry["indicators"] = indicators
    result[place : place + 1] = [entry] if len(entry) > 1 else []
    return result


def _scalar(field: str, text: str) -> Any:
    return text if field == "parent" else json.loads(text)
