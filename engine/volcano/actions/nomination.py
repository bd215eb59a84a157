"""Promising nodes to a job's waiting pods, once gangpreempt or gangreclaim has chosen victims."""

import numpy as np

from engine.volcano.cycle.error_cache import PredicateErrorCache
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.subjobs import SubJob
from engine.volcano.cycle.transaction import Transaction
from engine.volcano.cycle.vectors import Mask, fits


class Nomination:
    def __init__(self, session: Session, job: Job) -> None:
        self._session, self.job, tiers = session, job, session.tiers
        self._topology = topology = session.ledger.topology_of(job)
        self._work: dict[SubJob, list[Task]] = {}
        for task in tiers.in_task_order(t for t in job.schedulable_tasks() if not t.best_effort):
            self._work.setdefault(topology.subjob_of[task], []).append(task)
        required = tiers.required_subjobs(topology)
        order = sorted(self._work, key=lambda s: (s not in required, tiers.subjob_rank(s)))
        self._order = order[:1] if tiers.ready(job) else order
        self.tasks = [task for subjob in self._order for task in self._work[subjob]]
        self.certain_tasks = self._work[order[0]] if order else []  # no plan does without these

    def domains(self) -> list[int]:
        session, topology, minimum = self._session, self._topology, self.job.minimum
        need = minimum.dense if minimum else [0.0] * len(session.ledger.dims)
        top, tier = session.ledger.hypernodes.top, topology.highest_tier
        return session.network.gradients(top, tier, topology.allocated, need, evicts=True)[0]

    def pipeline(self, domain: int, transaction: Transaction) -> bool:
        """Whether the job then has its minimum. If not, its pods are taken back."""
        session, before = self._session, len(transaction.log)
        for subjob in self._order:
            tier, need = subjob.highest_tier, subjob.pending_request()
            [hypernodes] = session.network.gradients(
                domain, tier, subjob.allocated, need, evicts=True
            )
            if not any(self._fill(subjob, index, transaction) for index in hypernodes):
                break
            if session.tiers.pipelined(self.job):
                return True
        transaction.discard(keep=before)
        return False

    def _fill(self, subjob: SubJob, hypernode: int, transaction: Transaction) -> bool:
        session, job, before = self._session, self.job, len(transaction.log)
        tiers, within = session.tiers, session.ledger.hypernodes.masks[hypernode]
        errors = PredicateErrorCache(session, "allocate")
        for task in self._work[subjob]:
            allowed = tiers.allocatable(job, task.demand)
            if (node := self._node(task, within, errors) if allowed else None) is None:
                break
            transaction.place(task, node, Status.PIPELINED)
        else:
            if tiers.subjob_ready(job, subjob) or tiers.subjob_pipelined(job, subjob):
                return True
        transaction.discard(keep=before)
        return False

    def _node(self, task: Task, within: Mask, errors: PredicateErrorCache) -> int | None:
        """As in preempt, a predicate that evictions might cure does not close a node."""
        session, nodes = self._session, self._session.ledger.nodes
        needs = session.filter.needs(task.pod)
        roomy = session.filter.open_to_evictions(task) & nodes.with_future_room(task.demand.items)
        if errors.matters(task):
            roomy = errors.narrow(task, roomy)
        found = np.flatnonzero(roomy & within).tolist()
        found = [node for node in found if session.filter.resolvable(needs, node)]
        found = [node for node in found if fits(task.demand.items, nodes.idle[node])] or found
        among = np.zeros_like(within)
        among[found] = True
        best = next(iter(session.search.ranked(needs, found, among)), None)
        return best if best is not None and session.filter.can_reserve(needs, best) else None
