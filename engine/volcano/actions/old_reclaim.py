"""Reclaim before 1.14: one pod a turn, and every eviction is final."""

from collections import deque

from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.ledger import Victim
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import fits
from engine.volcano.cycle.victim_search import VictimSearch
from engine.volcano.explain.obstacles import note_obstacle, note_search
from engine.volcano.releases import Release


def reclaim_at_once(session: Session) -> None:
    ledger, tiers = session.ledger, session.tiers
    if ledger.release.any_job_reclaims:
        reclaimers = tiers.schedulable(job for job in ledger.active if job.pending)
    else:
        reclaimers = session.starving_jobs()
    queues, jobs = session.line_up(reclaimers)
    heaps = {name: LiveHeap(tiers.job_before, members) for name, members in jobs.items()}
    work = {job: deque(tiers.in_task_order(job.schedulable_tasks())) for job in reclaimers}
    while queues:
        queue = queues.pop()
        heap = heaps[queue.name]
        if tiers.overused(queue):
            for job in heap.drain():
                note_obstacle(session, job, "reclaim", "queue-at-share")
        elif heap and _turn(session, job := heap.pop(), work[job], heap):
            queues.push(queue)
        else:  # one job that cannot go on ends reclaim for its whole queue
            for job in heap.drain():
                ledger.blame(job, Release.reclaim_gives_up_on_queue)


def _turn(session: Session, job: Job, work: deque[Task], heap: LiveHeap[Job]) -> bool:
    """Whether the queue gets another turn."""
    tiers, release = session.tiers, session.ledger.release
    if not work or not (release.any_job_reclaims or tiers.starving(job)):
        return False
    task = work.popleft()
    if session.never_preempts(task):
        note_obstacle(session, job, "reclaim", "policy-never")
        heap.push(job)
        return True
    has_room = not release.any_job_reclaims or tiers.allocatable(job, task.demand)
    if not (has_room and tiers.preemptive(job, task.demand)):
        note_obstacle(session, job, "reclaim", "queue-at-share")
        return False
    if _attempt(session, task):
        heap.push(job)
    return True


def _attempt(session: Session, task: Task) -> bool:
    ledger, tiers, needs = session.ledger, session.tiers, session.filter.needs(task.pod)
    eligible = session.filter.open_to_evictions(task)
    search = VictimSearch(session.victim_index, tiers, task, "other-queues", eligible)
    for node in search.promising_nodes():
        candidates = search.candidates(node)
        if not candidates or not session.filter.resolvable(needs, node):
            continue
        victims, plugins = tiers.victims("reclaim", task, candidates)
        if not victims or not search.would_fit(node, victims):
            continue
        freed = [0.0] * len(ledger.dims)
        for victim in tiers.in_victim_order(task, victims):
            ledger.evict(victim, Victim(task, "reclaim", plugins))
            freed = [sum(pair) for pair in zip(freed, victim.demand.dense, strict=True)]
            if fits(task.demand.items, freed):
                ledger.place(task, node, Status.PIPELINED)
                ledger.blame(task.job, Release.reclaim_evicts_at_once)
                return True
        ledger.blame(task.job, Release.reclaim_evicts_at_once)
    note_search(session, search)
    return False
