"""gangpreempt and gangreclaim: evict bundles in one HyperNode until all of a job's pods fit."""

from collections import Counter
from typing import Literal

import numpy as np

from engine.model.reasons import EvictionObstacle
from engine.volcano.actions.nomination import Nomination
from engine.volcano.cycle.bundle_search import BundleSearch
from engine.volcano.cycle.bundles import Bundles
from engine.volcano.cycle.candidates import Candidates
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.hypernodes import slots_on
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.ledger import Victim
from engine.volcano.cycle.session import ALL_NODES_TRIED, Session
from engine.volcano.cycle.transaction import Transaction
from engine.volcano.cycle.vectors import EPSILON, Mask, Request, fits, sum_rows
from engine.volcano.explain.obstacles import note_obstacle

Action = Literal["gangpreempt", "gangreclaim"]
_MAX_DOMAINS = 8


def gangpreempt(session: Session) -> None:
    _GangEviction(session, "gangpreempt").run()


def gangreclaim(session: Session) -> None:
    _GangEviction(session, "gangreclaim").run()


class _GangEviction:
    def __init__(self, session: Session, action: Action) -> None:
        self._session, self._action, self._reclaims = session, action, action == "gangreclaim"
        arguments = session.ledger.conf.arguments_of(action)
        most = arguments.integer("maxDomains", _MAX_DOMAINS)
        self._most_domains = most if most > 0 else _MAX_DOMAINS
        self._breaks_gangs = arguments.boolean("allowWholeBundle", default=True)
        self._bundles = Bundles(session.ledger.topologies)

    def run(self) -> None:
        session, tiers = self._session, self._session.tiers
        queues, jobs = session.line_up(session.starving_jobs())
        while queues:
            queue = queues.pop()
            overused = self._reclaims and tiers.overused(queue)
            heap = LiveHeap(tiers.job_before, jobs[queue.name])
            while heap:
                if overused:
                    note_obstacle(session, heap.pop(), self._action, "queue-at-share")
                else:
                    self._turn(heap.pop())

    def _turn(self, job: Job) -> None:
        session = self._session
        nomination = Nomination(session, job)
        if not nomination.tasks:
            return
        need = session.ledger.request_of(nomination.tasks)
        if self._reclaims and not session.tiers.preemptive(job, need):
            note_obstacle(session, job, self._action, "queue-at-share")
            return
        search = BundleSearch(session, job, need, reclaims=self._reclaims)
        domains = nomination.domains()[: self._most_domains]
        if not any(self._clear(domain, nomination, search, need) for domain in domains):
            causes: list[EvictionObstacle] = [*search.obstacles] if domains else ["no-domain"]
            note_obstacle(session, job, self._action, *causes)

    def _clear(
        self, domain: int, nomination: Nomination, search: BundleSearch, need: Request
    ) -> bool:
        ledger = self._session.ledger
        within = ledger.hypernodes.masks[domain]
        candidates = search.candidates(within)
        if not len(candidates):
            return False
        # Volcano counts what is promised to other pods as free here.
        free = ledger.nodes.future_matrix[:, within].sum(axis=1)
        for task in ledger.pipelined:
            free += np.multiply(task.demand.dense, within[task.node])
        hopeful = fits(need.items, (free + candidates.requests.sum(axis=0)).tolist())
        if hopeful and len(ledger.nodes) > ALL_NODES_TRIED:
            hopeful = self._could_fit(nomination, candidates, within)
        transaction = Transaction(ledger)
        victims: list[Task] = []
        for bundle in search.bundles(candidates, self._bundles) if hopeful else ():
            if bundle.whole and not self._breaks_gangs:
                search.obstacles["whole-bundle"] = None
                break
            victims += bundle.tasks
            for task in bundle.tasks:
                free += task.demand.dense
            if not fits(need.items, free.tolist()):
                continue
            for task in victims:
                transaction.evict(task, Victim(nomination.tasks[0], self._action, search.plugins))
            victims.clear()
            if nomination.pipeline(domain, transaction):
                transaction.commit()
                return True
        transaction.discard()
        search.obstacles["not-all-pods"] = None
        return False

    def _could_fit(self, nomination: Nomination, candidates: Candidates, within: Mask) -> bool:
        """A quick bound, were every candidate gone. It skips evictions that would be undone."""
        session, job = self._session, nomination.job
        nodes, tasks = session.ledger.nodes, nomination.certain_tasks
        freed = sum_rows(candidates.requests, candidates.node, len(nodes))
        excess = session.tiers.excess(job, session.ledger.request_of(tasks))
        # In a tree, a sibling's pods count against the same parent.
        helps = not self._reclaims or session.ledger.conf.hierarchical
        if any(amount - helps * freed[:, dim].sum() >= EPSILON for dim, amount in excess):
            return False
        room = nodes.future_matrix + freed.T
        return all(
            (slots_on(room, needs.demand) * (needs.eligible & within)).sum() >= count
            for needs, count in Counter(session.filter.needs(task.pod) for task in tasks).items()
        )
