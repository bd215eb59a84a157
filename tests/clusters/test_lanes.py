"""Questions wait for one another in turn, and nothing else waits for them."""

from contextlib import ExitStack
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from clusters.models import Task
from clusters.work import questions, schedule, turns
from clusters.work.lanes import QUESTIONS, Lane
from tests.support import scenario
from tests.support.process import is_listening, wait_for
from tests.support.tools import ROOT

SAMPLE = ROOT / "queuewarden/sample/cluster.yaml"


@pytest.mark.parametrize(
    ("asked", "slots", "order"),
    [
        pytest.param("a a a a b", 3, "a b a a a", id="a late question passes a backlog"),
        pytest.param("a a b b c c", 2, "a b c a b c", id="more users than slots"),
        pytest.param("a a A", 2, "A a a", id="a user's preview goes before their dry runs"),
    ],
)
def test_users_take_turns(cluster, asked, slots, order):
    lane, names = Lane("test", slots, QUESTIONS.kinds), {}
    for name in asked.split():
        owner, _ = User.objects.get_or_create(username=name.lower())
        kind = "preview" if name.isupper() else "dry-run"
        names[Task.objects.create(cluster=cluster, owner=owner, kind=kind).pk] = name
    started, running = [], []
    while len(started) < len(names):
        while len(running) < slots and (claimed := turns.claim_next(lane)):
            running.append(claimed)
            started.append(names[claimed])
        assert len({names[task].lower() for task in running}) > 1 or len(running) < slots
        Task.objects.filter(pk=running.pop(0)).update(status="done", finished_at=timezone.now())
    assert started == order.split()


def test_a_question_that_finds_no_slot_stays_due(cluster, admin_user, sent):
    scenario.synced(cluster, scenario.over_capability())
    task = questions.start_fixes(cluster, admin_user, "vision/train")
    with ExitStack() as taken:
        assert all(taken.enter_context(QUESTIONS.slot()) for _ in range(QUESTIONS.slots))
        questions.answer_in_turn(task.pk)
    assert Task.objects.get().status == "pending"

    schedule.dispatch()
    questions.answer_in_turn(dict(sent)["answer"])
    assert Task.objects.get().status == "done"


# In place of dry runs that are really slow, which would take the processor from other tests.
SLOW_DRY_RUNS = """
import time, django
django.setup()
from clusters.work import answers
answers.dry_run = lambda *_: time.sleep(600)
from celery.__main__ import main
main()
"""
ASK = """
from django.contrib.auth.models import User
from clusters.models import Job
from clusters.work import questions
from policies.models import Cluster
lab, viewer = Cluster.objects.get(), User.objects.create_user("viewer")
job = b"{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: a}, spec: {}}"
for _ in range(30):
    questions.start_dry_run(lab, viewer, [("job.yaml", job)])
print(Job.objects.first().key)
"""


def test_a_backlog_holds_up_nobody_else_under_gunicorns_and_celerys_own_commands(stack):
    stack.env |= {
        "QUEUEWARDEN_WORKER_PROCESSES": "1",
        "DJANGO_SETTINGS_MODULE": "queuewarden.settings",
    }
    web = f"gunicorn --config python:queuewarden.gunicorn --bind 127.0.0.1:{stack.port}"
    stack.add("web", web.split(), lambda: is_listening(stack.port))
    stack.add("worker", ["python", "-c", SLOW_DRY_RUNS, "--app", "queuewarden", "worker"])
    stack.add("beat", ["celery", "--app", "queuewarden", "beat"])
    stack.start()
    assert stack.api(
        "POST", "clusters/", data={"name": "lab"}, files={"dump": SAMPLE.read_bytes()}
    ).ok
    stack.wait_for("clusters/lab/jobs/", lambda page: page["results"])
    job = stack.python(ASK)

    task = stack.api("POST", f"clusters/lab/jobs/{job}/fixes/").json()["id"]
    stack.wait_for(f"tasks/{task}/", lambda found: found["status"] == "done")
    assert stack.api(
        "PATCH", "clusters/lab/policy/", json={"queues": {"default": {"weight": 7}}}
    ).ok
    stack.wait_for("clusters/lab/", lambda found: not found["freshness"]["policy_pending"])
    wait_for((stack.home / "beat-alive").exists, "beat")


LARGE_DRY_RUNS = """
import os, django
django.setup()
from clusters.work import answers
answers.dry_run = lambda *_: {"pid": os.getpid(), "bytes": len(b"x" * 300 * 2**20)}
from celery.__main__ import main
main()
"""


def test_a_process_that_has_grown_is_replaced_and_no_task_is_lost(stack):
    stack.env["DJANGO_SETTINGS_MODULE"] = "queuewarden.settings"
    stack.add("worker", ["python", "-c", LARGE_DRY_RUNS, "--app", "queuewarden", "worker"])
    stack.start()
    stack.api("POST", "clusters/", data={"name": "lab"}, files={"dump": SAMPLE.read_bytes()})
    stack.wait_for("clusters/lab/jobs/", lambda page: page["results"])
    job = "{apiVersion: scheduling.volcano.sh/v1beta1, kind: PodGroup, metadata: {name: a}}"
    ask = {"data": job, "headers": {"Content-Type": "application/yaml"}}
    tasks = [stack.api("POST", "clusters/lab/dry-run/", **ask).json()["id"] for _ in range(4)]

    done = [stack.wait_for(f"tasks/{task}/", lambda found: found["result"]) for task in tasks]
    assert len({task["result"]["pid"] for task in done}) == len(tasks)
    wait_for(lambda: not any(Path(f"/proc/{t['result']['pid']}").exists() for t in done), "exits")
    assert "ERROR" not in stack.worker.output()
