"""What is stored of an evaluation, and in which order results replace one another."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from clusters.models import (
    ClusterState,
    Finding,
    Job,
    JobAliases,
    NodeDevices,
    QueueAccount,
    VerdictChange,
)
from clusters.store.snapshots import store_reading
from clusters.work import schedule
from clusters.work.evaluation import evaluate_cluster, evaluate_inputs
from clusters.work.inputs import load_inputs, load_snapshot
from engine.model import results
from policies.models import Cluster
from policies.observed import observed_queues
from tests.support import scenario
from tests.support.scenario import (
    GPU,
    job_of,
    over_capability,
    set_capability,
    state_of,
    synced,
    verdicts,
)

WITHOUT_TRAIN = over_capability()[:-1]


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs a function between an evaluation and its storing. What it returns are findings."""
    return lambda step: monkeypatch.setattr("clusters.apply.findings.find", lambda _: step() or [])


def test_a_result_fills_the_tables_and_the_totals(cluster):
    state = synced(cluster, [*over_capability(), scenario.group("old", 1, "Completed")])

    train = job_of(cluster, "train")
    assert (train.verdict, train.reason, train.position) == ("held", "queue-capability", 1)
    assert train.report["reasons"][0]["blockers"] == ["vision/sweep"]
    assert train.waiting_since.isoformat() == "2026-01-01T00:00:00+00:00"
    assert state.counts["verdicts"] == {"held": 1, "running": 1}
    assert (state.counts["hidden"], state.counts["free_blocks"]) == (1, {"GPU": [[4, 1]]})
    assert (state.inventory["kinds"]["GPU"]["used"], NodeDevices.objects.get().key) == (4, "gpu-1")
    research = QueueAccount.objects.get(key="research")
    assert (research.waiting, research.devices["GPU"]["used"]) == (1, 4)
    assert observed_queues(cluster)["research"].capability == {GPU: 6}


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        pytest.param({}, ["train", "sweep"], id="what needs attention comes first"),
        pytest.param({"finished": True}, ["train", "sweep", "old"], id="with the finished"),
        pytest.param({"verdict": "finished"}, ["old"], id="only the finished"),
        pytest.param({"search": " RAI "}, ["train"], id="part of a name in any case"),
        pytest.param({"search": "%"}, [], id="a wildcard is text"),
        pytest.param({"reason": "queue-capability"}, ["train"], id="a reason"),
        pytest.param({"reason": "queue"}, [], id="part of a reason"),
        pytest.param({"queue": "research", "namespace": "search"}, [], id="two filters"),
    ],
)
def test_job_filters(cluster, filters, names):
    synced(cluster, [*over_capability(), scenario.group("old", 1, "Completed")])
    assert [job.name for job in Job.objects.matching(Cluster.objects.get(), **filters)] == names


def test_the_live_verdict_leads(cluster):
    synced(cluster, over_capability())
    set_capability(cluster, 8)
    assert state_of(cluster).policy_pending

    evaluate_cluster(cluster.pk)

    train, state = job_of(cluster, "train"), state_of(cluster)
    assert (train.verdict, train.reason, train.policy_verdict) == (
        "held",
        "queue-capability",
        "starts",
    )
    assert (state.counts["verdicts"], state.policy_pending) == ({"held": 1, "running": 1}, False)


def test_a_sync_in_which_nothing_changed_writes_only_how_far_it_came(cluster):
    items = [*over_capability(), scenario.group("idle", 1, "Inqueue")]
    for _ in range(2):  # The second proves the reservation idle.
        synced(cluster, items)

    with CaptureQueriesContext(connection) as queries:
        synced(cluster, items)

    writes = [q["sql"] for q in queries if q["sql"].startswith(("INSERT", "UPDATE", "DELETE"))]
    tables = {sql.split('"')[1] for sql in writes if '"clusters_' in sql[:30]}
    names = ("clusterstate", "lease", "interlude", "storedsnapshot")
    assert tables == {f"clusters_{name}" for name in names}
    assert not any('"payload"' in sql for sql in writes if "storedsnapshot" in sql)


def test_the_nodes_of_a_job_follow_its_pods(cluster):
    group, pod = scenario.running("tune", 1)
    nodes = []
    for on, phase in [("gpu-1", "Running"), ("gpu-2", "Running"), ("gpu-2", "Failed")]:
        pod["spec"]["nodeName"], pod["status"]["phase"] = on, phase
        synced(cluster, [*over_capability(), scenario.node("gpu-2"), group, pod])
        nodes.append(JobAliases.objects.get(key="vision/tune").nodes.split())
    assert nodes == [["gpu-1"], ["gpu-2"], []]


def test_a_job_that_is_gone_loses_its_row(cluster):
    synced(cluster, over_capability())
    synced(cluster, WITHOUT_TRAIN)
    assert verdicts(cluster) == {"sweep": "running"}


