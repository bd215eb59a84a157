"""Refuses a manifest's unknown key where it looks like a mistake in what scheduling reads.

Any other may come from a newer operator or Kubernetes. The keys of Kubernetes' own types are in
core_types.json, which `python -m tests.support.core_types` writes from the client's models.
"""

import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, inspect

from manifests.decoding import describe, not_null
from manifests.errors import InputError
from manifests.schema.kind import Kind

# Where a custom resource holds one of Kubernetes' types.
CORE_TYPES = {
    "Identity": "V1ObjectMeta",
    "Template": "V1PodTemplateSpec",
    "ContainerSpec": "V1Container",
    "Requirements": "V1ResourceRequirements",
    "Affinity": "V1Affinity",
    "TolerationSpec": "V1Toleration",
    "VolumeSource": "V1Volume",
    "LabelSelector": "V1LabelSelector",
    "JobTemplate": "V1JobTemplateSpec",
}
_OF_ANY_OBJECT = ("apiVersion", "kind", "metadata", "spec", "status")
# All that these types hold is about scheduling.
_CLOSED = re.compile("Affinity|Requirement|SchedulingTerm|Selector|Toleration|TopologySpread")
_RESOURCE = re.compile(r"cpu|memory|gpus?|.+/.+")
# Keys that decide scheduling, and that people put at the wrong level or take from another kind.
_OFTEN_MISPLACED = (
    "affinity annotations capability containers deserved guarantee initContainers labels limits "
    "maxReplicas minAvailable minMember minReplicas minResources namespace networkTopology "
    "nodeAffinity nodeName nodeSelector numNodes numOfHosts parallelism parent podAffinity "
    "podAntiAffinity priority priorityClass priorityClassName queue queueName replicas requests "
    "resources runPolicy runtimeClassName schedulerName schedulingPolicy size spec suspend tasks "
    "template tolerations topologySpreadConstraints weight workerGroupSpecs"
)


def check_keys(kind: Kind, raw: Raw) -> None:
    try:
        data = msgspec.json.decode(raw)
    except (msgspec.DecodeError, UnicodeError):
        return  # Reading it says what is wrong, unless that lies in a field that is not needed.
    data.pop("status", None)  # kubectl apply ignores it
    if kind.custom:
        for key in data:
            if key not in _OF_ANY_OBJECT:
                raise _unknown(key, _OF_ANY_OBJECT, "")
    _check(data, describe(kind.schema), "" if kind.custom else f"V1{kind.api_kind}", "")


@cache
def _core_types() -> dict[str, dict[str, str]]:
    """By type, its keys with their own types. That of a plain value is empty."""
    text = Path(__file__).with_name("core_types.json").read_bytes()
    return msgspec.json.decode(text, type=dict[str, dict[str, str]])


def _check(value: Any, info: Any, core_type: str, path: str) -> None:
    info = not_null(info)
    match info, value:
        case inspect.VarTupleType(), list():
            for index, item in enumerate(value):
                _check(item, info.item_type, core_type, f"{path}[{index}]")
        case inspect.DictType(), dict():
            for key, item in value.items():
                _check(item, info.value_type, core_type, f"{path}.{key}")
        case inspect.StructType(), dict():
            below = _known_keys(value, info, core_type or _core_type_of(info.cls), path)
            for member in info.fields:
                if (key := member.encode_name) in value:
                    _check(value[key], member.type, below.get(key, ""), f"{path}.{key}")


def _core_type_of(schema: type) -> str:
    names = (base.__name__ for base in schema.__mro__)
    return next((CORE_TYPES[name] for name in names if name in CORE_TYPES), "")


def _known_keys(value: dict[str, Any], info: Any, core_type: str, path: str) -> Mapping[str, str]:
    keys = _core_types().get(core_type, {})
    if keys or info.cls.unread is not None:
        read = [member.encode_name for member in info.fields]
        known = keys or [*read, *info.cls.unread.split()]
        for key, item in value.items():
            if key not in known and (_CLOSED.search(core_type) or _is_typo(key, item, known, read)):
                raise _unknown(key, known, path)
    return keys


def _is_typo(key: str, value: Any, known: Collection[str], read: Collection[str]) -> bool:
    return (
        _close(key, known) in read
        or bool(
            _close(key, _OFTEN_MISPLACED.split(), cutoff=0.9) or _RESOURCE.fullmatch(_stem(key))
        )
        or b'"containers":' in msgspec.json.encode(value)  # pods that would be left out
    )


def _unknown(key: str, known: Collection[str], path: str) -> InputError:
    if "limits" in known and _RESOURCE.fullmatch(key):
        nearest = "limits, under which it must be indented"
    else:
        nearest = _close(key, known) or _close(key, known, cutoff=0)
    return InputError(f"unknown key; the nearest is {nearest}", field=f"{path}.{key}".lstrip("."))


def _close(key: str, known: Collection[str], cutoff: float = 0.8) -> str:
    """People add and drop a last word, as in queueName, scheduler and replicaCount."""
    by_stem = {_stem(name): name for name in sorted(known, reverse=True)}
    close = get_close_matches(_stem(key[:100]), by_stem, n=1, cutoff=cutoff)
    return by_stem[close[0]] if close else ""


def _stem(key: str) -> str:
    return re.sub(r"[-_]|(?<=.)(name|count)$", "", key.lower())
