"""Evict within a queue for its starving jobs."""

from collections import deque

from engine.volcano.actions.dry_run import best_candidate
from engine.volcano.cycle.error_cache import PredicateErrorCache
from engine.volcano.cycle.filters import Needs
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.ledger import Victim
from engine.volcano.cycle.session import ALL_NODES_TRIED, Session
from engine.volcano.cycle.transaction import Transaction
from engine.volcano.cycle.vectors import Items, fits
from engine.volcano.cycle.victim_search import Scope, VictimSearch
from engine.volcano.explain.obstacles import note_obstacle, note_search
from engine.volcano.releases import Release


def preempt(session: Session) -> None:
    starving = []
    for job in session.starving_jobs():
        topology = session.ledger.topologies.get(job)
        if topology and topology.has_topology and session.ledger.release.has_subgroups:
            note_obstacle(session, job, "preempt", "network-topology")
        else:
            starving.append(job)
    queues, jobs = session.line_up(starving)
    preemptor = _Preemptor(session)
    if session.ledger.release.preempt_mixes_queues:
        _in_any_order(session, preemptor, [jobs[queue.name] for queue in queues.drain()])
        return
    while queues:
        members = jobs[queues.pop().name]
        preemptor.take_turns(members, {})
        for job in members:
            preemptor.within_job(job)


def _in_any_order(session: Session, preemptor: "_Preemptor", queues: list[list[Job]]) -> None:
    """Any order is Volcano's. Cycles repeat, so a queue that gains by going first does so here."""
    first = next((jobs for jobs in queues if preemptor.take_turns(jobs, {})), None)
    everyone = [job for jobs in queues for job in jobs]
    left: dict[Job, deque[Task]] = {}
    commits_seen = -1
    for jobs in ([], *(jobs for jobs in queues if jobs is not first)):
        if preemptor.commits:  # or else their turns have all failed just now
            preemptor.take_turns(jobs, left)
        if commits_seen != preemptor.commits:
            commits_seen = preemptor.commits
            left = {job: preemptor.within_job(job) for job in everyone}
    tried = queues[: queues.index(first) + 1] if first else queues
    for jobs in queues[len(tried) :]:
        for job in jobs:
            session.ledger.blame(job, Release.preempt_mixes_queues)


