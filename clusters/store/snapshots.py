"""The one stored snapshot of each cluster, and the inputs of an evaluation."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version

from django.db import connection, transaction
from msgspec import structs

from clusters.models import ClusterState, Interlude, StoredSnapshot
from clusters.store.idle import long_idle, podless_groups
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from manifests import Objects, build_snapshot, decode_objects, encode_objects
from policies.models import Cluster
from policies.observed import record_observed

RELEASE = version("queuewarden")
# If evaluations keep failing, what waits for them must not grow without end.
INTERLUDE_SECONDS = 24 * 3600


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def scheduler_settings(cluster: Cluster) -> dict[str, str | None]:
    """What the admin has set in place of what is detected."""
    return {
        "version": cluster.volcano_version or None,
        "conf": cluster.scheduler_conf or None,
        "scheduler_name": cluster.scheduler_name or None,
    }


@dataclass(frozen=True)
class Reading:
    """A cluster's objects, as just read or uploaded."""

    cluster: Cluster  # with the settings under which `snapshot` was built
    observed_at: datetime
    payload: bytes
    snapshot: Snapshot
    # Only a sync has these.
    position: object = None
    interlude: Interlude | None = None

    @classmethod
    def of(cls, cluster: Cluster, objects: Objects, observed_at: datetime) -> "Reading":
        objects.sort()
        snapshot = build_snapshot(objects, **scheduler_settings(cluster))
        return cls(cluster, observed_at, encode_objects(objects), snapshot)


def store_reading(reading: Reading) -> bool:
    """False if a newer one is stored: a slow sync would bring back jobs that have ended."""
    cluster = reading.cluster
    live = cluster.source != Cluster.Source.DUMP
    now = reading.observed_at.timestamp()
    podless = podless_groups(reading.snapshot) if live else []
    with transaction.atomic():
        state = ClusterState.objects.select_for_update().filter(cluster=cluster).first()
        if state is None or (state.snapshot_at and state.snapshot_at >= reading.observed_at):
            return False
        stored = StoredSnapshot.objects.filter(cluster=cluster)
        before = stored.values_list("podless_since", flat=True).first() or {}
        since = {uid: before.get(uid, now) for uid in podless}
        idle_before = long_idle(since, now)
        digest = digest_of(reading.payload + " ".join(idle_before).encode())
        if digest != state.snapshot_digest or since != before:
            with _bound_by_server():
                StoredSnapshot(
                    cluster=cluster,
                    payload=reading.payload,
                    podless_since=since,
                    idle_before=idle_before,
                    position=reading.position,
                ).save()
        else:
            stored.update(position=reading.position)
        if reading.interlude:
            reading.interlude.save()
            Interlude.objects.filter(cluster=cluster, until__lt=now - INTERLUDE_SECONDS).delete()
        state.snapshot_at, state.snapshot_digest = reading.observed_at, digest
        state.save(update_fields=["snapshot_at", "snapshot_digest"])
    return True


@contextmanager
def _bound_by_server() -> Iterator[None]:
    """Django would write the megabytes into the SQL in hex, for PostgreSQL to parse."""
    if connection.vendor != "postgresql":
        yield
        return
    from psycopg import Cursor

    driver = connection.connection
    usual, driver.cursor_factory = driver.cursor_factory, Cursor
    try:
        yield
    finally:
        driver.cursor_factory = usual


def observe_queues(cluster: Cluster, snapshot: Snapshot) -> None:
    """Tell the admin what the cluster itself has."""
    record_observed(cluster, snapshot.queues)


@dataclass(frozen=True)
class Inputs:
    """A cluster's snapshot and policy as they stood together at one moment."""

    cluster: Cluster
    observed_at: datetime  # mostly the engine's "now", so that old data proves no long wait
    snapshot_digest: str
    policy_serial: int
    policy: Policy
    revision: int
    idle_before: frozenset[str]
    extender_works: bool
    source: Snapshot | bytes  # built already, or as stored

    def now(self, snapshot: Snapshot) -> datetime:
        """Our own dump may be uploaded long after it was written."""
        return snapshot.taken_at or self.observed_at

    def objects(self) -> Objects:
        assert isinstance(self.source, bytes)
        objects = decode_objects(self.source)
        objects.user_key = self.cluster.user_key
        return objects

    def snapshot(self) -> Snapshot:
        built = self.source
        if not isinstance(built, Snapshot):
            built = build_snapshot(self.objects(), **scheduler_settings(self.cluster))
        return self.completed(built)

    def completed(self, snapshot: Snapshot) -> Snapshot:
        """With what the server knows and the objects do not say."""
        scheduler = structs.replace(snapshot.scheduler, extender_works=self.extender_works)
        return structs.replace(snapshot, scheduler=scheduler, idle_before=self.idle_before)
