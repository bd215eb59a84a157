"""Place the pods of admitted jobs, a gang at a time."""

import heapq
from collections import deque

from engine.volcano.actions.placing import find_node, status_on, worth_going_on
from engine.volcano.actions.topology import TopologyTurns
from engine.volcano.cycle.error_cache import PredicateErrorCache
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.transaction import Transaction
from engine.volcano.explain.placement import TurnNotes, explain_overuse
from engine.volcano.releases import Release


def allocate(session: Session) -> None:
    ledger, tiers = session.ledger, session.tiers
    if "enqueue" not in ledger.conf.actions:
        for job in ledger.active:
            if job.awaits_admission:
                job.phase = "Inqueue"
    work = {
        job: deque(tiers.in_task_order(tasks))
        for job in tiers.schedulable(ledger.active)
        if (tasks := [task for task in job.schedulable_tasks() if not task.best_effort])
    }
    release = ledger.release
    if lags := release.queue_order_lags:
        # Then even the turns of jobs with nothing to place shift the order of the queues.
        work = {job: work.get(job, deque()) for job in tiers.schedulable(ledger.jobs)}
    queues, lined_up = session.line_up(work)
    # Only the job whose turn it is changes rank, so ranks can be kept.
    heaps = {name: [(tiers.job_rank(j), j) for j in jobs] for name, jobs in lined_up.items()}
    errors = PredicateErrorCache(session, "allocate")
    by_hypernodes = {
        job: TopologyTurns(session, topology, work[job])
        for job, topology in ledger.topologies.items()
        if work.get(job) and (topology.is_hard or topology.policies)
    }
    while queues:
        queue = queues.pop()
        jobs = heaps[queue.name]
        if tiers.overused(queue):
            for _, job in jobs:
                if work[job]:
                    explain_overuse(session, job)
        elif jobs:
            _, job = heapq.heappop(jobs)
            if lags:
                queues.push(queue)
            if job in by_hypernodes:
                returns = by_hypernodes[job].take()
            else:
                returns = bool(work[job]) and _turn(session, job, work[job], errors)
            if returns and work[job]:
                heapq.heappush(jobs, (tiers.job_rank(job), job))
            if not lags:
                queues.push(queue)


def _turn(session: Session, job: Job, work: deque[Task], errors: PredicateErrorCache) -> bool:
    """Place tasks until the job is ready, and say whether it may have another turn."""
    ledger, tiers = session.ledger, session.tiers
    release, gave_up = ledger.release, False
    transaction, notes = Transaction(ledger), TurnNotes(session, job)
    errors.forget()
    while work:
        task = work.popleft()
        if not tiers.allocatable(job, task.demand):
            notes.over_limit(task, beside=transaction.log)
            continue
        if task.pod.role and task.pod.role in job.failed_roles:
            continue
        node = find_node(session, task, errors)
        if node is None:
            job.failed_roles |= {task.pod.role}
            session.filter.note_no_node(task)
            notes.no_node(task, after=len(transaction.log))
            if worth_going_on(job):
                if not release.turn_ends_on_first_miss:
                    continue
                if any(other.pod.role != task.pod.role for other in work):
                    ledger.blame(job, Release.turn_ends_on_first_miss)
            gave_up = True
            break
        transaction.place(task, node, status_on(session, task, node))
        if tiers.ready(job):
            break
    ready, fitted = tiers.ready(job), job.ready + job.pipelined
    if ready:
        transaction.commit()
    elif not tiers.pipelined(job):
        transaction.discard()
    notes.close(fitted)
    if release.returns_only_after_placing:
        return ready and not gave_up
    return ready or release.failed_job_returns
