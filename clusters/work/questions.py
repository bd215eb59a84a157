"""Dry runs, previews, fixes and replays: asked in a request, and answered by a worker."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID, uuid5

import msgspec
from celery.exceptions import SoftTimeLimitExceeded
from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import F, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from clusters.models import ClusterState, Job, StoredSnapshot, Task
from clusters.store.rows import storable
from clusters.store.snapshots import Inputs, digest_of
from clusters.work import answers, lanes, leases, replays, schedule, turns
from clusters.work.failures import report_crash
from clusters.work.inputs import load_inputs
from engine.model.change import ChangeError, ClusterChange
from engine.model.policy import Policy
from engine.model.quantity import decode_fraction
from manifests import InputError, decode_objects, encode_objects, read_manifests
from policies.models import Cluster

# Work that keeps killing its worker, as by running out of memory, must not be tried for ever.
MOST_ATTEMPTS = 3
# Some thousands of pods. More would keep a web process from answering the scheduler in time.
SMALL_SNAPSHOT_BYTES = 250_000
# Long enough to read a preview and press Save.
PREVIEW_KEEPS = timedelta(minutes=2)


class _Sides(msgspec.Struct):
    after: Policy
    before: Policy | None
    change: ClusterChange | None = None

    def encode(self) -> bytes:
        return msgspec.json.encode(self, enc_hook=str, order="sorted")


def start_dry_run(cluster: Cluster, user: User, files: Iterable[tuple[str, bytes]]) -> Task:
    try:
        # Only what the engine reads is kept: a manifest's environment may hold secrets.
        payload = encode_objects(read_manifests(files))
    except InputError as error:
        raise ValidationError(str(error)) from None
    return _start(Task(cluster=cluster, owner=user, kind=Task.Kind.DRY_RUN, payload=payload))


def start_preview(
    cluster: Cluster,
    user: User,
    after: Policy,
    before: Policy | None = None,
    change: ClusterChange | None = None,
) -> Task:
    payload = _Sides(after, before, change).encode()
    return _start(Task(cluster=cluster, owner=user, kind=Task.Kind.PREVIEW, payload=payload))


def recent_preview(cluster: Cluster, user: User, after: Policy, before: Policy) -> Task:
    """The user's preview of this very change. It is started unless under way or just done."""
    payload = _Sides(after, before).encode()
    task_id = uuid5(UUID(digest_of(payload)), f"{cluster.pk} {user.pk}")
    kept = Task.objects.filter(pk=task_id)
    if task := kept.exclude(finished_at__lt=timezone.now() - PREVIEW_KEEPS).first():
        return task
    kept.exclude(finished_at=None).delete()
    fields = {"cluster": cluster, "owner": user, "kind": Task.Kind.PREVIEW, "payload": payload}
    task, _ = Task.objects.get_or_create(pk=task_id, defaults=fields)
    schedule.send_task_row(str(task_id))
    return task


def start_replay(cluster: Cluster, user: User, question: replays.ReplayQuestion) -> Task:
    payload = question.checked(cluster)
    return _start(Task(cluster=cluster, owner=user, kind=Task.Kind.REPLAY, payload=payload))


def start_fixes(cluster: Cluster, user: User, job_key: str) -> Task:
    if not Job.objects.filter(cluster=cluster, key=job_key).exists():
        raise ValidationError(answers.no_such_job(job_key))
    if kept := _kept(cluster.pk, job_key).first():
        if kept.owner_id != user.pk:  # A task is shown to its owner alone, so this one gets a copy.
            kept.pk, kept.owner = Task().pk, user
            kept.save(force_insert=True)
        return kept
    under_way = Task.objects.filter(cluster=cluster, job=job_key, owner=user, finished_at=None)
    return under_way.first() or _start(
        Task(cluster=cluster, owner=user, kind=Task.Kind.FIXES, job=job_key)
    )


def kept_fixes(cluster: Cluster, job_key: str) -> dict[str, Any] | None:
    """A job's fixes, if they were worked out for the present snapshot and policy."""
    return _kept(cluster.pk, job_key).values_list("result", flat=True).first()


