"""RayClusters and RayJobs, as KubeRay's operator runs them under Volcano."""

from fractions import Fraction
from typing import Any

import msgspec
from msgspec import structs

from engine.accelerators import pod_count
from engine.model.snapshot import PodGroup
from engine.model.workloads import RayContainer, RayGroup, Workload, WorkloadState
from manifests import values
from manifests.controllers.admission import Admission, container_requests
from manifests.controllers.derived import (
    Controller,
    Derived,
    new_group,
    pod_template,
    scheduler_notes,
    total,
    with_spec,
)
from manifests.schema.common import OwnerMetadata, Quantity
from manifests.schema.kind import Kind
from manifests.schema.pods import Requirements, Template
from manifests.schema.ray import (
    RayClusterObject,
    RayClusterSpec,
    RayContainerSpec,
    RayGroupSpec,
    RayJobObject,
    RayJobSpec,
)
from manifests.values.pods import QUEUE_KEY
from manifests.values.topology import topology_in_words

_PRIORITY_LABEL = "ray.io/priority-class-name"
_HEAD = "headgroup"
_SUBMITTER = Requirements({"cpu": Quantity("500m"), "memory": Quantity("200Mi")})
_AUTOSCALER = Requirements({"cpu": Quantity("500m"), "memory": Quantity("512Mi")})
_JOB_STATES: dict[str, WorkloadState] = {
    "Complete": "finished",
    "Failed": "finished",
    "ValidationFailed": "finished",
    "Suspended": "suspended",
}
_OPERATOR_NOTE = "KubeRay's operator is assumed to run with --batch-scheduler=volcano."


def ray_cluster(item: RayClusterObject, workload: Workload, admission: Admission) -> Derived:
    workload = structs.replace(workload, state="suspended" if item.spec.suspend else "active")
    return _plan(workload, item.metadata, item.spec, None, admission)


def ray_job(item: RayJobObject, workload: Workload, admission: Admission) -> Derived:
    state = _JOB_STATES.get(
        item.status.job_deployment_status, "suspended" if item.spec.suspend else "active"
    )
    workload = structs.replace(
        workload, state=state, deadline_seconds=item.spec.active_deadline_seconds
    )
    # The autoscaler may have changed the size of the job's own cluster.
    own = admission.owned(RayClusterObject).get(item.metadata.uid)
    running = own.spec if own else None
    cluster = running or item.spec.ray_cluster_spec
    if cluster is None:
        return Derived(
            workload, obstacle="has no rayClusterSpec, and KubeRay makes no PodGroup then"
        )
    return _plan(workload, item.metadata, cluster, item.spec, admission)


def _plan(
    workload: Workload,
    metadata: OwnerMetadata,
    cluster: RayClusterSpec,
    job: RayJobSpec | None,
    admission: Admission,
) -> Derived:
    name = f"ray-{workload.name}-pg"
    inherited = {k: v for k, v in metadata.labels.items() if k in (QUEUE_KEY, _PRIORITY_LABEL)}
    inherited |= {"ray.io/cluster": workload.name, "ray.io/is-ray-node": "yes"}
    workers = [group for group in cluster.worker_group_specs if not group.suspend]
    parts = [(_HEAD, "head", _head_template(cluster, job), 1)]
    parts += [(g.group_name, "worker", g.template, pod_count(_ray_group(g))) for g in workers]
    templates = tuple(
        pod_template(
            workload,
            with_spec(template, scheduler_name=""),
            count,
            admission,
            group=name,
            role=role,
            labels=inherited | {"ray.io/group": role, "ray.io/node-type": node_type},
        )
        for role, node_type, template, count in parts
    )
    if job:  # The Ray job runs in the head, and is lost with it.
        templates = (structs.replace(templates[0], on_eviction="fails"), *templates[1:])
    ray_groups = (
        structs.replace(_ray_group(cluster.head_group_spec), name=_HEAD, head=True, replicas=1),
        *map(_ray_group, cluster.worker_group_specs),
    )
    workload = structs.replace(workload, templates=templates, ray_groups=ray_groups)
    if metadata.uid:  # The scheduler is set in the operator, so only a PodGroup shows it.
        uids = {workload.uid, workload.owner.uid if workload.owner else workload.uid}
        uses_volcano = not uids.isdisjoint(admission.group_owners)
        return Derived(structs.replace(workload, uses_volcano=uses_volcano))
    notes = (*scheduler_notes([cluster.head_group_spec.template], admission), _OPERATOR_NOTE)
    group = new_group(workload, name, admission, notes=notes)
    return Derived(workload, _sized(group, metadata, cluster, job))


