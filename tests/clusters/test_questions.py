"""Dry runs, previews and fixes as rows that a worker fills in."""

import json

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from clusters.models import Task
from clusters.work import questions, schedule
from clusters.work.questions import kept_fixes, start_dry_run, start_fixes, start_preview
from manifests import decode_objects
from policies.backend import cluster_backend
from policies.documents import patched
from policies.reading import current_policy
from tests.support import scenario
from tests.support.scenario import GPU, over_capability, synced, verdicts
from tests.support.tasks import answer

TRAIN = "vision/train"


@pytest.fixture
def held(cluster):
    synced(cluster, over_capability())
    return cluster


def answered(task):
    answer(task.pk)
    task.refresh_from_db()
    return task


def manifest(gpus, queue="research"):
    env = [{"name": "KEY", "value": "hunter2"}]
    container = {
        "name": "main",
        "env": env,
        "resources": {"requests": {GPU: gpus}, "limits": {GPU: gpus}},
    }
    task = {"name": "worker", "replicas": 1, "template": {"spec": {"containers": [container]}}}
    job = {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": "new", "namespace": "vision"},
        "spec": {"queue": queue, "schedulerName": "volcano", "tasks": [task]},
    }
    return [("job.json", json.dumps(job).encode())]


def with_capability(cluster, gpus):
    patch = {"queues": {"research": {"capability": {GPU: gpus, "cpu": "33500m", "memory": None}}}}
    return patched(current_policy(cluster).policy, patch)


@pytest.mark.parametrize(
    ("files", "verdict", "reason"),
    [
        pytest.param(manifest(2), "starts", None, id="fits"),
        pytest.param(manifest(3), "held", "queue-capability", id="over the capability"),
    ],
)
def test_a_dry_run_changes_no_result(held, admin_user, files, verdict, reason):
    task = answered(start_dry_run(held, admin_user, files))

    [job] = task.result["jobs"]
    assert (job["name"], job["verdict"]) == ("new", verdict)
    assert next((each["code"] for each in job["reasons"]), None) == reason
    assert task.observed_at == scenario.state_of(held).observed_at
    assert verdicts(held) == {"sweep": "running", "train": "held"}


def test_a_waiting_dry_run_keeps_no_environment(held, admin_user):
    objects = decode_objects(bytes(start_dry_run(held, admin_user, manifest(1)).payload))
    assert len(objects) == 1
    assert "hunter2" not in repr(vars(objects))


def test_a_manifest_of_an_unknown_kind_is_refused_at_once(held, admin_user):
    files = [("x.yaml", b"{apiVersion: v1, kind: Service, metadata: {name: web}}")]
    with pytest.raises(ValidationError, match="Service"):
        start_dry_run(held, admin_user, files)
    assert not Task.objects.exists()


def test_a_cluster_that_was_not_read_cannot_be_asked(cluster, admin_user):
    with pytest.raises(ValidationError, match="has not been read yet"):
        start_dry_run(cluster, admin_user, manifest(1))
    assert questions.preview_now(cluster, with_capability(cluster, 8)) is None


def test_a_worker_and_the_admin_get_the_same_preview(held, admin_user):
    before, after = current_policy(held).policy, with_capability(held, 8)

    task = answered(start_preview(held, admin_user, after))
    at_once = cluster_backend().preview(held, admin_user, before, after)

    assert [change["job"] for change in task.result["starts"]] == [TRAIN]
    assert task.result == json.loads(json.dumps(at_once))


def test_a_preview_takes_both_sides(held, admin_user):
    task = start_preview(held, admin_user, with_capability(held, 6), with_capability(held, 8))
    assert [change["job"] for change in answered(task).result["stalls"]] == [TRAIN]


@pytest.mark.parametrize(
    ("event", "kept"),
    [
        pytest.param(lambda c: synced(c, over_capability()), True, id="an equal sync"),
        pytest.param(
            lambda c: synced(c, [*over_capability(), scenario.node("gpu-2")]), False, id="a change"
        ),
        pytest.param(lambda c: scenario.set_capability(c, 7), False, id="a saved policy"),
    ],
)
def test_fixes_are_kept_until_the_snapshot_or_the_policy_changes(held, admin_user, event, kept):
    task = answered(start_fixes(held, admin_user, TRAIN))
    assert task.result["fixes"]

    event(held)

    assert kept_fixes(held, TRAIN) == (task.result if kept else None)
    assert start_fixes(held, admin_user, TRAIN).finished == kept


def test_another_user_gets_kept_fixes_in_a_task_of_their_own(held, admin_user, django_user_model):
    first = start_fixes(held, admin_user, TRAIN)
    assert start_fixes(held, admin_user, TRAIN) == first
    answered(first)
    viewer = django_user_model.objects.create_user("viewer")

    second = start_fixes(held, viewer, TRAIN)

    assert (second.owner, second.result) == (viewer, first.result)
    assert Task.objects.get(pk=first.pk).owner == admin_user


def test_fixes_for_a_job_that_went_away(held, admin_user):
    task = start_fixes(held, admin_user, TRAIN)
    synced(held, over_capability()[:-1])
    assert (answered(task).status, "no job vision/train" in task.error) == ("failed", True)


def test_a_task_that_is_delivered_twice_runs_once(held, admin_user):
    task = answered(start_fixes(held, admin_user, TRAIN))
    finished_at = task.finished_at
    assert (answered(task).finished_at, task.attempts) == (finished_at, 1)


@pytest.mark.parametrize(("attempts", "status"), [(1, "done"), (questions.MOST_ATTEMPTS, "failed")])
def test_a_task_whose_worker_died_is_sent_again(held, admin_user, sent, attempts, status):
    task = start_fixes(held, admin_user, TRAIN)
    Task.objects.update(status="running", attempts=attempts, resend_at=timezone.now())

    schedule.dispatch()

    assert sent.count(("answer", str(task.pk))) == 1
    assert answered(task).status == status


def test_the_queues_of_a_workload(held):
    assert cluster_backend().workload_queues(held, "vision", "train") == {"research"}
