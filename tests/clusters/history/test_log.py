"""What a series of looks at a cluster adds up to."""

import json

import pytest
from msgspec import Raw

from clusters.history import log
from clusters.history.departures import Deleted, departures
from clusters.history.models import LoggedJob, Span
from clusters.history.timed import jobs_of_period
from clusters.work.retention import prune_cluster
from engine.accelerators import Converter, DeviceUsage
from manifests import Objects
from manifests.kinds import find_kind
from policies import edits
from policies.reading import current_policy
from tests.support import scenario
from tests.support.history import A100, H100, at, base, group, hourly_cluster, look, pod, used

JOB = group("j")
RUNS = [JOB, pod("j", 0.5)]
GANG = group("j", minMember=2, owner="vcjob")
GANG_AGAIN = group("j", 1.6, minMember=2, owner="vcjob", uid="second")


@pytest.fixture
def cluster(db):
    added = hourly_cluster()
    look(added, 0)
    return added


def totals(cluster, start=0, end=10):
    total = used(cluster, start, end).total
    return total.device_hours, total.lost_hours, total.median_wait_seconds


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        pytest.param([RUNS, RUNS], (6, 0, 1800), id="runs on"),
        pytest.param([RUNS, *[[JOB, pod("j", 0.5, ended=1.25)]] * 2, []], (3, 0, 1800), id="ends"),
        pytest.param([[JOB, pod("j", 0.25, ended=0.5)]], (1, 0, 900), id="ran between two looks"),
        pytest.param([RUNS, []], (2, 0, 1800), id="is deleted, and counts until last seen"),
        pytest.param([[JOB], [JOB, pod("j", None)]], (4, 0, 3600), id="has no start time"),
        pytest.param([[group("j", phase="Pending")], []], (0, 0, None), id="never starts"),
        pytest.param(
            [RUNS, [JOB, pod("j", 0.5, evicted=2)], [JOB, pod("j", 2.5)]],
            (6 + 2, 6, 1800),
            id="is evicted and starts again",
        ),
        pytest.param(
            [
                [GANG, pod("j", 0.25), pod("j", 0.5, number=1)],
                [GANG, pod("j", 0.25, evicted=2), pod("j", 0.5, number=1)],
                [GANG_AGAIN, pod("j", 2.5), pod("j", 2.5, number=1)],
            ],
            (7 + 6 + 4, 7 + 6, 1800),
            id="a gang loses all, and its new PodGroup is the same job",
        ),
        pytest.param(
            [RUNS, [pod("j", 0.5)], [group("j", 2.5, uid="second"), pod("j", 0.5)]],
            (2 + 2, 0, 1800),
            id="a pod that outlives its PodGroup is not counted twice",
        ),
    ],
)
def test_hours_losses_and_wait(cluster, looks, expected):
    for hour, items in enumerate(looks, 1):
        look(cluster, hour, items)
    assert totals(cluster)[:2] == expected[:2]
    assert LoggedJob.objects.order_by("submitted")[0].wait_seconds == expected[2]


def test_an_entry_outlives_its_job_and_exports_as_a_timed_job(cluster):
    pods = [pod("j", 0.5), pod("j", 0.5, number=1, on="gpu-2")]
    look(cluster, 1, [GANG, *pods])
    look(cluster, 2, [GANG, pod("j", 0.5, evicted=1.5), pods[1]])
    look(cluster, 3, [GANG_AGAIN, *(pod("j", 2.25, ended=2.75, number=n) for n in (0, 1))])
    look(cluster, 4)

    entry = LoggedJob.objects.get()
    times = [entry.submitted, entry.admitted, entry.started, *entry.evicted, entry.ended]
    assert times == [at(hours).timestamp() for hours in (0, 0.5, 0.5, 1.5, 2.75)]
    assert (entry.uid, entry.user, entry.devices) == ("vcjob", "ann", {H100: 8, A100: 4})
    [job] = jobs_of_period(cluster, at(-1), at(4))
    assert (job.submit_seconds, job.duration_seconds, job.pods) == (3600, 1800, 2)
    assert job.requests == {scenario.GPU: 4}


