"""The cluster's own critical pods are no victims."""

from collections.abc import Sequence

from engine.cycle.candidates import Candidates
from engine.cycle.jobs import Task
from engine.cycle.plugin import Plugin
from engine.cycle.vectors import Mask

_CRITICAL_CLASSES = ("system-cluster-critical", "system-node-critical")


def _dispensable(task: Task) -> bool:
    return task.pod.namespace != "kube-system" and task.pod.priority_class not in _CRITICAL_CLASSES


class Conformance(Plugin):
    obstacle = "conformance"

    def preemptable(self, claimant: Task, candidates: Sequence[Task]) -> list[Task]:
        return [task for task in candidates if _dispensable(task)]

    reclaimable = preemptable

    def may_give_up(self, claimant: Task, candidates: Candidates) -> Mask:
        return candidates.column("dispensable", _dispensable)
