""" "Enforced" is said only while the scheduler's calls succeed."""

import threading

import pytest
from django.db import connection, transaction
from django.utils import timezone

from clusters.extender.models import Extender
from clusters.extender.secrets import rotate_url
from clusters.extender.setup import setup_for
from clusters.models import ClusterState, Job
from clusters.work.evaluation import evaluate_cluster
from policies import edits
from policies.models import Cluster
from tests.support.capped_cluster import conf_with_extender, fallbacks, findings, sync
from tests.support.devices import GPU, group, pending
from tests.support.extender_calls import ExtenderCaller, basic, job_body
from tests.support.process import wait_for

CONF = conf_with_extender(predicateVerb="predicate")
OVER = pending("a", f"{GPU}=5")
ENFORCED = (True, "held", [])


def call(volcano, secret=None):
    headers = {"Authorization": basic("volcano", secret)} if secret else {}
    return volcano.post("jobEnqueueable", job_body(*OVER), **headers).status_code


def standing(cluster):
    """The flags as they are at once, and then what a worker makes of the snapshot that it has."""
    flags = Cluster.objects.values_list("caps_enforced", "consent_enforced").get()
    assert flags[0] == flags[1] == setup_for(cluster).caps.startswith("enforced")
    evaluate_cluster(cluster.pk)
    job = Job.objects.get(name="a").report
    codes = [code for code in findings(cluster) if code.startswith("extender")]
    return flags[0], (job["live"] or job)["verdict"], codes


@pytest.fixture
def enforcing(cluster, volcano, wait):
    sync(cluster, *OVER, text=CONF)
    assert standing(cluster) == (False, "starts", []), "A conf alone proves nothing"
    assert not volcano.lets_through(*OVER)
    assert standing(cluster) == ENFORCED
    return cluster


def test_a_rotation_ends_it_and_the_old_secret_is_reported_at_once(
    enforcing, volcano, admin_client
):
    paths = ("/clusters/prod/settings/", "/admin/policies/queuepolicy/")

    def say_enforced():
        return ["nforced at admission" in admin_client.get(path).text for path in paths]

    assert say_enforced() == [True, True]
    renewed = ExtenderCaller(rotate_url(enforcing))
    assert (standing(enforcing), say_enforced()) == ((False, "starts", []), [False, False])

    assert call(volcano) == 401
    assert standing(enforcing) == (False, "starts", ["extender-refused"])
    assert ("401" in setup_for(enforcing).caps_detail, fallbacks()) == (True, {"refused": 1})

    assert call(renewed) == 200
    assert standing(enforcing) == ENFORCED


@pytest.mark.parametrize(
    ("verb", "body", "headers", "code"),
    [
        pytest.param(
            "jobEnqueueable", job_body(*OVER), {"Authorization": ""}, "refused", id="no secret"
        ),
        pytest.param("jobEnqueable", {}, {}, "refused", id="a misspelt verb"),
        pytest.param("jobEnqueueable", {"task": {}}, {}, "refused", id="another verb's body"),
        pytest.param("predicate", {}, {"Content-Length": str(2**30)}, "abstains", id="too large"),
    ],
)
def test_a_call_that_fails_ends_it_until_one_succeeds(
    enforcing, volcano, verb, body, headers, code
):
    volcano.post(verb, body, **headers)
    assert standing(enforcing) == (False, "starts", [f"extender-{code}"])
    call(volcano)
    assert standing(enforcing) == ENFORCED


@pytest.mark.parametrize(
    "body",
    [
        pytest.param(b"", id="a scanner"),
        pytest.param(b'{"uid": "\xff"', id="no JSON"),
        pytest.param(job_body(*pending("theirs", f"{GPU}=1")), id="another cluster's scheduler"),
    ],
)
def test_a_strangers_call_changes_nothing(enforcing, volcano, wait, body):
    def intrude():
        for _ in range(2):
            reply = volcano.post("jobEnqueueable", body, Authorization=basic("volcano", "wrong"))
            assert reply.status_code == 401

    intrude()
    assert standing(enforcing) == ENFORCED

    wait(61)
    assert volcano.lets_through(*OVER)
    intrude()
    sync(enforcing, *OVER, text=CONF)
    assert (standing(enforcing), fallbacks()) == (ENFORCED, {"stale": 1})


