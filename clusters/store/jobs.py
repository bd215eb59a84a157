"""Each job's row, with what follows from comparing it to the row before."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from django.db.models import Max
from django.utils import timezone
from msgspec import Struct

from clusters.models import ClusterState, Job, VerdictChange
from clusters.store.names import url_names
from clusters.store.predictions import STARTED, SYNCS_TO_START, Predictions
from clusters.store.rows import Row
from clusters.store.snapshots import Inputs
from engine.evaluation import Evaluation
from engine.model.inventory import JobInventory
from engine.model.results import Decisions, Eviction, JobResult
from engine.report import job_report
from engine.simulation import BLOCKED, STARTING
from policies.models import Cluster

# A finished job that is not hidden still holds or reserves something.
ATTENTION = ("evicted", "held", "preempts", "starts", "finished", "running")
_UNTIMED = 1.0  # the creation time that a job is given where no object of its dump has one


class Before(NamedTuple):
    uid: str
    verdict: str
    policy_verdict: str
    waiting_since: datetime | None
    syncs_since_prediction: int | None


def reason_codes(job: JobResult) -> list[str]:
    return list(dict.fromkeys(reason.code for reason in (job.live or job).reasons))


def live_evictions(decisions: Decisions) -> tuple[Eviction, ...]:
    return decisions.evictions if decisions.live_evictions is None else decisions.live_evictions


class JobDraft(Struct, array_like=True, gc=False):
    key: str
    job: JobResult
    url_name: str
    sort_key: str
    waiting_since: datetime | None
    syncs_since_prediction: int | None
    devices: JobInventory | None
    idle: bool

    def row(self) -> Row:
        job, devices = self.job, self.devices
        namespace, codes = job.key.partition("/")[0], reason_codes(job)
        return {
            "key": job.key,
            "uid": job.uid,
            "name": job.name,
            "url_name": self.url_name,
            "namespace": namespace,
            "queue": job.queue,
            "user": job.user,
            "hidden": job.hidden,
            "verdict": job.leading_verdict,
            "reason": codes[0] if codes else "",
            "reason_codes": f" {' '.join(codes)} " if codes else "",
            "policy_verdict": job.verdict,
            "certain": job.certain,
            "position": job.position,
            "waiting_since": self.waiting_since,
            "search": _search_text(job, namespace),
            "sort_key": self.sort_key,
            "syncs_since_prediction": self.syncs_since_prediction,
            "prediction_missed": self.syncs_since_prediction == SYNCS_TO_START,
            "devices": devices or {},
            "uses": bool(devices and devices.used),
            "reserves": bool(devices and devices.reserved),
            "idle": self.idle,
            "report": job_report(job),
        }


class JobRows:
    """Iterate once; its public attributes are complete after that."""

    def __init__(
        self,
        inputs: Inputs,
        state: ClusterState,
        evaluation: Evaluation,
        devices: Mapping[str, JobInventory],
    ) -> None:
        self._inputs = inputs
        self._decisions = decisions = evaluation.decisions
        self._devices = devices
        self._url_names = url_names(decisions)
        self._idle = {
            k for f in evaluation.findings if f.code == "idle-reservation" for k in f.jobs
        }
        self._evicting = {eviction.caused_by for eviction in live_evictions(decisions)}
        self._revised = state.observed_at is not None and inputs.revision != state.revision_id
        self._same_snapshot = inputs.snapshot_digest == state.evaluated_digest
        new_sync = inputs.observed_at != state.observed_at
        self._at = inputs.observed_at if new_sync else timezone.now()
        self.predictions = Predictions(inputs.cluster.source != Cluster.Source.DUMP, new_sync)
        self.changes: list[Row] = []  # for its history
        self.sort_keys: dict[str, str] = {}
        self.waiting_since: dict[str, datetime] = {}
        self.missed = 0

    def __iter__(self) -> Iterator[JobDraft]:
        stored = Job.objects.filter(cluster=self._inputs.cluster).order_by()
        known = {key: Before(*rest) for key, *rest in stored.values_list("key", *Before._fields)}
        for key, job in self._decisions.jobs.items():
            before = known.get(key)
            yield self._draft(job, before if before and before.uid == job.uid else None)

    def _draft(self, job: JobResult, before: Before | None) -> JobDraft:
        key, verdict = job.key, job.leading_verdict
        syncs = self.predictions.follow(
            before.syncs_since_prediction if before else None,
            "finished" if job.hidden else verdict,
            awaits_victims=verdict == "preempts" and key not in self._evicting,
        )
        self.missed += syncs == SYNCS_TO_START
        since = self._waiting_since(job, before) if verdict in BLOCKED and not job.hidden else None
        if since:
            self.waiting_since[key] = since
        was = (before.verdict, before.policy_verdict) if before else None
        if was != (verdict, job.verdict) and (before or not job.hidden):
            self._note_change(job, before)
        moment = since.timestamp() if since else job.created
        sort_key = self.sort_keys[key] = f"{_rank(job)}{max(0, int(moment)):012d}{key}"
        url_name, devices = self._url_names[key], self._devices.get(key)
        return JobDraft(key, job, url_name, sort_key, since, syncs, devices, key in self._idle)

    def _waiting_since(self, job: JobResult, before: Before | None) -> datetime:
        if before and before.waiting_since:
            return before.waiting_since
        if job.created <= _UNTIMED or (before and before.verdict in STARTED):
            return self._inputs.observed_at
        created = datetime.fromtimestamp(job.created, UTC)
        # One that lost its pods and was about to start again has not waited since its creation.
        ran = before and self._last_ran.get(job.key)
        return self._inputs.observed_at if ran and ran >= created else created

    @cached_property
    def _last_ran(self) -> dict[str, datetime]:
        """Of the jobs that were about to start: when each was last seen to begin running."""
        cluster = self._inputs.cluster
        starting = Job.objects.filter(cluster=cluster, verdict__in=STARTING).values("key")
        ran = VerdictChange.objects.filter(cluster=cluster, job__in=starting, verdict__in=STARTED)
        return dict(ran.order_by().values_list("job").annotate(Max("at")))

    def _note_change(self, job: JobResult, before: Before | None) -> None:
        verdict, report = job.leading_verdict, job_report(job)
        # When a sync brings in a revision too, the cluster may be the cause. Policy is blamed only
        # if the job's answer under it moved while the cluster's own did not.
        from_policy = (
            self._revised and before and (self._same_snapshot or before.verdict == verdict)
        )
        self.changes.append(
            {
                "job": job.key,
                "job_name": job.name,
                "at": self._at,
                "verdict": verdict,
                "policy_verdict": job.verdict,
                "summary": (report.live or report).summary,
                "revision_id": self._inputs.revision if from_policy else None,
            }
        )


def _rank(job: JobResult) -> int:
    verdict = job.leading_verdict
    if verdict == "waits" or (verdict in STARTING and not job.certain):
        verdict = "held"
    return len(ATTENTION) if job.hidden else ATTENTION.index(verdict)


def _search_text(job: JobResult, namespace: str) -> str:
    if job.key.startswith(f"{namespace}/{job.name}"):
        return f"{job.key} {job.user}".rstrip().lower()
    return f"{namespace}/{job.name} {job.key} {job.user}".rstrip().lower()
