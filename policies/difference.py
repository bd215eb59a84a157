"""What differs between two policies, in words that an admin would use."""

import json
from collections.abc import Iterable, Iterator, Mapping
from difflib import unified_diff
from typing import Any, TypedDict

from django.db.models import Q

from engine.model.policy import (
    GROUP_LISTS,
    MappingRow,
    NodeCondition,
    Policy,
    QueueOverride,
    SharingFlag,
)
from engine.model.quantity import format_quantity
from engine.volcano import LIMITS
from policies import models
from policies.models.accelerators import describe_scope
from policies.models.queues import cap_text

CLUSTER = "Cluster"
SCALARS = ("weight", "priority", "parent", "reclaimable")
_LABELS = {
    "sync_interval_seconds": "sync interval",
    "volcano_version": "Volcano version",
    "ray_name": "Ray name",
}

# By subject, such as "Queue research", and then by field. What is not set is left out.
Outline = dict[str, dict[str, str]]


class Entry(TypedDict):
    subject: str
    field: str  # empty where the subject as a whole came or went
    before: str | None
    after: str | None
    message: str


Row = models.Cluster | models.QueuePolicy | models.AcceleratorMapping | models.SharingFlag


def subject_of(row: Row) -> str:
    match row:
        case models.Cluster():
            return CLUSTER
        case models.QueuePolicy():
            return queue_subject(row.name)
        case models.AcceleratorMapping():
            return mapping_subject(row.value)
        case models.SharingFlag():
            return flag_subject(row.value)


def queue_subject(name: str) -> str:
    return f"Queue {name}"


def flag_subject(flag: SharingFlag) -> str:
    return f"Sharing flag for {describe_scope(flag)}"


def mapping_subject(row: MappingRow) -> str:
    """Pattern and conditions tell one row from another."""
    conditions = " and ".join(sorted(set(map(condition_text, row.when))))
    return f"Mapping {row.pattern}" + (f" when {conditions}" if conditions else "")


def changed_queue(name: str) -> Q:
    """The revisions that changed a queue's overrides or its sharing flag."""
    subjects = queue_subject(name), flag_subject(SharingFlag(enable_share_gpu=True, queue=name))
    queue, flag = (Q(difference__icontains=json.dumps(subject)) for subject in subjects)
    return queue | flag if name else queue


def condition_text(condition: NodeCondition) -> str:
    value = "" if condition.value == "*" else f"={condition.value}"
    return f"{condition.source} {condition.key}{value}"


def label_of(field: str) -> str:
    return _LABELS.get(field, field.replace("_", " "))


def text_of(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def groups_label(key: str) -> str:
    return f"{key} node groups"


def groups_text(groups: Iterable[str]) -> str:
    return ", ".join(groups) or "none"


def absent_text(subject: str, field: str) -> str:
    if field.endswith(" cap"):
        return "none"
    return "follows the cluster" if subject.startswith(queue_subject("")) else "not set"


def override_fields(override: QueueOverride) -> dict[str, str]:
    fields = {
        f"{limit} of {name}": "removed" if amount is None else format_quantity(name, amount)
        for limit in LIMITS
        for name, amount in sorted(getattr(override, limit).items())
    }
    for kind, devices in sorted(override.accelerator_caps.items()):
        fields[f"{kind} cap"] = cap_text(devices)
    for model, devices in sorted(override.model_caps.items()):
        fields[f"{model} model cap"] = cap_text(devices)
    for key in GROUP_LISTS:
        if key in override.node_groups:
            fields[groups_label(key)] = groups_text(override.node_groups[key])
    return fields | _set_fields({name: getattr(override, name) for name in SCALARS})


def outline(policy: Policy, settings: Mapping[str, Any]) -> Outline:
    subjects: Outline = {}
    if settings:
        subjects[CLUSTER] = _set_fields(settings) | _set_fields(
            {"conf to try": policy.scheduler_conf, "shared names": ", ".join(policy.shared_names)}
        )
        for name, price in sorted(policy.prices.items()):
            subjects[CLUSTER][f"price of {name}"] = cap_text(price)
    for name, override in sorted(policy.queues.items()):
        subjects[queue_subject(name)] = override_fields(override)
    for row in policy.accelerator_mappings:
        names = [name for name in row.__struct_fields__ if name not in ("pattern", "when")]
        subjects[mapping_subject(row)] = _set_fields({name: getattr(row, name) for name in names})
    for flag in policy.sharing_flags:
        subjects[flag_subject(flag)] = {"share GPUs": text_of(flag.enable_share_gpu)}
    return subjects


def _set_fields(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        label_of(name): text_of(value) for name, value in values.items() if value not in (None, "")
    }


def difference(before: Outline, after: Outline) -> list[Entry]:
    return [
        entry
        for subject in after | before
        for entry in _entries(subject, before.get(subject), after.get(subject))
    ]


def _entries(
    subject: str, before: dict[str, str] | None, after: dict[str, str] | None
) -> Iterator[Entry]:
    is_queue = subject.startswith(queue_subject(""))
    # A queue is there with or without overrides, so its fields speak for themselves.
    if (before is None or after is None) and not (is_queue and (before or after)):
        was, now = _in_one_line(before), _in_one_line(after)
        verb, fields = ("added", now) if before is None else ("deleted", was)
        message = f"{subject} {verb}" + (f": {fields}" if fields and subject != CLUSTER else "")
        yield Entry(subject=subject, field="", before=was, after=now, message=message)
        return
    before, after = before or {}, after or {}
    for field in after | before:
        was, now = before.get(field), after.get(field)
        if was != now:
            absent = absent_text(subject, field)
            change = "changed" if "\n" in f"{was}{now}" else f"{was or absent} → {now or absent}"
            message = f"{subject}, {field}: {change}"
            yield Entry(subject=subject, field=field, before=was, after=now, message=message)


def _in_one_line(fields: dict[str, str] | None) -> str | None:
    if fields is None:
        return None
    shown = {name: "set" if "\n" in text else text for name, text in fields.items()}
    return "; ".join(f"{name} {text}" for name, text in shown.items())


def changed_lines(entry: Entry) -> list[str]:
    """A unified diff, where the value is a text of several lines such as a conf."""
    was, now = entry["before"] or "", entry["after"] or ""
    if "\n" not in was + now:
        return []
    return list(unified_diff(was.splitlines(), now.splitlines(), lineterm="", n=2))[2:]
