"""Syncs from the real API server."""

import gzip
import json
import signal
from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone

from clusters.kube import client, listing
from clusters.models import StoredSnapshot
from clusters.work.inputs import load_snapshot
from clusters.work.sync import sync_cluster
from tests.support import kube_objects, scenario
from tests.support.process import free_port, wait_for
from tests.support.proxy import status
from tests.support.scenario import item, state_of, verdicts
from tests.support.syncs import account_without, findings, sync

HELD = {"sweep": "running", "train": "held"}


@pytest.fixture
def live(cluster, kube, kubeconfig, proxy):
    kube_objects.load(kube, scenario.over_capability())
    kube.write_kubeconfig(kubeconfig, url=proxy.url)
    return cluster


def test_lists_are_paged_compressed_and_in_order(live, kube, proxy, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    pods = [scenario.pod(f"other-{number}", 0, on="gpu-1") for number in range(4)]
    # The API server compresses only long replies.
    pods[0]["metadata"]["annotations"]["padding"] = "x" * 200_000
    kube_objects.load(kube, pods)

    state = sync(live)

    assert (state.stale_cause, state.counts["pods"], verdicts(live)) == ("", 5, HELD)
    paths = [path.partition("?")[0].rpartition("/")[2] for path, _ in proxy.calls]
    assert paths[:5] == ["queues", "podgroups", "pods", "pods", "pods"]
    assert len(json.loads(gzip.decompress(proxy.calls[2][1]))["items"]) == 2


def test_an_account_that_may_only_read_is_enough_and_nothing_else_is_asked(live, kube, kubeconfig):
    name, token = account_without(kube)
    kube.write_kubeconfig(kubeconfig, token)

    assert sync(live).stale_cause == ""
    assert {verb for verb, _ in kube.requests_by(name)} == {"list", "watch"}
    assert [uri for _, uri in kube.requests_by(name) if "secrets" in uri] == []


def test_no_other_configmap_is_read_and_no_environment_is_kept(live, kube, proxy):
    chatty = scenario.pod("chatty", 0, on="gpu-1")
    chatty["spec"]["containers"][0] |= {"env": [{"name": "KEY", "value": "hunter2"}]}
    kube_objects.load(
        kube, [chatty, item("v1", "ConfigMap", "app", "vision", data={"a": "s3cret"})]
    )

    state = sync(live)

    assert state.conf_source == "volcano-system/volcano-scheduler-configmap"
    assert not any(b"s3cret" in body for _, body in proxy.calls)
    assert "hunter2" not in repr(load_snapshot(live))


def test_the_scheduler_pod_names_conf_and_version(live, kube, proxy):
    container = {
        "image": "volcanosh/vc-scheduler:v1.15.0",
        "args": ["--scheduler-conf=/conf/volcano-scheduler.conf"],
        "volumeMounts": [{"name": "conf", "mountPath": "/conf"}],
    }
    spec = {"containers": [container], "volumes": [{"name": "conf", "configMap": {"name": "ours"}}]}
    pod = item("v1", "Pod", "scheduler", "volcano-system", spec=spec, status={"phase": "Running"})
    pod["metadata"]["labels"] = {"app": "volcano-scheduler"}
    kube_objects.load(kube, [pod, scenario.conf("ours", "actions: allocate\n")])

    state = sync(live)

    assert (state.volcano_version, state.release) == ("v1.15.0", "1.15")
    assert (state.conf_source, state.scheduler_conf) == (
        "volcano-system/ours",
        "actions: allocate\n",
    )
    assert [path for path, _ in proxy.calls if "configmaps" in path] == [
        "/api/v1/namespaces/volcano-system/configmaps?fieldSelector=metadata.name%3Dours",
        "/api/v1/configmaps?fieldSelector=metadata.name%3Dvolcano-vgpu-device-config",
    ]


def test_without_the_scheduler_pod_it_says_what_was_assumed(live):
    assert "volcano-scheduler-configmap" in " ".join(sync(live).assumptions)


def test_every_missing_permission_is_named(live, kube, kubeconfig):
    good = sync(live)
    _, token = account_without(kube, "pods", "podgroups", "configmaps")
    kube.write_kubeconfig(kubeconfig, token)

    state = sync(live)

    assert state.stale_cause == (
        "Forbidden: the account lacks the permission to list "
        "podgroups.scheduling.volcano.sh, pods, configmaps."
    )
    assert (state.observed_at, verdicts(live)) == (good.observed_at, HELD)


def test_a_forbidden_optional_kind_is_a_finding_and_counts_as_not_read(live, kube, kubeconfig):
    kube.write_kubeconfig(kubeconfig, account_without(kube, "rayjobs")[1])

    assert sync(live).stale_cause == ""
    assert [f["evidence"]["resource"] for f in findings(live, "kind-forbidden")] == [
        "rayjobs.ray.io"
    ]
    assert {"RayJob", "RayCluster"} & load_snapshot(live).kinds_read == {"RayCluster"}


@pytest.fixture
def uninstall(kube):
    removed = []

    def remove(kind, name):
        removed.append(kind)
        path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"
        kube.request("DELETE", path)
        wait_for(lambda: kube.session.get(kube.url + path).status_code == 404, f"{kind} to go")
        base = kube.url + listing.KINDS[kind].path
        wait_for(lambda: kube.session.get(base).status_code == 404, f"{kind} not to be served")

    yield remove
    kube.install_definitions(*removed)


def test_absent_kinds(live, kube, kubeconfig, uninstall):
    uninstall("RayJob", "rayjobs.ray.io")
    uninstall(
        "ServiceProfileDescriptor", "serviceprofiledescriptors.workload.katalyst.kubewharf.io"
    )
    assert (sync(live).stale_cause, verdicts(live)) == ("", HELD)

    # A role written for this cluster leaves them out, and so is answered 403.
    _, token = account_without(kube, "rayjobs", "serviceprofiledescriptors")
    kube.write_kubeconfig(kubeconfig, token)
    assert (sync(live).stale_cause, findings(live, "kind-forbidden")) == ("", [])

    uninstall("PodGroup", "podgroups.scheduling.volcano.sh")
    assert sync(live).stale_cause.startswith("Volcano is not installed")
    assert verdicts(live) == HELD


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        pytest.param(status(500, "etcdserver: no leader"), "500: etcdserver: no leader", id="500"),
        pytest.param((502, {}, b"<html>\xff"), "answered 502.", id="a gateway's page"),
        pytest.param((200, {}, b"<html>Log in"), "is not a Kubernetes list", id="a login page"),
        pytest.param((200, {"Content-Length": 99}, b"{"), "closed the connection", id="cut off"),
        pytest.param(status(410), "pods expired 4 times", id="410 every time"),
        pytest.param(status(401), "does not accept the credentials", id="401 every time"),
    ],
)
@pytest.mark.sqlite_only
def test_a_failed_sync_keeps_the_last_result_until_one_works(live, proxy, reply, cause):
    good = sync(live)
    proxy.fault = lambda path: reply if "/pods" in path else None

    state = sync(live)
    assert cause in state.stale_cause
    assert (state.observed_at, verdicts(live)) == (good.observed_at, HELD)

    proxy.fault = lambda path: None
    state = sync(live)
    assert (state.stale, state.failing_since) == (False, None)
    assert state.observed_at > good.observed_at


