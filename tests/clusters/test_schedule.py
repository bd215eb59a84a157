"""Which work is sent, and how leases keep it to one worker."""

import itertools
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import connection
from django.utils import timezone

from clusters.models import ClusterState, Job, Lease
from clusters.store.reading import consistent
from clusters.work import lanes, leases, schedule, sync
from clusters.work.registry import add_cluster
from policies import edits
from policies.models import Cluster
from tests.support import scenario
from tests.support.process import wait_for


def syncs(sent):
    return [Cluster.objects.get(pk=pk).name for work, pk in sent if work == "sync"]


def test_a_new_cluster_is_synced_at_once(db, sent, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        edits.save(Cluster(name="new"), author="a test")
    assert syncs(sent) == ["new"]


def test_a_saved_policy_is_evaluated_at_once(cluster, sent, django_capture_on_commit_callbacks):
    scenario.synced(cluster, scenario.over_capability())
    with django_capture_on_commit_callbacks(execute=True):
        scenario.set_capability(cluster, 8)
        scenario.set_capability(cluster, 9)
    assert sent == [("evaluate", cluster.pk)]


def test_work_is_queued_once_and_again_if_its_message_is_lost(cluster, sent):
    for _ in range(3):
        schedule.dispatch()
    assert syncs(sent) == ["prod"]

    Lease.objects.update(queued_until=timezone.now())
    schedule.dispatch()
    assert syncs(sent) == ["prod", "prod"]


def test_a_dump_is_evaluated_and_never_synced(db, sent):
    cluster = add_cluster("copy", dump=scenario.as_dump(scenario.over_capability()))
    schedule.dispatch()
    assert (syncs(sent), ("evaluate", cluster.pk) in sent) == ([], True)


def test_failing_clusters_take_turns_and_leave_room_for_the_others(db, sent):
    for name in ("bad-1", "bad-2", "bad-3", "good"):
        edits.save(Cluster(name=name), author="a test")
    ClusterState.objects.exclude(cluster__name="good").update(failing_since=timezone.now())

    schedule.dispatch()
    schedule.dispatch()

    assert syncs(sent) == ["good", "bad-1"]


@pytest.mark.parametrize(("field", "value"), [("sync_interval_seconds", 1), ("context", "another")])
def test_changed_settings_do_not_wait_for_the_old_interval(cluster, field, value):
    ClusterState.objects.update(next_sync_at=timezone.now() + timedelta(hours=1))
    setattr(cluster, field, value)
    edits.save(cluster, author="a test")
    assert scenario.state_of(cluster).next_sync_at < timezone.now() + timedelta(seconds=2)


@pytest.fixture
def synced(db, sent, monkeypatch):
    """The names of the clusters, as they are synced."""
    now, done = timezone.now(), []
    overdue = {"idle": -9, "late": 1, "later": 2, "latest": 3, "bad": 4, "worse": 5}
    for name, minutes in overdue.items():
        ClusterState.objects.filter(cluster=Cluster.objects.create(name=name)).update(
            next_sync_at=now - timedelta(minutes=minutes),
            failing_since=now if name in ("bad", "worse") else None,
        )

    def sync_one(cluster, on_wait):
        done.append(cluster.name)
        if cluster.context == "slow":
            on_wait()
            sync.sync_in_turn("worker")  # as another process does meanwhile
        ClusterState.objects.filter(cluster=cluster).update(next_sync_at=now + timedelta(hours=1))
        if cluster.context == "odd":
            raise KeyError(cluster.name)

    monkeypatch.setattr(sync, "_sync", sync_one)
    return done


@pytest.mark.parametrize(
    ("under_way", "expected"),
    [
        pytest.param("idle", "latest later late worse", id="and then one that is failing"),
        pytest.param("latest", "later late worse", id="unless another slot has it"),
        pytest.param("bad", "latest later late", id="and no second one that is failing"),
    ],
)
def test_a_slot_goes_to_the_clusters_that_are_due_the_longest(synced, sent, under_way, expected):
    with leases.hold(Cluster.objects.get(name=under_way).pk, "sync"):
        sync.sync_in_turn("worker")
    assert (synced, syncs(sent)) == (expected.split(), [])


def test_a_turn_that_runs_out_of_time_retries_one_cluster_and_wakes_the_next(
    synced, sent, monkeypatch
):
    clock = itertools.count(step=0.6 * sync.TURN_SECONDS)
    monkeypatch.setattr(sync, "time", SimpleNamespace(monotonic=clock.__next__))
    schedule.dispatch()  # The messages find no slot, so the clusters count as queued.
    sent.clear()

    sync.sync_in_turn("worker")

    assert (synced, syncs(sent)) == (["latest", "worse"], ["later"])


def test_a_sync_that_finds_no_slot_in_its_own_worker_leaves_its_process_free(synced, settings):
    settings.CELERY_WORKER_CONCURRENCY = 1
    with lanes.SyncSlot("a@host"):
        sync.sync_in_turn("a@host")
        assert synced == []
        sync.sync_in_turn("b/c@host")
        assert synced[0] == "latest"


def test_a_sync_that_waits_for_its_server_hands_its_slot_on_while_one_is_spare(
    synced, sent, settings
):
    settings.CELERY_WORKER_CONCURRENCY = 1
    Cluster.objects.filter(name__in=["latest", "later"]).update(context="slow")
    ClusterState.objects.exclude(failing_since=None).delete()

    sync.sync_in_turn("worker")

    # The second found no spare slot, so it woke nobody and went on itself.
    assert (synced, syncs(sent)) == (["latest", "later", "late"], ["later"])


def test_a_crash_in_one_cluster_does_not_end_the_turn(synced, caplog):
    Cluster.objects.filter(name="latest").update(context="odd")
    sync.sync_in_turn("worker")
    assert synced == ["latest", "later", "late", "worse"]
    assert "KeyError: 'latest'" in caplog.text


def test_a_lease_has_one_holder_until_it_expires(cluster):
    with leases.hold(cluster.pk, "sync") as first:
        with leases.hold(cluster.pk, "sync") as second:
            assert (first, second, leases.mark_queued(cluster.pk, "sync")) == (True, False, False)
        Lease.objects.update(held_until=timezone.now())
        heir = leases.hold(cluster.pk, "sync")
        assert heir.__enter__()
    # The first holder did not end its heir's lease.
    assert list(leases.busy("sync")) == [cluster.pk]
    heir.__exit__(None, None, None)
    assert not leases.busy("sync")


@pytest.mark.django_db(transaction=True)
def test_a_lease_is_renewed_while_the_work_goes_on(sent, cluster, monkeypatch):
    monkeypatch.setattr(leases, "TERM", timedelta(seconds=0.2))
    with leases.hold(cluster.pk, "sync"):
        lease = Lease.objects.filter(purpose="sync")
        first_end = lease.get().held_until
        assert wait_for(lambda: lease.get().held_until > first_end, "a renewal")


@pytest.mark.django_db(transaction=True)
def test_a_reader_sees_one_result_while_the_next_is_stored(sent, cluster):
    scenario.synced(cluster, scenario.over_capability())

    def store_next():
        scenario.synced(cluster, scenario.over_capability()[:-1])
        connection.close()

    with consistent():
        promised = scenario.state_of(cluster).counts["jobs"]
        writer = threading.Thread(target=store_next)
        writer.start()
        writer.join()  # It would never end if the reader held it up.
        assert Job.objects.count() == promised == 2
    assert Job.objects.count() == 1
