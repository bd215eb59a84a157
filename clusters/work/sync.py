"""One sync of a live cluster: read it, store the snapshot, evaluate, and set the next one."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

import msgspec
from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.db import DatabaseError
from django.db.models import Q
from django.utils import timezone

from clusters.history import interludes
from clusters.kube.errors import KubeError
from clusters.kube.following import Follower
from clusters.kube.registered import connect_cluster
from clusters.models import ClusterState, Interlude, StoredSnapshot
from clusters.store.reading import consistent
from clusters.store.rows import storable
from clusters.store.snapshots import RELEASE, Reading, digest_of, store_reading
from clusters.work import collector, lanes, leases, schedule
from clusters.work.evaluation import evaluate_cluster
from clusters.work.failures import report_crash
from policies.models import Cluster

logger = logging.getLogger(__name__)

# One task goes on to the next cluster for this long, so a worker that is told to stop soon does.
TURN_SECONDS = 10


def sync_in_turn(worker: str) -> None:
    """A sync's message only wakes a slot, which goes to the clusters that are due the longest."""
    with lanes.SyncSlot(worker) as slot:
        if not slot.found:
            return  # Those that have the slots go on to this cluster.

        def on_wait() -> None:
            if slot.hand_on():
                schedule.send_next_sync()

        ends = time.monotonic() + TURN_SECONDS
        while not slot.handed_on and time.monotonic() < ends:
            if not (state := schedule.waiting_for_sync().first()):
                break
            _sync_and_go_on(state.pk, on_wait)
        # Also in a spare slot, or they would starve where every sync hands its slot on.
        for state in schedule.next_to_retry(leases.under_way(schedule.SYNC)):
            _sync_and_go_on(state.pk, on_wait)
    schedule.send_next_sync()


def _sync_and_go_on(cluster_id: int, on_wait: Callable[[], None]) -> None:
    try:
        sync_cluster(cluster_id, on_wait)
    except DatabaseError:
        raise  # The cluster may still be due, and would be tried again at once.
    except Exception:
        logger.exception("The sync crashed.")


def sync_cluster(cluster_id: int, on_wait: Callable[[], None] = lambda: None) -> None:
    """Does nothing unless a sync is due and no other worker is at it."""
    due = schedule.due_for_sync().filter(pk=cluster_id).select_related("cluster")
    with leases.hold(cluster_id, schedule.SYNC) as held, collector.paused():
        if held and (state := due.first()):
            _sync(state.cluster, on_wait)


def _sync(cluster: Cluster, on_wait: Callable[[], None]) -> None:
    started_at, started = timezone.now(), time.monotonic()

    def record(error: str = "", retry_after_seconds: float = 0, *, rests: bool = True) -> None:
        seconds = time.monotonic() - started
        _record(cluster, started_at, seconds, error, retry_after_seconds, rests=rests)

    try:
        reading, needs_rest = _read(cluster, started_at, on_wait)
        is_newest = store_reading(reading)
    except KubeError as error:
        record(str(error), error.retry_after_seconds)
        return
    except SoftTimeLimitExceeded:
        minutes = settings.CELERY_TASK_SOFT_TIME_LIMIT // 60
        record(f"The sync timed out: it had not ended after {minutes} minutes.")
        return
    except Exception as error:
        record(report_crash(cluster.pk, "sync", error))
        raise
    try:
        if is_newest:
            evaluate_cluster(cluster.pk, reading)
    finally:
        record(rests=needs_rest)


def _read(
    cluster: Cluster, started_at: datetime, on_wait: Callable[[], None]
) -> tuple[Reading, bool]:
    """And whether the API server needs a rest after it."""
    stored = StoredSnapshot.objects.filter(cluster=cluster).exclude(position=None)
    with consistent():
        state = ClusterState.objects.select_related("cluster").get(cluster=cluster)
        payload, position = stored.values_list("payload", "position").first() or (b"", None)
    since = state.snapshot_at.timestamp() if state.snapshot_at else 0
    now = started_at.timestamp()
    with connect_cluster(cluster) as client:
        # Under any other of these, the stored objects are not those that a list would give.
        origin = [cluster.source, cluster.context, client.host, cluster.user_key, RELEASE]
        digest = digest_of(msgspec.json.encode(origin))
        follower = Follower(client, digest, cluster.user_key, now, on_wait)
        # While the cluster was out of sight, anything may have been done to its etcd.
        after_gap = bool(state.sync_error) or now - since > (state.stale_after_seconds or 0)
        follower.resume(position, bytes(payload), check=after_gap)
        follower.catch_up(needs_conf=not cluster.scheduler_conf)
    reading = replace(
        Reading.of(cluster, follower.objects, started_at),
        position=msgspec.to_builtins(follower.position),
        interlude=Interlude(
            cluster=cluster,
            since=since if follower.missed_nothing else None,
            until=now,
            payload=interludes.encode(follower.passed, follower.objects, now),
        ),
    )
    return reading, follower.needs_rest


def _record(
    cluster: Cluster,
    started_at: datetime,
    seconds: float,
    error: str,
    retry_after_seconds: float,
    *,
    rests: bool,
) -> None:
    # A sync that began later and has ended knows better.
    ours = ClusterState.objects.filter(
        Q(attempted_at=None) | Q(attempted_at__lte=started_at), cluster=cluster
    ).exclude(cluster__source=Cluster.Source.DUMP)
    state = ours.select_related("cluster").first()
    if state is None:
        return
    state.sync_seconds, state.rests = seconds, rests
    wait = max(state.interval_seconds or 0, retry_after_seconds)
    now = timezone.now()
    # If another sync was asked for while this one ran, it stays due.
    asked_meanwhile = state.next_sync_at > started_at
    ours.update(
        attempted_at=started_at,
        sync_seconds=seconds,
        rests=rests,
        sync_error=storable(error),
        failing_since=(state.failing_since or now) if error else None,
        next_sync_at=state.next_sync_at if asked_meanwhile else now + timedelta(seconds=wait),
    )
    if error and error != state.sync_error:
        logger.warning("The sync failed. %s", error, extra={"cluster": cluster.name})
    elif not error:
        level = logging.INFO if state.sync_error or not state.attempted_at else logging.DEBUG
        logger.log(level, "Synced in %.2f s.", seconds, extra={"cluster": cluster.name})
