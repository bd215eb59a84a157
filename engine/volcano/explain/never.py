"""Whether a job could not start even on the empty cluster. In doubt, it could."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec import structs

from engine.model.quantity import is_bytes
from engine.model.reasons import NeverFits, NodeCause, NodeCount
from engine.model.workloads import Workload
from engine.volcano.cycle.filters import Needs
from engine.volcano.cycle.jobs import PENDING, PIPELINED, Job
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import (
    ATTACHMENTS,
    EPSILON,
    PODS,
    Floats,
    Indexes,
    Mask,
    devices_first,
)

_MANY = float(2**20)
Wanted = dict[tuple[str, Needs], int]  # pods to place, by role and kind


class EmptyCluster:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._slots: dict[Needs, int] = {}
        self._open: dict[object, Mask] = {}
        self._commonest: dict[object, tuple[list[float], int]] = {}
        self._refusals: dict[Needs, NeverFits] = {}

    @cached_property
    def _offered(self) -> Floats:
        """With the devices that a node has but does not offer now, as they are unhealthy."""
        nodes, dims = self._session.ledger.nodes, self._session.ledger.dims
        offered = nodes.allocatable_matrix.copy()
        devices = [dim for dim, name in enumerate(dims.names) if dim > PODS and not is_bytes(name)]
        distinct = {id(node.capacity): node.capacity for node in nodes.nodes}
        dense = {key: dims.dense(dims.sparse(capacity)) for key, capacity in distinct.items()}
        capacity = np.array([dense[id(node.capacity)] for node in nodes.nodes])
        offered[:, devices] = np.maximum(offered, capacity)[:, devices]
        return offered

    @cached_property
    def _kinds(self) -> tuple[Floats, Indexes]:
        """What each kind of node offers, with the tolerance, and the kind of each node."""
        kinds, kind_of_node = np.unique(self._offered, axis=0, return_inverse=True)
        return kinds + EPSILON, kind_of_node.reshape(-1)

    @cached_property
    def _total(self) -> list[float]:
        return list(self._offered.sum(axis=0).tolist())

    def refuses(self, job: Job, owner: Workload | None) -> NeverFits | None:
        # A node that the release leaves out while it is not ready may be the one that fits.
        if not len(self._session.ledger.nodes) or self._session.ledger.drops_nodes:
            return None
        return self._lacks_room(job, owner) or self._too_many(job)

    def _too_many(self, job: Job) -> NeverFits | None:
        session, members = self._session, job.group.min_member
        if job.tasks or not (session.tiers.gangs and self._total[PODS]):
            return None
        return self._beyond_total({PODS: members})

    def _lacks_room(self, job: Job, owner: Workload | None) -> NeverFits | None:
        session = self._session
        wanted: Wanted = defaultdict(int)
        for task in job.tasks:
            if task.status is PENDING or task.status is PIPELINED:
                wanted[task.pod.role, session.filter.needs(task.pod)] += 1
        for template in owner.templates if owner and not job.tasks else ():
            if template.replicas:
                pod = structs.replace(template.pod, group=job.group.name)
                wanted[pod.role, session.filter.needs(pod)] += template.replicas
        if not wanted:
            return None if job.tasks else self._too_small(job)
        crowded = [(key, count) for key, count in wanted.items() if not self._holds(key[1], count)]
        if not crowded:
            return None if job.ready else self._too_small_for(job, wanted)
        (_, needs), _ = min(crowded, key=lambda item: (self.slots(item[0][1]), item[0][0]))
        lost = sum(count - self.slots(needs) for (_, needs), count in crowded)
        present = job.ready + sum(wanted.values())
        minimum = max(1, job.group.min_member) if session.tiers.gangs else 1
        if present < minimum or present - lost >= minimum:
            return self._role_refused(job, wanted) if session.tiers.gangs else None
        if self.slots(needs):
            return NeverFits(scope="gang", requested=minimum, available=present - lost)
        return self._pod_refused(needs)

    def _holds(self, needs: Needs, count: int) -> bool:
        """As `slots`, but for most jobs a look at the commonest kind of node is enough."""
        if not needs.checks:
            dims = [dim for dim, _ in needs.demand.asked]
            if (key := (id(needs.eligible), *dims)) not in self._commonest:
                kinds, kind_of_node = self._kinds
                counts = np.bincount(kind_of_node[self._open_to(needs)], minlength=len(kinds))
                counts *= (kinds[:, dims] >= 1).all(axis=1)
                self._commonest[key] = kinds[counts.argmax()].tolist(), int(counts.max())
            offered, nodes = self._commonest[key]
            each = min([offered[dim] // amount for dim, amount in needs.demand.asked], default=1)
            if each * nodes >= count:
                return True
        return self.slots(needs) >= count

    def slots(self, needs: Needs) -> int:
        """How many such pods the empty cluster holds."""
        if needs not in self._slots:
            kinds, kind_of_node = self._kinds
            wanted = np.array(needs.demand.dense)
            wanted[PODS] = 0
            held = np.divide(kinds, wanted, out=np.full(kinds.shape, _MANY), where=wanted > 0)
            per_kind = np.floor(held.min(axis=1))
            per_node: Floats = per_kind.take(kind_of_node) * self._open_to(needs)
            for check in needs.checks:
                per_node = check.at_most(per_node)
            self._slots[needs] = int(per_node.sum())
        return self._slots[needs]

    def _lasting_tests(self, needs: Needs) -> Iterator[tuple[NodeCause, Mask]]:
        yield from self._session.filter.lasting_tests(needs)
        for check in (*needs.fixed_checks, *needs.checks):
            if (passing := check.ever_passing()) is not None:
                yield check.cause, passing

    def _open_to(self, needs: Needs) -> Mask:
        key = id(needs.eligible), needs.checks  # the filter shares and keeps that mask
        if key not in self._open:
            self._open[key] = np.ones(len(self._offered), dtype=np.bool_)
            for _, passing in self._lasting_tests(needs):
                self._open[key] &= passing
        return self._open[key]

    def _role_refused(self, job: Job, wanted: Wanted) -> NeverFits | None:
        if not job.has_role_minimums or job.ready:
            return None
        for role, minimum in sorted(job.group.min_task_member.items()):
            kinds = [needs for name, needs in wanted if name == role]
            if minimum and len(kinds) == 1 and not self.slots(kinds[0]):
                return self._pod_refused(kinds[0])
        return None

    def _pod_refused(self, needs: Needs) -> NeverFits:
        if needs not in self._refusals:
            self._refusals[needs] = self._refusal(needs)
        return self._refusals[needs]

    def _refusal(self, needs: Needs) -> NeverFits:
        dims, offered = self._session.ledger.dims, self._offered[self._open_to(needs)]
        if not len(offered):
            return NeverFits(scope="no-node", kept_off=self._kept_off(needs))
        for dim in devices_first(dim for dim, _ in needs.demand.asked):
            if (most := float(offered[:, dim].max())) < (amount := needs.demand.dense[dim]):
                return NeverFits(
                    scope="pod",
                    resource=dims.names[dim],
                    requested=dims.natural(dim, amount),
                    available=dims.natural(dim, most),
                    kept_off=self._kept_off(needs),
                )
        return NeverFits(scope="pod", kept_off=self._kept_off(needs))

    def _kept_off(self, needs: Needs) -> tuple[NodeCount, ...]:
        sized = [not name.startswith(ATTACHMENTS) for name in self._session.ledger.dims.names]
        left = (self._offered + EPSILON > needs.demand.dense)[:, sized].all(axis=1)
        counts: Counter[NodeCause] = Counter()
        for test, passing in self._lasting_tests(needs):
            counts[test] += int(np.count_nonzero(left & ~passing))
            left &= passing
        return tuple(NodeCount(cause, nodes) for cause, nodes in counts.items() if nodes)

    def _too_small(self, job: Job) -> NeverFits | None:
        return self._beyond_total(dict(job.minimum.asked)) if job.minimum else None

    def _too_small_for(self, job: Job, wanted: Wanted) -> NeverFits | None:
        """Each kind of pod fits by itself, but a gang that needs them all may not."""
        if len(wanted) == 1 or sum(wanted.values()) != job.group.min_member:
            return None
        amounts: dict[int, float] = {}
        for (_, needs), count in wanted.items():
            for dim, amount in needs.demand.asked:
                amounts[dim] = amounts.get(dim, 0.0) + count * amount
        return self._beyond_total(amounts) if self._session.tiers.gangs else None

    def _beyond_total(self, amounts: dict[int, float]) -> NeverFits | None:
        ledger = self._session.ledger
        for dim in devices_first(amounts):
            if amounts[dim] > (total := self._total[dim]):
                return NeverFits(
                    scope="cluster",
                    resource=ledger.dims.names[dim],
                    requested=ledger.dims.natural(dim, amounts[dim]),
                    available=ledger.dims.natural(dim, total),
                )
        return None
