"""What watches saw between snapshots, from the sync that stores it to the log that takes it."""

import gzip
import logging
from typing import NamedTuple

import msgspec
from django.db import DatabaseError
from msgspec import Raw, Struct, structs

from clusters.history.departures import Deleted, Departures, add_owners, departures
from clusters.history.models import JobLog
from clusters.kube.following import Passed
from clusters.models import Interlude
from clusters.store.snapshots import Inputs
from engine.model.pods import Pod
from engine.model.snapshot import Snapshot
from manifests import KINDS, Kind, Objects
from manifests.decoding import decode
from manifests.schema.cluster import GroupObject
from manifests.schema.kind import AnyObject
from manifests.schema.pods import PodObject
from manifests.values.pods import pod_values
from manifests.values.shapes import Shapes

logger = logging.getLogger(__name__)

_encode = msgspec.json.Encoder(enc_hook=str).encode


class _Entry(Struct, omit_defaults=True):
    kind: str
    item: Raw
    at: float = 0  # of its deletion
    # A pod whose PodGroup is unknown. Pods are read later, so the next sync may bring it.
    early: bool = False

    def read(self) -> tuple[Kind, AnyObject]:
        return KINDS[self.kind], decode(self.item, KINDS[self.kind].schema)


class _Payload(Struct):
    deleted: list[_Entry] = []
    owners: list[_Entry] = []  # that outlived them
    evicted: list[_Entry] = []


class Unlogged(NamedTuple):
    departed: Departures | None = None
    evicted: tuple[Pod, ...] = ()  # as they were marked

    @property
    def passed(self) -> Snapshot:
        groups = self.departed.snapshot.groups if self.departed else ()
        return Snapshot(pods=self.evicted, groups=groups)

    def marked(self, snapshot: Snapshot) -> Snapshot:
        """With the marks of eviction that its pods have lost since."""
        marks = {pod.uid: pod for pod in self.evicted}
        if not marks:
            return snapshot
        pods = (_marked(pod, marks[pod.uid]) if pod.uid in marks else pod for pod in snapshot.pods)
        return structs.replace(snapshot, pods=tuple(pods))


def encode(passed: Passed, present: Objects, now: float) -> bytes:
    payload, owners, gone = _Payload(), Objects(), Objects()

    def entry(kind: Kind, item: AnyObject, at: float = 0) -> _Entry:
        gone.put(kind, item)  # which trims it
        return _Entry(kind.name, Raw(_encode(item)), at)

    # Pods come last, when their PodGroups are known.
    for kind, item in sorted(passed.deleted, key=lambda each: each[0].schema is PodObject):
        metadata = item.metadata
        group = item.metadata.annotations.group if isinstance(item, PodObject) else None
        if group == "":
            continue
        add_owners(item, present, owners)
        # An event has no time. A pod's deletionTimestamp is the end of its grace period.
        stamp = metadata.deletion_timestamp
        payload.deleted.append(entry(kind, item, min(now, stamp.timestamp()) if stamp else now))
        if group:
            known = (each.get(GroupObject, metadata.namespace, group) for each in (present, gone))
            payload.deleted[-1].early = not any(known)
    payload.evicted = [entry(KINDS["Pod"], pod) for pod in passed.evicted.values()]
    payload.owners = [entry(k, item) for k in KINDS.values() for item in owners.of(k.schema)]
    return gzip.compress(_encode(payload), compresslevel=1)


def unlogged(inputs: Inputs) -> Unlogged:
    """All that came after the log's last look, up to this snapshot. The rest is dropped."""
    try:
        return _unlogged(inputs)
    except DatabaseError:
        raise  # They are kept for the next try.
    except Exception:
        # One odd object that has gone must not stop every evaluation.
        logger.exception("Events are left out of the log.", extra={"cluster": inputs.cluster.name})
        return Unlogged()


def _unlogged(inputs: Inputs) -> Unlogged:
    cluster = inputs.cluster
    logged = JobLog.objects.filter(cluster=cluster).values_list("seen_at", flat=True).first() or 0
    stored = Interlude.objects.filter(cluster=cluster)
    stored.filter(until__lt=logged).delete()
    now, reached, complete = inputs.observed_at.timestamp(), logged, True
    deleted: dict[str, Deleted] = {}
    evicted: dict[str, PodObject] = {}
    owners = Objects(cluster.user_key)
    for row in stored.filter(until__lte=now).order_by("until"):
        payload = msgspec.json.decode(gzip.decompress(row.payload), type=_Payload)
        if row.until > logged:
            complete &= row.since is not None and row.since <= reached
            reached = row.until
        else:
            payload.deleted = [entry for entry in payload.deleted if entry.early]
        for entry in payload.deleted:
            kind, item = entry.read()
            deleted.setdefault(item.metadata.uid, Deleted(kind, item, entry.at))
        for entry in payload.owners:
            owners.put(*entry.read())
        for pod in (decode(entry.item, PodObject) for entry in payload.evicted):
            if row.until > logged or pod.metadata.uid in deleted:
                evicted.setdefault(pod.metadata.uid, pod)
    if reached == logged:
        return Unlogged()
    news = Unlogged(evicted=tuple(pod_values(evicted.values(), Shapes())))
    left = departures(list(deleted.values()), owners) if deleted else Departures()
    complete &= reached == now
    return news._replace(departed=Departures(news.marked(left.snapshot), left.deleted_at, complete))


def _marked(pod: Pod, mark: Pod) -> Pod:
    return structs.replace(
        pod, preempted=mark.preempted, eviction=mark.eviction, evicted_at=mark.evicted_at
    )