def _sized(
    group: PodGroup, metadata: OwnerMetadata, cluster: RayClusterSpec, job: RayJobSpec | None
) -> PodGroup:
    workers = [worker for worker in cluster.worker_group_specs if not worker.suspend]
    if cluster.enable_in_tree_autoscaling:
        members = charged = [worker.min_replicas * worker.num_of_hosts for worker in workers]
    else:  # KubeRay clamps the number of pods, but not what it reserves for them.
        members = [pod_count(_ray_group(worker)) for worker in workers]
        charged = [worker.replicas * worker.num_of_hosts for worker in workers]
    parts = [(container_requests(cluster.head_group_spec.template.spec), 1), (_submitter(job), 1)]
    parts += [
        (container_requests(w.template.spec), count)
        for w, count in zip(workers, charged, strict=True)
    ]
    return structs.replace(
        group,
        queue=metadata.labels.get(QUEUE_KEY) or "default",
        min_member=1 + sum(members),
        min_resources=total(parts),
        priority_class=metadata.labels.get(_PRIORITY_LABEL, ""),
        sla_waiting_times=values.sla_waiting_times(metadata.known),
        network_topology=topology_in_words(
            metadata.labels["volcano.sh/network-topology-mode"],
            metadata.labels.get("volcano.sh/network-topology-highest-tier-allowed", ""),
        )
        if "volcano.sh/network-topology-mode" in metadata.labels
        else None,
    )


def _submitter(job: RayJobSpec | None) -> dict[str, Fraction]:
    """It is reserved for, but is no member: its pod comes only once the cluster runs."""
    mode = (job.submission_mode or "K8sJobMode") if job else ""
    if job and job.submitter_pod_template and mode == "K8sJobMode":
        return container_requests(job.submitter_pod_template.spec)
    return values.amounts(_SUBMITTER.requests) if mode in ("K8sJobMode", "SidecarMode") else {}


def _head_template(cluster: RayClusterSpec, job: RayJobSpec | None) -> Template:
    """With the containers that the operator adds."""
    template = cluster.head_group_spec.template
    containers = template.spec.containers
    if cluster.enable_in_tree_autoscaling:
        resources = cluster.autoscaler_options.resources or _AUTOSCALER
        containers += (RayContainerSpec("autoscaler", resources=resources),)
    if job and job.submission_mode == "SidecarMode":
        containers += (RayContainerSpec("ray-job-submitter", resources=_SUBMITTER),)
    return with_spec(template, containers=containers)


def _ray_group(group: RayGroupSpec) -> RayGroup:
    template = group.template
    written = [container.resources or Requirements() for container in template.spec.containers]
    parameters: dict[str, Any] = msgspec.to_builtins(group.ray_start_params)
    return RayGroup(
        name=group.group_name,
        containers=tuple(
            RayContainer(values.amounts(r.requests), values.amounts(r.limits)) for r in written
        ),
        replicas=group.replicas,
        min_replicas=group.min_replicas,
        max_replicas=group.max_replicas,
        hosts=group.num_of_hosts,
        suspended=group.suspend,
        start_params={
            key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
            for key, value in parameters.items()
        },
        resources=group.resources,
        own_command=template.spec.containers[0].starts_ray
        or template.metadata.annotations.own_ray_command.lower() == "true",
    )


RAY_CLUSTER = Controller(
    Kind("RayCluster", "ray.io/v1", "rayclusters", RayClusterObject), ray_cluster
)
RAY_JOB = Controller(Kind("RayJob", "ray.io/v1", "rayjobs", RayJobObject), ray_job)
