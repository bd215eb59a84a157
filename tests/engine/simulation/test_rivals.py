"""On a large cluster, `preempts` is certain only if nobody can take what is freed."""

import pytest

from engine.evaluation import in_full
from engine.fixes import Adviser
from engine.model.pods import HostPort, OwnerRef
from engine.model.policy import Policy
from engine.simulation import preemptors
from engine.simulation.verdicts import decide_with_cycles
from engine.text.doubts import describe_doubts
from engine.volcano.queues import queue_plugin
from tests.support.builders import NOW, Cluster, amounts, conf
from tests.support.random_clusters import random_cluster

REPLICAS = OwnerRef("apps/v1", "ReplicaSet", "hog", "uid-hog")
MEEK = {"shape": {"never_preempts": True}, "pod": {"preemptable": False}}


@pytest.fixture(autouse=True)
def every_cluster_is_large(monkeypatch):
    monkeypatch.setattr(preemptors, "_SMALL_CLUSTER", 0)


def reclaiming(actions="enqueue, allocate, reclaim", plugins=(), owner=None, **owed):
    """Job owed reclaims node a, and its queue is at half its share before that."""
    text = conf(actions, first=["priority", "gang"], second=[*plugins, "predicates", "capacity"])
    text = text.replace("{name: gang}", "{name: gang, enableReclaimable: false}")
    cluster = Cluster(text).node("a").node("b").queue("prod", deserved=amounts(gpu=1))
    cluster.queue("lab", deserved=amounts(gpu=16)).queue("idle", deserved=amounts(gpu=8))
    cluster.job("hog", amounts(gpu=8), on="a", queue="prod", pod={"owner": owner})
    cluster.job("settled", amounts(gpu=8), on="b", queue="lab")
    return cluster.job("owed", amounts(gpu=8), queue="lab", phase="Inqueue", **owed)


def with_waiting(queue, gpu=8, **fields):
    fields = {"phase": "Inqueue", **MEEK, **fields}
    return reclaiming().job("rival", amounts(gpu=gpu), queue=queue, **fields)


def held_by_overcommit():
    """The victim's GPUs count as free at the next enqueue."""
    overcommit = "name: overcommit, arguments: {overcommit-factor: 1.5}"
    return reclaiming(plugins=[overcommit]).job("rival", amounts(gpu=1), queue="idle", **MEEK)


def displaced():
    """A small pod takes the node of another preemptor, which then takes this one's."""
    cluster = reclaiming().node("0", labels={"pool": "small"})
    cluster.job("hog-2", amounts(gpu=8), on="0", queue="prod")
    cluster.queue("next", deserved=amounts(gpu=8), priority=1).queue("vip", priority=2)
    cluster.job("rival", amounts(gpu=8), queue="next", phase="Inqueue")
    picky = {"never_preempts": True, "node_selector": {"pool": "small"}}
    fields = {"phase": "Inqueue", **MEEK, "shape": picky}
    return cluster.job("small", amounts(gpu=1), queue="vip", **fields)


def beyond_its_minimum():
    cluster = reclaiming().node("c", gpu=1)
    fields = {"phase": "Inqueue", "size": 2, "min_member": 1, **MEEK}
    return cluster.job("rival", amounts(gpu=1), queue="idle", **fields)


def pods_after_admission():
    return reclaiming().job("rival", amounts(gpu=8), pods=0, queue="idle")


def replacement_with_a_lower_share():
    return reclaiming(owner=REPLICAS)


def pipelined_again():
    """While the node has a pod that it could evict, reclaim gets there first in every cycle."""
    cluster = reclaiming("enqueue, reclaim, allocate").node("0", gpu=24)
    return cluster.job("hogs", amounts(gpu=8), size=3, min_member=1, on="0", queue="prod")


def contested(job):
    return [doubt.job for doubt in job.doubts if doubt.cause == "contested"]


@pytest.mark.parametrize(
    ("cluster", "rival"),
    [
        pytest.param(with_waiting("idle"), "ml/rival", id="a waiting job with a lower share"),
        pytest.param(held_by_overcommit(), "ml/rival", id="a held job is admitted"),
        pytest.param(displaced(), "ml/rival", id="another preemptor loses its node"),
        pytest.param(beyond_its_minimum(), "ml/rival", id="a pod beyond a gang's minimum"),
        pytest.param(pods_after_admission(), "", id="the pods of a job just admitted"),
        pytest.param(replacement_with_a_lower_share(), "ml/hog", id="the victim's new pod"),
        pytest.param(pipelined_again(), "", id="reclaim before allocate"),
        pytest.param(reclaiming("enqueue, reclaim"), "", id="no allocate"),
    ],
)
def test_a_job_that_does_not_start_is_not_certain(cluster, rival):
    decisions = cluster.decide()
    owed = decisions.jobs["ml/owed"]
    assert (owed.verdict, contested(owed)) == ("preempts", [rival])

    followed = in_full(cluster.snapshot, Policy(), NOW, decisions, "ml/owed")
    assert (followed.verdict, contested(followed)) == ("waits", [])


@pytest.mark.parametrize(
    "cluster",
    [
        pytest.param(reclaiming(), id="nobody else waits"),
        pytest.param(with_waiting("lab"), id="a younger job of its queue"),
        pytest.param(with_waiting("idle", size=2), id="a gang that does not fit"),
        pytest.param(
            with_waiting("idle", shape={"never_preempts": True, "node_selector": {"x": "y"}}),
            id="a job for other nodes",
        ),
        pytest.param(
            with_waiting("late").queue("late", priority=-1), id="a queue that comes later"
        ),
        pytest.param(
            with_waiting("tiny").queue("tiny", priority=1, capability=amounts(gpu=4)),
            id="a job over its own limit",
        ),
    ],
)
def test_a_job_without_a_rival_is_certain(cluster):
    decisions, cycles = decide_with_cycles(cluster.snapshot, Policy(), NOW)
    owed = decisions.jobs["ml/owed"]
    assert (owed.verdict, owed.certain, cycles.further) == ("preempts", True, 0)


def test_rules_that_are_not_rehearsed_leave_a_doubt_that_explain_settles():
    cluster = reclaiming(shape={"host_ports": (HostPort(80),)})
    decisions = cluster.decide()
    (sentence,) = describe_doubts(decisions.jobs["ml/owed"].doubts)
    assert "`queuewarden explain` settles" in sentence

    followed = in_full(cluster.snapshot, Policy(), NOW, decisions, "ml/owed")
    assert (followed.verdict, followed.certain) == ("preempts", True)


def test_a_rehearsal_leaves_the_accounts_as_they_were():
    session = decide_with_cycles(with_waiting("idle").snapshot, Policy(), NOW)[1].session
    shares = {name: account.share for name, account in queue_plugin(session).accounts.items()}
    assert (shares["lab"], shares["idle"]) == (1.0, 0.0)


def test_on_random_clusters_each_certain_preemptor_starts():
    certain = 0
    for seed in range(120):
        decisions, cycles = decide_with_cycles(random_cluster(seed).snapshot, Policy(), NOW)
        jobs = decisions.jobs.values()
        keys = [job.key for job in jobs if job.verdict == "preempts" and job.certain]
        assert not preemptors.follow_to_start(cycles.timeline, keys), seed
        certain += len(keys)
    assert certain > 30


def test_a_job_that_only_later_cycles_show_to_wait_gets_its_fix():
    adviser = Adviser(beyond_its_minimum().snapshot, Policy(), NOW, followed="ml/owed")
    [fix] = adviser.advise("ml/owed").fixes
    assert fix.message.startswith("Raise the priority of queue lab from 0 to 1.")
