"""What each page says, and what all of them keep to."""

import html
import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from clusters.models import ClusterState, Job
from clusters.work.evaluation import evaluate_cluster
from clusters.work.registry import add_cluster, replace_dump
from policies import edits
from tests.support import scenario
from tests.support.pages import PAGES, dumped, words
from tests.support.scenario import admitted, conf, group, node, priority, queue, running, synced
from tests.support.tools import ROOT

DETAILS = ["queues/research/", "jobs/vision/train/"]

DEMO_SAYS = {
    "": [
        "Waiting longest",
        "lr-sweep Idle 2 GPUs",
        "llm/ablation for llm/release-eval",
    ],
    "queues/": ["nvidia.com/gpu 8 of 12", "of a cap of 6 GPUs Advice only"],
    "queues/vision/": ["Waiting order", "Reserved 2", "Capability 12"],
    "jobs/vision/segmenter-5e1c/": [
        "Requested 4 GPUs Available 2 GPUs Short 2 GPUs Real capability 12",
        "vision/detector 8 vision/lr-sweep Idle 2",
        "pod group is not ready",
    ],
    "jobs/speech/tts-train/": ["Most on one node 2 GPUs", "Unused on its nodes 6"],
    "jobs/research/rl-agents-c82f/": ["Queue is at its accelerator cap", "Advice only"],
    "jobs/search/embed/": ["Holders that do not consent Counted search/ranker 2 devices"],
    "findings/": ["Evidence for idle-reservation"],
    "evictions/": ["Pod ablation-0 on h100-"],
    "accelerators/": ["Add a mapping for xilinx.com/fpga", "Most unused on one node"],
    "accelerators/nodes/": ["2 unused 3 nodes", "Cordoned"],
    "accelerators/sharing/": [
        "Katalyst itself does not read this flag yet",
        "Consent would open 2",
        "The descriptor suggest allows sharing",
    ],
    "accelerators/ray/": ["True total 0.5 GPUs KubeRay’s desiredGPU 0", "num-gpus: '1'"],
    "settings/": ["extender.ignorable: true", "at the end of tier 2", "admitted over their caps"],
}


def test_the_demo_answers_on_each_page_and_its_links_lead_somewhere(admin, demo):
    links = set()
    for path, phrases in DEMO_SAYS.items():
        reply = admin.get(f"/clusters/demo/{path}")
        text = words(reply)
        assert [phrase for phrase in [*phrases, "Dump uploaded"] if phrase not in text] == [], text
        links |= set(re.findall(r'<a [^>]*href="(/[^"#]*)', reply.content.decode()))
    assert len(links) > 40
    for link in links:
        admin.get(html.unescape(link))


def test_before_the_first_result_each_page_says_so(viewer, live):
    assert [path for path in PAGES if "No data yet" not in viewer.read(path)] == []


def test_a_cluster_that_was_never_read_is_not_called_stale(viewer, live):
    ClusterState.objects.update(sync_error="It may not list pods.")
    for text in (viewer.read(""), words(viewer.get("/clusters/"))):
        assert ("Not read" in text, "Stale" in text) == (True, False)


def test_when_a_sync_fails_each_page_keeps_the_result_and_gives_the_cause(viewer, live):
    synced(live, scenario.over_capability())
    assert "every 15 s" in viewer.read("")
    ClusterState.objects.update(sync_error="It may not list pods.")
    for path in {*PAGES, *DETAILS} - {"age/"}:
        assert "This is the last good result. It may not list pods." in viewer.read(path), path
    assert "train vision Held" in viewer.read("jobs/")


def test_a_saved_policy_is_marked_until_it_is_evaluated(viewer, prod):
    scenario.set_capability(prod, 8)
    assert "Policy has changed" in viewer.read("")
    evaluate_cluster(prod.pk)
    assert "Policy has changed" not in viewer.read("")
    assert "Policy Cluster capability of nvidia.com/gpu 8 6" in viewer.read("queues/research/")
    assert "research Drift" in viewer.read("queues/")


def test_the_first_page_follows_the_number_of_clusters(admin, viewer):
    assert "queuewarden dump" in admin.read("/")
    assert "Only an admin can add one" in viewer.read("/")
    dumped(scenario.over_capability(), "alpha")
    assert admin.get("/").redirect_chain == [("/clusters/alpha/", 302)]
    omega = dumped([node(), conf(), queue()], "omega")
    ClusterState.objects.filter(cluster=omega).update(sync_error="It timed out.")
    text = admin.read("/").partition("Coming evictions")[2]
    assert text.index("It timed out.") < text.index("alpha")


