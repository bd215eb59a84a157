"""Keeps the jobs that are admitted between two syncs from passing a cap together."""

import time
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from django.db import connection

from clusters.enforcement.judge import Judge
from clusters.enforcement.locking import locked
from clusters.enforcement.rules import Amounts, Cap, decode_amounts, encode
from engine.accelerators.devices import ZERO

# Volcano asks about a waiting job every second. Most of those calls should write nothing.
RENEW_SECONDS = 5
# A Volcano that reports admissions does so before it asks about the next job.
CONFIRM_SECONDS = 5
# Of Volcano's time-out, for waiting on the lock.
WAIT_SHARE = 0.5

_amounts = lru_cache(maxsize=1024)(decode_amounts)


class Claim(NamedTuple):
    uid: str
    queue: str
    devices: Amounts


class _Grant(NamedTuple):
    queue: str
    devices: str
    granted_at: float
    renewed_at: float
    expires_at: float


def may_enqueue(judge: Judge, claim: Claim) -> bool:
    """Whether the job fits under its caps. If it does, its devices are set aside."""
    if not _caps(judge, claim):
        return True
    # Neither a refusal nor a grant that stands needs the lock, and they are nearly all the calls.
    if (answer := _look(judge, claim, _own(judge, claim))) is not None:
        return answer
    with locked(judge.cluster_id, judge.rules.timeout_seconds * WAIT_SHARE):
        judge = judge.latest()
        own = _own(judge, claim)
        if (answer := _look(judge, claim, own)) is not None:
            return answer
        _write(judge, claim, own, CONFIRM_SECONDS if judge.rules.confirms else None)
    return True


def confirm(judge: Judge, claim: Claim) -> None:
    """Volcano has admitted the job, whatever we said."""
    if _caps(judge, claim):
        with locked(judge.cluster_id, judge.rules.timeout_seconds * WAIT_SHARE):
            _write(judge, claim, None, None)


def _granted(cap: Cap, grants: Iterable[tuple[str, str, int]]) -> Fraction:
    """The cap's part of so many grants of each queue and amount."""
    under = ((_amounts(text), n) for queue, text, n in grants if queue in cap.queues)
    return sum((amounts.get(cap.kind, ZERO) * n for amounts, n in under), ZERO)


def _caps(judge: Judge, claim: Claim) -> list[Cap]:
    if claim.uid in judge.rules.counted:
        return []
    return [cap for cap in judge.caps.get(claim.queue, ()) if cap.kind in claim.devices]


def _look(judge: Judge, claim: Claim, own: _Grant | None) -> bool | None:
    """The answer, or None if the job fits and its grant has to be written first."""
    now = time.time()
    caps = _caps(judge, claim)
    if any(claim.devices[cap.kind] > cap.room for cap in caps):
        return False
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT queue, devices, COUNT(*) FROM enforcement_grant "
            "WHERE cluster_id = %s AND expires_at > %s AND uid <> %s GROUP BY queue, devices",
            [judge.cluster_id, now, claim.uid],
        )
        others = cursor.fetchall()
    if any(_granted(cap, others) + claim.devices[cap.kind] > cap.room for cap in caps):
        return False
    if own is None or (own.queue, _amounts(own.devices)) != (claim.queue, claim.devices):
        return None
    # Where Volcano confirms, a grant that it left unconfirmed is let lapse, to starve nobody.
    return True if judge.rules.confirms or now - own.renewed_at < RENEW_SECONDS else None


def _own(judge: Judge, claim: Claim) -> _Grant | None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT queue, devices, granted_at, renewed_at, expires_at FROM enforcement_grant "
            "WHERE cluster_id = %s AND uid = %s",
            [judge.cluster_id, claim.uid],
        )
        row = cursor.fetchone()
    return _Grant(*row) if row else None


def _write(judge: Judge, claim: Claim, own: _Grant | None, seconds: float | None) -> None:
    now = time.time()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO enforcement_grant "
            "(cluster_id, uid, queue, devices, granted_at, renewed_at, expires_at) "
            "VALUES (%s, %s, %s, %s, %s, %s, %s) ON CONFLICT (cluster_id, uid) DO UPDATE SET "
            "queue = excluded.queue, devices = excluded.devices, granted_at = excluded.granted_at, "
            "renewed_at = excluded.renewed_at, expires_at = excluded.expires_at",
            [
                judge.cluster_id,
                claim.uid,
                claim.queue,
                encode(claim.devices).decode(),
                own.granted_at if own and own.expires_at > now else now,
                now,
                now + (seconds or judge.rules.grant_seconds),
            ],
        )
