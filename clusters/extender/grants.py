"""Keeps the jobs that are admitted between two syncs from passing a cap together."""

import time
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, Protocol, TypeVar

from django.db import connection

from clusters.extender.judge import Judge
from clusters.extender.locking import BusyError, locked
from clusters.extender.models import Grant, ModelGrant
from clusters.extender.rules import Amounts, Cap, decode_amounts, encode
from engine.accelerators import ZERO

# Volcano asks about a waiting job every second. Most of those calls should write nothing.
RENEW_SECONDS = 5
# A Volcano that reports admissions does so before it asks about the next job.
CONFIRM_SECONDS = 5
# Of Volcano's time-out, for waiting on the lock.
WAIT_SHARE = 0.5

Result = TypeVar("Result")


class Ask(Protocol):
    """Something that wants devices under caps of one sort."""

    def binds(self, judge: Judge) -> bool:
        """Whether any cap bears on it."""

    def look(self, judge: Judge) -> bool | None:
        """The answer, or None if it fits and its grant has to be written first."""

    def write(self, judge: Judge, seconds: float | None) -> None: ...


class KindClaim(NamedTuple):
    """A job under the caps on kinds."""

    uid: str
    queue: str
    devices: Amounts

    def binds(self, judge: Judge) -> bool:
        return bool(self._caps(judge))

    def look(self, judge: Judge) -> bool | None:
        if not (caps := self._caps(judge)):
            return True
        if any(self.devices[cap.kind] > cap.room for cap in caps):
            return False
        if any(self._granted(judge, cap) + self.devices[cap.kind] > cap.room for cap in caps):
            return False
        # Where Volcano confirms, a grant that it left unconfirmed is let lapse, to starve nobody.
        return standing(self._renewed_at(judge), renews=not judge.rules.confirms)

    def write(self, judge: Judge, seconds: float | None) -> None:
        row = {"uid": self.uid, "queue": self.queue, "devices": encode(self.devices).decode()}
        write_grant(judge, "enforcement_grant", row, seconds)

    def _caps(self, judge: Judge) -> list[Cap]:
        if self.uid in judge.rules.counted:
            return []
        return [cap for cap in judge.caps.get(self.queue, ()) if cap.kind in self.devices]

    def _granted(self, judge: Judge, cap: Cap) -> Fraction:
        """What other jobs' grants take of the cap."""
        marks = ", ".join(["%s"] * len(cap.queues))
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT devices, COUNT(*) FROM enforcement_grant "  # noqa: S608 (only marks are put in)
                f"WHERE cluster_id = %s AND expires_at > %s AND uid <> %s AND queue IN ({marks}) "
                "GROUP BY devices",
                [judge.cluster_id, time.time(), self.uid, *cap.queues],
            )
            rows = cursor.fetchall()
        return sum((decode_amounts(text).get(cap.kind, ZERO) * n for text, n in rows), ZERO)

    def _renewed_at(self, judge: Judge) -> float | None:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT renewed_at FROM enforcement_grant "
                "WHERE cluster_id = %s AND uid = %s AND queue = %s AND devices = %s",
                [judge.cluster_id, self.uid, self.queue, encode(self.devices).decode()],
            )
            row = cursor.fetchone()
        return row[0] if row else None


def grant(judge: Judge, asks: Sequence[Ask]) -> bool:
    """Whether all fit under their caps. Only then are their devices set aside."""

    def settle() -> bool:
        latest = judge.latest()
        answers = [ask.look(latest) for ask in asks]
        if False in answers:
            return False
        for ask, answer in zip(asks, answers, strict=True):
            if answer is None:
                ask.write(latest, CONFIRM_SECONDS if latest.rules.confirms else None)
        return True

    # Neither a refusal nor a grant that stands needs the lock, and they are nearly all the calls.
    answers = [ask.look(judge) for ask in asks]
    return False not in answers and (all(answers) or patiently(judge, settle))


def confirm(judge: Judge, asks: Sequence[Ask]) -> None:
    """Volcano has admitted the job, whatever we said."""

    def write() -> None:
        for ask in bound:
            ask.write(judge, None)

    if bound := [ask for ask in asks if ask.binds(judge)]:
        patiently(judge, write)


def patiently(judge: Judge, work: Callable[[], Result]) -> Result:
    """Under the cluster's lock."""
    while True:
        started = time.time()
        try:
            with locked(judge.cluster_id, judge.rules.timeout_seconds * WAIT_SHARE):
                return work()
        except BusyError:
            # A line that moves is no outage, and to give up in it would let the cap be passed.
            since = {"cluster": judge.cluster_id, "renewed_at__gt": started}
            if not (
                Grant.objects.filter(**since).exists()
                or ModelGrant.objects.filter(**since).exists()
            ):
                raise


def standing(renewed_at: float | None, *, renews: bool) -> bool | None:
    """What `Ask.look` answers for one that fits, by when an equal grant was last written."""
    if renewed_at is None or (renews and time.time() - renewed_at >= RENEW_SECONDS):
        return None
    return True


def write_grant(judge: Judge, table: str, row: Mapping[str, str], seconds: float | None) -> None:
    """One that is renewed before it expires keeps its `granted_at`."""
    now = time.time()
    expires_at = now + (seconds or judge.rules.grant_seconds)
    values: dict[str, str | float] = {**row, "renewed_at": now, "expires_at": expires_at}
    updates = ", ".join(f"{column} = excluded.{column}" for column in values)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} (cluster_id, granted_at, {', '.join(values)}) "  # noqa: S608 (our own text)
            f"VALUES (%s, %s{', %s' * len(values)}) "
            f"ON CONFLICT (cluster_id, uid) DO UPDATE SET {updates}, "
            f"granted_at = CASE WHEN {table}.expires_at > excluded.granted_at "
            f"THEN {table}.granted_at ELSE excluded.granted_at END",
            [judge.cluster_id, now, *values.values()],
        )
