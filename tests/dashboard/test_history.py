"""The Usage and Replay pages, on the demo's first run."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clusters.models import Task, UsageSample
from clusters.work import replays
from policies.links import queue_url
from policies.models import Cluster, Revision
from tests.support import scenario
from tests.support.admin_forms import Browser
from tests.support.history import group, hourly_cluster, look, pod
from tests.support.pages import links, words, work

USAGE, REPLAY = "/clusters/demo/usage/", "/clusters/demo/replay/"


def test_usage_shows_made_up_history_and_exports_it(viewer, demo):
    reply = viewer.get(USAGE)
    text, total = words(reply), reply.context["usage"].total
    assert "Made-up history" in text
    assert "Share received against entitlement" in text
    assert "was not seen" not in text
    assert all([total.cost, total.idle_hours, total.lost_hours, total.p90_wait_seconds])
    targets = dict(links(reply))
    assert "ada" in viewer.read(targets["User"])
    assert viewer.get(targets["This table as CSV"]).content.count(b",true\r\n") >= 5
    assert viewer.get(targets["Its jobs as CSV"]).content.count(b"\n") > 500
    assert "Nothing is known of its use" in viewer.read(f"{USAGE}?from=2020-01-01&to=2020-01-31")
    assert "must end after it begins" in viewer.read(f"{USAGE}?from=2020-02-01&to=2020-01-01")


def test_usage_of_a_period_without_length_says_that_nothing_is_known(viewer, prod):
    text = viewer.read("usage/?from=2999-01-01")
    assert "Nothing is known of this period" in text
    assert "Who used what." in text


@pytest.mark.sqlite_only
def test_a_form_in_the_admin_is_tried_on_last_week(admin, demo, monkeypatch):
    shares = []
    answer = replays.answer
    monkeypatch.setattr(replays, "PROGRESS_EVERY_SECONDS", 0)
    monkeypatch.setattr(replays, "answer", lambda *given: answer(*given[:2], shares.append))
    revisions = Revision.objects.count()
    form = Browser(admin.user).open(queue_url(Cluster.objects.get(), "vision"))
    waiting = form.press("_preview", {"capability:nvidia.com/gpu": "8"}).press("_replay")
    assert "Waiting for a worker" in waiting.text
    work()

    text = waiting.reload().text
    assert "vision Loses" in text
    assert "Jobs that lose most" in text
    assert shares == sorted(shares)
    assert 0 < shares[len(shares) // 2] < 1
    assert Revision.objects.count() == revisions


def test_a_csv_is_replayed_and_a_forgotten_file_is_asked_for_again(viewer, prod):
    text = b"name,queue,submit_seconds,duration_seconds,nvidia.com/gpu\nhuge,research,0,60,99\n"
    reply = viewer.post("replay/", {"jobs": SimpleUploadedFile("jobs.csv", text)})
    work()
    assert "Jobs that never start 1 default/huge" in viewer.read(f"/tasks/{Task.objects.get().pk}/")
    again = {"source": reply.context["form"]["source"].value()}
    assert "Choose the file" in words(viewer.post("replay/", again))
    assert "no job that ran" in words(viewer.post("replay/", {"to": "2020-01-01"}))


def test_prices_are_typed_in_the_admin_and_get_a_revision(admin, prod):
    form = Browser(admin.user).open(f"/admin/policies/cluster/{prod.pk}/change/")
    assert "as a name and a number" in form.press(prices="H100: $3,20").errors["prices"]
    assert form.press(prices="H100: 3.20\r\n\r\nGPU = 1", user_key="who").saved
    revision = prod.revisions.first()
    assert revision.document["prices"] == {"GPU": 1, "H100": 3.2}
    assert {entry["field"] for entry in revision.difference} == {
        "price of GPU",
        "price of H100",
        "user key",
    }


def test_the_preview_pages_form_is_tried_with_all_its_fields(viewer):
    cluster = hourly_cluster()
    look(cluster, 0)
    look(cluster, 2, [group("j"), pod("j", 0.5, ended=1.5)])
    queue = {**scenario.queue(gpus=1), "metadata": {"name": "research"}}
    typed = {"policy": "", "conf": "", "manifests": json.dumps(queue), "to_version": "1.15"}
    assert "1 job would no longer start" in viewer.ask("replay/", typed)
    assert "not a label selector" in words(viewer.post("replay/", {"drain": "a b"}))


def test_made_up_history_keeps_within_each_queues_capability(demo):
    samples = UsageSample.objects.filter(queue__in=("vision", "llm")).values_list(
        "allocated", "limit"
    )
    assert max(used.get(scenario.GPU, 0) / limit[scenario.GPU] for used, limit in samples) == 1
