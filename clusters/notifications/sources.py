"""The events that a stored result holds for some rules. Which are new is decided in watching.py."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import quote

from django.db.models import Max, Q, QuerySet

from clusters.models import Finding, Job, ObservedEviction
from clusters.notifications.models import Event
from clusters.notifications.scope import Scope
from clusters.store.rows import batches
from engine.model.results import SEVERITIES
from engine.text import counted, duration, redact
from policies.difference import queue_subject
from policies.models import Cluster, Revision

MOST_CHANGES = 5
# The evidence that tells two findings of one code apart. Its numbers and lists move while it lasts.
_NAMING = ("kind", "namespace", "name", "resource", "field", "key", "place", "preemptor", "action")


def long_waits(cluster: Cluster, scopes: Sequence[Scope], observed_at: datetime) -> Iterator[Event]:
    """Up to when the cluster was read, since the job may have started after that."""
    for scope in scopes:
        if not (minutes := scope.rule.waited_minutes):
            continue
        limit = observed_at - timedelta(minutes=minutes)
        jobs = list(_waiting(cluster, [scope], Q(waiting_since__lt=limit)))
        evicted = _last_evicted(cluster, (job.key for job in jobs))
        for job in jobs:
            # The stored wait can reach back to the job's creation, though it has run since.
            since = max(job.waiting_since, evicted.get(job.key, job.waiting_since))
            if since < limit:
                news = f"has waited {duration((observed_at - since).total_seconds())}"
                yield _of_job(cluster, job, Event.Kind.WAITED, news, minutes)


def _last_evicted(cluster: Cluster, keys: Iterable[str]) -> dict[str, datetime]:
    rows = ObservedEviction.objects.filter(cluster=cluster).order_by().values_list("job")
    last = rows.annotate(last=Max("at"))
    return {key: at for batch in batches(keys) for key, at in last.filter(job__in=batch)}


def never_running(cluster: Cluster, scopes: Sequence[Scope]) -> Iterator[Event]:
    if scopes := [scope for scope in scopes if scope.rule.never_runs]:
        # The flag is the policy's. Where the cluster decides otherwise, its own reasons count.
        never = Q(report__can_never_run=True, report__live=None)
        for job in _waiting(cluster, scopes, never | Q(reason_codes__contains=" never-fits ")):
            news = "can never run" if job.certain else "may never run"
            yield _of_job(cluster, job, Event.Kind.NEVER_RUNS, news)


def _waiting(cluster: Cluster, scopes: Sequence[Scope], condition: Q) -> Iterator[Any]:
    jobs = Job.objects.filter(cluster=cluster).longest_waiting().filter(condition)
    rows = jobs.values_list(
        *("key", "uid", "name", "url_name", "namespace", "queue", "user", "certain"),
        *("waiting_since", "report__summary", "report__live__summary"),
        named=True,
    )
    return (j for j in rows if any(scope.covers([j.queue], [j.namespace]) for scope in scopes))


def _of_job(cluster: Cluster, job: Any, kind: Event.Kind, news: str, minutes: int = 0) -> Event:
    answer = job.report__live__summary or job.report__summary
    return _event(
        cluster,
        kind,
        (job.key, job.uid, minutes),
        f"Job {job.namespace}/{job.name} {news}",
        f"{answer} Queue: {job.queue}." + (f" User: {job.user}." if job.user else ""),
        _path(cluster, "jobs", job.namespace, job.url_name or job.key.partition("/")[2]),
    )


def evictions(
    cluster: Cluster, scopes: Sequence[Scope], rows: QuerySet[ObservedEviction]
) -> Iterator[Event]:
    """One for each job that really lost pods. A predicted eviction may never come."""
    if not (scopes := [scope for scope in scopes if scope.rule.evicted]):
        return
    by_job = defaultdict(list)
    for row in rows.filter(at__gte=min(scope.rule.since for scope in scopes)).order_by("id"):
        namespace = row.pod.partition("/")[0]
        if any(row.at >= s.rule.since and s.covers([row.queue], [namespace]) for s in scopes):
            by_job[row.job or row.pod].append(row)
    for key, pods in by_job.items():
        first = max(pods, key=lambda pod: bool(pod.volcano_message))
        namespace, _, name = key.partition("/")
        who = f"Job {namespace}/{first.job_name or name}" if first.job else f"Pod {key}"
        guessed = first.inferred and not first.volcano_message
        yield _event(
            cluster,
            Event.Kind.EVICTED,
            (key,),
            f"{who} was {'probably ' * guessed}evicted",
            f"Pod {first.message}"
            + (f" It lost {counted(len(pods), 'pod')} in all." if len(pods) > 1 else ""),
            _path(cluster, "jobs", namespace, name) if first.job else _path(cluster, "evictions"),
        )


def findings(cluster: Cluster, scopes: Sequence[Scope]) -> Iterator[Event]:
    """One for each queue that a finding names, so that it is news when it reaches another."""
    if not (scopes := [scope for scope in scopes if scope.rule.findings]):
        return
    reports = [row.titled for row in Finding.objects.filter(cluster=cluster)]
    queue_of = _queues_of(cluster, {key for report in reports for key in report["jobs"]})
    for report in reports:
        evidence = report["evidence"]
        wanting = [s for s in scopes if s.rule.findings in _as_mild_or_milder(report["severity"])]
        places = [(queue, "") for queue in report["queues"]]
        places += [(queue_of.get(key, ""), key.partition("/")[0]) for key in report["jobs"]]
        if report["code"] == "pods-ignored":
            places += [("", key.partition("/")[0]) for key in evidence["pods"]]
        queues = {
            queue if queue in report["queues"] else ""
            for queue, namespace in places or [("", evidence.get("namespace", ""))]
            if any(scope.covers([queue], [namespace]) for scope in wanting)
        }
        for queue in sorted(queues):
            yield _event(
                cluster,
                Event.Kind.FINDING,
                (report["code"], report["title"], queue, *map(evidence.get, _NAMING)),
                f"{report['severity'].capitalize()}: {report['title']}",
                f"{report['message']} {report['remedy']}".strip(),
                _path(cluster, "findings"),
            )


def _as_mild_or_milder(severity: Any) -> Sequence[str]:
    return SEVERITIES[SEVERITIES.index(severity) :]


def _queues_of(cluster: Cluster, keys: Iterable[str]) -> dict[str, str]:
    jobs = Job.objects.filter(cluster=cluster).order_by().values_list("key", "queue")
    return {key: queue for batch in batches(keys) for key, queue in jobs.filter(key__in=batch)}


def policy_change(revision: Revision, scopes: Sequence[Scope]) -> Iterator[Event]:
    scopes = [s for s in scopes if s.rule.policy and revision.created >= s.rule.since]
    changes = [
        entry["message"]
        for entry in revision.difference
        if any(scope.covers(*_places(entry["subject"])) for scope in scopes)
    ]
    if changes:
        if more := len(changes[MOST_CHANGES:]):
            changes[MOST_CHANGES:] = [f"And {more} more"]
        note = f' Note: "{revision.note}"' if revision.note else ""
        yield _event(
            revision.cluster,
            Event.Kind.POLICY,
            (),
            f"Policy changed in revision {revision.number}",
            f"{'. '.join(changes)}. By {revision.author}.{note}",
            f"/admin/policies/revision/{revision.number}/change/",
        )


def _places(subject: str) -> tuple[list[str], list[str]]:
    """The queue or namespace that a subject of policies.difference names."""
    if subject.startswith(queue_subject("")):
        return [subject.removeprefix(queue_subject(""))], []
    match subject.split():
        case ["Sharing", "flag", "for", "queue", name]:
            return [name], []
        case ["Sharing", "flag", "for", "namespace" | "workload", name]:
            return [], [name.partition("/")[0]]
    return [], []


def _event(
    cluster: Cluster | None,
    kind: Event.Kind,
    about: tuple[object, ...],
    title: str,
    text: str,
    path: str,
) -> Event:
    key = hashlib.sha256(repr((kind.value, *about)).encode()).hexdigest() if about else ""
    return Event(cluster=cluster, kind=kind, key=key, title=title, text=redact(text), path=path)


def _path(cluster: Cluster, *parts: str) -> str:
    return "/clusters/" + "".join(f"{quote(part, safe='')}/" for part in (cluster.name, *parts))
