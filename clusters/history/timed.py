"""A period of the log as the timed jobs that replays and forecasts take."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec import convert, structs

from clusters.history.models import LoggedJob
from clusters.history.usage import as_time, log_of
from engine.model.quantity import Resources, parse_quantity
from engine.model.selectors import Selector
from engine.model.timed_jobs import MAX_JOBS, MAX_PODS, TimedJob
from manifests.files.jobs_csv import TOO_MANY_JOBS
from policies.models import Cluster

LAST_WEEK = timedelta(days=7)
RECENT = timedelta(days=14)
MOST_RECENT_JOBS = 50_000


def or_last_week(
    cluster: Cluster, start: datetime | None, end: datetime | None
) -> tuple[datetime, datetime]:
    """The week ends where the log does."""
    log = log_of(cluster)
    end = end or (as_time(log.seen_at) if log.seen_at else timezone.now())
    return start or max(end - LAST_WEEK, min(end, as_time(log.begins_at or 0))), end


def jobs_of_period(cluster: Cluster, start: datetime, end: datetime) -> tuple[TimedJob, ...]:
    """Timed from `start`. A job that never started has no duration, and is left out.

    One that was there at the start comes then, with the rest of its duration. One that still runs
    lasts as long as it has so far.
    """
    zero, seen_at = start.timestamp(), log_of(cluster).seen_at or 0
    logged = in_period(cluster, start, end).order_by("submitted", "key")
    jobs, names = [], Counter[str]()
    for began, job in _timed(logged, seen_at):
        names[job.key] += 1
        # No name in Kubernetes has a space, so this one is free.
        name = job.name if names[job.key] == 1 else f"{job.name} ({names[job.key]})"
        submit = max(0, job.submit_seconds - zero)
        duration = max(0, job.duration_seconds - max(0, zero - began))
        jobs.append(
            structs.replace(job, name=name, submit_seconds=submit, duration_seconds=duration)
        )
    if sum(job.pods for job in jobs) > MAX_PODS:
        raise ValidationError(f"The period has more than the limit of {MAX_PODS:,} pods.")
    return tuple(jobs)


def in_period(cluster: Cluster, start: datetime, end: datetime) -> QuerySet[LoggedJob]:
    """Raises ValidationError if they are more than a replay takes."""
    logged = LoggedJob.objects.filter(
        Q(cluster=cluster, ended=None) | Q(cluster=cluster, ended__gt=start.timestamp()),
        submitted__lt=end.timestamp(),
        started__isnull=False,
    )
    if logged.order_by()[MAX_JOBS:].exists():
        raise ValidationError(f"The period {TOO_MANY_JOBS}.")
    return logged


def recently_ended(cluster: Cluster, now: datetime) -> list[TimedJob]:
    """Those that ran to their end, timed from the epoch."""
    since = (now - RECENT).timestamp()
    logged = LoggedJob.objects.filter(cluster=cluster, ended__gt=since, last_started__isnull=False)
    timed = (job for _, job in _timed(logged.order_by("-ended")[:MOST_RECENT_JOBS], 0))
    # With no timestamps, a job that had ended before we saw it seems to have taken no time.
    return [job for job in timed if job.duration_seconds][::-1]


def _timed(logged: QuerySet[LoggedJob], seen_at: float) -> Iterator[tuple[float, TimedJob]]:
    """Each with the start of the attempt that gives its duration."""
    texts = ("name", "namespace", "queue", "user", "priority_class")
    times = ("submitted", "started", "last_started", "ended", "evicted")
    for row in logged.values(*texts, *times, "shapes").iterator():
        began, until = row["last_started"], row["ended"] or seen_at
        if began is None:
            began, until = row["started"], min(row["evicted"], default=until)
        shapes = row["shapes"] or [(1, {})]
        pods, requests, main = _alike(tuple((n, tuple(asked.items())) for n, asked, *_ in shapes))
        job = TimedJob(
            **{name: row[name] for name in texts},
            submit_seconds=row["submitted"],
            duration_seconds=max(0, until - began),
            pods=pods,
            requests=requests,
            node_selectors=selectors_of(shapes[main]),
        )
        yield began, job


def selectors_of(shape: list[Any]) -> tuple[Selector, ...]:
    """Of one of a logged job's `shapes`."""
    return convert(shape[2:], tuple[Selector, ...]) if shape[2:] else ()


@lru_cache(maxsize=4096)
def _alike(
    shapes: tuple[tuple[int, tuple[tuple[str, str], ...]], ...],
) -> tuple[int, Resources, int]:
    """A timed job's pods are all alike: as many of its main shape as hold the same devices.

    Gives their number, their requests and the index of that shape.
    """
    parsed = [(n, {name: parse_quantity(text) for name, text in asked}) for n, asked in shapes]
    devices = [sum(amount for name, amount in asked.items() if "/" in name) for _, asked in parsed]
    if not any(devices):
        return sum(n for n, _ in parsed), parsed[0][1], 0
    totals = [n * each for (n, _), each in zip(parsed, devices, strict=True)]
    main = totals.index(max(totals))
    return round(sum(totals) / devices[main]), parsed[main][1], main
