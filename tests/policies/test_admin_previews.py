"""A save whose harm is not known yet waits for confirmation, and loses nothing."""

from datetime import timedelta

import pytest
from django.db.models import F

from clusters.models import Task
from clusters.work import answers, questions, schedule
from policies import edits, previews
from policies.accounts import throttle
from policies.admin import review
from policies.links import queue_url
from policies.models import Cluster, QueuePolicy
from tests.support.policy_cluster import GPU
from tests.support.tasks import answer

STALLS = {f"capability:{GPU}": "1"}


@pytest.fixture
def page(cluster, browser):
    return browser.open(queue_url(cluster, "serving"))


@pytest.fixture
def sent(monkeypatch):
    """Every cluster counts as large. These are the tasks that a worker would get."""
    tasks = []
    monkeypatch.setattr(questions, "SMALL_SNAPSHOT_BYTES", 0)
    monkeypatch.setattr(previews, "WAIT_SECONDS", 0)
    monkeypatch.setattr(schedule, "_publish", lambda _, task_id: not tasks.append(task_id))
    return tasks


def run_out_of_memory(*_):
    raise MemoryError


@pytest.mark.parametrize(("typed", "saved"), [(STALLS, False), ({"weight": "2"}, True)])
def test_a_large_clusters_save_waits_for_a_worker(page, sent, monkeypatch, typed, saved):
    monkeypatch.setattr(previews, "WAIT_SECONDS", 600)
    monkeypatch.setattr(previews.time, "sleep", lambda _: answer(sent.pop()))
    answered = page.press("_save", typed)
    assert (answered.saved, "Jobs that stall" in answered.text) == (saved, not saved)
    assert Task.objects.get().status == "done"


def test_a_slow_preview_is_started_once_and_picked_up_later(page, sent):
    waiting = page.press("_save", STALLS).press("_preview")
    assert "No worker has finished" in waiting.text
    [task_id] = sent
    answer(task_id)
    assert "Jobs that stall" in waiting.press().text
    assert not QueuePolicy.objects.exists()

    Task.objects.update(finished_at=F("finished_at") - timedelta(hours=1))
    assert "No worker has finished" in waiting.press().text
    assert len(sent) == 2


def test_a_save_needs_no_worker(page, sent):
    assert page.press(weight="2").press("_confirm").saved
    assert QueuePolicy.objects.get().weight == 2


def test_a_preview_that_fails_asks_for_confirmation(page, monkeypatch):
    monkeypatch.setattr(answers, "preview", run_out_of_memory)
    asked = page.press(weight="2")
    assert "The preview failed" in asked.text
    assert asked.press("_confirm").saved


def test_one_that_fails_in_a_worker_is_tried_again(page, sent, monkeypatch):
    monkeypatch.setattr(answers, "preview", run_out_of_memory)
    waiting = page.press(weight="2")
    with pytest.raises(MemoryError):
        answer(sent.pop())
    assert "The preview failed" in waiting.press().text
    assert "No worker has finished" in waiting.press().text


@pytest.mark.parametrize("button", ["_preview", "_save"])
def test_previews_and_checks_are_throttled(page, monkeypatch, button):
    monkeypatch.setattr(throttle, "PER_MINUTE", 1)
    refused = page.press("_save", STALLS).press(button)
    assert "too many previews" in refused.text
    assert refused.press("_confirm").saved
    assert QueuePolicy.objects.get().override.capability == {GPU: 1}


def test_in_apply_mode_a_save_that_was_overtaken_is_previewed_again(cluster, page, monkeypatch):
    Cluster.objects.update(mode="apply")
    previewed = []

    def overtaken(wanted, user):
        previewed.append(set(wanted[0].sides[1].queues))
        edits.patch_policy(cluster, {"queues": {"speech": {"weight": 3}}}, author="a test")
        return previews.make_previews(wanted, user)

    monkeypatch.setattr(review, "make_previews", overtaken)
    assert page.press(weight="2").saved
    assert previewed == [{"serving"}, {"serving", "speech"}]
