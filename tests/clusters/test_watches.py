"""Syncs that resume watches on the real API server."""

import json
import random
import re
import threading
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from django.db import OperationalError
from django.utils import timezone

from clusters.history import log
from clusters.history.models import Gap, JobLog, LoggedJob
from clusters.models import ClusterState, Interlude, ObservedEviction, StoredSnapshot
from clusters.work import sync as sync_module
from policies import edits
from tests.support import kube_objects, scenario
from tests.support.kube import RBAC
from tests.support.process import wait_for
from tests.support.proxy import is_watch, status
from tests.support.scenario import item
from tests.support.syncs import (
    account_without,
    findings,
    freshly_listed,
    make_check_due,
    rules,
    stored,
    sync,
)

EVICT = {
    "type": "Ready",
    "status": "False",
    "reason": "Evict",
    "message": "Pod is evicted, because of preempt",
}


@pytest.fixture
def live(cluster, kube, kubeconfig, proxy):
    """Synced once."""
    kube_objects.load(kube, scenario.over_capability())
    kube.write_kubeconfig(kubeconfig, url=proxy.url)
    sync(cluster)
    return cluster


@pytest.fixture
def lists(live, proxy):
    """Syncs, checks the snapshot, and returns the installed resources that were listed."""
    installed = {name for name, found in _answers(proxy) if found}

    def run():
        proxy.calls.clear()
        assert sync(live).stale_cause == ""
        listed = {name for name, found in _answers(proxy) if found}
        proxy.fault, proxy.relay = lambda path: None, lambda line: line
        assert stored(live) == freshly_listed(live)
        return "all" if listed == installed else listed

    return run


def _answers(proxy):
    for path, body in proxy.calls:
        if path.endswith("continue=") and "configmaps" not in path:
            yield path.partition("?")[0].rpartition("/")[2], not body.startswith(b"404")


def events(*lines):
    text = "".join(json.dumps({"type": kind, "object": body}) + "\n" for kind, body in lines)
    return 200, {}, text.encode()


EXPIRED = events(("ERROR", {"kind": "Status", "metadata": {}, "code": 410}))


def on_watch(resource, reply):
    return lambda path: reply if f"/{resource}?" in path and is_watch(path) else None


def delete(kube, *items):
    for each in items:
        kube.request("DELETE", f"{kube.path_of(each)}?gracePeriodSeconds=0")


def report(kube, pod, *conditions):
    kube.request("PATCH", f"{kube.path_of(pod)}/status", {"status": {"conditions": conditions}})


def brief_job(kube, name, *, evicted=False):
    group, pod = scenario.running(name, 2)
    kube_objects.load(kube, [group, pod])
    if evicted:
        report(kube, pod, EVICT)
        report(kube, pod, {"type": "Ready", "status": "False"})  # as the kubelet overwrites it
    delete(kube, pod, group)


def logged(name):
    return [
        (sum(job.devices.values()), len(job.evicted), job.ended is not None)
        for job in LoggedJob.objects.filter(name=name)
    ]


def test_changes_are_read_without_a_list_and_quiet_kinds_without_a_watch(kube, proxy, lists):
    kube_objects.load(kube, scenario.running("new", 1))
    delete(kube, scenario.pod("sweep", 4))
    conf = {"data": {"volcano-scheduler.conf": "actions: allocate"}}
    kube.request("PATCH", kube.path_of(scenario.conf()), conf)

    assert lists() == set()
    watched = {path.partition("?")[0] for path, _ in proxy.calls if is_watch(path)}
    assert {path.rpartition("/")[2] for path in watched} >= {"pods", "podgroups"}
    assert lists() == set()
    assert not any(is_watch(path) for path, _ in proxy.calls)
    # Across all namespaces, the server would go through every pod to answer.
    asked = [path for path, _ in proxy.calls if "/pods?resourceVersion=0" in path]
    assert {path.partition("?")[0] for path in asked} == {"/api/v1/namespaces/default/pods"}