class _Preemptor:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.commits = 0  # of those that changed something
        self._errors = PredicateErrorCache(session, "preempt")
        arguments = session.ledger.conf.arguments_of("preempt")
        self._dry_runs = arguments.boolean("enableTopologyAwarePreemption", default=False)
        self._keeps_evictions = session.ledger.release.preempt_keeps_failed_evictions

    def take_turns(self, jobs: list[Job], work: dict[Job, deque[Task]]) -> bool:
        """The turns of one queue's jobs, and whether they changed anything."""
        tiers, before = self._session.tiers, self.commits
        heap = LiveHeap(tiers.job_before, jobs)
        while heap:
            if (job := heap.pop()) not in work:
                work[job] = deque(tiers.in_task_order(job.schedulable_tasks()))
            succeeded = self._between_jobs(job, work[job])
            if succeeded and self._session.ledger.release.preemptor_returns:
                heap.push(job)
        return self.commits > before

    def _commit(self, transaction: Transaction) -> None:
        self.commits += bool(transaction.log)
        transaction.commit()

    def _between_jobs(self, job: Job, work: deque[Task]) -> bool:
        """One turn. True if it was committed and its last attempt succeeded."""
        session = self._session
        transaction = Transaction(session.ledger)
        succeeded = False
        hopeless: set[object] = set()
        while work and session.tiers.starving(job):
            task = work.popleft()
            kind, before = session.kind_of(task), len(transaction.log)
            succeeded = kind not in hopeless and self._attempt(task, "queue", transaction)
            if len(transaction.log) > before:
                hopeless.clear()
            else:
                hopeless.add(kind)
        if not session.tiers.pipelined(job):
            transaction.discard()
            return False
        self._commit(transaction)
        return succeeded

    def within_job(self, job: Job) -> deque[Task]:
        """Returns the tasks that it did not get to."""
        work = deque(self._session.tiers.in_task_order(job.schedulable_tasks()))
        succeeded = True
        while work and succeeded:
            transaction = Transaction(self._session.ledger)
            succeeded = self._attempt(work.popleft(), "job", transaction)
            self._commit(transaction)
        return work

    def _attempt(self, task: Task, scope: Scope, transaction: Transaction) -> bool:
        session, tiers = self._session, self._session.tiers
        needs = session.filter.needs(task.pod)
        if (never := session.never_preempts(task)) or self._awaits_nominated_node(task, needs):
            note_obstacle(session, task.job, "preempt", "policy-never" if never else "nominated")
            return False
        eligible = session.filter.open_to_evictions(task)
        if self._errors.matters(task):
            untested = session.filter.given_up.get(task, eligible)
            eligible = eligible & self._errors.narrow(task, eligible | untested)
        search = VictimSearch(session.victim_index, tiers, task, scope, eligible)
        attempt = self._after_dry_runs if self._dry_runs else self._by_score
        if attempt(search, needs, transaction):
            return True
        if scope == "queue":
            note_search(session, search)
        return False

    def _after_dry_runs(self, search: VictimSearch, needs: Needs, transaction: Transaction) -> bool:
        best = best_candidate(self._session, search, needs)
        if best is None:
            return False
        before = len(transaction.log)
        for victim in best.victims:
            transaction.evict(victim, Victim(search.preemptor, "preempt", best.plugins))
        if not self._session.filter.can_reserve(needs, best.node):
            transaction.discard(keep=before)
            return False
        transaction.place(search.preemptor, best.node, Status.PIPELINED)
        return True

    def _by_score(self, search: VictimSearch, needs: Needs, transaction: Transaction) -> bool:
        session, tiers, task = self._session, self._session.tiers, search.preemptor
        excess: Items = ()
        # Evictions that are undone still change later scores. That is worth following only while
        # Volcano tries every node, and not a random sample.
        if len(session.ledger.nodes) > ALL_NODES_TRIED and not self._keeps_evictions:
            excess = tiers.excess(task.job, task.demand)
        for node in session.search.ranked(needs, search.promising_nodes(excess), search.eligible):
            resolvable = session.filter.resolvable(needs, node)
            if resolvable and self._make_room(search, needs, node, transaction):
                return True
        return False

    def _make_room(
        self, search: VictimSearch, needs: Needs, node: int, transaction: Transaction
    ) -> bool:
        tiers, task = self._session.tiers, search.preemptor
        victims, plugins = tiers.victims("preempt", task, search.candidates(node))
        if not search.would_fit(node, victims):
            return False
        before, heap = len(transaction.log), tiers.victim_heap(task, victims)
        while not self._fits(task, needs, node):
            if not heap:
                if not self._keeps_evictions:
                    transaction.discard(keep=before)
                return False
            transaction.evict(heap.pop(), Victim(task, "preempt", plugins))
        if not self._session.filter.can_reserve(needs, node):
            transaction.discard(keep=before)
            return False
        transaction.place(task, node, Status.PIPELINED)
        return True

    def _fits(self, task: Task, needs: Needs, node: int) -> bool:
        session, ledger = self._session, self._session.ledger
        return (
            session.tiers.allocatable(task.job, task.demand)
            and fits(task.demand.items, ledger.nodes.future[node])
            and (
                not ledger.release.preempt_rechecks_predicates
                or session.filter.passes_again(needs, node)
            )
        )

    def _awaits_nominated_node(self, task: Task, needs: Needs) -> bool:
        """Whether an earlier preemption for this pod keeps it from trying again."""
        pod, session = task.pod, self._session
        if not (pod.nominated_node and session.ledger.release.preempt_awaits_nominated_node):
            return False
        node = session.ledger.nodes.index.get(pod.nominated_node)
        if node is None or session.filter.passes(needs, node):
            return True
        return session.filter.resolvable(needs, node) and any(
            other.node == pod.nominated_node
            and other.deleting
            and other.preempted
            and (other.priority or 0) < (pod.priority or 0)
            for other in session.ledger.snapshot.pods
        )
