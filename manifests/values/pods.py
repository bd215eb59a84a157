"""Pods and PodGroups as engine values. There are so many that these two loops are kept flat."""

import re
from collections.abc import Iterable
from operator import attrgetter

from msgspec import structs

from engine.model.pods import NO_OPTIONS, PlacementOptions, Pod, PodShape, Slice
from engine.model.snapshot import PodGroup
from engine.volcano import TRUE_WORDS, parse_duration
from manifests import values
from manifests.schema.cluster import GroupCondition, GroupObject
from manifests.schema.common import Annotations, Condition, OwnerReference
from manifests.schema.pods import PodCondition, PodObject
from manifests.values.cooldown import cooldown_of
from manifests.values.shapes import Shapes
from manifests.values.topology import network_topology, subgroups

ROLE_KEY = "volcano.sh/task-spec"
PREEMPTABLE_KEY = "volcano.sh/preemptable"
QUEUE_KEY = "volcano.sh/queue-name"

_OPTIONS = attrgetter(*PlacementOptions.__struct_fields__)
_UNSET = _OPTIONS(NO_OPTIONS)


def pod_values(items: Iterable[PodObject], shapes: Shapes, untimed: float = 0.0) -> list[Pod]:
    pods = []
    # With the spec, so that it lives on and its id is not given to another.
    by_spec: dict[int, tuple[PodShape, object]] = {}
    # A job's pods mostly come in a row, and then share these.
    references: tuple[OwnerReference, ...] = ()
    slices: tuple[Slice, ...] = ()
    owner, annotations, options = None, Annotations(), NO_OPTIONS
    created, stamp = None, untimed
    for item in items:
        metadata, spec, status = item.metadata, item.spec, item.status
        if metadata.creation_timestamp != created:
            created = metadata.creation_timestamp
            stamp = created.timestamp() if created else untimed
        if metadata.owner_references != references:
            references, owner = metadata.owner_references, values.owner(metadata.owner_references)
        if metadata.annotations != annotations:
            annotations = metadata.annotations
            written = _OPTIONS(annotations)
            options = NO_OPTIONS if written == _UNSET else PlacementOptions(*written)
            held = annotations.vgpu_slices or annotations.hami_slices or annotations.gpu_index
            slices = _slices(annotations) if held else ()
        labels = metadata.labels
        known = by_spec.get(id(spec))
        if known is None:
            known = by_spec[id(spec)] = shapes.of(spec), spec
        preemptable = annotations.preemptable
        if preemptable is None and labels:
            preemptable = labels.get(PREEMPTABLE_KEY)
        preempted, eviction, message = (
            _read_conditions(status.conditions) if status.conditions else (False, "", "")
        )
        # By position, which takes half the time of keywords.
        pod = Pod(
            metadata.namespace,
            metadata.name,
            known[0],
            metadata.uid,
            stamp,
            annotations.group,
            item.node,
            status.phase,
            metadata.deletion_timestamp is not None,
            spec.scheduler_name or "default-scheduler",
            spec.priority,
            values.int32(annotations.task_priority) if annotations.task_priority else None,
            spec.priority_class_name,
            annotations.role or labels.get(ROLE_KEY, ""),
            preemptable is None or preemptable in TRUE_WORDS,
            labels,
            owner,
            status.nominated_node_name,
            preempted,
            eviction,
            message,
            annotations.qos_level == "reclaimed_cores",
            annotations.descriptor,
            annotations.main_container,
            labels.get(QUEUE_KEY) or annotations.job_queue or annotations.queue,
            slices,
            options,
            status.start_time.timestamp() if status.start_time else None,
            values.seconds(end)
            if (end := status.finished_at or metadata.deletion_timestamp)
            else None,
            _evicted_at(status.conditions) if eviction or preempted else None,
        )
        if item.scheduled:
            pod = structs.replace(
                pod,
                cooldown_seconds=parse_duration(cooldown_of(metadata)),
                scheduled=values.seconds(item.scheduled),
            )
        pods.append(pod)
    return pods


def _slices(annotations: Annotations) -> tuple[Slice, ...]:
    """From `<uuid>,<vendor>,<MiB>,<cores>:` for each card, with `;` between containers."""
    if listed := annotations.vgpu_slices or annotations.hami_slices:
        parts = (part.split(",") for part in re.split("[:;]", listed))
        return tuple(
            Slice(part[0], values.int32(part[2]) or 0, values.int32(part[3]) or 0)
            for part in parts
            if len(part) >= 4
        )
    indexes = [values.int32(index) for index in annotations.gpu_index.split(",")]
    return () if None in indexes else tuple(Slice(str(index)) for index in indexes)


def _read_conditions(conditions: tuple[Condition, ...]) -> tuple[bool, str, str]:
    """Whether the pod was preempted, the message of its eviction, and why it is not scheduled."""
    preempted, eviction, message = False, "", ""
    for condition in conditions:
        if condition.type == "PodScheduled":
            message = condition.message
        elif condition.reason == "Evict":
            eviction = condition.message
        elif condition.type == "DisruptionTarget" and condition.status.lower() == "true":
            preempted = True
            # The kubelet soon overwrites the Ready condition, which names the action.
            eviction = eviction or condition.message
    return preempted, eviction, message


def _evicted_at(conditions: tuple[PodCondition, ...]) -> float | None:
    """Volcano's own mark on the Ready condition may keep that one's older time."""
    times = (c.last_transition_time for c in conditions if c.type != "PodScheduled")
    return max(map(values.seconds, times), default=0.0) or None


def group_values(items: Iterable[GroupObject], untimed: float) -> list[PodGroup]:
    groups = []
    for item in items:
        metadata, spec, status = item.metadata, item.spec, item.status
        minimum = None if spec.min_resources is None else values.shared_amounts(spec.min_resources)
        group = PodGroup(
            metadata.namespace,
            metadata.name,
            metadata.uid or manifest_uid("PodGroup", metadata.namespace, metadata.name),
            values.seconds(metadata.creation_timestamp, untimed),
            spec.queue or "default",
            spec.min_member,
            minimum,
            spec.min_task_member,
            spec.priority_class_name,
            status.phase,
            values.owner(metadata.owner_references),
            values.sla_waiting_times(metadata.annotations),
            network_topology(spec.network_topology),
            subgroups(spec.sub_group_policy) if spec.sub_group_policy else (),
            _latest_message(status.conditions) if status.conditions else "",
            not metadata.uid and not status.phase,
        )
        mark = metadata.annotations.preemptable or metadata.labels.get(PREEMPTABLE_KEY)
        if mark is not None and mark not in TRUE_WORDS:
            group = structs.replace(group, preemptable=False)
        groups.append(group)
    return groups


def manifest_uid(kind: str, namespace: str, name: str) -> str:
    """Stands in for the UID that the API server would give."""
    return f"manifest:{kind}:{namespace}/{name}"


def _latest_message(conditions: tuple[GroupCondition, ...]) -> str:
    """Why Volcano last found the job unschedulable. Empty if it has scheduled it since."""
    latest = max(reversed(conditions), key=lambda c: values.seconds(c.last_transition_time))
    if latest.type == "Scheduled":
        return latest.message if latest.status == "False" else ""
    return "" if latest.status == "False" else latest.message or latest.reason
