"""What Volcano's validating webhook refuses in a new Job."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from manifests.controllers.admission import Admission
from manifests.controllers.partitions import topology_faults
from manifests.schema.volcano_job import LifecyclePolicy, TaskSpec, VolcanoJobObject

_MAX_NAME = 63
_PLUGINS = ("env", "hcclrank", "mpi", "pytorch", "ray", "ssh", "svc", "tensorflow")
_EVENTS = (
    *("*", "PodFailed", "PodEvicted", "PodPending", "Unknown"),
    *("TaskCompleted", "TaskFailed", "JobUpdated"),
)
_ACTIONS = (
    *("AbortJob", "CompleteJob", "ResumeJob", "TerminateJob"),
    *("RestartJob", "RestartTask", "RestartPod", "RestartPartition"),
)


def job_refusals(job: VolcanoJobObject, members: int, admission: Admission) -> Iterator[str]:
    spec, queue = job.spec, job.spec.queue or "default"
    tasks = spec.tasks_by_name
    if len(tasks) < len(spec.tasks):
        yield "two tasks have one name"
    if members > sum(task.replicas for task in spec.tasks) or any(
        (task.min_available or 0) > task.replicas for task in spec.tasks
    ):
        yield "minAvailable exceeds replicas"
    for index, name in enumerate(tasks):
        if len(pod := f"{job.metadata.name}-{name}-{index}") > _MAX_NAME:
            yield f"the pod name {pod} is longer than {_MAX_NAME} characters"
    yield from (f"there is no job plugin {name}" for name in spec.plugins if name not in _PLUGINS)
    for policies in (spec.policies, *(task.policies for task in spec.tasks)):
        yield from _policy_faults(policies)
    yield from _dependency_faults(tasks)
    yield from topology_faults(spec.network_topology, tasks)
    if fault := admission.queue_fault(queue):
        yield fault
    parents = {"root", *(known.parent for known in admission.cluster.queues)}
    if queue in parents and admission.release.takes_jobs_in_leaves_only:
        yield f"{queue} is no leaf queue"


def _policy_faults(policies: tuple[LifecyclePolicy, ...]) -> Iterator[str]:
    handled: Counter[str] = Counter()
    for policy in policies:
        events = {policy.event, *policy.events} - {""}
        handled.update(events)
        yield from (f"a policy has the unknown event {e}" for e in sorted(events - {*_EVENTS}))
        if events and policy.action not in _ACTIONS:
            yield f"a policy's action must be one of {', '.join(_ACTIONS)}"
    yield from (f"two policies have the event {e}" for e, count in handled.items() if count > 1)
    if "*" in handled and len(handled) > 1:
        yield "a policy for the event * must be the only one"


def _dependency_faults(tasks: dict[str, TaskSpec]) -> Iterator[str]:
    needs = {name: task.depends_on.name for name, task in tasks.items() if task.depends_on}
    for name, others in needs.items():
        yield from (f"{name} dependsOn {o}, which is no task" for o in others if o not in tasks)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError:
        yield "its tasks depend on one another in a circle"
