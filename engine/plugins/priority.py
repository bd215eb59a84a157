"""Higher priority goes first, and may preempt lower."""

from collections.abc import Sequence

from engine.cycle.candidates import Candidates
from engine.cycle.jobs import Job, Task
from engine.cycle.plugin import Plugin
from engine.cycle.vectors import Mask


class Priority(Plugin):
    obstacle = "priority"

    def job_rank(self, job: Job) -> float:
        return -job.priority

    def task_rank(self, task: Task) -> float:
        return -task.priority

    def starving(self, job: Job) -> bool:
        return job.ready + job.pipelined < len(job.tasks)

    def preemptable(self, claimant: Task, candidates: Sequence[Task]) -> list[Task]:
        job = claimant.job
        return [
            task
            for task in candidates
            if (
                task.priority < claimant.priority
                if task.job is job
                else task.job.priority < job.priority
            )
        ]

    def may_give_up(self, claimant: Task, candidates: Candidates) -> Mask:
        lower: Mask = candidates.index.job_priority[candidates.job] < claimant.job.priority
        own: Mask = candidates.job == claimant.job.index
        return lower | own