def _kept(cluster_id: int, job_key: str) -> QuerySet[Task]:
    return Task.objects.filter(
        cluster=cluster_id,
        job=job_key,
        kind=Task.Kind.FIXES,
        status=Task.Status.DONE,
        snapshot_digest=F("cluster__state__snapshot_digest"),
        policy_serial=F("cluster__state__policy_serial"),
    )


def is_small(cluster: Cluster) -> bool:
    stored = StoredSnapshot.objects.filter(cluster=cluster).alias(size=Length("payload"))
    return not stored.filter(size__gt=SMALL_SNAPSHOT_BYTES).exists()


def preview_now(
    cluster: Cluster, after: Policy, before: Policy | None = None
) -> dict[str, Any] | None:
    """In the caller's process, so that it needs no worker. None if there is no data."""
    inputs = load_inputs(cluster.pk)
    return answers.preview(inputs, before, after) if inputs else None


def _start(task: Task) -> Task:
    if not ClusterState.objects.filter(cluster=task.cluster).exclude(snapshot_at=None).exists():
        raise ValidationError(f"Cluster {task.cluster.name} has not been read yet.")
    task.save(force_insert=True)
    schedule.after_commit(partial(schedule.send_task_row, str(task.pk)))
    return task


def answer_in_turn(task_id: UUID | str) -> None:
    """A task's message only wakes its lane, which runs the task whose turn it is."""
    kind = Task.objects.filter(pk=task_id).values_list("kind", flat=True).first()
    if kind is None:
        return
    lane = lanes.lane_of(kind)
    with lane.slot() as free:
        if not free or not (claimed := turns.claim_next(lane)):
            return
        run_claimed(claimed)
    schedule.send_next(lane)


def run_claimed(task_id: UUID | str) -> None:
    row = Task.objects.filter(pk=task_id)
    task, unfinished = row.get(), row.filter(finished_at=None)

    def finish(status: Task.Status, **fields: Any) -> None:
        now = timezone.now()
        unfinished.update(status=status, finished_at=now, resend_at=None, payload=b"", **fields)

    if task.attempts > MOST_ATTEMPTS:
        finish(Task.Status.FAILED, error="Its worker stopped each time. It may lack memory.")
        return
    try:
        with leases.renewing(lambda until: unfinished.update(resend_at=until)):
            inputs = load_inputs(task.cluster_id)
            assert inputs, "a task is only started on a cluster that has been read"
            result = _result(task, inputs)
    except (InputError, ChangeError, answers.UnanswerableError) as error:
        finish(Task.Status.FAILED, error=storable(str(error)))
    except SoftTimeLimitExceeded:
        minutes = settings.CELERY_TASK_SOFT_TIME_LIMIT // 60
        finish(Task.Status.FAILED, error=f"It was stopped after {minutes} minutes. Ask for less.")
    except Exception as error:
        finish(Task.Status.FAILED, error=report_crash(task.cluster_id, "task", error))
        raise
    else:
        finish(
            Task.Status.DONE,
            result=storable(result),
            progress=1,
            observed_at=inputs.observed_at,
            snapshot_digest=inputs.snapshot_digest,
            policy_serial=inputs.policy_serial,
        )


def _result(task: Task, inputs: Inputs) -> dict[str, Any]:
    payload = bytes(task.payload)
    if task.kind == Task.Kind.DRY_RUN:
        return answers.dry_run(inputs, decode_objects(payload))
    if task.kind == Task.Kind.REPLAY:
        row = Task.objects.filter(pk=task.pk)
        return replays.answer(inputs, payload, lambda share: row.update(progress=share))
    if task.kind == Task.Kind.PREVIEW:
        sides = msgspec.json.decode(payload, type=_Sides, dec_hook=decode_fraction)
        return answers.preview(inputs, sides.before, sides.after, sides.change)
    return answers.fixes(inputs, task.job)
