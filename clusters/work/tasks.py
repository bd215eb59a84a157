"""The Celery tasks. Each takes an id, and finds in the database whether there is work to do."""

import logging

from celery import Task, shared_task
from django.db import OperationalError

from clusters.work import (
    applying,
    collector,
    evaluation,
    forecasting,
    notifying,
    questions,
    retention,
    schedule,
)
from clusters.work.sync import sync_in_turn

logger = logging.getLogger(__name__)


@shared_task(name="clusters.tasks.dispatch")
def dispatch() -> None:
    try:
        schedule.dispatch()
        forecasting.send_due()
        notifying.send_due()
    except OperationalError as error:  # This runs every second, so one line is enough.
        logger.warning("The database cannot be used: %s", " ".join(str(error).split()))


@shared_task(name="clusters.tasks.sync", bind=True)
def sync(task: "Task[[int], None]", _cluster_id: int) -> None:
    sync_in_turn(task.request.hostname or "")


@shared_task(name="clusters.tasks.evaluate")
def evaluate(cluster_id: int) -> None:
    with collector.paused():
        evaluation.evaluate_cluster(cluster_id)


@shared_task(name="clusters.tasks.forecast")
def forecast(cluster_id: int) -> None:
    forecasting.forecast_cluster(cluster_id)


@shared_task(name="clusters.tasks.notify")
def notify(target_id: int) -> None:
    notifying.notify_target(target_id)


@shared_task(name="clusters.tasks.answer")
def answer(task_id: str) -> None:
    questions.answer_in_turn(task_id)


@shared_task(name="clusters.tasks.prune")
def prune(cluster_id: int) -> None:
    retention.prune_cluster(cluster_id)


@shared_task(name="clusters.tasks.apply")
def apply(cluster_id: int) -> None:
    applying.apply_cluster(cluster_id)
