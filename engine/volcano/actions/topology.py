"""Allocate's turn for a job with a network topology or subgroups.

The job is tried in the HyperNodes of the lowest tier, then of the next. In each, every subgroup
is tried likewise. Volcano tries all of a tier and takes the best; where the scores are known
beforehand, the best is tried first and the first that works is kept.
"""

from collections import deque

import numpy as np
from msgspec import Struct

from engine.volcano.actions.placing import find_node, status_on, worth_going_on
from engine.volcano.cycle.error_cache import PredicateErrorCache
from engine.volcano.cycle.jobs import Status, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.subjobs import JobTopology, SubJob
from engine.volcano.cycle.transaction import Transaction
from engine.volcano.cycle.vectors import Mask
from engine.volcano.explain.topology import note_topology

Work = dict[SubJob, list[Task]]


class _Plan(Struct):
    hypernode: int
    score: float
    placements: list[tuple[Task, int, Status]]
    work: Work  # what is left
    allocated: dict[SubJob, int]


class TopologyTurns:
    def __init__(self, session: Session, topology: JobTopology, tasks: deque[Task]) -> None:
        self._session, self._topology, self._job = session, topology, topology.job
        self._network, self._tree = session.network, session.ledger.hypernodes
        self._errors = PredicateErrorCache(session, "allocate")
        self._transaction = Transaction(session.ledger)
        self._required = session.tiers.required_subjobs(topology)
        self._tasks = tasks
        self._work: Work = {}
        for task in tasks:
            self._work.setdefault(topology.subjob_of[task], []).append(task)

    def take(self) -> bool:
        """One turn, and whether the job is ready after it."""
        session, topology, transaction = self._session, self._topology, self._transaction
        plan = self._best_plan()
        if plan is None:
            note_topology(session, topology)
            return False
        if not transaction.log:
            for placement in plan.placements:
                transaction.place(*placement)
        self._work = plan.work
        self._tasks.clear()
        self._tasks.extend(task for tasks in plan.work.values() for task in tasks)
        if not session.tiers.ready(self._job):
            return False
        transaction.commit()
        topology.allocated = self._tree.common(topology.allocated, plan.hypernode)
        for subjob, allocated in plan.allocated.items():
            subjob.allocated = allocated
        return True

    def _best_plan(self) -> _Plan | None:
        """It is left in place if it was the last one tried."""
        topology, tree, minimum = self._topology, self._tree, self._job.minimum
        need = minimum.dense if minimum else [0.0] * len(self._session.ledger.dims)
        tier, allocated = topology.highest_tier, topology.allocated
        gradients = self._network.gradients(tree.top, tier, allocated, need, evicts=False)
        if not gradients:
            return None
        hopeful = self._hopeful([task for tasks in self._work.values() for task in tasks])
        for gradient in gradients:
            hypernodes = [index for index in gradient if hopeful[index]]
            leaves = all(len(tree.below[index]) == 1 for index in hypernodes)
            if in_order := len(hypernodes) == 1 or (leaves and len(self._work) == 1):
                scores, _ = self._network.hypernode_scores(next(iter(self._work)))
                hypernodes.sort(key=lambda index: -scores[index])
            plans = []
            for index in hypernodes:
                if plan := self._try_job(index):
                    if in_order:
                        return plan
                    plans.append(plan)
                self._transaction.discard()
            if plans:
                return max(plans, key=lambda plan: plan.score)
        return None

    def _hopeful(self, tasks: list[Task]) -> Mask:
        """The HyperNodes with a node for any of the tasks. In the others nothing is placed."""
        session = self._session
        feasible = np.zeros(len(session.ledger.nodes))
        for needs in {session.filter.needs(task.pod) for task in tasks}:
            feasible += session.search.feasible(needs)
        return self._tree.sums(feasible) > 0

    def _try_job(self, within: int) -> _Plan | None:
        tiers, job = self._session.tiers, self._job
        work = dict(self._work)
        plan = _Plan(within, 0.0, [], work, {})
        while work:
            subjob = min(work, key=lambda s: (s not in self._required, tiers.subjob_rank(s)))
            if self._try_subjob(subjob, work.pop(subjob), plan) and tiers.ready(job):
                break
        plan.placements = [(task, task.node, task.status) for task in self._transaction.log]
        return plan if plan.placements and (tiers.ready(job) or tiers.pipelined(job)) else None

    def _try_subjob(self, subjob: SubJob, tasks: list[Task], plan: _Plan) -> bool:
        network, transaction = self._network, self._transaction
        allocated = plan.allocated.get(subjob, subjob.allocated)
        tier = subjob.highest_tier
        gradients = network.gradients(
            plan.hypernode, tier, allocated, subjob.pending_request(), evicts=False
        )
        if not gradients:
            return False
        scores, bonus = network.hypernode_scores(subjob)
        hopeful = self._hopeful(tasks) if len(gradients[0]) > 1 else None
        before = len(transaction.log)
        for gradient in gradients:
            ranked = sorted(gradient, key=lambda index: (-scores[index], -bonus[index]))
            ranked = ranked if hopeful is None else [index for index in ranked if hopeful[index]]
            for place, index in enumerate(ranked):
                if self._fill(subjob, left := deque(tasks), index, allocated):
                    tied = any(scores[other] == scores[index] for other in ranked[place + 1 :][:1])
                    plan.score += scores[index] + tied * bonus[index]
                    plan.allocated[subjob] = self._tree.common(allocated, index)
                    if left:
                        plan.work[subjob] = list(left)
                    return True
                transaction.discard(keep=before)
        return False

    def _fill(self, subjob: SubJob, work: deque[Task], within: int, allocated: int) -> bool:
        """Place tasks in the HyperNode until the subgroup is ready. False if it must be undone."""
        session, job, tree = self._session, self._job, self._tree
        tiers, before = session.tiers, len(self._transaction.log)
        job.failed_roles = frozenset()
        self._errors.forget()
        while work:
            task = work.popleft()
            if task.pod.role in job.failed_roles - {""} or not tiers.allocatable(job, task.demand):
                continue
            self._network.placing = subjob, allocated
            node = find_node(session, task, self._errors, tree.masks[within])
            self._network.placing = None
            if node is None:
                job.failed_roles |= {task.pod.role}
                if self._worth_going_on(subjob):
                    continue
                break
            self._transaction.place(task, node, status_on(session, task, node))
            allocated = tree.common(allocated, int(tree.leaf[node]))
            if tiers.subjob_ready(job, subjob):
                break
        placed = len(self._transaction.log) > before
        return placed and (tiers.subjob_ready(job, subjob) or tiers.subjob_pipelined(job, subjob))

    def _worth_going_on(self, subjob: SubJob) -> bool:
        job = self._job
        if job.group.min_member == len(job.tasks) or subjob.minimum >= len(subjob.tasks):
            return False
        return bool(self._topology.policies) or worth_going_on(job)
