"""Each queue deserves a set amount, may borrow up to its capability, and gives back on demand."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from engine.model.reasons import Reason
from engine.model.snapshot import Queue
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.candidates import Candidates
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import EPSILON, PODS, Mask, Request, within
from engine.volcano.plugins.accounts import Account
from engine.volcano.plugins.hierarchy import common_depth, find_fault, tree_accounts
from engine.volcano.plugins.queue_limits import QueueLimits
from engine.volcano.releases import Release


class Capacity(QueueLimits):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        super().__init__(ledger, conf)
        self._is_tree = ledger.conf.hierarchical
        self.fault: Reason | None = find_fault(ledger) if self._is_tree else None
        self._levels = max(0, conf.arguments.integer("ancestorReclaimLevel", 0))
        if self._is_tree and not self.fault:
            self.accounts, self.fault = tree_accounts(ledger)
            return
        self.open_flat_accounts()
        for account in self.accounts.values():
            deserved = {
                dim: min(amount, account.real_capability.get(dim, math.inf))
                for dim, amount in ledger.dims.sparse(account.queue.deserved).items()
            }
            for dim, amount in deserved.items() if self.release.deserved_capped_by_request else ():
                if account.request[dim] or dim < PODS:
                    deserved[dim] = min(amount, account.request[dim])
            account.set_deserved(account.at_least_guarantee(deserved))

    def barrier(self, queue: Queue) -> Reason | None:
        return self.fault or super().barrier(queue)

    def queue_order(self, left: Queue, right: Queue) -> float:
        if self.fault:
            return 0
        one, other = self.accounts[left.name], self.accounts[right.name]
        if one.priority != other.priority:
            return other.priority - one.priority
        if self._is_tree and one is not other:
            branch = -common_depth(one, other) - 2
            one, other = one.lineage[branch], other.lineage[branch]
        if self.release.empty_deserved_goes_first:
            return one.share - other.share
        shares = [1.0 if account.deserves_nothing else account.share for account in (one, other)]
        return shares[0] - shares[1] or one.deserves_nothing - other.deserves_nothing

    def victim_queue_order(self, left: Queue, right: Queue, preemptor: Queue) -> int:
        one, other, reclaiming = (self.accounts[queue.name] for queue in (left, right, preemptor))
        return common_depth(other, reclaiming) - common_depth(one, reclaiming)

    def _near_ancestors(self, account: Account) -> tuple[Account, ...]:
        """Those that `ancestorReclaimLevel` brings in, nearest first and never root."""
        return account.lineage[1:-1][: self._levels]

    def preemptive(self, job: Job, request: Request) -> bool:
        leaf = self.accounts[job.queue.name]
        if self.barrier(job.queue):
            return False
        if self.release.reclaims_below_any_deserved:
            return not within(leaf.deserved, leaf.allocated)
        if self.release.reclaims_within_all_deserved:
            beyond = [leaf.allocated[d] + amount > leaf.deserved[d] for d, amount in request.asked]
            if any(beyond) and not all(beyond):
                self.ledger.blame(job, Release.reclaims_within_all_deserved)
            return not any(beyond)
        if not self.release.reclaims_beyond_capability and any(
            leaf.allocated[dim] + amount > leaf.ceiling[dim] for dim, amount in request.asked
        ):
            return False
        return any(
            account.allocated[dim] + amount - account.deserved[dim] < EPSILON
            for account in (leaf, *self._near_ancestors(leaf))
            for dim, amount in request.asked
        )

    def reclaimable(self, preemptor: Task, candidates: Sequence[Task]) -> list[Task]:
        if self.fault:
            return []
        reclaiming = self.accounts[preemptor.job.queue.name]
        own_ancestors = self._near_ancestors(reclaiming)
        left: dict[Account, list[float]] = {}
        victims = []
        if self.release.capacity_sorts_victims:
            candidates = self.sort_victims(preemptor, candidates)
        for task in candidates:
            request, leaf = task.demand, self.accounts[task.job.queue.name]
            if not any(request.dense[dim] for dim, _ in preemptor.demand.asked):
                continue
            held = left.get(leaf, leaf.allocated)
            if _needs_for_guarantee(leaf, held, request):
                continue
            ancestors = self._near_ancestors(leaf)
            if (
                not _deserves_any(leaf, request)
                and set(ancestors) & set(own_ancestors)
                and not _deserves_any(reclaiming, preemptor.demand)
            ):
                continue
            foreign = [a for n, a in enumerate(ancestors) if a not in own_ancestors[n : n + 1]]
            losers = (leaf, *foreign)
            if all(_borrows(a, left.get(a, a.allocated), request) for a in losers):
                for account in losers:
                    amounts = zip(left.get(account, account.allocated), request.dense, strict=True)
                    left[account] = [amount - taken for amount, taken in amounts]
                victims.append(task)
        return victims

    def gang_victims(self, candidates: Sequence[Task], *, reclaims: bool) -> list[Task]:
        if not reclaims:
            return list(candidates)
        left: dict[Account, list[float]] = {}
        victims = []
        for task in () if self.fault else candidates:
            request, leaf = task.demand, self.accounts[task.job.queue.name]
            held = left.get(leaf, leaf.allocated)
            if _borrows(leaf, held, request) and not _needs_for_guarantee(leaf, held, request):
                left[leaf] = [a - b for a, b in zip(held, request.dense, strict=True)]
                victims.append(task)
        return victims

    @cached_property
    def _counted(self) -> Mask:
        dims = range(len(self.ledger.dims))
        return np.array([[_is_counted(a, dim) for dim in dims] for a in self.accounts.values()])

    def may_give_up(self, preemptor: Task, candidates: Candidates) -> Mask:
        accounts, dims = self.accounts.values(), self.ledger.dims
        allocated = np.array([account.allocated for account in accounts])
        deserved = np.array([account.deserved for account in accounts])
        guarantee = np.array([dims.dense(account.guarantee) for account in accounts])
        requests = self.ledger.demands.requests
        # Few pairs of queue and request occur among many pods, so work out each pair once.
        pairs = np.flatnonzero(
            np.bincount(key := candidates.queue * len(requests) + candidates.demand)
        )
        queue, request = pairs // len(requests), requests[pairs % len(requests)]
        asks = request > 0
        over = asks & (self._counted & (allocated > deserved))[queue]
        over[:, PODS] = False
        offered = np.zeros(len(accounts) * len(requests), dtype=np.bool_)
        offered[pairs] = (
            asks[:, [dim for dim, _ in preemptor.demand.asked]].any(axis=1)
            & (guarantee[queue] - (allocated[queue] - request) < EPSILON).all(axis=1)
            & (over.any(axis=1) | ~(asks & (deserved[queue] >= EPSILON)).any(axis=1))
        )
        by_pod: Mask = offered[key] & (self.fault is None)
        return by_pod


def _needs_for_guarantee(account: Account, held: Sequence[float], request: Request) -> bool:
    floors = account.guarantee.items()
    return any(floor - (held[dim] - request.dense[dim]) >= EPSILON for dim, floor in floors)


def _deserves_any(account: Account, request: Request) -> bool:
    return any(request.dense[dim] for dim in account.deserved_names)


def _is_counted(account: Account, dim: int) -> bool:
    """What the queue's deserved leaves out cannot be exceeded."""
    return dim in (account.declared if dim > PODS else account.deserved_names)


def _borrows(account: Account, allocated: Sequence[float], request: Request) -> bool:
    """Whether the queue holds this request beyond what it deserves."""
    return not _deserves_any(account, request) or any(
        allocated[dim] > account.deserved[dim] and _is_counted(account, dim)
        for dim, _ in request.asked
    )