@pytest.mark.parametrize(
    ("reply", "recovered"),
    [
        pytest.param(EXPIRED, False, id="410 as an event"),
        pytest.param(status(410), False, id="410 as a status"),
        pytest.param(events(), True, id="ends without a word"),
        pytest.param((200, {}, b'{"type": "ADDED", "obj'), True, id="ends within a line"),
        pytest.param(status(500), True, id="500"),
    ],
)
@pytest.mark.sqlite_only
def test_a_watch_that_proves_nothing_is_replaced_by_a_list(kube, proxy, lists, reply, recovered):
    kube_objects.load(kube, scenario.running("new", 1))
    brief_job(kube, "brief")
    proxy.fault = on_watch("podgroups", reply)

    assert (lists(), lists()) == ({"podgroups"}, set())
    assert logged("brief") == [(2, 0, True)] * recovered


@pytest.mark.sqlite_only
def test_a_stream_that_is_cut_again_and_again_is_resumed(kube, proxy, lists):
    kube_objects.load(kube, [scenario.group(f"job-{number}", 1) for number in range(4)])
    lines = count()
    proxy.relay = lambda line: line[:50] if next(lines) % 2 else line
    assert lists() == set()


@pytest.mark.sqlite_only
def test_a_bookmark_ends_the_watch_of_a_kind_whose_cache_moved_on(kube, live, proxy, lists):
    kube_objects.load(kube, [scenario.group("new", 1)])
    metadata = kube.request("GET", "/api/v1/nodes")["metadata"]
    answers = {
        "resourceVersion=0": (200, {}, json.dumps({"metadata": metadata}).encode()),
        "watch=true": events(("BOOKMARK", {"metadata": metadata})),
    }
    proxy.fault = lambda path: next(
        (reply for word, reply in answers.items() if "/nodes?" in path and word in path), None
    )

    assert lists() == set()
    cursor = StoredSnapshot.objects.get().position["cursors"]["Node"]
    assert cursor["seen"] == int(metadata["resourceVersion"])


@pytest.mark.sqlite_only
def test_a_sync_says_when_a_watch_keeps_it_waiting(kube, live, proxy):
    told = threading.Event()
    kube_objects.load(kube, [scenario.group("new", 1)])
    proxy.fault = lambda path: is_watch(path) and not told.wait(60)
    ClusterState.objects.update(next_sync_at=timezone.now())

    sync_module.sync_cluster(live.pk, told.set)

    assert told.is_set()
    assert stored(live) == freshly_listed(live)


def test_a_cache_that_lags_is_found_out(kube, proxy, lists):
    kube_objects.load(kube, [scenario.node("gpu-2")])
    old = (200, {}, b'{"metadata": {"resourceVersion": "1"}}')
    proxy.fault = lambda path: old if "/nodes?resourceVersion=0" in path else None
    assert lists() == {"nodes"}


@pytest.mark.sqlite_only
def test_a_definition_that_comes_and_goes(kube, live, lists):
    with kube.serving("TFJob", "kubeflow.org/v1"):
        assert (lists(), lists()) == ({"tfjobs"}, set())
        assert "TFJob" in stored(live)["kinds_read"]
    assert lists() == set()
    assert "TFJob" not in stored(live)["kinds_read"]


@pytest.mark.sqlite_only
def test_an_object_that_becomes_malformed_and_is_mended_or_deleted(kube, live, lists):
    group = scenario.group("train", 4)
    for cpu, left_out in (("1e1.5", 1), ("1e2.5", 1), ("1", 0), ("1e1.5", 1)):
        kube.request("PATCH", kube.path_of(group), {"spec": {"minResources": {"cpu": cpu}}})
        assert (lists(), len(findings(live, "malformed-object"))) == (set(), left_out)
    delete(kube, group)
    assert (lists(), findings(live, "malformed-object")) == (set(), [])


def _name_user_key(cluster):
    cluster.user_key = "acme.io/who"
    edits.save(cluster, author="a test")


def _restore_etcd(_):
    row = StoredSnapshot.objects.get()
    row.position["cursors"]["Pod"] |= {"held": 10**9, "seen": 10**9}
    row.save()


def _pause(_):
    ClusterState.objects.update(snapshot_at=timezone.now() - timedelta(hours=1))


