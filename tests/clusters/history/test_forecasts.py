"""Expected starts follow the verdicts, and are scored against the log."""

from datetime import timedelta

import pytest
from django.utils import timezone

from clusters.history.models import Outlook
from clusters.models import ClusterState, Lease
from clusters.work import forecasting, lanes, leases, tasks
from clusters.work.evaluation import evaluate_cluster
from policies import roles
from policies.models import Cluster
from queuewarden.management.commands.demo import add_sample_cluster
from tests.support import scenario
from tests.support.api import Api, member
from tests.support.history import at, group, hourly_cluster, look, pod
from tests.support.pages import Reader

NEXT = "clusters/prod/jobs/vision/next/"
FULL = [
    item
    for name, node in (("a", "gpu-1"), ("b", "gpu-2"))
    for item in (group(name, 2.5), pod(name, 2.5, gpus=16, on=node))
]
WAITS = [*FULL, group("next", 2.9, "Inqueue"), scenario.pod("next", 4)]


@pytest.fixture
def api(db):
    return Api(member(roles.VIEWER, "program"))


@pytest.mark.parametrize(("clusters", "rest"), [(1, 9), (2, 9), (20, 79)])
def test_forecasts_of_many_clusters_leave_the_processor_to_syncs(db, clusters, rest):
    for number in range(clusters):
        Cluster.objects.create(name=f"cluster-{number}", source=Cluster.Source.DUMP)
    assert forecasting.rest_after(1) == pytest.approx(rest)


def with_history():
    """Such jobs have lasted about an hour, and two have run for half of one."""
    cluster = hourly_cluster()
    look(cluster, 0)
    ended = [(group(f"j{n}"), pod(f"j{n}", 0, ended=0.9 + n / 50, gpus=16)) for n in range(11)]
    look(cluster, 2, [item for job in ended for item in job])
    look(cluster, 3, WAITS)
    return cluster


def test_a_forecast_comes_after_the_verdict_and_only_in_its_lane(api, sent):
    cluster = with_history()
    assert api.get(NEXT)["verdict"] == "waits"
    assert "being worked out" in api.get(NEXT)["expected_start_message"]
    tasks.dispatch()
    assert ("forecast", cluster.pk) in sent
    with lanes.FORECASTS.slot():
        forecasting.forecast_cluster(cluster.pk)
    assert not Outlook.objects.exists()

    forecasting.forecast_cluster(cluster.pk)
    start = api.get(NEXT)["expected_start"]
    assert f"{at(3.3):%FT%T}" < start["likely"] < f"{at(3.7):%FT%T}"
    assert api.rows("clusters/prod/jobs/?verdict=waits")[0]["expected_start"] == start
    assert not forecasting.due_for_forecast().exists()


@pytest.mark.parametrize(
    ("seconds_ago", "being_synced", "is_sent"),
    [(9, False, False), (9, True, True), (70, False, True)],
)
def test_it_yields_for_a_while_to_syncs_that_wait(db, sent, seconds_ago, being_synced, is_sent):
    cluster, now = hourly_cluster(), timezone.now()
    look(cluster, 3, WAITS)
    forecasting.forecast_cluster(cluster.pk)
    look(cluster, 3.1, WAITS)
    Outlook.objects.update(next_at=now)
    Lease.objects.update(held_until=now - timedelta(seconds=seconds_ago))
    ClusterState.objects.update(next_sync_at=now - timedelta(seconds=10))

    with leases.hold(cluster.pk, "sync" if being_synced else "prune"):
        forecasting.send_due()

    assert (("forecast", cluster.pk) in sent) == is_sent


def test_with_nothing_to_go_by_it_says_why(api):
    cluster = hourly_cluster()
    look(cluster, 3, WAITS)
    forecasting.forecast_cluster(cluster.pk)
    job = api.get(NEXT)
    assert (job["expected_start"], job["expected_start_cause"]) == (None, "no-durations")


@pytest.mark.parametrize(
    ("later", "share"),
    [
        pytest.param([group("next", 2.9), pod("next", 3.47)], 1, id="starts in its range"),
        pytest.param([group("next", 2.9), pod("next", 3.01)], 0, id="starts before it"),
        pytest.param(WAITS, 0, id="is overdue"),
    ],
)
def test_the_first_forecast_is_scored(api, monkeypatch, later, share):
    monkeypatch.setattr(forecasting, "rest_after", lambda _: 0)
    cluster = with_history()
    forecasting.forecast_cluster(cluster.pk)
    look(cluster, 5.5, later)
    forecasting.forecast_cluster(cluster.pk)
    record = api.get("clusters/prod/")["status"]["forecasts"]
    assert (record["scored"], record["share_in_range"]) == (1, share)
    assert f"{share:.0%} of 1 expected start" in Reader(roles.VIEWER).read("settings/")


@pytest.mark.sqlite_only
def test_the_demo_shows_start_times(db):
    add_sample_cluster()
    evaluate_cluster(cluster_id := Cluster.objects.get().pk)
    forecasting.forecast_cluster(cluster_id)
    reader = Reader(roles.VIEWER)
    for page in ("", "jobs/", "queues/speech/", "jobs/speech/tts-train/"):
        assert "Expected to start about" in reader.read(f"/clusters/demo/{page}")
