"""Volcano Jobs."""

from typing import Annotated, Any

from msgspec import Meta

from manifests.schema.common import Count, Fields, FrozenFields, OwnerObject, Present
from manifests.schema.pods import Template
from manifests.schema.topology import TopologySpec


class PartitionPolicy(Fields):
    unread = ""
    total_partitions: Count = 0
    network_topology: TopologySpec | None = None
    min_partitions: Count = 0
    partition_size: Count = 0


class DependsOn(Fields):
    unread = ""
    name: tuple[str, ...] = ()
    iteration: str = ""


class LifecyclePolicy(Fields):
    unread = "exitCode timeout"
    action: str = ""
    event: str = ""
    events: tuple[str, ...] = ()


class TaskSpec(Fields):
    unread = "maxRetry topologyPolicy"
    template: Template
    name: str = ""
    replicas: Count = 0
    min_available: Count | None = None
    partition_policy: PartitionPolicy | None = None
    depends_on: DependsOn | None = None
    policies: tuple[LifecyclePolicy, ...] = ()


class JobVolume(Fields):
    unread = "mountPath"
    volume_claim_name: str = ""
    volume_claim: Present | None = None


class VolcanoJobSpec(Fields):
    unread = "maxRetry minSuccess ttlSecondsAfterFinished"
    tasks: Annotated[tuple[TaskSpec, ...], Meta(min_length=1)]
    scheduler_name: str = ""
    queue: str = ""
    min_available: Count = 0
    priority_class_name: str = ""
    volumes: tuple[JobVolume, ...] = ()
    network_topology: TopologySpec | None = None
    policies: tuple[LifecyclePolicy, ...] = ()
    running_estimate: str = ""
    plugins: dict[str, Any] = {}

    def __post_init__(self) -> None:
        self.plugins = dict.fromkeys(self.plugins, ())  # Their arguments hold SSH keys.

    @property
    def tasks_by_name(self) -> dict[str, TaskSpec]:
        """The mutating webhook names a task that has no name."""
        return {task.name or f"default{index}": task for index, task in enumerate(self.tasks)}


class JobState(FrozenFields, frozen=True):
    phase: str = ""


class VolcanoJobStatus(FrozenFields, frozen=True):
    state: JobState = JobState()


class VolcanoJobObject(OwnerObject):
    spec: VolcanoJobSpec
    status: VolcanoJobStatus = VolcanoJobStatus()
