"""Place the pods that ask for nothing. No queue limit applies to them, and nothing is undone."""

from engine.cycle.jobs import Job, Status, Task
from engine.cycle.session import Session
from engine.explain.nodes import explain_no_node


def backfill(session: Session) -> None:
    ledger, tiers = session.ledger, session.tiers
    work: dict[Job, list[Task]] = {}
    hopeful = (job for job in ledger.active if job.pending_best_effort or job.pipelined)
    for job in tiers.schedulable(hopeful):
        for task in job.tasks:
            if task.status is Status.PIPELINED and task.best_effort:
                ledger.unplace(task)
        if tasks := [task for task in job.schedulable_tasks() if task.best_effort]:
            work[job] = tiers.in_task_order(tasks)
    queues, jobs = session.line_up(work)
    for queue in queues.drain():
        for job in jobs[queue.name]:
            for task in work[job]:
                _place(session, task)


def _place(session: Session, task: Task) -> None:
    ledger, job = session.ledger, task.job
    needs = session.filter.needs(task.pod)
    node = session.search.best(needs)
    if node is None:
        if ledger.explains(job) and task.pod.role not in job.failed_roles:
            ledger.note(job, *explain_no_node(session, task))
        job.failed_roles |= {task.pod.role}
        return
    ledger.place(task, node, Status.ALLOCATED)
    if session.tiers.ready(job):
        for member in job.tasks:
            if member.status is Status.ALLOCATED:
                member.status = Status.BINDING
