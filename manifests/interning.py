"""Trims each pod as it is read, and lets equal pods share one spec and one set of labels."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from sys import intern
from typing import Any

from msgspec import Raw

from engine.model.pods import ENDED
from engine.model.quantity import parse_quantity
from engine.text import redact
from manifests import values
from manifests.decoding import decode
from manifests.schema.cluster import NodeObject
from manifests.schema.common import Condition, Metadata, Quantities, fingerprint
from manifests.schema.pods import ContainerSpec, ContainerStatus, PodObject, PodSpec, PodStatus

_MAX_SEEN = 4096
_SPEC_PARTS = ("tolerations", "volumes", "node_selector", "affinity", "init_containers")
_CONTAINER_PARTS = ("resources", "ports")
# Only the default itself is left out of the stored snapshot, and an equal one is written.
_NO_ANNOTATIONS = Metadata().annotations


class _StoredPod(PodObject):
    spec: Raw  # type: ignore[assignment]


class Interner:
    def __init__(self) -> None:
        self._specs: dict[bytes, PodSpec] = {}
        self._labels: dict[bytes, dict[str, str]] = {}
        self._parts: dict[tuple[str, bytes], Any] = {}
        self._images: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._last = Metadata()

    def share(self, pod: PodObject) -> None:
        spec, status, metadata = pod.spec, pod.status, pod.metadata
        if spec.node_name:
            pod.node, spec.node_name = intern(spec.node_name), ""
            if spec.affinity and any(ref.kind == "DaemonSet" for ref in metadata.owner_references):
                # It names the pod's own node, and has done its work.
                spec.affinity.node_affinity = None
        if status.conditions or status.container_statuses or status.init_container_statuses:
            _note_resizes(spec, status)
            conditions = tuple(filter(_tells_of_scheduling, status.conditions))
            for condition in conditions:  # Volcano quotes the URL of an extender that fails
                condition.message = redact(condition.message)
            pod.status = PodStatus(
                status.phase,
                status.nominated_node_name,
                conditions,
                start_time=status.start_time or (status.bound_at if pod.node else None),
                finished_at=status.finished_at or _finished_at(status),
            )
        pod.spec = self._specs.setdefault(fingerprint(spec), spec)
        if pod.spec is spec:
            self._share_parts(spec)
            _bound(self._specs)
        if metadata.labels:
            key = fingerprint(metadata.labels)
            if key not in self._labels:
                _bound(self._labels)
                self._labels[key] = _interned(metadata.labels)
            metadata.labels = self._labels[key]
        _share_owners(metadata, self._last)  # A job's pods follow one another.
        self._last = metadata

    def share_stored(self, raws: Iterable[Raw]) -> Iterator[PodObject]:
        """For pods that were trimmed before. Every sync opens them, so equal specs are decoded
        once, and the rest is only held against the pod before, which is mostly of the same job.
        """
        specs: dict[bytes, PodSpec] = {}
        last = PodObject(Metadata(), PodSpec(()))
        for raw in raws:
            pod = decode(raw, _StoredPod)
            metadata, status = pod.metadata, pod.status
            if (spec := specs.get(key := bytes(pod.spec))) is None:
                _bound(specs)
                spec = specs[key] = _sharing_with(decode(pod.spec, PodSpec), last.spec)
            metadata.namespace = intern(metadata.namespace)
            if metadata.labels == last.metadata.labels:
                metadata.labels = last.metadata.labels
            _share_owners(metadata, last.metadata)
            for condition in status.conditions:  # An earlier release kept them whole.
                condition.message = redact(condition.message)
            last = PodObject(metadata, spec, status, intern(pod.node), pod.process, pod.scheduled)
            yield last

    def share_node(self, node: NodeObject) -> None:
        """Nodes have the same hundred labels, and the same images."""
        node.metadata.name = intern(node.metadata.name)
        node.metadata.labels = _interned(node.metadata.labels)
        for image in node.status.images:
            image.names = self._images.setdefault(image.names, image.names)

    def _share_parts(self, spec: PodSpec) -> None:
        """Specs that differ, if only in an image, still have most parts in common."""
        spec.scheduler_name = intern(spec.scheduler_name)
        spec.priority_class_name = intern(spec.priority_class_name)
        spec.preemption_policy = intern(spec.preemption_policy)
        for owner, names in (
            (spec, _SPEC_PARTS),
            *((c, _CONTAINER_PARTS) for c in spec.containers),
        ):
            for name in names:
                if part := getattr(owner, name):
                    setattr(owner, name, self._parts.setdefault((name, fingerprint(part)), part))


def _sharing_with(spec: PodSpec, last: PodSpec) -> PodSpec:
    if spec.tolerations == last.tolerations:
        spec.tolerations = last.tolerations
    for ours, theirs in zip(spec.containers, last.containers, strict=False):
        if ours.resources == theirs.resources:
            ours.resources = theirs.resources
    return spec


def _share_owners(metadata: Metadata, last: Metadata) -> None:
    if metadata.annotations == last.annotations:
        metadata.annotations = last.annotations
    elif metadata.annotations == _NO_ANNOTATIONS:
        metadata.annotations = _NO_ANNOTATIONS
    if metadata.owner_references == last.owner_references:
        metadata.owner_references = last.owner_references


def _bound(seen: dict[bytes, Any]) -> None:
    """Where every pod differs, the fingerprints would be as large as the pods."""
    if len(seen) > _MAX_SEEN:
        seen.clear()


def _interned(labels: dict[str, str]) -> dict[str, str]:
    return dict(zip(map(intern, labels), map(intern, labels.values()), strict=True))


def _finished_at(status: PodStatus) -> datetime | None:
    if status.phase not in ENDED:
        return None
    states = (report.state for report in status.container_statuses + status.init_container_statuses)
    times = (state.terminated.finished_at for state in states if state and state.terminated)
    return max(filter(None, times), key=values.seconds, default=None)


def _tells_of_scheduling(condition: Condition) -> bool:
    if condition.type == "PodScheduled":
        return condition.status == "False"
    return marks_eviction(condition)


def marks_eviction(condition: Condition) -> bool:
    return condition.reason in ("Evict", "PreemptionByScheduler")


def _note_resizes(spec: PodSpec, status: PodStatus) -> None:
    reports = {
        report.name: report
        for report in status.container_statuses + status.init_container_statuses
        if report.resources is not None
    }
    if not reports:
        return
    infeasible = any(
        condition.type == "PodResizePending" and condition.reason == "Infeasible"
        for condition in status.conditions
    )
    sidecars = tuple(c for c in spec.init_containers if c.restart_policy == "Always")
    for container in spec.containers + sidecars:
        if report := reports.get(container.name):
            container.resized = _resized(container, report, infeasible=infeasible)


def _resized(
    container: ContainerSpec, report: ContainerStatus, *, infeasible: bool
) -> Quantities | None:
    """The larger of what is asked and what is held, or None if that is just what is asked."""
    asked = container.resources.requests if container.resources else {}
    held: Quantities = {} if infeasible else dict(asked)
    for amounts in (
        report.resources.requests if report.resources else {},
        report.allocated_resources,
    ):
        if amounts == held:
            continue
        for name, amount in amounts.items():
            if name not in held or parse_quantity(amount) > parse_quantity(held[name]):
                held[name] = amount
    return None if held == asked else held