def test_a_refused_connection(live, kube, kubeconfig):
    url = f"https://127.0.0.1:{free_port()}"
    kube.write_kubeconfig(kubeconfig, url=url)
    assert sync(live).stale_cause == f"The API server at {url} refused the connection."


def test_a_server_that_hangs_times_out_and_is_then_spared(live, kube, kubeconfig, monkeypatch):
    monkeypatch.setattr(client, "CONNECT_SECONDS", 0.5)
    live.sync_interval_seconds = 1
    live.save()
    kube.write_kubeconfig(kubeconfig)
    kube.apiserver.popen.send_signal(signal.SIGSTOP)
    try:
        state = sync(live)
    finally:
        kube.apiserver.popen.send_signal(signal.SIGCONT)

    assert "timed out" in state.stale_cause
    assert state.interval_seconds == 4 * state.sync_seconds >= 2
    assert state.next_sync_at >= state.attempted_at + timedelta(
        seconds=5 * state.sync_seconds - 0.01
    )


def test_an_expired_continue_token_starts_the_list_over(live, kube, proxy, monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 1)
    kube_objects.load(kube, [scenario.group("early", 1)])
    expired = []

    def fault(path):
        if "/podgroups" in path and not path.endswith("continue=") and not expired:
            # It was on the first page, so it would linger if that page were kept.
            expired.append(kube.request("DELETE", kube.path_of(scenario.group("early", 1))))
            return status(410, "The provided continue parameter is too old")
        return None

    proxy.fault = fault
    assert (sync(live).stale_cause, verdicts(live), len(expired)) == ("", HELD, 1)


