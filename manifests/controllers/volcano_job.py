"""Volcano Jobs, as its mutating webhook and its job controller treat them."""

from fractions import Fraction

from msgspec import structs

from engine.model.quotas import pod_usage
from engine.model.workloads import OnEviction, PodTemplate, Workload, WorkloadState
from engine.volcano import parse_duration
from manifests import values
from manifests.controllers.admission import Admission
from manifests.controllers.derived import (
    Controller,
    Derived,
    first_pods,
    limits_note,
    new_group,
    pod_template,
    scheduler_notes,
    with_templates,
)
from manifests.controllers.partitions import by_partition, partition_gaps, subgroup_policies
from manifests.controllers.volcano_job_webhook import job_refusals
from manifests.schema.kind import Kind
from manifests.schema.pods import ClaimSource, Template, VolumeSource
from manifests.schema.volcano_job import LifecyclePolicy, TaskSpec, VolcanoJobObject, VolcanoJobSpec
from manifests.values.pods import PREEMPTABLE_KEY, QUEUE_KEY, ROLE_KEY
from manifests.values.topology import network_topology

# An aborted job can be resumed.
_STATES: dict[str, WorkloadState] = {
    "Completing": "finished",
    "Completed": "finished",
    "Terminating": "finished",
    "Terminated": "finished",
    "Failed": "finished",
    "Aborting": "suspended",
    "Aborted": "suspended",
}
_ACTIONS: dict[str, OnEviction] = {
    "RestartJob": "restarts",
    "RestartTask": "restarts",
    "RestartPartition": "restarts",
    "AbortJob": "fails",
    "TerminateJob": "fails",
    "CompleteJob": "fails",
}


def volcano_job(item: VolcanoJobObject, workload: Workload, admission: Admission) -> Derived:
    metadata, spec = item.metadata, item.spec
    name = f"{metadata.name}-{metadata.uid or 'manifest'}"
    queue = spec.queue or "default"
    tasks = spec.tasks_by_name
    labels = {
        "volcano.sh/job-name": metadata.name,
        "volcano.sh/job-namespace": metadata.namespace,
        QUEUE_KEY: queue,
    }
    if PREEMPTABLE_KEY in metadata.labels:
        labels[PREEMPTABLE_KEY] = metadata.labels[PREEMPTABLE_KEY]
    templates: list[PodTemplate] = []
    for role, task in tasks.items():
        template = pod_template(
            workload,
            _inheriting(task.template, item),
            task.replicas,
            admission,
            group=name,
            role=role,
            labels=labels | {ROLE_KEY: role},
            on_eviction=_on_eviction((*task.policies, *spec.policies)),
            depends_on=task.depends_on.name if task.depends_on else (),
        )
        templates += by_partition(template, task)
    workload = with_templates(
        workload,
        templates,
        admission,
        state=_STATES.get(item.status.state.phase, "active"),
        not_modelled=(*workload.not_modelled, *partition_gaps(tasks)),
        pods_after_admission=True,
        running_estimate_seconds=parse_duration(spec.running_estimate),
    )
    if metadata.uid:
        return Derived(workload)
    members = spec.min_available or sum(map(_minimum, spec.tasks))
    if refusal := next(job_refusals(item, members, admission), ""):
        return Derived(workload, refusal=f"Volcano's webhook refuses it: {refusal}.")
    group = new_group(
        workload,
        name,
        admission,
        queue=queue,
        min_member=members,
        min_resources=_min_resources(spec, members, admission),
        min_task_member={role: _minimum(task) for role, task in tasks.items()},
        priority_class=spec.priority_class_name,
        sla_waiting_times=values.sla_waiting_times(metadata.known),
        network_topology=network_topology(spec.network_topology),
        subgroups=subgroup_policies(tasks),
        notes=_notes(spec, admission),
    )
    return Derived(workload, group)


def _on_eviction(policies: tuple[LifecyclePolicy, ...]) -> OnEviction:
    for policy in policies:
        if {"PodEvicted", "*"} & {policy.event, *policy.events}:
            return _ACTIONS.get(policy.action, "recreates")
    return "recreates"


def _inheriting(template: Template, job: VolcanoJobObject) -> Template:
    # The controller creates the claim of a volume that describes one.
    claims = (v.volume_claim_name for v in job.spec.volumes if not v.volume_claim)
    spec = structs.replace(
        template.spec,
        scheduler_name=template.spec.scheduler_name or job.spec.scheduler_name,
        priority_class_name=template.spec.priority_class_name or job.spec.priority_class_name,
        volumes=(*template.spec.volumes, *(VolumeSource(ClaimSource(c)) for c in claims if c)),
    )
    metadata = template.metadata
    if (preemptable := job.metadata.known.preemptable) is not None:
        annotations = structs.replace(metadata.annotations, preemptable=preemptable)
        metadata = structs.replace(metadata, annotations=annotations)
    return Template(spec, metadata)


def _minimum(task: TaskSpec) -> int:
    if task.min_available is not None:
        return task.min_available
    partitions = task.partition_policy
    if partitions and partitions.min_partitions:
        return partitions.min_partitions * partitions.partition_size
    return task.replicas


def _min_resources(spec: VolcanoJobSpec, members: int, admission: Admission) -> dict[str, Fraction]:
    """The first `members` pods, taken from the tasks of highest priority first."""
    tasks = sorted(
        spec.tasks, key=lambda task: -admission.priority(task.template.spec.priority_class_name)
    )
    if members < sum(map(_minimum, tasks)):
        offers = [(task, task.replicas) for task in tasks]
    else:  # every task's own minimum comes before any task's other pods
        offers = [(task, _minimum(task)) for task in tasks]
        offers += [(task, task.replicas - _minimum(task)) for task in tasks]
    usages = (
        (pod_usage(admission.as_written(task.template.spec), plain_devices=True), offered)
        for task, offered in offers
    )
    return first_pods(usages, members)


def _notes(spec: VolcanoJobSpec, admission: Admission) -> tuple[str, ...]:
    templates = [task.template for task in spec.tasks]
    unnamed = () if spec.scheduler_name else scheduler_notes(templates, admission)
    return (*unnamed, *limits_note(templates))


VOLCANO_JOB = Controller(
    Kind("VolcanoJob", "batch.volcano.sh/v1alpha1", "jobs", VolcanoJobObject), volcano_job
)
