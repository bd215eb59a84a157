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
from manifests.errors import InputError
from manifests.files.conf_file import (
    NO_CONF_IN_VALUES,
    chart_value,
    conf_in,
    conf_in_values,
    is_conf,
)
from manifests.files.loading import load
from manifests.files.selectors import parse_selector
from manifests.kinds import KINDS
from manifests.schema.cluster import QueueObject
from manifests.snapshot import cluster
from manifests.snapshot.scheduler import find_scheduler
from manifests.syntax.documents import as_utf8, json_documents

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
        except RecursionError:
            raise InputError("nested deeper than the limit", name) from None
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
    documents = _documents(data)
    first = documents[0] if documents else None
    if is_conf(first):
        return structs.replace(change, conf=conf_in(as_utf8(data).decode(errors="replace"), name))
    charts = [document for document in documents if _is_values(document)]
    if not charts:
        if isinstance(first, dict) and not first.keys() & {"kind", "apiVersion", "items"}:
            raise InputError(f"holds no {_WHAT}; a policy file is tried as the policy")
        return _with_objects(change, name, data)
    for values in charts:
        change = _with_values(change, values)
    others = [one for one in documents if isinstance(one, dict) and not _is_values(one)]
    kinds = [str(one.get("kind", "other values")) for one in others]
    if any(kind in ("Queue", "Node") or kind.endswith("List") for kind in kinds):
        return _with_objects(change, name, msgspec.json.encode(others))
    return _with_untried(change, name, kinds)


def _documents(data: bytes) -> list[Any]:
    try:
        return [msgspec.json.decode(raw) for raw in json_documents(data)]
    except msgspec.DecodeError as error:
        raise InputError(str(error)) from None
    except UnicodeError:
        raise InputError("not UTF-8 text") from None


def _is_values(document: Any) -> bool:
    if not isinstance(document, dict) or document.get("kind", "HelmRelease") != "HelmRelease":
        return False
    return _has_section(document)


def _has_section(values: Any) -> bool:
    """One of the chart's two, at any depth."""
    return isinstance(values, dict) and any(
        (key in ("basic", "custom") and below and isinstance(below, dict)) or _has_section(below)
        for key, below in values.items()
    )


def _with_values(change: ClusterChange, values: Any) -> ClusterChange:
    own_tag = chart_value(values, "basic", "scheduler_image_tag_version")
    tag, conf = own_tag or chart_value(values, "basic", "image_tag_version"), conf_in_values(values)
    if isinstance(tag, str) and is_modelled(tag):
        change = structs.replace(change, version=tag)
    elif not conf:
        raise InputError(NO_CONF_IN_VALUES)
    elif tag:
        note = f"The image tag {tag} names no release that is modelled, so the release stays."
        change = structs.replace(change, notes=(*change.notes, note))
    return structs.replace(change, conf=conf or change.conf)


def _with_objects(change: ClusterChange, name: str, data: bytes) -> ClusterChange:
    objects = load([(name, data)])
    parents = {item.metadata.name: item.spec.parent for item in objects.of(QueueObject)}
    queues = [
        structs.replace(queue, parent=parents[queue.name])
        for queue in cluster.queues(objects, "default", 0.0)
        if queue.name in parents
    ]
    nodes, conf = cluster.nodes(objects), find_scheduler(objects)[0].conf
    if not (queues or nodes or conf is not None):
        raise InputError(f"holds no {_WHAT}")
    change = structs.replace(
        change,
        queues=(*change.queues, *queues),
        nodes=(*change.nodes, *nodes),
        conf=change.conf if conf is None else conf,
    )
    known = [k.api_kind for k in KINDS.values() if k.name not in _TRIED and objects.of(k.schema)]
    unknown = (f for f in objects.findings.get("", ()) if f.code == "unknown-kind")
    return _with_untried(change, name, [*known, *(str(f.evidence["kind"]) for f in unknown)])


def _with_untried(change: ClusterChange, name: str, kinds: list[str]) -> ClusterChange:
    if not kinds:
        return change
    note = f"{name} also holds {listed(list(dict.fromkeys(kinds)))}, which a change does not try."
    return structs.replace(change, notes=(*change.notes, note))
