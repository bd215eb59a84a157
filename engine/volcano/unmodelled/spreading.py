"""Kubernetes spreads the pods of one ReplicaSet or StatefulSet by a score, even if they ask for no
spread. Where can that matter?"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.model.reasons import NeverFits, NoNodeFits, Reason
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.predicates.plugin import score_weight
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import Floats, Mask, with_room

DEFAULT_SPREADING = "Kubernetes' default spreading of a Deployment's or StatefulSet's pods"
_SPREAD_OWNERS = ("ReplicaSet", "StatefulSet")


class DefaultSpreading:
    def __init__(self, session: Session) -> None:
        self._ledger, self._filter = session.ledger, session.filter

    @cached_property
    def _stacked(self) -> list[Task]:
        """This cycle's pods that share a node with a sibling, though another node has room."""
        ledger = self._ledger
        placed = [
            task
            for task in dict.fromkeys(ledger.moved)
            if task.status is Status.BINDING
            and task.pod.owner
            and task.pod.owner.kind in _SPREAD_OWNERS
            and not task.pod.shape.topology_spread
        ]
        if not (placed and score_weight(ledger.conf, "podtopologyspread", 2)):
            return []
        siblings = Counter(
            (task.pod.owner, task.node)
            for job in {task.job for task in placed}
            for task in job.tasks
        )
        return [task for task in placed if siblings[task.pod.owner, task.node] > 1]

    def _open(self, task: Task, free: Floats) -> Mask:
        needs = self._filter.needs(task.pod)
        return needs.eligible & with_room(free, needs.demand.items)

    def decides(self, job: Job, reasons: Sequence[Reason]) -> bool:
        if not self._stacked or any(isinstance(reason, NeverFits) for reason in reasons):
            return False
        if any(isinstance(reason, NoNodeFits) for reason in reasons):
            return self._might_fit(job)
        return self._might_lose_nodes(job)

    @cached_property
    def _if_spread(self) -> Floats:
        """What nodes would have unused without those of the pods that could go elsewhere."""
        now = self._ledger.nodes.future_matrix
        free = now.copy()
        for task in self._stacked:
            if np.delete(self._open(task, now), task.node).any():
                free[:, task.node] += task.demand.dense
        return free

    def _might_fit(self, job: Job) -> bool:
        now = self._ledger.nodes.future_matrix
        waiting = {task.pod.shape: task for task in job.schedulable_tasks()}.values()
        return any((self._open(t, self._if_spread) & ~self._open(t, now)).any() for t in waiting)

    def _might_lose_nodes(self, job: Job) -> bool:
        """A pod that is spread may come first on its node, and no other has room."""
        now, moved = self._ledger.nodes.future_matrix, self._order
        for task in job.tasks if not job.pending else ():
            # A pod of the cycle with assumed pods has no place in this one's order.
            if (
                task.status is not Status.BINDING
                or task not in moved
                or self._open(task, now).any()
            ):
                continue
            if any(
                other.job is not job
                and moved[other] < moved[task]
                and other.node != task.node
                and self._filter.needs(other.pod).eligible[task.node]
                and any(amount > now[dim, task.node] for dim, amount in other.demand.asked)
                for other in self._stacked
            ):
                return True
        return False

    @cached_property
    def _order(self) -> dict[Task, int]:
        return {task: place for place, task in enumerate(self._ledger.moved)}
