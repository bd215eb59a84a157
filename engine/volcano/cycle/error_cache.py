"""Volcano's predicate error cache: a node that has refused a task is not tested for its role again.

That changes an outcome only where the tasks of one role differ, or where a placement can open a
node, as it can under a spread constraint. Only those are remembered.
"""

from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import Mask


class PredicateErrorCache:
    def __init__(self, session: Session, action: str) -> None:
        self._filter = session.filter
        arguments = session.ledger.conf.arguments_of(action)
        self._enabled = arguments.boolean("predicateErrorCacheEnable", default=True)
        self._without_role = session.ledger.release.remembers_refusals_without_role
        self._mixed: dict[Job, bool] = {}
        self._allowed: dict[tuple[Job, str], Mask] = {}

    def matters(self, task: Task) -> bool:
        job = task.job
        if not (self._enabled and (self._without_role or task.pod.role)):
            return False
        if job not in self._mixed and len({t.pod.shape for t in job.tasks}) < 2:
            self._mixed[job] = False
        if job not in self._mixed:
            pods = {(t.pod.role, t.pod.shape): t.pod for t in job.schedulable_tasks()}.values()
            roles = len({pod.role for pod in pods})
            self._mixed[job] = len(pods) > roles and (
                len({(pod.role, self._filter.needs(pod)) for pod in pods}) > roles
            )
        return self._mixed[job] or bool(self._filter.needs(task.pod).checks)

    def narrow(self, task: Task, passing: Mask) -> Mask:
        """The nodes that pass now and have not refused the role before."""
        key = (task.job, task.pod.role)
        self._allowed[key] = self._allowed.get(key, passing) & passing
        return self._allowed[key]

    def forget(self) -> None:
        self._allowed.clear()
