"""The partitions of a Volcano Job's tasks, which become subgroups of its PodGroup."""

from collections.abc import Iterator, Mapping

from msgspec import structs

from engine.model.topology import SubGroupPolicy
from engine.model.workloads import PodTemplate
from manifests import values
from manifests.schema.common import LabelSelector
from manifests.schema.topology import TopologySpec
from manifests.schema.volcano_job import TaskSpec
from manifests.values.pods import ROLE_KEY
from manifests.values.topology import network_topology

_PARTITION_KEY = "volcano.sh/partition-id"
_MOST_PODS = 10_000


def subgroup_policies(tasks: Mapping[str, TaskSpec]) -> tuple[SubGroupPolicy, ...]:
    return tuple(
        SubGroupPolicy(
            role,
            policy.partition_size,
            policy.min_partitions,
            values.selector(LabelSelector({ROLE_KEY: role})),
            (_PARTITION_KEY,),
            network_topology(policy.network_topology),
        )
        for role, task in tasks.items()
        if (policy := task.partition_policy)
    )


def partition_gaps(tasks: Mapping[str, TaskSpec]) -> tuple[str, ...]:
    huge = any(task.partition_policy and task.replicas > _MOST_PODS for task in tasks.values())
    return (f"partitions of a task of more than {_MOST_PODS:,} pods",) if huge else ()


def by_partition(template: PodTemplate, task: TaskSpec) -> Iterator[PodTemplate]:
    """One template for each partition, since their pods differ in a label."""
    size = task.partition_policy.partition_size if task.partition_policy else 0
    if not size or not 0 < task.replicas <= _MOST_PODS:
        yield template
        return
    for number, first in enumerate(range(0, task.replicas, size)):
        labels = {**template.pod.labels, _PARTITION_KEY: str(number)}
        pod = structs.replace(template.pod, name=f"{template.pod.name}-{number}", labels=labels)
        yield structs.replace(template, pod=pod, replicas=min(size, task.replicas - first))


def topology_faults(own: TopologySpec | None, tasks: Mapping[str, TaskSpec]) -> Iterator[str]:
    policies = [(name, task, p) for name, task in tasks.items() if (p := task.partition_policy)]
    for name, task, policy in policies:
        if not 0 < policy.total_partitions * policy.partition_size == task.replicas:
            yield f"the replicas of {name} must be totalPartitions times partitionSize"
        least = policy.min_partitions * policy.partition_size
        if least and task.min_available not in (None, least):
            yield f"the minAvailable of {name} must be minPartitions times partitionSize"
    for wish in (own, *(policy.network_topology for _, _, policy in policies)):
        if wish and wish.highest_tier_allowed is not None and wish.highest_tier_name:
            yield "a networkTopology has both highestTierAllowed and highestTierName"
