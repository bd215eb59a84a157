"""Why allocate did not place a job's pods."""

from collections.abc import Iterable

from engine.model.reasons import GangIncomplete, PodsGated, Reason
from engine.volcano.cycle.jobs import PROMISED, Job, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import ATTACHMENTS, add_up
from engine.volcano.explain.nodes import explain_no_node


def still_needed(session: Session, job: Job) -> list[Task]:
    """The pending tasks that would bring the job to its minimum, first in task order."""
    tasks = session.tiers.in_task_order(job.schedulable_tasks())
    needed: list[Task] = []
    if job.has_role_minimums:
        counts = job.count_roles(PROMISED, best_effort=False)
        for task in tasks:
            if counts[task.pod.role] < job.group.min_task_member.get(task.pod.role, 0):
                counts[task.pod.role] += 1
                needed.append(task)
    missing = job.group.min_member - job.ready - job.pipelined - len(needed)
    chosen = set(needed)
    return needed + [task for task in tasks if task not in chosen][: max(0, missing)]


def shortfalls(session: Session, job: Job, tasks: Iterable[Task]) -> list[Reason]:
    amounts, ledger = add_up(dict(task.demand.items) for task in tasks), session.ledger
    for driver in ledger.dims.drivers():  # one that no node has is told of as the nodes' trouble
        if not ledger.nodes.total[dim := ledger.dims.index[ATTACHMENTS + driver]]:
            amounts.pop(dim, None)
    request = ledger.dims.request(amounts)
    return [reason for p in session.tiers.limiters for reason in p.shortfalls(job, request)]


def pods_gated(tasks: list[Task]) -> PodsGated:
    gates = {gate for task in tasks for gate in task.pod.shape.gates}
    return PodsGated(pods=len(tasks), gates=tuple(sorted(gates)))


def node_trouble(session: Session, tasks: Iterable[Task]) -> list[Reason]:
    """What would stop the job next, were its queue out of the way."""
    for needs, task in {session.filter.needs(task.pod): task for task in tasks}.items():
        if not session.search.feasible(needs).any():
            return explain_no_node(session, task)
    return []


def explain_overuse(session: Session, job: Job) -> None:
    """The job gets no turn, because its queue has all of its share."""
    ledger = session.ledger
    if ledger.explains(job) and job not in ledger.reasons:
        tasks = still_needed(session, job) or job.schedulable_tasks()
        request = ledger.request_of(tasks)
        for plugin in session.tiers.share_keepers:
            ledger.note(job, *plugin.shortfalls(job, request))
        ledger.note(job, *node_trouble(session, tasks))


class TurnNotes:
    """What one turn ran into. The numbers are those of that moment."""

    def __init__(self, session: Session, job: Job) -> None:
        self._session, self._job = session, job
        self._wanted = session.ledger.explains(job) and job not in session.ledger.reasons
        self._over_limit: list[Task] = []
        self._no_node: list[Reason] = []

    def over_limit(self, task: Task, *, beside: list[Task]) -> None:
        self._over_limit = self._over_limit or [*beside, task]

    def no_node(self, task: Task, *, after: int) -> None:
        if self._wanted and not self._no_node:
            self._no_node = explain_no_node(self._session, task, after=after)

    def close(self, fitted: int) -> None:
        """Call it after the commit or discard. `fitted` counts the job's pods before that."""
        if not self._wanted or not (self._over_limit or self._no_node):
            return
        session, job = self._session, self._job
        needed = still_needed(session, job)
        limits = shortfalls(session, job, needed) if needed else []
        if self._over_limit:
            undone = [task for task in self._over_limit if task.status not in PROMISED]
            reasons = limits or shortfalls(session, job, undone)
            reasons += self._no_node or node_trouble(session, needed)
        else:
            reasons = self._no_node + limits
        if job.ready + job.pipelined < fitted < job.group.min_member:
            reasons.append(GangIncomplete(requested=job.group.min_member, available=fitted))
        session.ledger.note(job, *reasons)
