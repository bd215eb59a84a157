"""What work is due, and sending it to the workers.

The database says what is due; a message only hurries it. So a message that is lost, late or
doubled does no harm, and nothing has to be remembered while the broker is down.
"""

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta

from celery import current_app
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet
from django.utils import timezone
from kombu.exceptions import OperationalError

from clusters.models import ClusterState
from clusters.work import leases, turns
from clusters.work.lanes import Lane, lane_of
from policies.models import Cluster

logger = logging.getLogger(__name__)

# Each is the name of a Celery task and the purpose of its lease.
SYNC = "sync"
EVALUATE = "evaluate"
APPLY = "apply"
PRUNE = "prune"

_DELIVERY = timedelta(seconds=2)


def due_for_sync() -> QuerySet[ClusterState]:
    """The longest due first."""
    live = ClusterState.objects.exclude(cluster__source=Cluster.Source.DUMP)
    return live.filter(next_sync_at__lte=timezone.now()).order_by("next_sync_at")


def waiting_for_sync() -> QuerySet[ClusterState]:
    """Those that are due and have no worker yet, apart from those that failed last time."""
    return due_for_sync().filter(failing_since=None).exclude(pk__in=leases.under_way(SYNC))


def next_to_retry(taken: Iterable[int]) -> QuerySet[ClusterState]:
    """Of those that failed last time; none while one of them is among `taken`.

    A cluster that hangs holds a slot until it times out. So they take turns, and however many
    there are, the other slots stay free.
    """
    others = ClusterState.objects.exclude(failing_since=None).filter(pk__in=taken)
    return due_for_sync().exclude(failing_since=None).exclude(Exists(others))[:1]


def syncs_wait() -> bool:
    """Whether a cluster has waited for longer than a message takes."""
    return waiting_for_sync().filter(next_sync_at__lt=timezone.now() - _DELIVERY).exists()


def due_for_evaluation() -> QuerySet[ClusterState]:
    return ClusterState.objects.filter(
        Q(observed_at=None)
        | Q(observed_at__lt=F("snapshot_at"))
        | Q(evaluated_serial__lt=F("policy_serial")),
        snapshot_at__isnull=False,
    )


def dispatch() -> None:
    send_each(EVALUATE, due_for_evaluation())
    send_each(SYNC, due_for_sync().filter(failing_since=None))
    send_each(SYNC, next_to_retry(leases.busy(SYNC)))
    send_each(PRUNE, ClusterState.objects.filter(next_prune_at__lte=timezone.now()))
    turns.recover_lost()
    for lane in {lane_of(kind) for kind in turns.kinds_waiting()}:
        send_next(lane)


def send_each(work: str, states: QuerySet[ClusterState], most: int | None = None) -> None:
    if due := list(states.values_list("pk", flat=True)):
        busy = set(leases.busy(work))
        for cluster_id in [each for each in due if each not in busy][:most]:
            send(work, cluster_id)


def send(work: str, cluster_id: int) -> bool:
    """Sends nothing if the work is queued or under way. False if the broker is down."""
    if leases.mark_queued(cluster_id, work) and not _publish(work, cluster_id):
        leases.unmark_queued(cluster_id, work)
        return False
    return True


def send_next_sync() -> None:
    """When a slot comes free. The cluster's own message found none, if it was sent."""
    if state := waiting_for_sync().first():
        _publish(SYNC, state.pk)


def send_next(lane: Lane) -> None:
    if task := turns.next_in_turn(lane):
        send_task_row(str(task.pk))


def send_task_row(task_id: str) -> None:
    _publish("answer", task_id)


def send_target(target_id: int) -> bool:
    return _publish("notify", target_id)


def _publish(task: str, argument: int | str) -> bool:
    # By name, since the tasks call this module.
    try:
        current_app.signature(f"clusters.tasks.{task}", (argument,)).delay()
    except (OperationalError, OSError) as error:  # The second is the home's queue on a full disk.
        logger.warning("The broker cannot be reached, so the work waits for it: %s", error)
        return False
    return True


def after_commit(step: Callable[[], object]) -> None:
    """The change is saved and its work is due, so a step that only hurries it may fail."""
    transaction.on_commit(lambda: step(), robust=True)  # noqa: PLW0108 (Django logs its __qualname__)


def mark_for_evaluation(cluster_ids: Iterable[int]) -> None:
    states = ClusterState.objects.filter(pk__in=list(cluster_ids))
    states.update(policy_serial=F("policy_serial") + 1)


def send_evaluations(cluster_ids: Iterable[int]) -> None:
    due = due_for_evaluation().filter(pk__in=list(cluster_ids))
    for cluster_id in due.values_list("pk", flat=True):
        if not send(EVALUATE, cluster_id):
            return  # Each further try would keep the user waiting for another time-out.