def test_a_short_retry_after_is_waited_out_within_the_sync(live, proxy):
    calls = count()
    proxy.fault = lambda path: None if next(calls) else status(429, **{"Retry-After": 1})

    state = sync(live)

    assert (state.stale_cause, verdicts(live)) == ("", HELD)
    assert state.sync_seconds >= 1


def test_a_long_retry_after_puts_off_the_next_sync(live, proxy):
    proxy.fault = lambda path: status(429, **{"Retry-After": 600})

    state = sync(live)

    assert ("429" in state.stale_cause, len(proxy.calls)) == (True, 1)
    assert state.next_sync_at > timezone.now() + timedelta(seconds=500)


def test_a_token_that_was_rotated_during_the_sync_is_read_again(live, kube, kubeconfig, proxy):
    kube.write_kubeconfig(kubeconfig, "revoked", url=proxy.url)
    proxy.fault = lambda path: kube.write_kubeconfig(kubeconfig, url=proxy.url) and None

    assert (sync(live).stale_cause, verdicts(live)) == ("", HELD)
    assert json.loads(proxy.calls[0][1])["code"] == 401


def test_one_malformed_object_is_a_finding_and_the_rest_is_evaluated(live, kube):
    odd = scenario.group("odd", 1)
    odd["spec"]["minResources"] = {"cpu": "1e1.5"}  # The definition's pattern lets it through.
    kube_objects.load(kube, [odd])

    assert (sync(live).stale_cause, verdicts(live)) == ("", HELD)
    [finding] = findings(live, "malformed-object")
    assert "vision/odd" in finding["message"]
    assert "minResources" in finding["message"]


def test_a_sync_that_is_delivered_twice_reads_once(live, proxy):
    state = sync(live)
    proxy.calls.clear()
    sync_cluster(live.pk)
    assert (proxy.calls, state_of(live).observed_at) == ([], state.observed_at)


def test_status_updates_that_do_not_matter_leave_the_snapshot_alone(live, kube):
    before = sync(live)
    heartbeat = {"type": "Ready", "status": "True", "lastHeartbeatTime": "2026-02-02T00:00:00Z"}
    kube.request("PATCH", "/api/v1/nodes/gpu-1/status", {"status": {"conditions": [heartbeat]}})

    after = sync(live)

    assert after.observed_at > before.observed_at
    assert (after.snapshot_digest, StoredSnapshot.objects.count()) == (before.snapshot_digest, 1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(None, "No configuration found", id="missing"),
        pytest.param("users: [token: hunter2", "not valid YAML", id="cut off"),
        pytest.param("just words", "cannot be used", id="not a mapping"),
    ],
)
def test_an_unusable_kubeconfig(cluster, kubeconfig, text, cause):
    if text:
        kubeconfig.write_text(text)
    stale_cause = sync(cluster).stale_cause
    assert cause in stale_cause
    assert "hunter2" not in stale_cause
