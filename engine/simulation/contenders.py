"""Who will ask allocate for room once a cycle's victims are gone, read from that cycle's end."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from operator import add

import numpy as np
from msgspec import Struct

from engine.model.snapshot import Queue
from engine.simulation.assumed import awaiting_pods
from engine.simulation.step import on_eviction
from engine.simulation.timeline import Cycle
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import (
    ALLOCATED,
    BINDING,
    BOUND,
    NO_NODE,
    PENDING,
    PIPELINED,
    RUNNING,
    TERMINATING,
    Job,
    Task,
)
from engine.volcano.cycle.plugin import PERMIT, REJECT
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import PODS, Floats, Items, Request, sum_rows
from engine.volcano.plugins.queue_limits import QueueLimits

Rank = tuple[int, bool, bool, float, str]


class Contender(Struct, eq=False):
    job: Job
    ready: int
    pods: list[tuple[Request, Task | None]]  # in their turn; one that is yet to be made has no task


def promised_tasks(job: Job) -> list[Task]:
    """A gang that is partly pipelined binds none of its pods, so all need a node again."""
    return [t for t in job.tasks if t.status in (PIPELINED, ALLOCATED)] if job.pipelined else []


class Shares:
    """The queues' accounts, on loan from the cycle's plugins so that these can be asked."""

    def __init__(self, session: Session) -> None:
        plugins = session.tiers.plugins.values()
        self._plugins = [plugin for plugin in plugins if isinstance(plugin, QueueLimits)]

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        accounts = [account for plugin in self._plugins for account in plugin.accounts.values()]
        kept = [(account, list(account.allocated), account.share) for account in accounts]
        try:
            yield
        finally:
            for account, allocated, share in kept:
                account.allocated[:], account.share = allocated, share

    def book(self, queue: Queue, items: Items, sign: int) -> None:
        for plugin in self._plugins:
            leaf = plugin.accounts[queue.name]
            for account in leaf.lineage:
                for dim, amount in items:
                    account.allocated[dim] += sign * amount

    def refresh_all(self) -> None:
        for plugin in self._plugins:
            for account in plugin.accounts.values():
                account.refresh_share()

    def refresh(self, queue: Queue) -> None:
        for plugin in self._plugins:
            plugin.accounts[queue.name].refresh_share()


class NextAllocate:
    """The room and the line as allocate will find them. It moves the shares to match."""

    def __init__(self, cycle: Cycle, shares: Shares) -> None:
        self._ledger, self._tiers, self._shares = cycle.ledger, cycle.session.tiers, shares
        self._endings = cycle.endings
        self._by_priority = "priority" in self._tiers.plugins
        self.room: Floats = cycle.ledger.nodes.future_matrix.copy()
        self._allocated = cycle.ledger.allocated.copy()  # by job
        contenders = self._waiting()
        self._add_replacements(contenders)
        for job in awaiting_pods(self._ledger, cycle.endings):
            contenders[job] = Contender(job, 0, self._even_split(job))
        lines: defaultdict[str, list[Contender]] = defaultdict(list)
        for contender in sorted(contenders.values(), key=self.rank):
            lines[contender.job.queue.name].append(contender)
        self.lines = self._admitted(lines)  # by queue
        rows = [r.dense for line in self.lines.values() for c in line for r, _ in c.pods]
        self.asked: Floats = np.array(rows).reshape(-1, len(self.room)).T.copy()  # by dimension

    def rank(self, contender: Contender) -> Rank:
        """The usual job order. The plugins' own still counts what is pipelined."""
        group, ready = contender.job.group, contender.ready
        priority = contender.job.priority if self._by_priority else 0
        return -priority, ready >= group.min_member, ready > 0, group.created, contender.job.key

    def _release(self, task: Task) -> None:
        for dim, amount in task.demand.items:
            self.room[dim, task.node] += amount
            self._allocated[task.job.index, dim] -= amount
        self._shares.book(task.job.queue, task.demand.items, -1)

    def _waiting(self) -> dict[Job, Contender]:
        """The jobs that want a node or admission. What they were promised is given back."""
        found = {}
        for job in self._ledger.active:
            if job.pending or job.pipelined or job.awaits_admission:
                promised = promised_tasks(job)
                for task in promised:
                    self._release(task)
                ready = job.ready + job.pipelined - len(promised)
                found[job] = Contender(job, ready, [(task.demand, task) for task in promised])
        return found

    def _add_replacements(self, contenders: dict[Job, Contender]) -> None:
        ledger = self._ledger
        evicted_earlier = (
            task
            for job in ledger.jobs_as_read
            if job.ready + job.pending < len(job.tasks)
            for task in job.tasks
            if task.status is TERMINATING and (task.pod.eviction or task.pod.preempted)
        )
        restarted = set()
        for task in (*ledger.victims, *evicted_earlier):
            job = task.job
            if job in restarted:
                continue
            outcome = on_eviction(ledger, job, task.pod)
            if outcome == "restarts":
                restarted.add(job)
                contenders[job] = Contender(
                    job, 0, [(t.demand, t) for t in job.tasks if t.status is not PENDING]
                )
                for other in job.tasks:
                    if other.status in (RUNNING, BOUND, BINDING) and other.node != NO_NODE:
                        self._release(other)
            elif outcome == "recreates":
                contender = contenders.setdefault(job, Contender(job, job.ready, []))
                contender.pods.append((task.demand, task))
            elif job.ready or not job.group.owner:  # Its PodGroup stays.
                contenders.setdefault(job, Contender(job, job.ready, []))

    def _even_split(self, job: Job) -> list[tuple[Request, Task | None]]:
        members = max(1, job.group.min_member)
        asked = job.minimum.asked if job.minimum else ()
        each = {dim: amount / members for dim, amount in asked} | {PODS: 1.0}
        return [(self._ledger.dims.request(each), None)] * members

    def _admitted(self, lines: Mapping[str, list[Contender]]) -> dict[str, list[Contender]]:
        """Evictions lower the cluster's use, so enqueue lets in jobs that it has just held."""
        queues = [self._ledger.queues[name] for name in sorted(lines)]
        self._shares.refresh_all()
        more_in_use = self._change_in_use()
        admitted: defaultdict[str, list[Contender]] = defaultdict(list)
        with self._shares.borrowed():
            self._count_only_minimums()
            for queue in LiveHeap(self._tiers.queue_before, queues).drain():
                for contender in lines[queue.name]:
                    job = contender.job
                    # A victim's job may have fallen back to Pending too.
                    if job.minimum and not self._endings[job].admitted:
                        if not self._admits(job, job.minimum, more_in_use):
                            continue
                        self._shares.book(queue, job.minimum.asked, 1)
                        for dim, amount in job.minimum.asked:
                            more_in_use[dim] += amount
                    # Only now, as most held jobs stay held.
                    contender.pods += ((task.demand, task) for task in job.schedulable_tasks())
                    if contender.pods and not (job.pending and self._tiers.invalid(job)):
                        admitted[queue.name].append(contender)
        return admitted

    def _change_in_use(self) -> list[float]:
        """Against what overcommit has counted as used or reserved."""
        nodes = self._ledger.nodes
        used = nodes.allocatable_matrix.sum(axis=0) - self.room.sum(axis=1)
        change: list[float] = (used - nodes.used_total).tolist()
        for job in self._ledger.active:
            if job.minimum and job.phase == "Inqueue" and self._endings[job].phase != "Inqueue":
                for dim, amount in job.minimum.asked:
                    change[dim] -= amount
        return change

    def _count_only_minimums(self) -> None:
        """For admission, a placed pod was reserved already, and an elastic one never counted."""
        ledger = self._ledger
        change = self._allocated - ledger.opening_allocated
        excess = change - np.minimum(change + ledger.reservations.elastic, 0)
        by_queue = sum_rows(excess, ledger.queue_of_job, len(ledger.members)).tolist()
        for name, amounts in zip(ledger.members, by_queue, strict=True):
            if any(amounts):
                self._shares.book(ledger.queues[name], tuple(enumerate(amounts)), -1)

    def _admits(self, job: Job, minimum: Request, more_in_use: list[float]) -> bool:
        for tier in self._tiers.admission:
            permitted = False
            for plugin in tier:
                # Overcommit's books are as the cycle left them, so the job asks for the change too.
                request = _with(minimum, more_in_use) if plugin.name == "overcommit" else minimum
                if (vote := plugin.enqueueable(job, request)) == REJECT:
                    return False
                permitted |= vote == PERMIT
            if permitted:
                break
        return True


def _with(request: Request, more: list[float]) -> Request:
    dense = list(map(add, request.dense, more))
    return Request(request.items, tuple([(dim, dense[dim]) for dim, _ in request.asked]), dense)
