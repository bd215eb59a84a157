"""Queues share the cluster by weight, and no queue goes beyond its share."""

import math
from collections.abc import Sequence

import numpy as np

from engine.model.reasons import LimitStep
from engine.model.snapshot import Queue
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.candidates import Candidates
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import EPSILON, PODS, Floats, Mask, Request, within
from engine.volcano.plugins.accounts import Account
from engine.volcano.plugins.panics import panic_if_exceeded
from engine.volcano.plugins.queue_limits import QueueLimits
from engine.volcano.releases import Release


def _divide(ledger: Ledger, accounts: Sequence[Account]) -> Floats:
    """Each queue's share. The order of operations is Volcano's, since limits have no tolerance."""
    dims = ledger.dims
    weights = np.array([account.queue.weight for account in accounts], dtype=np.float64)
    ceiling = np.array([dims.dense(a.real_capability, absent=math.inf) for a in accounts])
    request = np.array([account.request for account in accounts])
    guarantee = np.array([dims.dense(account.guarantee) for account in accounts])
    deserved = np.zeros_like(request)
    remaining = np.array(dims.dense(ledger.nodes.total))
    hungry = np.arange(len(accounts))
    first_round = True
    while total_weight := weights[hungry].sum():
        old = deserved[hungry]
        new = old + remaining * (weights[hungry] / total_weight)[:, np.newaxis]
        new = np.minimum(np.minimum(new, ceiling[hungry]), request[hungry])
        deserved[hungry] = new = np.maximum(new, guarantee[hungry])
        satisfied = (request[hungry] - new < EPSILON).all(axis=1)
        if not first_round:  # in the first round the share gains names, so it counts as changed
            satisfied |= (new == old).all(axis=1)
        given, returned = np.maximum(new - old, 0), np.maximum(old - new, 0)
        if ledger.release.crashes_on_shares:
            pool, taken = ledger.nodes.total, dict(enumerate(deserved.sum(axis=0).tolist()))
            panic_if_exceeded(
                ledger, Release.crashes_on_shares, pool=pool, taken=taken, by=accounts
            )
        left = np.maximum(remaining + returned.sum(axis=0) - given.sum(axis=0), 0)
        if (np.delete(left, PODS) < EPSILON).all() or (left == remaining).all():
            break
        hungry, remaining, first_round = hungry[~satisfied], left, False
    return deserved


class Proportion(QueueLimits):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        super().__init__(ledger, conf)
        self.open_flat_accounts()
        self._sharing = [account for account in self.accounts.values() if len(account.members)]
        self._contested: dict[int, tuple[float, int]] = {}
        self._over: dict[str, bool] = {}  # whether each queue is above its share, by the moves seen
        self._moves_seen = 0
        if self._sharing:
            shares = _divide(ledger, self._sharing).tolist()
            for account, share in zip(self._sharing, shares, strict=True):
                account.set_deserved(dict(enumerate(share)))

    def limit(self, account: Account) -> list[float]:
        return account.deserved if len(account.members) else account.ceiling

    def limit_steps(self, account: Account, dim: int) -> tuple[LimitStep, ...]:
        share, name = self.limit(account)[dim], account.queue.name
        if share == account.ceiling[dim]:
            return super().limit_steps(account, dim)
        dims = self.ledger.dims
        amount = dims.natural(dim, share)
        size = LimitStep("cluster-size", dims.natural(dim, self.ledger.nodes.total.get(dim, 0.0)))
        if share and share == account.guarantee.get(dim):
            return size, LimitStep("guarantee", amount, name)
        if share == account.request[dim]:
            return size, LimitStep("request", amount, name)
        if not share:
            return super().limit_steps(account, dim)
        # Queues that ask for less than their part get what they ask, and the rest split the rest.
        if dim not in self._contested:
            rivals = [rival for rival in self._sharing if _wants_more(rival, dim)]
            pool = dims.natural(dim, sum(rival.deserved[dim] for rival in rivals))
            self._contested[dim] = pool, sum(rival.queue.weight for rival in rivals)
        pool, weights = self._contested[dim]
        split = LimitStep("weight-share", amount, name, account.queue.weight, weights)
        if math.isclose(pool, size.amount, rel_tol=1e-4):
            return size, split
        return size, LimitStep("other-queues", pool, operand=size.amount - pool), split

    def queue_order(self, left: Queue, right: Queue) -> float:
        one, other = self.accounts[left.name], self.accounts[right.name]
        return other.priority - one.priority or one.share - other.share

    def overused(self, queue: Queue) -> bool:
        account = self.accounts[queue.name]
        return within(account.deserved, account.allocated)

    def preemptive(self, job: Job, request: Request) -> bool:
        return self.allocatable(job, request)

    def reclaimable(self, preemptor: Task, candidates: Sequence[Task]) -> list[Task]:
        left: dict[Account, list[float]] = {}
        victims = []
        for task in candidates:
            account = self.accounts[task.job.queue.name]
            allocated = left.get(account, account.allocated)
            if not (
                within(allocated, account.deserved) or self.too_small_to_lose(allocated, preemptor)
            ):
                left[account] = [a - b for a, b in zip(allocated, task.demand.dense, strict=True)]
                victims.append(task)
        return victims

    def may_give_up(self, preemptor: Task, candidates: Candidates) -> Mask:
        moved = self.ledger.moved
        changed = {task.job.queue.name for task in moved[self._moves_seen :]}
        for name in changed if self._over else self.accounts:
            account = self.accounts[name]
            self._over[name] = not within(account.allocated, account.deserved)
        self._moves_seen = len(moved)
        return np.array(list(self._over.values()), dtype=np.bool_).take(candidates.queue)


def _wants_more(account: Account, dim: int) -> bool:
    """Whether its weight alone sets its share."""
    share = account.deserved[dim]
    bound = min(account.request[dim], account.real_capability.get(dim, math.inf))
    return account.guarantee.get(dim, 0.0) < share < bound
