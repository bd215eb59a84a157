"""Write what a look at a cluster adds to its log. Only the jobs that have changed are touched."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction

from clusters.history import rollups
from clusters.history.course import Course, Moment
from clusters.history.departures import Departures
from clusters.history.entitlement import entitlements
from clusters.history.models import Gap, JobLog, LoggedJob, Span
from clusters.history.sightings import Part, View
from clusters.history.spans import OPEN, span_row
from clusters.models import ClusterState, Job
from clusters.store.rows import Insert, Row, batches
from engine.accelerators import DeviceUsage
from engine.model.policy import Policy
from policies.models import Cluster

_COLUMNS = [field.attname for field in LoggedJob._meta.concrete_fields]


def record(
    cluster: Cluster,
    usage: DeviceUsage,
    policy: Policy,
    observed_at: datetime,
    departed: Departures | None = None,
) -> bool:
    """False if the log has seen this moment or a later one.

    If `departed` is complete there is no gap, however long ago the last look was.
    """
    now = observed_at.timestamp()
    state = ClusterState.objects.select_related("cluster").filter(cluster=cluster).first()
    if state is None:
        return False
    log, _ = JobLog.objects.get_or_create(cluster=cluster)
    if now <= max(log.seen_at or 0, log.not_before):
        return False
    retained = now - timedelta(days=settings.JOB_LOG_RETENTION_DAYS).total_seconds()
    moment = Moment(now, log.seen_at, max(log.not_before, retained))
    idle = Job.objects.filter(cluster=cluster, reserves=True, idle=True).order_by()
    view = View(usage, policy, set(idle.values_list("key", flat=True)), departed or Departures())
    courses = list(_courses(cluster, view, moment))
    spans = [span for course in courses for span in course.spans()]
    refs = [course.entry.ref for course in courses]
    if (entitled := _entitled(cluster, view, now)) is not None:
        spans += entitled
        refs.append("")
    inserts = (
        Insert(LoggedJob, cluster, (job_row(course.entry) for course in courses)),
        Insert(Span, cluster, spans),
    )
    changed_from = min((course.changed_from for course in courses), default=now)

    with transaction.atomic():
        Cluster.objects.select_for_update(no_key=True).filter(pk=cluster.pk).first()
        # The courses start from the log as it was read, so it must still be so.
        if not JobLog.objects.filter(cluster=cluster, seen_at=log.seen_at).update(
            seen_at=now,
            first_seen_at=log.first_seen_at or now,
            begins_at=min(changed_from, log.begins_at or now),
        ):
            return False
        for batch in batches(refs):
            LoggedJob.objects.filter(cluster=cluster, ref__in=batch).delete()
            Span.objects.filter(cluster=cluster, reach=OPEN, job__in=batch).delete()
        for insert in inserts:
            insert.write()
        if (
            log.seen_at
            and not (departed and departed.complete)
            and now - log.seen_at > (state.stale_after_seconds or 0)
        ):
            Gap.objects.create(cluster=cluster, start=log.seen_at, end=now)
        rollups.reopen(cluster.pk, changed_from)
    return True


def job_row(entry: LoggedJob) -> Row:
    return {column: getattr(entry, column) for column in _COLUMNS}


def _courses(cluster: Cluster, view: View, moment: Moment) -> Iterator[Course]:
    logged = LoggedJob.objects.filter(cluster=cluster)
    known = dict(logged.filter(digest__gt="").values_list("ref", "digest"))
    jobs = view.jobs()
    digests = dict.fromkeys(known, "") | {ref: view.digest(job) for ref, job in jobs.items()}
    for refs in batches(ref for ref, digest in digests.items() if digest != known.get(ref)):
        entries = {entry.ref: entry for entry in logged.filter(ref__in=refs)}
        for ref in refs:
            course = Course(entries.get(ref) or LoggedJob(ref=ref), moment)
            course.entry.digest = digests[ref]
            if ref in jobs:
                course.seen(jobs[ref], view)
            else:
                course.gone()
            yield course


def _entitled(cluster: Cluster, view: View, now: float) -> list[Row] | None:
    """The spans that replace the open ones, or None if those still hold."""
    stored = Span.objects.filter(cluster=cluster, reach=OPEN, job="")
    rows = stored.values_list("queue", "kind", "devices", "start")
    since = {(queue, kind, devices): start for queue, kind, devices, start in rows}
    current = set(entitlements(view.usage))
    if current == since.keys():
        return None
    return [
        entitled_row(*key, since.get(key, now), None if key in current else now)
        for key in current | since.keys()
    ]


def entitled_row(queue: str, kind: str, devices: float, start: float, end: float | None) -> Row:
    part = Part(kind, "", devices, None)
    return span_row(LoggedJob(queue=queue), Span.State.ENTITLED, part, start, end)
