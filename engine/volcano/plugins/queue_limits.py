"""The two tests of a queue's limits: at admission, and for each pod.

Both compare only the resources that are asked for, and without tolerance.
"""

from collections.abc import Iterator, Sequence

from engine.model.reasons import LimitStep, QueueCapability, QueueClosed, QueueShare, Reason
from engine.model.snapshot import Queue
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.holders import Holders, Holdings, largest
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.plugin import PERMIT, REJECT, Plugin
from engine.volcano.cycle.reservations import reservation
from engine.volcano.cycle.vectors import EPSILON, Items, Request, add_up, devices_first
from engine.volcano.plugins.accounts import Account, flat_accounts
from engine.volcano.plugins.panics import panic_if_exceeded
from engine.volcano.releases import Release

Breach = tuple[Account, int, float]  # where, in what, and the room that is left


class QueueLimits(Plugin):
    reserves_on_permit = True
    obstacle = "within-share"
    accounts: dict[str, Account]

    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        super().__init__(ledger, conf)
        self.release, reserved = ledger.release, ledger.reservations
        self._holdings = Holdings(
            ledger, ledger.opening_allocated - reserved.elastic + reserved.unmet
        )
        self._steps: dict[tuple[Account, int], tuple[LimitStep, ...]] = {}
        ledger.listeners.append(self._book)

    def open_flat_accounts(self) -> None:
        ledger = self.ledger
        self.accounts = flat_accounts(ledger)
        if ledger.jobs and self.release.crashes_on_guarantees:
            accounts = self.accounts.values()
            taken = add_up(account.guarantee for account in accounts)
            pool = ledger.nodes.total
            panic_if_exceeded(
                ledger, Release.crashes_on_guarantees, pool=pool, taken=taken, by=accounts
            )

    def too_small_to_lose(self, held: Sequence[float], preemptor: Task) -> bool:
        return self.release.spares_small_queues and any(
            held[dim] < amount for dim, amount in preemptor.demand.items
        )

    def limit(self, account: Account) -> list[float]:
        """What the queue's pods can reach."""
        return account.ceiling

    def limit_steps(self, account: Account, dim: int) -> tuple[LimitStep, ...]:
        return self._ceiling_steps(account, dim)

    def _ceiling_steps(self, account: Account, dim: int) -> tuple[LimitStep, ...]:
        if (account, dim) not in self._steps:
            self._steps[account, dim] = account.ceiling_steps(dim)
        return self._steps[account, dim]

    def barrier(self, queue: Queue) -> Reason | None:
        """What stops the queue whatever its room."""
        if queue.state == "Open" or self.release.ignores_queue_state:
            return None
        return QueueClosed(queue=queue.name, state=queue.state)

    def _book(self, task: Task, sign: int) -> None:
        leaf = self.accounts[task.job.queue.name]
        for account in leaf.lineage:
            for dim, amount in task.demand.items:
                account.allocated[dim] += sign * amount
        leaf.refresh_share()

    def _admission_breaches(self, job: Job, minimum: Request) -> Iterator[Breach]:
        leaf, asked = self.accounts[job.queue.name], minimum.asked
        if self.release.compares_every_resource:  # but not a device that the queue cannot get
            asked = tuple((dim, minimum.dense[dim]) for dim in leaf.real_capability)
        for account in (leaf,) if self.release.admits_by_leaf_only else leaf.lineage:
            for dim, amount in asked:
                taken = account.allocated[dim] + account.inqueue[dim] - account.elastic[dim]
                if amount + taken > account.ceiling[dim]:
                    yield account, dim, account.ceiling[dim] - taken

    def enqueueable(self, job: Job, minimum: Request) -> int:
        refused = self.barrier(job.queue) or any(self._admission_breaches(job, minimum))
        return REJECT if refused else PERMIT

    def record(self, job: Job) -> None:
        lineage, reserved = self.accounts[job.queue.name].lineage, reservation(job)
        for account in lineage:
            for dim, amount in reserved:
                account.inqueue[dim] += amount
        self._holdings.add(job, reserved, [account.queue.name for account in lineage])

    def objections(self, job: Job, minimum: Request) -> list[Reason]:
        if barrier := self.barrier(job.queue):
            return [barrier]
        breaches = _in_reading_order(self._admission_breaches(job, minimum))
        for account, dim, _ in breaches:
            if not minimum.dense[dim]:
                self.ledger.blame(job, Release.compares_every_resource)
            if self.release.inqueue_reserves_in_full and self._counts_twice(account):
                self.ledger.blame(job, Release.inqueue_reserves_in_full)
        return [
            self._reason(
                (account, dim, room),
                minimum,
                self._holdings.largest(account.queue.name, account.members, dim),
                admitted=False,
            )
            for account, dim, room in breaches
        ]

    def _counts_twice(self, account: Account) -> bool:
        return bool(self.ledger.reservations.doubled[account.members].any())

    def _breaches(self, job: Job, request: Request) -> Iterator[Breach]:
        asked, slack = request.asked, 0.0
        if self.release.compares_every_resource:  # here that adds only `pods`, and a tolerance
            asked, slack = tuple(item for item in request.items if item[1]), EPSILON
        for account in self.accounts[job.queue.name].lineage:
            limit = self.limit(account)
            for dim, amount in asked:
                if account.allocated[dim] + amount > limit[dim] + slack:
                    yield account, dim, limit[dim] - account.allocated[dim]

    def allocatable(self, job: Job, request: Request) -> bool:
        return not self.barrier(job.queue) and not any(self._breaches(job, request))

    def excess(self, job: Job, request: Request) -> Items:
        if self.barrier(job.queue):
            return ((0, float("inf")),)
        breaches = self._breaches(job, request)
        return tuple((dim, request.dense[dim] - room) for _, dim, room in breaches)

    def shortfalls(self, job: Job, request: Request) -> list[Reason]:
        if barrier := self.barrier(job.queue):
            return [barrier]
        reasons = []
        for account, dim, room in _in_reading_order(self._breaches(job, request)):
            others = account.members[account.members != job.index]
            holders = largest(self.ledger, others, self.ledger.allocated[others, dim], dim)
            reasons.append(self._reason((account, dim, room), request, holders, admitted=True))
        return reasons

    def _reason(
        self, breach: Breach, request: Request, holders: Holders, *, admitted: bool
    ) -> Reason:
        account, dim, room = breach
        dims = self.ledger.dims
        limit = self.limit(account)[dim] if admitted else account.ceiling[dim]
        if limit != account.ceiling[dim]:
            return QueueShare(
                queue=account.queue.name,
                resource=dims.names[dim],
                requested=dims.natural(dim, request.dense[dim]),
                available=dims.natural(dim, room),
                limit=dims.natural(dim, limit),
                derivation=self.limit_steps(account, dim),
                holders=holders[0],
                more_holders=holders[1],
            )
        return QueueCapability(
            queue=account.queue.name,
            stage="allocate" if admitted else "enqueue",
            resource=dims.names[dim],
            requested=dims.natural(dim, request.dense[dim]),
            available=dims.natural(dim, room),
            limit=dims.natural(dim, limit),
            derivation=self._ceiling_steps(account, dim),
            holders=holders[0],
            more_holders=holders[1],
        )


def _in_reading_order(breaches: Iterator[Breach]) -> list[Breach]:
    listed = list(breaches)
    order = devices_first({dim for _, dim, _ in listed})
    return sorted(listed, key=lambda breach: order.index(breach[1]))