@pytest.mark.sqlite_only
def test_the_server_rests_only_after_a_watch_has_had_its_turn(live):
    def rests(*, listing):
        if listing:
            make_check_due(live)
        return sync(live).rests

    assert not scenario.state_of(live).rests
    listings = (False, True, False, True, True, True, True, False)
    assert [n for n, listing in enumerate(listings) if rests(listing=listing)] == [4, 6]


def test_what_leads_to_a_list_of_everything(kube, live, lists):
    causes = {
        "check": (make_check_due, True),
        "pause": (_pause, True),
        "failure": (lambda _: ClusterState.objects.update(sync_error="refused"), True),
        "user-key": (_name_user_key, False),
        "restore": (_restore_etcd, False),
        "upgrade": (lambda _: StoredSnapshot.objects.update(position=None), False),
    }
    for name, (cause, keeps_events) in causes.items():
        brief_job(kube, name)
        cause(live)
        assert (name, lists(), lists()) == (name, "all", set())
        assert logged(name) == [(2, 0, True)] or not keeps_events


@pytest.mark.parametrize("expired", [False, True])
def test_a_long_pause_is_a_gap_only_if_events_were_lost(kube, live, proxy, expired):
    hour_ago = timezone.now() - timedelta(hours=1)
    ClusterState.objects.update(snapshot_at=hour_ago)
    JobLog.objects.update(seen_at=hour_ago.timestamp())
    Interlude.objects.all().delete()
    brief_job(kube, "brief")
    proxy.fault = on_watch("pods", EXPIRED if expired else None)
    sync(live)
    assert Gap.objects.count() == expired


@pytest.mark.sqlite_only
def test_a_role_without_watch_lists_on_until_it_gets_the_verb(kube, kubeconfig, cluster):
    kube_objects.load(kube, scenario.over_capability())
    name, token = account_without(kube, verbs=["list"])
    kube.write_kubeconfig(kubeconfig, token)
    assert sync(cluster).rests
    [finding] = findings(cluster, "watch-forbidden")
    assert "pods" in finding["evidence"]["resources"].split(", ")

    before = len(kube.requests_by(name))
    kube_objects.load(kube, scenario.running("new", 1))
    assert (sync(cluster).stale_cause, scenario.verdicts(cluster)["new"]) == ("", "running")
    assert [verb for verb, _ in kube.requests_by(name)[before:]].count("watch") == 1

    role = kube.path(RBAC, "ClusterRole", name)
    kube.request("PATCH", role, {"rules": rules(["list", "watch"])})
    wait_for(lambda: sync(cluster) and not findings(cluster, "watch-forbidden"), "the verb")
    brief_job(kube, "brief")
    sync(cluster)
    assert logged("brief") == [(2, 0, True)]


def _die(*_, **__):
    raise OperationalError("killed")


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        pytest.param(None, None, id="no fault"),
        pytest.param(Interlude, "save", id="dies while it stores the snapshot"),
        pytest.param(sync_module, "evaluate_cluster", id="dies before the evaluation"),
        pytest.param(log, "record", id="dies between the result and the log"),
    ],
)
def test_every_job_and_eviction_counts_once(kube, live, monkeypatch, owner, step):
    brief_job(kube, "twice")
    brief_job(kube, "twice")
    brief_job(kube, "victim", evicted=True)
    slow = scenario.pod("sweep", 4)  # It outlasts its mark.
    report(kube, slow, EVICT)
    report(kube, slow, {"type": "Ready", "status": "False"})
    with monkeypatch.context() as patch, suppress(OperationalError):
        if owner:
            patch.setattr(owner, step, _die)
        sync(live)
    brief_job(kube, "later")
    for _ in range(3):
        sync(live)

    assert [job[1:] for job in logged("twice")] == [(0, True)] * 2
    assert (logged("victim"), logged("later")) == ([(2, 1, True)], [(2, 0, True)])
    assert logged("sweep") == [(4, 1, False)]
    assert sorted(ObservedEviction.objects.values_list("pod", "job_name", "queue", "action")) == [
        ("vision/sweep-0", "sweep", "research", "preempt"),
        ("vision/victim-0", "victim", "research", "preempt"),
    ]
    assert (Interlude.objects.count(), Gap.objects.count()) == (2, 0)


