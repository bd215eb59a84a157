"""A policy as the document that names only what it sets."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import msgspec
from msgspec import Struct

from engine.model.policy import (
    CAPS,
    GROUP_LISTS,
    KATALYST_SHARED_NAMES,
    Policy,
    QueueOverride,
    ResourceOverrides,
)
from engine.model.quantity import format_quantity
from engine.volcano import LIMITS
from manifests.policy_file.schema import Flag, Row
from manifests.syntax.yaml_writing import dump_yaml

_SCALAR_FIELDS = ("weight", "priority", "parent", "reclaimable")


def policy_to_data(policy: Policy) -> dict[str, Any]:
    """Plain data that names only what the policy sets."""
    data: dict[str, Any] = {
        "queues": {name: _queue_data(queue) for name, queue in sorted(policy.queues.items())},
        "accelerator_mappings": _listed(policy.accelerator_mappings, Row),
        "sharing_flags": _listed(policy.sharing_flags, Flag),
        "scheduler_conf": policy.scheduler_conf,
        "prices": _caps_data(policy.prices),
    }
    data = {key: value for key, value in data.items() if value}
    if policy.shared_names != KATALYST_SHARED_NAMES:
        data["shared_names"] = list(policy.shared_names)
    return data


def dump_policy(policy: Policy, revision: int = 0) -> str:
    """With a revision, importing the file applies only what was edited in it."""
    return dump_yaml(({"revision": revision} if revision else {}) | policy_to_data(policy))


def _queue_data(queue: QueueOverride) -> dict[str, Any]:
    data: dict[str, Any] = {
        field: _resource_data(amounts) for field in LIMITS if (amounts := getattr(queue, field))
    }
    data |= {
        field: value for field in _SCALAR_FIELDS if (value := getattr(queue, field)) is not None
    }
    if lists := queue.node_groups:
        data["node_groups"] = {key: list(lists[key]) for key in GROUP_LISTS if key in lists}
    return data | {field: _caps_data(caps) for field in CAPS if (caps := getattr(queue, field))}


def _resource_data(overrides: ResourceOverrides) -> dict[str, int | str | None]:
    data: dict[str, int | str | None] = {}
    for name, amount in sorted(overrides.items()):
        text = None if amount is None else format_quantity(name, amount)
        data[name] = int(text) if text and text.isdigit() else text
    return data


def _caps_data(caps: Mapping[str, Fraction]) -> dict[str, float]:
    return {kind: int(n) if n == int(n) else float(n) for kind, n in sorted(caps.items())}


def _listed(rows: tuple[Struct, ...], schema: type[Struct]) -> Any:
    short = [msgspec.convert(row, schema, from_attributes=True) for row in rows]
    return msgspec.json.decode(msgspec.json.encode(short))
