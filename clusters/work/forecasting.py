"""Work out expected starts after the verdicts are stored, in a lane of their own."""

import time
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from clusters.history import forecasts
from clusters.history.models import ExpectedStart, Outlook
from clusters.history.timed import recently_ended
from clusters.models import ClusterState, Job
from clusters.work import lanes, leases, schedule
from clusters.work.inputs import load_inputs
from engine.forecast import forecast
from engine.simulation import BLOCKED, decide

FORECAST = "forecast"  # a Celery task, and the purpose of its lease
# The most of a processor that forecasts take, so that syncs keep theirs.
SHARE_OF_ONE, SHARE_OF_ALL = 1 / 10, 1 / 4
PAUSE = timedelta(minutes=1)  # between any two, while syncs wait for a worker


def due_for_forecast() -> QuerySet[ClusterState]:
    behind = Q(cluster__outlook__evaluated_at__lt=F("evaluated_at"))
    rested = Q(cluster__outlook__next_at__lte=timezone.now())
    return ClusterState.objects.filter(
        Q(cluster__outlook=None) | (behind & rested), evaluated_at__isnull=False
    )


def send_due() -> None:
    """One at a time, since a machine has one slot and the others would only be sent again."""
    if leases.under_way(FORECAST, PAUSE).exists() and schedule.syncs_wait():
        return
    oldest_first = F("cluster__outlook__next_at").asc(nulls_first=True)
    schedule.send_each(FORECAST, due_for_forecast().order_by(oldest_first), most=1)


def forecast_cluster(cluster_id: int) -> None:
    """Does nothing unless one is due, so it is safe to deliver twice."""
    due = due_for_forecast().filter(pk=cluster_id).select_related("cluster")
    if not due.exists():
        return
    with leases.hold(cluster_id, FORECAST) as held, lanes.FORECASTS.slot() as free:
        if not held or not free or not (state := due.first()):
            return
        started = time.monotonic()
        try:
            _forecast(state)
        except Exception:
            ExpectedStart.objects.filter(cluster=cluster_id).delete()
            raise
        finally:  # One that fails is not tried again on the same result.
            _note_done(state, time.monotonic() - started)


def _forecast(state: ClusterState) -> None:
    cluster = state.cluster
    waiting = Job.objects.filter(cluster=cluster, verdict__in=BLOCKED)
    if not waiting.exists() or not (inputs := load_inputs(cluster.pk)):
        ExpectedStart.objects.filter(cluster=cluster).delete()
        return
    snapshot, policy, now = inputs.snapshot(), inputs.policy, inputs.observed_at
    decisions, history = decide(snapshot, policy, now), recently_ended(cluster, now)
    # As the cluster is set, like the verdict that leads.
    answers = forecast(snapshot, policy, now, decisions, history, as_set=True)
    forecasts.store_forecasts(cluster, snapshot, answers, now)


def rest_after(seconds: float) -> float:
    share = min(SHARE_OF_ONE, SHARE_OF_ALL / max(1, ClusterState.objects.count()))
    return seconds / share - seconds


def _note_done(state: ClusterState, seconds: float) -> None:
    assert state.observed_at
    if ClusterState.objects.filter(pk=state.pk).exists():
        Outlook(
            cluster=state.cluster,
            evaluated_at=state.evaluated_at,
            next_at=timezone.now() + timedelta(seconds=rest_after(seconds)),
            record=forecasts.score(state.cluster, state.observed_at.timestamp()),
        ).save()
