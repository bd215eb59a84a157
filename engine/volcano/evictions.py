"""The evictions of a cycle, with their causes and what they do to the victim's job and queue."""

from engine.model.results import Eviction
from engine.volcano.cycle.jobs import READY, Job, Status, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import EPSILON
from engine.volcano.plugins.accounts import Account
from engine.volcano.queues import queue_plugin


def evictions_of(session: Session) -> tuple[Eviction, ...]:
    plugin = queue_plugin(session)
    evictions = []
    for task, victim in session.ledger.victims.items():
        account = plugin.accounts[task.job.queue.name] if plugin else None
        preemptor = victim.preemptor.job.group
        evictions.append(
            Eviction(
                pod=task.pod.key,
                node=task.pod.node,
                job=task.job.key,
                queue=task.job.queue.name,
                caused_by=preemptor.key,
                caused_by_name=preemptor.known_key,
                action=victim.action,
                plugins=victim.plugins,
                breaks_gang=_breaks_gang(task.job),
                below_share=account is not None and _below_share(account, task),
                below_guarantee=account is not None and _below_guarantee(account, task),
            )
        )
    return tuple(sorted(evictions, key=lambda eviction: eviction.pod))


def _breaks_gang(job: Job) -> bool:
    """Whether it had its minimum and loses it. A job that needs one pod is no gang."""
    minimum, before = job.group.min_member, READY | {Status.EVICTED}
    had = sum(task.status in before for task in job.tasks) >= minimum
    had &= job.short_role(before, best_effort=False) is None
    lost = job.ready < minimum or job.short_role(READY, best_effort=False) is not None
    return minimum > 1 and had and lost


def _falls_below(account: Account, dim: int, floor: float) -> bool:
    return min(floor, account.opening_allocated[dim]) - account.allocated[dim] >= EPSILON


def _below_share(account: Account, task: Task) -> bool:
    # A queue that borrows one resource loses the others with it, and that is not unfair.
    asked = [dim for dim, _ in task.demand.asked]
    borrowed = [d for d in asked if 0 < account.deserved[d] < account.opening_allocated[d]]
    return any(_falls_below(account, dim, account.deserved[dim]) for dim in borrowed or asked)


def _below_guarantee(account: Account, task: Task) -> bool:
    guarantee = account.guarantee
    return any(_falls_below(account, d, guarantee.get(d, 0.0)) for d, _ in task.demand.asked)
