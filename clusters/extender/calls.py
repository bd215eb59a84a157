"""Stores how the scheduler's calls end. While the database is busy or away, that waits here."""

import logging
import threading
import time
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from django.db import Error, connection
from django.db.models import F
from django.utils import timezone

from clusters.extender import status
from clusters.extender.judge import Caller
from clusters.extender.locking import BusyError, locked
from clusters.extender.models import Cause, Extender, Fallback

logger = logging.getLogger(__name__)

WAIT_SECONDS = 0.02
RETRY_SECONDS = 1
MAX_UNCHECKED = 1000


class _Call(NamedTuple):
    caller: Caller
    trouble: str
    at: datetime
    uids: frozenset[str]


_guard = threading.Lock()
_counts: Counter[tuple[str, str]] = Counter()  # by cluster name and cause
_unchecked: dict[str, int] = {}  # by the name that was called, the latest last
_unstored: dict[str, _Call] = {}  # each cluster's last
_retrying: set[str] = set()
_next_write: dict[tuple[int, str, str], float] = {}  # by cluster, secret's digest and trouble


def count_unchecked(name: str) -> None:
    """A call while the database is away. Anyone can make up a name, so only the latest are kept."""
    with _guard:
        _unchecked[name] = _unchecked.pop(name, 0) + 1
        if len(_unchecked) > MAX_UNCHECKED:
            del _unchecked[next(iter(_unchecked))]


def note_call(caller: Caller, trouble: str = "", uids: frozenset[str] = frozenset()) -> None:
    """With no `trouble`, the call has succeeded. `uids` are those in the body of a refused one.

    What is news is stored at once.
    """
    name, now = caller.cluster_name, time.time()
    with _guard:
        if trouble in Fallback.CAUSES:
            _counts[name, trouble] += 1
        if name in _unchecked:
            _counts[name, Cause.ERROR] += _unchecked.pop(name)
        key = (caller.cluster_id, caller.secret_digest, trouble)
        # Anyone can be refused, so that alone may not make us write without end.
        is_news = trouble != Cause.REFUSED and (
            trouble or not caller.works or name in _unstored or _counts[name, Cause.ERROR]
        )
        if not is_news and now < _next_write.get(key, now):
            return
        _next_write[key] = now + status.ASKED_EVERY.total_seconds()
        # Nor may it push out what a call with the secret has shown.
        if trouble != Cause.REFUSED or name not in _unstored:
            _unstored[name] = _Call(caller, trouble, timezone.now(), uids)
    _flush(name)


def _flush(name: str) -> None:
    with _guard:
        if (call := _unstored.pop(name, None)) is None:
            return
        counts = {key: _counts.pop(key) for key in list(_counts) if key[0] == name}
    try:
        with locked(call.caller.cluster_id, WAIT_SECONDS):
            _store(call, {cause: count for (_, cause), count in counts.items()})
    except (BusyError, Error) as error:
        logger.debug("A call's outcome waits: %r", error, extra={"cluster": name})
        with _guard:
            _counts.update(counts)
            _unstored.setdefault(name, call)
            # No further call may come: Volcano asks only once about a job that it then admits.
            if name not in _retrying:
                _retrying.add(name)
                timer = threading.Timer(RETRY_SECONDS, _retry, [name])
                timer.daemon = True
                timer.start()


def _retry(name: str) -> None:
    with _guard:
        _retrying.discard(name)
    try:
        _flush(name)
    finally:
        connection.close()


def _store(call: _Call, counts: dict[str, int]) -> None:
    cluster_id = call.caller.cluster_id
    extender = Extender.objects.defer("rules", "waiting").filter(pk=cluster_id).first()
    if extender is None:
        return
    refused = call.trouble == Cause.REFUSED
    from_stranger = refused and not status.may_be_scheduler(extender, call.uids)
    if from_stranger or not (refused or extender.trouble == Cause.REFUSED):
        counts.pop(Cause.REFUSED, None)  # An alert takes them for the scheduler's.
    for cause, count in counts.items():
        rows = Fallback.objects.filter(cluster_id=cluster_id, cause=cause)
        if not rows.update(count=F("count") + count):
            Fallback.objects.create(cluster_id=cluster_id, cause=cause, count=count)
    overtaken = extender.asked_at is not None and extender.asked_at > call.at
    if from_stranger or overtaken or extender.secret_digest != call.caller.secret_digest:
        return
    if call.trouble and call.trouble != extender.trouble:
        extra = {"cluster": call.caller.cluster_name}
        logger.warning("Nothing is enforced. %s", status.CAUSES[call.trouble], extra=extra)
    status.change(
        extender, asked_at=extender.asked_at if refused else call.at, trouble=call.trouble
    )
