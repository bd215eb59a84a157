"""ResourceQuotas stop pods that do not exist yet, with or without Volcano's plugin."""

import pytest

from engine.evaluation import in_full
from tests.support.advice import Cluster, assert_true
from tests.support.builders import GPU, NOW, conf
from tests.support.raw_objects import base, item, job, node, pod_spec, volcano_job

REQUESTS = f"requests.{GPU}"
OWNER = volcano_job("new", 2, size=2)
WHOLE = job("new", 2, size=2, owner=OWNER, phase="Inqueue")
SCOPE = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "Exists"}]}


def quota(hard, used=0, name=REQUESTS, **spec):
    status = {"hard": {name: str(hard)}, "used": {name: str(used)}}
    return item("v1", "ResourceQuota", "team", spec={"hard": status["hard"], **spec}, status=status)


def manifest(source):
    return {**source, "metadata": {"name": source["metadata"]["name"], "namespace": "ml"}}


def pod(name="new", gpus=4):
    return manifest(item("v1", "Pod", name, spec=pod_spec(gpus)))


def answer(*items, text=None):
    cluster = Cluster([*base(text), *items])
    (result,) = [result for result in cluster.decide().jobs.values() if result.name == "new"]
    return cluster, result


@pytest.mark.parametrize(
    ("items", "requested", "available"),
    [
        pytest.param([quota(2), pod()], 4, 2, id="a pod's manifest"),
        pytest.param([quota(3), manifest(OWNER)], 4, 3, id="a Volcano Job's manifest"),
        pytest.param([quota(1, name="pods"), manifest(OWNER)], 2, 1, id="the number of pods"),
        pytest.param([quota(6), pod("first"), pod()], 4, 2, id="two manifests share the room"),
        pytest.param([quota(6), pod("other"), manifest(OWNER)], 4, 2, id="pods after admission"),
        pytest.param([quota(2, 2), OWNER, WHOLE[0]], 4, 0, id="admitted and without pods"),
        pytest.param([quota(3, 2), OWNER, *WHOLE[:2]], 2, 1, id="half created"),
        pytest.param([quota(3, 2), *WHOLE[:2]], 2, 1, id="half created by an unread owner"),
        pytest.param([quota(2, 2), WHOLE[0]], 4, 0, id="none created by an unread owner"),
        pytest.param([quota(2, scopes=["NotTerminating"]), pod()], 4, 2, id="within its scope"),
    ],
)
def test_refused(items, requested, available):
    _, result = answer(*items)
    reason = result.reasons[0]
    assert (result.verdict, result.placed) == ("waits", 0)
    assert (reason.code, reason.stage) == ("namespace-quota", "create")
    assert (reason.requested, reason.available) == (requested, available)


@pytest.mark.parametrize(
    "items",
    [
        pytest.param([quota(4), pod()], id="fills the quota exactly"),
        pytest.param([quota(2, name=GPU), pod()], id="a device needs the prefix"),
        pytest.param([quota(2, scopes=["Terminating"]), pod()], id="outside its scope"),
        pytest.param([quota(2, scopeSelector=SCOPE), pod()], id="a scope selector"),
        pytest.param([quota(2, 8), pod(gpus=0)], id="over the quota in what it does not ask for"),
        pytest.param([quota(4, 4), OWNER, *WHOLE], id="its pods are counted already"),
    ],
)
def test_not_refused(items):
    assert answer(*items)[1].verdict == "starts"


def test_without_gang_the_pods_that_exist_are_placed():
    _, result = answer(quota(3, 2), OWNER, *WHOLE[:2], text=conf(first=["priority"]))
    assert result.placed == 1


def test_the_full_answer_names_every_holder():
    old = [part for n in range(12) for part in job(f"old{n}", 1, on=f"n{n % 2}")]
    cluster, result = answer(quota(12, 12), node("n1"), *old, pod(gpus=1))
    full = in_full(cluster.snapshot, cluster.policy, NOW, cluster.decide(), result.key)
    found = [(r.code, len(r.holders), r.more_holders) for r in (result.reasons[0], full.reasons[0])]
    assert found == [("namespace-quota", 10, 2), ("namespace-quota", 12, 0)]


def test_the_fix_raises_the_quota():
    cluster, result = answer(quota(2), pod())
    advice = cluster.advice(result.key)
    assert advice["fixes"][0]["message"].startswith(
        f"Raise {REQUESTS} in ResourceQuota ml/team from 2 to 4"
    )
    assert_true(cluster, result.key, advice)


@pytest.mark.parametrize("name", ["example.com/tpu-pods", "no-limits.example.com/gpu"])
def test_a_device_is_not_taken_for_a_count_or_a_limit_by_part_of_its_name(name):
    group = {**WHOLE[0], "spec": {**WHOLE[0]["spec"], "minResources": {name: "4", "pods": "2"}}}
    reason = answer(quota(2, name=f"requests.{name}"), group)[1].reasons[0]
    assert (reason.code, reason.requested, reason.available) == ("namespace-quota", 4, 2)