def test_evictions_that_happened_mark_an_inferred_cause(viewer, live):
    urgent = admitted("urgent", 8, priorityClassName="high")
    urgent[1]["spec"]["priority"] = 10
    base = [node(), conf(), queue(), priority("high", 10), *urgent]
    victim, its_pod = running("sweep", 8)
    synced(live, [*base, victim, its_pod])
    assert "vision/sweep for vision/urgent" in viewer.read("evictions/")
    synced(live, [*base, victim])
    happened = viewer.read("evictions/").partition("Really happened")[2]
    assert "vision/sweep for vision/urgent Inferred" in happened


def test_text_from_a_cluster_stays_text(admin):
    markup = '<img src=x onerror="alert(1)">'
    held = group(markup, 4, queue=markup)
    held["status"]["conditions"] = [{"type": "Unschedulable", "status": "True", "message": markup}]
    dumped([node(markup), conf(text=f"# {markup}\n{scenario.CONF}"), queue(markup, gpus=2), held])
    job = reverse("dashboard:job", args=["prod", "vision", markup])
    named = [job, reverse("dashboard:queue", args=["prod", markup]), f"jobs/?q={markup}"]
    for path in [*PAGES, *named, f"jobs/?queue={markup}", f"queues/?q={markup}"]:
        assert "<img src=x" not in admin.get(path).content.decode(), path
    assert f"Volcano’s own message {markup}" in admin.read(job)


@pytest.mark.parametrize(
    ("path", "status"),
    [
        pytest.param("/clusters/other/", 404, id="no such cluster"),
        pytest.param("jobs/vision/other/", 404, id="no such job"),
        pytest.param("queues/other/", 404, id="no such queue"),
        pytest.param("jobs/?q=%00", 404, id="a NUL, which PostgreSQL refuses"),
        pytest.param("evictions/?before=soon", 404, id="a page that is no number"),
        pytest.param(f"evictions/?before={'9' * 30}", 200, id="a page beyond any number"),
        pytest.param("queues/?after=gone", 200, id="a page after a deleted queue"),
        pytest.param("queues/research/?period=1y&resource=x", 200, id="unknown chart choices"),
    ],
)
def test_a_mistyped_address(viewer, prod, path, status):
    assert "Queuewarden" in words(viewer.get(path, status))


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/cases/reports").glob("*.yaml")), ids=lambda path: path.stem
)
def test_a_reported_situation_is_shown_with_every_reason(viewer, path):
    evaluate_cluster(add_cluster("prod", dump=[(path.name, path.read_bytes())]).pk)
    shown = viewer.read("jobs/")
    for job in Job.objects.exclude(verdict="running")[:3]:
        assert job.report["summary"] in shown
        text = viewer.read(f"jobs/{job.key}/")
        expected = [reason["message"] for reason in job.report["reasons"]]
        assert [part for part in expected + job.report["not_modelled"] if part not in text] == []


def test_the_number_of_queries_does_not_grow_with_the_cluster(admin, prod):
    def queries(path):
        with CaptureQueriesContext(connection) as captured:
            admin.get(path)
        return len(captured)

    def override(*names):
        patch = {"queues": {name: {"capability": {"cpu": 9}} for name in names}}
        edits.patch_policy(prod, patch, author="a test")
        evaluate_cluster(prod.pk)

    override("research")
    few = {path: queries(path) for path in PAGES + DETAILS}
    many = scenario.over_capability()
    for n in range(60):
        many += [node(f"n-{n}"), queue(f"team-{n}", gpus=1), group(f"j-{n}", 2, queue=f"team-{n}")]
        many += [group(f"held-{n}", 4), *running(f"small-{n}", 0)]
    replace_dump(prod, scenario.as_dump(many))
    override(*(f"team-{n}" for n in range(60)))
    assert {path: queries(path) for path in few} == few


@pytest.mark.parametrize(("failures", "status"), [(1, "4 attempts left"), (5, "Locked out")])
def test_failed_logins_say_who_is_locked_out(admin, client, failures, status):
    for _ in range(failures):
        client.post("/login/", {"username": "eve", "password": "wrong"})
    assert f"eve {status} 127.0.0.1" in admin.read("/admin/axes/accessattempt/")
