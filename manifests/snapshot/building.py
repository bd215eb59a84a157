"""A cluster's objects as the engine's snapshot."""

from collections.abc import Collection, Iterable

from msgspec import structs

from engine.model.snapshot import Snapshot
from manifests import values
from manifests.controllers.admission import Admission
from manifests.kinds import KINDS
from manifests.objects import DEVICE_CONFIG_FORBIDDEN, Objects
from manifests.scheduler_pod import flag_values
from manifests.schema.cluster import GroupObject
from manifests.schema.descriptors import DescriptorObject
from manifests.schema.pods import PodObject
from manifests.schema.topology import HyperNodeObject
from manifests.snapshot import cluster
from manifests.snapshot.attachments import with_attachments
from manifests.snapshot.descriptors import descriptor, descriptor_finding
from manifests.snapshot.gaps import missing_kinds
from manifests.snapshot.jobs import existing_workloads, with_manifests
from manifests.snapshot.owners import owners_without_pods, with_owners
from manifests.snapshot.scheduler import find_scheduler
from manifests.snapshot.users import annotates_user, with_users
from manifests.values.pods import group_values, pod_values
from manifests.values.shapes import Shapes
from manifests.values.topology import hypernodes

# One malformed pod must not make all pods unknown. Of other kinds, one that was left out could be
# taken for gone.
_READ_DESPITE_GAPS = ("Node", "Pod", "Queue", "PodGroup")


def build_snapshot(
    objects: Objects,
    new_queues: Collection[str] = (),
    /,
    *,
    version: str | None = None,
    conf: str | None = None,
    scheduler_name: str | None = None,
) -> Snapshot:
    """The version, conf and name of the scheduler are detected unless they are given.

    `new_queues` are named by a policy, so a manifest is not refused for naming one.
    """
    scheduler, findings = find_scheduler(objects, version, conf, scheduler_name)
    default_queue = ["default", *flag_values(scheduler.flags, "default-queue")][-1]
    untimed = _after_all(objects)
    shapes = Shapes()
    classes = cluster.priority_classes(objects)
    groups = group_values(objects.of(GroupObject), untimed)
    existing, submitted, marked = _sift(objects.of(PodObject))
    pods = pod_values(existing, shapes)
    descriptors = tuple(map(descriptor, objects.of(DescriptorObject)))
    snapshot = Snapshot(
        scheduler=scheduler,
        nodes=cluster.nodes(objects),
        pods=tuple(pods),
        groups=tuple(groups),
        queues=cluster.queues(objects, default_queue, untimed),
        priority_classes=classes,
        quotas=cluster.quotas(objects),
        budgets=cluster.budgets(objects),
        claims=cluster.claims(objects),
        volumes=cluster.volumes(objects),
        storage_classes=cluster.storage_classes(objects),
        hypernodes=hypernodes(objects.of(HyperNodeObject)),
        descriptors=descriptors,
        device_configs=cluster.device_configs(objects),
        taken_at=objects.taken_at,
        lacks_placement=objects.lacks_placement,
        kinds_read=frozenset(
            kind
            for kind in objects.kinds_read
            if kind in _READ_DESPITE_GAPS or kind not in objects.findings
        ),
    )
    admission = Admission(snapshot, objects, shapes, untimed, new_queues)
    snapshot = structs.replace(snapshot, workloads=existing_workloads(admission))
    snapshot = with_owners(snapshot, from_files=objects.from_files)
    findings += owners_without_pods(snapshot)
    snapshot = with_manifests(snapshot, admission, submitted)
    findings += snapshot.findings
    snapshot, assumed = with_attachments(with_users(snapshot, objects, marked), objects)
    findings += assumed
    findings += missing_kinds(objects, snapshot, admission.wanted)
    findings += (descriptor_finding(value) for value in descriptors if value.error)
    findings += (finding for found in objects.findings.values() for finding in found)
    if not any(node.allocatable.get("volcano.sh/vgpu-number") for node in snapshot.nodes):
        findings = [finding for finding in findings if finding != DEVICE_CONFIG_FORBIDDEN]
    distinct = {(finding.code, finding.message): finding for finding in findings}
    return structs.replace(snapshot, findings=tuple(distinct[key] for key in sorted(distinct)))


def _sift(pods: Iterable[PodObject]) -> tuple[list[PodObject], list[PodObject], list[PodObject]]:
    """Those that exist, those that are manifests, and any whose annotations may name a user.

    It is one pass, because fetching each pod from memory is most of the work.
    """
    existing: list[PodObject] = []
    submitted: list[PodObject] = []
    marked = []
    annotations, annotated = None, False
    for pod in pods:
        metadata = pod.metadata
        (existing if metadata.uid else submitted).append(pod)
        if metadata.annotations is not annotations:
            annotations = metadata.annotations
            annotated = annotates_user(annotations)
        if annotated or metadata.user_annotation:
            marked.append(pod)
    return existing, submitted, marked


def _after_all(objects: Objects) -> float:
    """The creation time of a manifest. It is not the clock's, so that equal files give equal
    answers; and it is behind every queue and job, which is all that their order needs.
    """
    times = (
        time
        for name in ("Queue", "PodGroup")
        for item in objects.of(KINDS[name].schema)
        if (time := item.metadata.creation_timestamp)
    )
    return values.seconds(max(times, default=None)) + 1
