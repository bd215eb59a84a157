import json
import threading
from io import StringIO

import pytest
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import OperationalError, connection, transaction

from api.extender import views
from clusters.extender import calls
from clusters.extender.models import Extender
from clusters.extender.secrets import rotate_url
from policies import edits
from policies.accounts.tokens import issue_token
from policies.models import Cluster
from tests.support.capped_cluster import NODE, fallbacks, sync
from tests.support.devices import GPU, guest, pending, running
from tests.support.extender_calls import (
    BODIES,
    ExtenderCaller,
    basic,
    job_body,
    predicate_body,
    recorded,
)

OVER = pending("a", f"{GPU}=5")
NO_OBJECTION = {
    "jobEnqueueable": {"status": 0},
    "jobEnqueued": {},
    "onSessionOpen": {},
    "onSessionClose": {},
    "predicate": {"status": "", "code": 0},
    "preemptable": {"status": 0},
    "reclaimable": {"status": 0},
    "queueOverused": {"overused": False},
}


def test_every_recorded_body_is_answered(cluster, volcano):
    sync(cluster)
    replies = {path.stem: volcano.call(path.stem, path.read_bytes()) for path in BODIES.iterdir()}
    assert replies == NO_OBJECTION
    assert fallbacks() == {}
    assert volcano.post("bind", {}).status_code == 404


def test_every_other_credential_gets_401(cluster, volcano, client):
    other = Cluster(name="other", context="test")
    edits.save(other, author="a test")
    user = User.objects.create_superuser("operator", password="a password")
    _, token = issue_token(user)
    secret = volcano.url.password
    wrong = [
        *("", "Basic", "Basic ???", "Basic /w==", basic("volcano", ""), basic("operator", secret)),
        *(f"Bearer {token}", f"Bearer {secret}", basic("volcano", token)),
        *(basic("operator", "a password"), ExtenderCaller(rotate_url(other)).authorization),
    ]
    replies = [volcano.post("onSessionClose", {}, Authorization=value) for value in wrong]
    assert {reply.status_code for reply in replies} == {401}
    client.force_login(user)
    assert client.post("/extender/prod/onSessionClose").status_code == 401
    for name in ("missing", "other", "%00"):
        elsewhere = ExtenderCaller(volcano.url._replace(path=f"/extender/{name}/").geturl())
        assert elsewhere.post("onSessionClose", {}).status_code == 401


def test_the_secret_opens_nothing_else(volcano, client):
    for value in (volcano.authorization, f"Bearer {volcano.url.password}"):
        for path in ("/api/v1/clusters/", "/metrics"):
            assert client.get(path, headers={"Authorization": value}).status_code == 401


def test_the_command_rotates_the_secret_and_keeps_only_a_digest(volcano):
    output = StringIO()
    call_command("cluster", "extender-url", "prod", stdout=output)
    new = ExtenderCaller(output.getvalue().strip())
    assert [s.post("onSessionClose", {}).status_code for s in (volcano, new)] == [401, 200]
    assert new.url.password not in str(Extender.objects.values().get())


def spoilt(*path, value):
    body = part = job_body(*OVER)
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    return json.dumps(body)


MALFORMED = {
    "empty": "",
    "cut off": json.dumps(recorded("jobEnqueueable"))[:500],
    "a list": "[]",
    "no job": "{}",
    "a null job": '{"job": null}',
    "not UTF-8": b'{"job": {"Queue": "\xff"}}',
    "a bad quantity": spoilt("job", "PodGroup", "spec", "minResources", GPU, value="many"),
    "a negative one": spoilt("job", "PodGroup", "spec", "minResources", GPU, value="-1"),
    "a long UID": spoilt("job", "PodGroup", "metadata", "uid", value="u" * 300),
    "a pod that is none": spoilt("job", "Tasks", "Pod-a-0", "Pod", value=3),
}


@pytest.mark.parametrize("body", MALFORMED.values(), ids=MALFORMED)
def test_a_malformed_body_gets_400(cluster, volcano, body):
    sync(cluster)
    assert [volcano.post(v, body).status_code for v in ("jobEnqueueable", "predicate")] == [400] * 2
    assert fallbacks() == {}


def test_without_fresh_data_it_raises_no_objection_and_counts_that(cluster, volcano, wait, client):
    holder = running("b", f"{GPU}=8", queue="default")
    refused = predicate_body(guest("g")[1], NODE, holder[1])
    assert volcano.lets_through(*OVER)
    sync(cluster, *holder)
    assert not volcano.lets_through(*OVER)
    assert volcano.call("predicate", refused)["status"]
    wait(61)
    assert volcano.lets_through(*OVER)
    assert volcano.call("predicate", refused) == NO_OBJECTION["predicate"]

    assert fallbacks() == {"no-data": 1, "stale": 2}
    _, token = issue_token(User.objects.create_superuser("operator"))
    metrics = client.get("/metrics", headers={"Authorization": f"Bearer {token}"}).text
    assert 'queuewarden_extender_fallbacks_total{cause="stale",cluster="prod"} 2' in metrics


def test_rules_that_cannot_be_read_stop_nothing(cluster, volcano):
    sync(cluster)
    Extender.objects.update(edition="of another release", rules=b"{}")
    assert volcano.lets_through(*OVER)
    assert fallbacks() == {"error": 1}


def test_a_database_that_is_away_stops_nothing_and_is_counted_afterwards(cluster, volcano):
    def refuse(*_):
        raise OperationalError("connection refused")

    sync(cluster)
    with connection.execute_wrapper(refuse):
        assert volcano.lets_through(*OVER)
    assert not volcano.lets_through(*OVER)
    assert fallbacks() == {"error": 1}


def test_a_body_past_the_limit_is_not_read(cluster, volcano, monkeypatch):
    sync(cluster)
    monkeypatch.setattr(views, "MAX_BODY_BYTES", 1000)
    assert volcano.lets_through(*OVER)
    assert fallbacks() == {"too-large": 1}


@pytest.mark.django_db(transaction=True)
def test_it_does_not_wait_for_a_lock_that_is_kept(cluster, volcano):
    sync(cluster)
    held, release = threading.Event(), threading.Event()

    def keep_the_lock():
        with transaction.atomic():
            Extender.objects.update(asked_at=None)
            held.set()
            release.wait(60)
        connection.close()

    writer = threading.Thread(target=keep_the_lock)
    writer.start()
    try:
        assert held.wait(60)
        assert not volcano.lets_through(*OVER), "A refusal needs no lock"
        assert volcano.lets_through(*pending("b", f"{GPU}=1"))
    finally:
        release.set()
        writer.join()
    volcano.call("onSessionClose", {})
    assert fallbacks() == {"busy": 1}


def test_names_that_cannot_be_checked_do_not_pile_up(cluster, volcano, monkeypatch):
    def refuse(*_):
        raise OperationalError("connection refused")

    monkeypatch.setattr(calls, "MAX_UNCHECKED", 3)
    sync(cluster)
    with connection.execute_wrapper(refuse):
        for number in range(5):
            other = ExtenderCaller(volcano.url.geturl().replace("/prod/", f"/other-{number}/"))
            assert other.lets_through(*OVER)
            assert volcano.lets_through(*OVER)
    assert not volcano.lets_through(*OVER)
    assert fallbacks() == {"error": 5}
    assert (list(calls._unchecked), calls._counts) == (["other-3", "other-4"], {})
