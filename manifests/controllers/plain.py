"""Owners that know nothing of Volcano. Its PodGroup controller makes a group from their pods."""

from collections.abc import Mapping

from msgspec import structs

from engine.model.quotas import pod_usage
from engine.model.selectors import selects
from engine.model.snapshot import PodGroup
from engine.model.workloads import OnEviction, PodTemplate, Workload
from manifests import values
from manifests.controllers.admission import Admission
from manifests.controllers.derived import (
    Derived,
    new_group,
    pod_template,
    scheduler_notes,
    total,
    with_templates,
)
from manifests.schema.common import Annotations, LabelSelector, OwnerObject
from manifests.schema.pods import PodObject, Template
from manifests.values.topology import topology_in_words

_QUEUE_KEY = "scheduling.volcano.sh/queue-name"


def plain_owner(
    item: OwnerObject,
    workload: Workload,
    admission: Admission,
    template: Template,
    replicas: int,
    *,
    selector: LabelSelector | None = None,
    labels: Mapping[str, str] = {},
    on_eviction: OnEviction = "recreates",
    one_by_one: bool = False,
) -> Derived:
    # A webhook may give its pods to Volcano, and then only their PodGroup shows it.
    has_group = workload.uid in admission.group_owners
    scheduler = template.spec.scheduler_name or admission.scheduler_names[0]
    if item.metadata.uid and not has_group and scheduler not in admission.scheduler_names:
        return Derived(structs.replace(workload, uses_volcano=False))
    name = template.metadata.annotations.group or _group_name(workload)
    pods = pod_template(
        workload, template, replicas, admission, group=name, labels=labels, on_eviction=on_eviction
    )
    workload = with_templates(workload, [structs.replace(pods, one_by_one=one_by_one)], admission)
    if item.metadata.uid:
        return Derived(structs.replace(workload, uses_volcano=True))
    if selector and not selects(values.selector(selector), template.metadata.labels):
        return Derived(workload, refusal="Its selector does not match its template's labels.")
    return Derived(workload, own_group(workload, template, item.metadata.known, admission))


def bare_pod(item: PodObject, workload: Workload, admission: Admission) -> Derived:
    pod = admission.admit(item)
    pod = structs.replace(pod, group=pod.group or _group_name(workload))
    workload = with_templates(workload, [PodTemplate(pod, 1, "fails")], admission)
    template = Template(item.spec, item.metadata)
    return Derived(workload, own_group(workload, template, Annotations(), admission))


def _group_name(workload: Workload) -> str:
    return f"podgroup-{workload.kind.lower()}-{workload.name}"


def own_group(
    workload: Workload, template: Template, inherited: Annotations, admission: Admission
) -> PodGroup | None:
    """None if the pods name a group of their own, which the controller then leaves alone."""
    annotations, pod = template.metadata.annotations, workload.templates[0].pod
    if annotations.group:
        return None
    asked = values.int32(inherited.min_member)
    notes = list(scheduler_notes([template], admission))
    if asked is not None and not admission.release.reads_group_min_member:
        asked = None
        notes.append(f"Volcano {admission.release.name} does not read group-min-member.")
    if annotations.min_member and not inherited.min_member:
        notes.append("Volcano reads group-min-member on a pod's owner only, not on the pod.")
    if inherited.queue and not annotations.queue:
        notes.append(f"Volcano reads {_QUEUE_KEY} on the pod template only, not on its owner.")
    members = 1 if asked is None or asked < 0 else asked
    return new_group(
        workload,
        pod.group,
        admission,
        queue=annotations.queue or "default",
        min_member=members,
        min_resources=total([(pod_usage(pod.shape, plain_devices=True), members)]),
        priority_class=pod.priority_class,
        sla_waiting_times=() if inherited.sla is None else (inherited.sla,),
        network_topology=topology_in_words(annotations.topology_mode, annotations.topology_tier),
        notes=tuple(notes),
    )