def test_a_scheduler_that_loses_the_secret_and_admits_at_once_is_found_out(
    enforcing, volcano, wait
):
    wait(20)
    new = group("b", "cpu=1", "Inqueue")
    new["metadata"]["creationTimestamp"] = timezone.now().isoformat()
    volcano.post("jobEnqueueable", job_body(new), Authorization="")
    sync(enforcing, *OVER, new, text=CONF)
    assert standing(enforcing) == (False, "starts", ["extender-not-reached"])
    wait(6)
    volcano.post("jobEnqueueable", job_body(*pending("c", "cpu=1")), Authorization="")
    assert standing(enforcing) == (False, "starts", ["extender-refused"])


def test_an_answer_that_volcano_did_not_wait_for_ends_it(enforcing, volcano):
    sync(enforcing, *OVER, text=conf_with_extender(predicateVerb="predicate", httpTimeout="1us"))
    assert not volcano.lets_through(*OVER)
    assert standing(enforcing) == (False, "starts", ["extender-abstains"])


def test_old_data_ends_it_until_the_next_sync(enforcing, volcano, wait):
    wait(61)
    assert volcano.lets_through(*OVER)
    assert standing(enforcing) == (False, "starts", ["extender-abstains"])
    sync(enforcing, *OVER, text=CONF)
    assert standing(enforcing) == ENFORCED


@pytest.mark.parametrize("new", [True, False], ids=["a new job", "one that had waited"])
def test_an_admission_without_a_call_ends_it_and_silence_does_not(enforcing, volcano, wait, new):
    before, admitted = (group("b", "cpu=1", phase) for phase in ("Pending", "Inqueue"))
    wait(20)
    sync(enforcing, *OVER, *([] if new else [before]), text=CONF)
    assert standing(enforcing) == ENFORCED
    if new:
        admitted["metadata"]["creationTimestamp"] = timezone.now().isoformat()

    sync(enforcing, *OVER, admitted, text=CONF)
    sync(enforcing, *OVER, text=CONF)  # That the job has ended mends nothing.

    assert standing(enforcing) == (False, "starts", ["extender-not-reached"])
    assert findings(enforcing)["extender-not-reached"]["jobs"] == ["ml/b"]
    call(volcano)
    sync(enforcing, *OVER, admitted, text=CONF)
    assert standing(enforcing) == ENFORCED


def test_calls_under_an_earlier_conf_do_not_count(enforcing):
    sync(enforcing, *OVER)
    sync(enforcing, *OVER, text=CONF)
    assert standing(enforcing) == (False, "starts", [])


def test_wrong_secrets_cannot_keep_the_workers_busy(enforcing, volcano):
    serial = ClusterState.objects.get().policy_serial
    assert [call(volcano, secret) for secret in ("wrong", None) * 10] == [401, 200] * 10
    assert ClusterState.objects.get().policy_serial == serial + 2


@pytest.mark.django_db(transaction=True)
def test_a_refusal_is_not_lost_while_the_database_is_busy(enforcing, volcano):
    def refused():
        call(volcano, "wrong")
        connection.close()

    with transaction.atomic():
        Extender.objects.update(missed=[])
        caller = threading.Thread(target=refused)
        caller.start()
        caller.join()
    wait_for(lambda: not Cluster.objects.get().caps_enforced, "the refusal to be stored")


@pytest.mark.parametrize(("version", "enforced"), [("1.12", True), ("1.16", False)])
def test_the_conf_is_read_as_the_release_of_the_cluster_reads_it(
    cluster, volcano, version, enforced
):
    cluster.volcano_version = version
    edits.save(cluster, author="a test")
    sync(cluster, *OVER, text=CONF.replace("enqueue, ", "enqueue, preemt, "))
    call(volcano)
    assert standing(cluster)[0] is enforced