def test_each_split_adds_up_to_the_total(cluster):
    other = [group("k", user="bob"), pod("k", 0, gpus=1, on="gpu-2")]
    look(cluster, 2, [*RUNS, *other])
    splits = {
        by: {row.name: row.device_hours for row in used(cluster, 1, 2, by).results}
        for by in ("queue", "namespace", "user", "model")
    }
    assert splits == {
        "queue": {"research": 5, "default": 0},
        "namespace": {"vision": 5},
        "user": {"ann": 4, "bob": 1},
        "model": {H100: 4, A100: 1},
    }
    research = used(cluster, 1, 2).results[0]
    assert (research.share_received, research.share_entitled) == (1, 0.5)


def test_a_new_price_does_not_change_the_past(cluster):
    look(cluster, 1, RUNS)
    for hour, prices in ((2, {"GPU": 1}), (3, {"H100": 2.5, "H1": 99}), (4, {})):
        edits.patch_policy(cluster, {"prices": prices}, author="a test")
        look(cluster, hour, RUNS)
    assert [used(cluster, hour, hour + 1).total.cost for hour in (1, 2, 3)] == [None, 4, 10]
    assert used(cluster, 0, 4).total.unpriced_hours == 6


def test_idle_hours_begin_when_the_finding_names_the_reservation(cluster):
    for hour in (1, 2, 3, 4):
        look(cluster, hour, [group("j", phase="Inqueue")])
    look(cluster, 5)
    assert used(cluster, 0, 5).total.idle_hours == 8


def test_a_time_that_was_not_seen_is_a_gap_and_no_zero(cluster):
    look(cluster, 1)
    look(cluster, 9)
    report = used(cluster, -2, 12)
    spans = [(-2, 0), (1, 12)]  # Nothing has been seen since, either.
    assert [(gap.start, gap.end) for gap in report.gaps] == [(at(a), at(b)) for a, b in spans]
    assert (used(cluster, 2, 3).results, used(cluster, 2, 3).total) == ([], None)
    assert used(cluster, 0, 1, "user").total.device_hours == 0


def test_what_came_and_went_between_two_looks_counts_once(cluster):
    gone = [
        (pod("j", 0.25, evicted=0.5), 0.5),
        (GANG, 0.5),
        (pod("j", 0.75, ended=1.75, created=0.7), 3),
        (group("j", 0.6, owner="vcjob", uid="second"), 3),
    ]
    present = Objects()
    kinds = [find_kind(item["apiVersion"], item["kind"]) for item, _ in gone]
    deleted = [
        Deleted(kind, present.read(kind, Raw(json.dumps(item))), at(hours).timestamp())
        for kind, (item, hours) in zip(kinds, gone, strict=True)
    ]
    snapshot, policy = scenario.reading(cluster, base()).snapshot, current_policy(cluster).policy
    usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    for hour in (8, 9):  # A worker that is killed gets the same news again.
        assert log.record(cluster, usage, policy, at(hour), departures(deleted, present))

    report, entry = used(cluster, 0, 9, "model"), LoggedJob.objects.get()
    assert [(row.name, row.device_hours, row.lost_hours) for row in report.results] == [
        (H100, 5, 1)
    ]
    assert report.gaps == []
    assert (entry.user, len(entry.evicted), entry.ended) == ("ann", 1, at(1.75).timestamp())


def test_a_job_that_is_back_and_done_at_one_look_ends_then(cluster):
    look(cluster, 1, [GANG, pod("j", 0.5)])
    look(cluster, 2)
    look(cluster, 3, [GANG_AGAIN, pod("j", 2.25, ended=2.75, created=2.25)])
    assert LoggedJob.objects.get().ended == at(2.75).timestamp()


def test_retention_leaves_a_gap_and_keeps_what_still_runs(cluster, settings):
    look(cluster, 2, [*RUNS, group("k"), pod("k", 0, ended=1)])
    look(cluster, 24 * 19, RUNS)
    settings.JOB_LOG_RETENTION_DAYS = 10
    prune_cluster(cluster.pk)
    assert [entry.name for entry in LoggedJob.objects.all()] == ["j"]
    assert not Span.objects.exclude(end=None).exists()
    assert used(cluster, 0, 2).total is None
    assert totals(cluster, 24 * 15, 24 * 17)[0] == 4 * 48