def test_a_job_that_comes_and_goes_between_the_reading_of_podgroups_and_pods(kube, live, proxy):
    calls = count()
    proxy.fault = lambda path: "/pods?" in path and not next(calls) and brief_job(kube, "brief")
    sync(live)
    sync(live)
    assert logged("brief") == [(2, 0, True)]


def test_an_empty_kind_is_watched_only_for_the_owner_of_what_has_gone(kube, live, proxy, lists):
    def brief(api_version, kind, spec, owner=None):
        made = item(api_version, kind, "web", spec=spec)
        made["metadata"] |= {"namespace": "vision", "ownerReferences": refs(owner)}
        return kube.create(made)

    def refs(owner):
        if not owner:
            return []
        named = {key: owner[key] for key in ("apiVersion", "kind")}
        return [named | {"name": "web", "uid": owner["metadata"]["uid"], "controller": True}]

    containers = [{"name": "main", "image": "busybox"}]
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": containers}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template}
    deployment = brief("apps/v1", "Deployment", spec)
    replicas = brief("apps/v1", "ReplicaSet", spec, deployment)
    unrelated = brief("apps/v1", "StatefulSet", spec)
    group, pod = scenario.running("podgroup-1", 2)
    group["metadata"]["ownerReferences"] = refs(replicas)
    kube_objects.load(kube, [group, pod])
    delete(kube, pod, group, replicas, deployment, unrelated)

    assert lists() == set()
    watched = {re.findall(r"(\w+)\?", path)[0] for path, _ in proxy.calls if is_watch(path)}
    assert {"deployments", "replicasets"} <= watched
    assert "statefulsets" not in watched
    assert logged("web") == [(2, 0, True)]

    brief("apps/v1", "StatefulSet", spec)
    assert lists() == set()


@pytest.mark.sqlite_only
def test_under_random_churn_and_faults_the_snapshot_equals_a_fresh_list(kube, live, proxy):
    rng = random.Random(18)
    alive, made, numbers = {}, set(), count()

    def churn():
        name = f"x{rng.randrange(6)}"
        make = rng.choice([scenario.node, scenario.queue, job, job, quota])
        if (items := alive.get((make, name))) is None:
            items = alive[make, name] = job(name) if make is job else [make(name)]
            kube_objects.load(kube, items)
            made.update([next(numbers)] if make is job else [])
        elif rng.random() < 0.5:
            delete(kube, *reversed(alive.pop((make, name))))
        else:
            labels = {"metadata": {"labels": {"round": str(rng.random())}}}
            kube.request("PATCH", kube.path_of(rng.choice(items)), labels)

    def job(name):
        return scenario.running(name, 1)

    def quota(name):
        return item("v1", "ResourceQuota", name, "vision", spec={"hard": {"pods": "9"}})

    def some(odds, act):
        own = random.Random(rng.random())  # The proxy's threads draw in no fixed order.
        return lambda subject: act(subject) if own.random() < odds else None

    def cut():
        short = some(0.3, lambda line: line[: len(line) // 2])
        proxy.relay = lambda line: short(line) or line

    def fail(odds, reply, only_watches=True):
        wanted = is_watch if only_watches else bool
        proxy.fault = some(odds, lambda path: reply if wanted(path) else None)

    faults = [
        lambda: None,
        cut,
        lambda: fail(0.7, events()),
        lambda: fail(0.5, status(503)),
        lambda: fail(0.02, status(500), only_watches=False),
        lambda: make_check_due(live),
    ]
    for turn in range(16):
        if turn == 12:
            sync(live)  # Until events expire, no job is lost.
            assert LoggedJob.objects.filter(name__startswith="x").count() == len(made)
            faults = [lambda: fail(0.5, EXPIRED)]
        for _ in range(rng.randrange(10)):
            churn()
        rng.choice(faults)()
        failed = sync(live).sync_error
        proxy.fault, proxy.relay = lambda path: None, lambda line: line
        assert "500" in failed if failed else stored(live) == freshly_listed(live)
