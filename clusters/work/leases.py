"""One worker, and one queued message, for each kind of work on a cluster.

Leases save work but prove nothing: one can expire under a worker that is only slow. So whatever
is stored under a lease is also checked against what is there.
"""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.db import DatabaseError, connection
from django.db.models import Q, QuerySet
from django.utils import timezone

from clusters.models import Lease

logger = logging.getLogger(__name__)

# How long the work of a killed worker, or a message that the broker lost, is waited for.
TERM = timedelta(seconds=15)
RENEWALS_PER_TERM = 3


def _lease(cluster_id: int, purpose: str) -> QuerySet[Lease]:
    lease, _ = Lease.objects.get_or_create(cluster_id=cluster_id, purpose=purpose)
    return Lease.objects.filter(pk=lease.pk)


def mark_queued(cluster_id: int, purpose: str) -> bool:
    """True if the work is neither queued nor under way, so that the caller should send it."""
    lease = _lease(cluster_id, purpose)
    now = timezone.now()
    free = lease.filter(held_until__lte=now, queued_until__lte=now)
    return bool(free.update(queued_until=now + TERM))


def unmark_queued(cluster_id: int, purpose: str) -> None:
    _queued_until(cluster_id, purpose, timezone.now())


def postpone(cluster_id: int, purpose: str) -> None:
    """Keep work that has failed from being sent again at once."""
    _queued_until(cluster_id, purpose, timezone.now() + TERM)


def _queued_until(cluster_id: int, purpose: str, until: datetime) -> None:
    Lease.objects.filter(cluster=cluster_id, purpose=purpose).update(queued_until=until)


def busy(purpose: str) -> QuerySet[Lease, int]:
    """The clusters for which this work is queued or under way."""
    now = timezone.now()
    return _clusters(purpose, Q(held_until__gt=now) | Q(queued_until__gt=now))


def under_way(purpose: str, ago: timedelta = timedelta()) -> QuerySet[Lease, int]:
    """The clusters for which this work is under way, or was at most so long ago."""
    return _clusters(purpose, Q(held_until__gt=timezone.now() - ago))


def _clusters(purpose: str, condition: Q) -> QuerySet[Lease, int]:
    return Lease.objects.filter(condition, purpose=purpose).values_list("cluster_id", flat=True)


@contextmanager
def hold(cluster_id: int, purpose: str) -> Iterator[bool]:
    """Yields False if another worker is at it. The lease is renewed until the block ends."""
    lease = _lease(cluster_id, purpose)
    holder, now = uuid.uuid4(), timezone.now()
    if not lease.filter(held_until__lte=now).update(
        holder=holder, held_until=now + TERM, queued_until=now
    ):
        yield False
        return
    ours = lease.filter(holder=holder)
    try:
        with renewing(lambda until: ours.update(held_until=until)):
            yield True
    finally:
        ours.update(holder=None, held_until=timezone.now())


@contextmanager
def renewing(extend: Callable[[datetime], object]) -> Iterator[None]:
    """While the block runs, a thread keeps calling `extend` with the end of a fresh term."""
    ended = threading.Event()

    def renew() -> None:
        while not ended.wait(TERM.total_seconds() / RENEWALS_PER_TERM):
            try:
                extend(timezone.now() + TERM)
            except DatabaseError as error:
                logger.warning("A lease was not renewed: %s", error)
            finally:
                connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
