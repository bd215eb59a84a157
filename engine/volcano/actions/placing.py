"""The steps that every turn of allocate shares."""

from engine.volcano.cycle.error_cache import PredicateErrorCache
from engine.volcano.cycle.jobs import ALLOCATED, PENDING, PIPELINED, READY, Job, Status, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import Mask, fits


def find_node(
    session: Session, task: Task, errors: PredicateErrorCache, within: Mask | None = None
) -> int | None:
    nodes, needs = session.ledger.nodes, session.filter.needs(task.pod)
    nominated, release = nodes.index.get(task.pod.nominated_node), session.ledger.release
    room = nodes.idle if release.nominated_node_must_be_idle else nodes.future
    if (
        nominated is not None
        and release.prefers_nominated_node
        and (within is None or within[nominated])
        and fits(task.demand.items, room[nominated])
        and session.filter.passes(needs, nominated)
    ):
        return nominated
    if errors.matters(task):
        allowed = errors.narrow(task, session.search.feasible(needs))
        within = allowed if within is None else within & allowed
    return session.search.best(needs, within)


def status_on(session: Session, task: Task, node: int) -> Status:
    fits_now = fits(task.demand.items, session.ledger.nodes.idle[node])
    return ALLOCATED if fits_now else PIPELINED


def worth_going_on(job: Job) -> bool:
    """Whether the job can still reach its minimum after a task found no node."""
    group = job.group
    if group.min_member >= len(job.tasks):
        return False
    if group.min_member < sum(group.min_task_member.values()):
        pending = job.count_roles((PENDING,), best_effort=False)
        hopeful = sum(count for role, count in pending.items() if role not in job.failed_roles)
        return job.ready + hopeful >= group.min_member
    counts = job.count_roles(READY, best_effort=True)
    return all(counts[role] >= group.min_task_member.get(role, 0) for role in job.failed_roles)