def test_a_slow_sync_that_ends_after_a_newer_one_is_dropped(cluster):
    slow = scenario.reading(cluster, over_capability())
    synced(cluster, WITHOUT_TRAIN)

    assert not store_reading(slow)
    evaluate_cluster(cluster.pk, slow)
    assert verdicts(cluster) == {"sweep": "running"}
    assert [group.name for group in load_snapshot(cluster).groups] == ["sweep"]


def test_a_result_of_an_older_snapshot_is_dropped(cluster):
    store_reading(scenario.reading(cluster, over_capability()))
    slow = load_inputs(cluster.pk)
    synced(cluster, WITHOUT_TRAIN)

    assert not evaluate_inputs(slow)
    assert verdicts(cluster) == {"sweep": "running"}


def test_a_result_of_an_older_policy_is_dropped(cluster):
    synced(cluster, over_capability())
    slow = load_inputs(cluster.pk)
    revision = set_capability(cluster, 8)
    evaluate_cluster(cluster.pk)

    assert not evaluate_inputs(slow)
    assert (job_of(cluster, "train").policy_verdict, state_of(cluster).revision) == (
        "starts",
        revision,
    )


def test_a_policy_saved_during_an_evaluation_is_evaluated_next(cluster, meanwhile, sent):
    meanwhile(lambda: set_capability(cluster, 8) and None)

    synced(cluster, over_capability())
    assert (job_of(cluster, "train").policy_verdict, sent) == ("held", [("evaluate", cluster.pk)])

    evaluate_cluster(cluster.pk)
    assert job_of(cluster, "train").policy_verdict == "starts"


def test_a_result_is_stored_whole_or_not_at_all(cluster, monkeypatch, sent, caplog):
    before = synced(cluster, over_capability())
    monkeypatch.setattr("clusters.extender.refresh.store", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        synced(cluster, WITHOUT_TRAIN)

    state = state_of(cluster)
    assert (state.observed_at, state.counts) == (before.observed_at, before.counts)
    assert verdicts(cluster) == {"sweep": "running", "train": "held"}
    assert "error in Queuewarden (ZeroDivisionError)" in state.stale_cause
    assert caplog.records[-1].cluster == "prod"
    schedule.dispatch()
    assert ("evaluate", cluster.pk) not in sent  # It is not tried again every second.


def test_a_cluster_that_is_deleted_during_its_evaluation(cluster, meanwhile, sent):
    meanwhile(lambda: Cluster.objects.all().delete() and None)
    store_reading(scenario.reading(cluster, over_capability()))
    evaluate_cluster(cluster.pk)
    assert (Job.objects.count(), ClusterState.objects.count()) == (0, 0)


def test_other_apps_add_findings_and_errors_come_first(cluster, meanwhile):
    added = [results.Finding(code="zz", title="Broken", message="Broken.", severity="error")]
    meanwhile(lambda: added)

    state = synced(cluster, over_capability())

    assert (Finding.objects.first().code, state.counts["findings"]["error"]) == ("zz", 1)


def test_history_has_a_row_for_each_change_and_names_the_revision(cluster):
    synced(cluster, over_capability())
    synced(cluster, over_capability())
    revision = set_capability(cluster, 8)
    evaluate_cluster(cluster.pk)
    synced(cluster, [*WITHOUT_TRAIN, *scenario.running("train", 4)])

    history = VerdictChange.objects.filter(job="vision/train")
    assert [(row.verdict, row.policy_verdict, row.revision) for row in history] == [
        ("running", "running", None),
        ("held", "starts", revision),
        ("held", "held", None),
    ]


def test_a_revision_is_not_blamed_for_what_the_cluster_did(cluster):
    synced(cluster, over_capability())
    set_capability(cluster, 7)
    synced(cluster, [*WITHOUT_TRAIN, *scenario.running("train", 2)])
    assert VerdictChange.objects.filter(job="vision/train").first().revision is None


def test_a_job_that_ran_waits_since_it_lost_its_place(cluster):
    synced(cluster, [*WITHOUT_TRAIN, *scenario.running("train", 2)])
    lost = synced(cluster, over_capability()).observed_at
    synced(cluster, over_capability())
    assert [job.waiting_since for job in Job.objects.longest_waiting()] == [lost]


def test_a_nul_in_a_message_is_stored_on_either_database(cluster):
    items = over_capability()
    condition = {"type": "Unschedulable", "status": "True", "message": "a\0b \\u0000"}
    items[-1]["status"]["conditions"] = [condition]
    synced(cluster, items)
    assert job_of(cluster, "train").report["volcano_message"] == "a\ufffdb \\u0000"


def test_data_that_no_worker_renews_becomes_stale(cluster):
    assert not synced(cluster, over_capability()).stale
    ClusterState.objects.update(observed_at=timezone.now() - timedelta(minutes=5))
    assert state_of(cluster).stale_cause.startswith("No sync has finished for 5 min")
