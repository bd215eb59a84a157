"""The Celery tasks. Each takes an id, and finds in the database whether there is work to do."""

from celery import shared_task

from clusters import evaluation, questions, retention, schedule
from clusters.sync import TIME_LIMIT_SECONDS, sync_cluster

# The first lets a task record why it ended; the second ends one that is stuck in a library.
LIMITS = {"soft_time_limit": TIME_LIMIT_SECONDS, "time_limit": TIME_LIMIT_SECONDS + 60}


@shared_task
def dispatch() -> None:
    schedule.dispatch()


@shared_task(**LIMITS)
def sync(cluster_id: int) -> None:
    sync_cluster(cluster_id)


@shared_task(**LIMITS)
def evaluate(cluster_id: int) -> None:
    evaluation.evaluate_cluster(cluster_id)


@shared_task(**LIMITS)
def answer(task_id: str) -> None:
    questions.answer(task_id)


@shared_task
def prune(cluster_id: int) -> None:
    retention.prune_cluster(cluster_id)
