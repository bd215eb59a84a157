"""TrainJobs of Kubeflow Trainer. Each is a JobSet, made from its runtime's template."""

from msgspec import structs

from engine.model.requests import pod_request
from engine.model.workloads import Workload
from manifests.controllers.admission import Admission
from manifests.controllers.derived import (
    Controller,
    Derived,
    limits_note,
    new_group,
    scheduler_notes,
    state_of,
    total,
    with_spec,
    with_templates,
)
from manifests.controllers.job_set import JobSetObject, ReplicatedJob, job_set, job_set_templates
from manifests.controllers.training_runtime import (
    RUNTIME_KINDS,
    Overrides,
    RuntimeSpec,
    find_runtime,
    overridden,
    overridden_metadata,
)
from manifests.schema.common import Count, FrozenFields, OwnerObject, OwnerStatus
from manifests.schema.kind import Kind
from manifests.schema.pods import Requirements
from manifests.values.topology import network_topology

_STEP = "trainer.kubeflow.org/trainjob-ancestor-step"
_NODE = "node"
_RELEASE_NOTE = "Its PodGroup reserves for resourcesPerNode, as Trainer does from release 2.2."


class RuntimeRef(FrozenFields, frozen=True):
    unread = "apiGroup"
    name: str = ""
    kind: str = "ClusterTrainingRuntime"


class Trainer(FrozenFields, frozen=True):
    unread = "args command env image numProcPerNode"
    num_nodes: Count | None = None
    resources_per_node: Requirements | None = None


class TrainJobSpec(Overrides, kw_only=True):
    unread = "initializer labels managedBy"
    runtime_ref: RuntimeRef
    trainer: Trainer = Trainer()
    suspend: bool = False
    active_deadline_seconds: int | None = None


class TrainJobObject(OwnerObject):
    spec: TrainJobSpec
    status: OwnerStatus = OwnerStatus()


def train_job(item: TrainJobObject, workload: Workload, admission: Admission) -> Derived:
    spec, named = item.spec, item.spec.runtime_ref
    state = state_of(item.status, "Complete", "Failed", suspended=spec.suspend)
    workload = structs.replace(workload, state=state, deadline_seconds=spec.active_deadline_seconds)
    runtime = find_runtime(admission, named.kind, workload.namespace, named.name)
    if runtime is None:
        if named.kind in admission.cluster.kinds_read:
            return Derived(workload, refusal=f"The {named.kind} {named.name} does not exist.")
        obstacle = f"needs the {named.kind} {named.name}, which was not read; give it too"
        return Derived(workload, obstacle=obstacle)
    parts = tuple(
        _sized(overridden(part, spec), spec.trainer, runtime)
        for part in runtime.template.spec.replicated_jobs
    )
    metadata = overridden_metadata(runtime, spec, item.metadata)
    jobs = JobSetObject(metadata, structs.replace(runtime.template.spec, replicated_jobs=parts))
    policy = runtime.pod_group_policy.volcano
    if policy is None:
        derived = job_set(jobs, workload, admission)
        return structs.replace(derived, workload=structs.replace(derived.workload, state=state))
    templates = job_set_templates(jobs, workload, admission, group=workload.name)
    workload = with_templates(workload, templates, admission)
    if item.metadata.uid:
        return Derived(workload)
    pods = [part.template.spec.template for part in parts]
    # A replicated job's `replicas` are not counted.
    counts = [max(1, part.template.spec.parallelism) for part in parts]
    classes = [pod.spec.priority_class_name for pod in pods if pod.spec.priority_class_name]
    group = new_group(
        workload,
        workload.name,
        admission,
        queue=metadata.known.queue or "default",
        min_member=sum(counts),
        min_resources=total(
            (pod_request(admission.as_written(pod.spec)), count)
            for pod, count in zip(pods, counts, strict=True)
        ),
        priority_class=classes[-1] if classes else "",
        network_topology=network_topology(policy.network_topology),
        notes=(
            *scheduler_notes(pods, admission),
            *([_RELEASE_NOTE] if spec.trainer.resources_per_node else []),
            *limits_note(pods),
        ),
    )
    return Derived(workload, group)


def _sized(part: ReplicatedJob, trainer: Trainer, runtime: RuntimeSpec) -> ReplicatedJob:
    """With the number of nodes, and each one's resources."""
    policy, job = runtime.ml_policy, part.template.spec
    trains = part.template.metadata.labels.get(_STEP) == "trainer"
    launcher_is_node = bool(policy.mpi and policy.mpi.run_launcher_as_node)
    count = policy.num_nodes if trains else job.parallelism
    if trainer.num_nodes is not None and (part.name == _NODE if policy.mpi else trains):
        count = max(trainer.num_nodes - launcher_is_node, 1)
    template = job.template
    if trainer.resources_per_node and (trains or (launcher_is_node and part.name == _NODE)):
        containers = tuple(
            structs.replace(c, resources=_merged(c.resources, trainer.resources_per_node))
            if c.name == _NODE
            else c
            for c in template.spec.containers
        )
        template = with_spec(template, containers=containers)
    job = structs.replace(job, template=template, parallelism=count, completions=count)
    replicas = 1 if trains else part.replicas
    return structs.replace(
        part, replicas=replicas, template=structs.replace(part.template, spec=job)
    )


def _merged(base: Requirements | None, patch: Requirements) -> Requirements:
    base = base or Requirements()
    return Requirements(base.requests | patch.requests, base.limits | patch.limits)


TRAIN_JOB = Controller(
    Kind("TrainJob", "trainer.kubeflow.org/v1alpha1", "trainjobs", TrainJobObject),
    train_job,
    reads=RUNTIME_KINDS,
)
