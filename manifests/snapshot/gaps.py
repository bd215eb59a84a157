"""Which kinds a dump lacks, and what was assumed in their place."""

from collections.abc import Collection, Iterator

from engine.model.results import Finding, Severity
from engine.model.snapshot import Snapshot
from engine.volcano import conf_of
from manifests.kinds import KINDS
from manifests.objects import Objects

_ASSUMED = {
    "Node": "the cluster is taken to have no nodes, so nothing can start",
    "Queue": "only the queues root and default are taken to exist",
    "PodGroup": "the cluster is taken to have no jobs",
    "Pod": "no job is taken to have pods, and every node to be empty",
    "PriorityClass": "every job is taken to have priority 0",
    "ResourceQuota": "no namespace is taken to have a quota",
    "PodDisruptionBudget": "no pod is taken to be shielded by a budget",
    "PersistentVolumeClaim": "every claim is taken to be usable from any node",
    "PersistentVolume": "every bound claim is taken to be usable from any node",
    "StorageClass": "every unbound claim is taken to wait for its pod",
    "LimitRange": "no container is taken to get default amounts",
    "RuntimeClass": "a new pod's runtime is taken to add no overhead, and to run on any node",
}
_SEVERITIES: dict[str, Severity] = {
    # No answer holds without these, so they are told first.
    "Node": "error",
    "Queue": "error",
    # A cluster may really have none of these.
    "ResourceQuota": "info",
    "PodDisruptionBudget": "info",
    "LimitRange": "info",
    "RuntimeClass": "info",
}


def missing_kinds(
    objects: Objects, snapshot: Snapshot, wanted: Collection[str]
) -> Iterator[Finding]:
    """Only those that could change a verdict. A live cluster's sync tells of its own gaps.

    `wanted` are the kinds that the admission of a new pod has looked for.
    """
    absent = {
        name
        for name in _ASSUMED
        if objects.from_files
        and name not in objects.kinds_read
        and not objects.of(KINDS[name].schema)
    }
    for name, assumed in _ASSUMED.items():
        if name in absent and (name in wanted or _matters(name, snapshot)):
            yield Finding(
                code="kind-assumed",
                title="The dump lacks a kind",
                message=f"The dump has no {name} objects: {assumed}.",
                remedy=f"Use `queuewarden dump`, or add {KINDS[name].resource} to the "
                "kubectl command.",
                severity=_SEVERITIES.get(name, "warning"),
                evidence={"kind": name},
            )


def _matters(kind: str, snapshot: Snapshot) -> bool:
    match kind:
        case "PriorityClass":
            return any(group.priority_class for group in snapshot.groups)
        case "ResourceQuota":
            return conf_of(snapshot.scheduler).plugin("resourcequota") is not None
        case "PodDisruptionBudget":
            return conf_of(snapshot.scheduler).plugin("pdb") is not None
        case "PersistentVolumeClaim":
            return any(pod.shape.claims and pod.group for pod in snapshot.pods if not pod.node)
        case "PersistentVolume":
            return any(claim.volume for claim in snapshot.claims)
        case "StorageClass":
            return any(claim.storage_class and not claim.volume for claim in snapshot.claims)
        case _:
            return kind in ("Node", "Queue", "PodGroup", "Pod")
