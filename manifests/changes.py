"""A change to the cluster as people give it: manifests or Helm values, and a few options."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import structs

from engine.model.change import MAX_ADDED_NODES, ClusterChange
from engine.model.selectors import Selector
from engine.text import listed
from engine.volcano import is_modelled, newer_releases
from manifests import cluster
from manifests.conf_file import conf_in
from manifests.documents import as_utf8, json_documents
from manifests.errors import InputError
from manifests.files import load
from manifests.kinds import KINDS
from manifests.scheduler import find_scheduler
from manifests.schema.cluster import QueueObject
from manifests.selectors import parse_selector

MAX_CHANGE_BYTES = 16 * 2**20

_TRIED = ("Queue", "Node", "ConfigMap")
_WHAT = "Queues, Nodes, the scheduler's ConfigMap or the Helm chart's values"


def read_change(
    files: Iterable[tuple[str, bytes]] = (),
    drain: Iterable[str] = (),
    add_nodes: Iterable[str] = (),
    version: str = "",
) -> ClusterChange:
    """Of two files that set the same thing, the later counts."""
    change = ClusterChange(drain=tuple(map(_drained, drain)), add_nodes=_counts(add_nodes))
    for name, data in files:
        try:
            change = _with_file(change, name, data)
        except InputError as error:
            raise error.within(name) from None
    if version := version.strip():
        if not is_modelled(version):
            first, *_, last = (tag[1:].rpartition(".")[0] for tag in newer_releases("0.0"))
            raise InputError(f"not a release from {first} to {last}", subject=f"version {version}")
        change = structs.replace(change, version=version)
    return change


def _drained(text: str) -> Selector:
    try:
        return parse_selector(text)
    except InputError as error:
        raise error.within(subject=f"drain {text!r}") from None


def _counts(texts: Iterable[str]) -> dict[str, int]:
    counts: dict[str, int] = {}
    for text in texts:
        match = re.fullmatch(r"([^\s=]+)\s*=\s*([1-9][0-9]{0,17})", text.strip())
        if match is None:
            problem = "write a node's name and how many more, such as gpu-01=4"
            raise InputError(problem, subject=f"add nodes {text!r}")
        counts[match[1]] = counts.get(match[1], 0) + int(match[2])
    if sum(counts.values()) > MAX_ADDED_NODES:
        raise InputError(f"more than the limit of {MAX_ADDED_NODES:,}", subject="add nodes")
    return counts


def _with_file(change: ClusterChange, name: str, data: bytes) -> ClusterChange:
    if len(data) > MAX_CHANGE_BYTES:
        raise InputError(f"larger than the limit of {MAX_CHANGE_BYTES // 2**20} MiB for a change")
    first = msgspec.json.decode(next(json_documents(data), b"null"))
    if isinstance(first, dict) and first.get("kind", "HelmRelease") == "HelmRelease":
        if (
            first.keys() & {"actions", "tiers"}
            or _nested(first, "custom")
            or _nested(first, "basic")
        ):
            return _with_values(change, name, as_utf8(data).decode(errors="replace"), first)
        if not first.keys() & {"apiVersion", "items"}:
            raise InputError(f"holds no {_WHAT}; a policy file is tried as the policy")
    objects = load([(name, data)])
    parents = {item.metadata.name: item.spec.parent for item in objects.of(QueueObject)}
    queues = [
        structs.replace(queue, parent=parents[queue.name])
        for queue in cluster.queues(objects, "default", 0.0)
        if queue.name in parents
    ]
    nodes, conf = cluster.nodes(objects), find_scheduler(objects, None, None, None)[0].conf
    if not (queues or nodes or conf is not None):
        raise InputError(f"holds no {_WHAT}")
    others = [k.api_kind for k in KINDS.values() if k.name not in _TRIED and objects.of(k.schema)]
    notes = [f"{name} also holds {listed(others)}, which a change does not try."] if others else []
    return structs.replace(
        change,
        queues=(*change.queues, *queues),
        nodes=(*change.nodes, *nodes),
        conf=change.conf if conf is None else conf,
        notes=(*change.notes, *notes),
    )


def _with_values(change: ClusterChange, name: str, text: str, values: Any) -> ClusterChange:
    basic = _nested(values, "basic")
    tag = basic.get("scheduler_image_tag_version") or basic.get("image_tag_version") or ""
    if isinstance(tag, str) and is_modelled(tag):
        change = structs.replace(change, version=tag)
        if not _nested(values, "custom").get("scheduler_config_override"):
            return change
    elif tag:
        note = f"The image tag {tag} names no release that is modelled, so the release stays."
        change = structs.replace(change, notes=(*change.notes, note))
    return structs.replace(change, conf=conf_in(text, name))


def _nested(values: Any, key: str) -> dict[str, Any]:
    """The chart's values may lie deeper, as in an umbrella chart."""
    if not isinstance(values, dict):
        return {}
    found = values.get(key)
    if isinstance(found, dict):
        return found
    return next(filter(None, (_nested(value, key) for value in values.values())), {})
