import pytest

from tests.support.builders import Cluster, amounts, conf

OURS = (
    "name: extender, arguments: {extender.urlPrefix: 'http://qw/extender/prod/', "
    "extender.jobEnqueueableVerb: jobEnqueueable}"
)
USUAL = ["predicates", "proportion", "nodeorder"]


def busy(text=None, version="1.16", flags=(), **fields):
    """One job of each kind: it runs, it starts, it is held."""
    cluster = Cluster(text, version, flags).node("a").job("runs", amounts(gpu=4), on="a")
    return cluster.job("starts", amounts(gpu=2), **fields).job("held", amounts(gpu=8))


def flagged(cluster):
    return {
        job.name: job.not_modelled for job in cluster.decide().jobs.values() if job.not_modelled
    }


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"shape": {"ephemeral_claims": True}}, "ephemeral volume claims"),
        ({"shape": {"resource_claims": True}}, "dynamic resource allocation"),
    ],
)
def test_feature_is_named_on_its_job_alone(fields, phrase):
    assert flagged(busy(**fields)) == {"starts": (phrase,)}


@pytest.mark.parametrize(
    ("text", "flags", "jobs"),
    [
        pytest.param(conf(second=[*USUAL, "usage"]), (), {"starts"}, id="node filter"),
        pytest.param(conf("enqueue, allocate, shuffle"), (), {"runs"}, id="shuffle"),
        *(
            pytest.param(conf(second=[*USUAL, name]), (), {"starts"}, id=name)
            for name in ("numa-aware", "tdm", "task-topology")
        ),
        pytest.param(conf(second=[*USUAL, "deviceshare"]), (), set(), id="no shared devices"),
        pytest.param(conf(second=[*USUAL, "nodeorder"]), (), set(), id="nodeorder twice"),
        pytest.param(
            conf(second=[*USUAL, *["resource-strategy-fit"] * 2]), (), {"starts"}, id="scores twice"
        ),
        pytest.param(conf(second=[*USUAL, "volcano-npu"]), (), {"starts", "held"}, id="custom"),
        pytest.param(conf(second=[*USUAL, "binpak"]), (), set(), id="misspelt"),
        pytest.param(conf(second=[*USUAL, OURS]), (), set(), id="our extender"),
        pytest.param(
            conf(second=[*USUAL, OURS.replace("/extender/prod", "")]),
            (),
            {"starts", "held"},
            id="another extender",
        ),
        pytest.param(conf(), ("--node-selector=a:b",), {"starts", "held"}, id="node selector"),
        pytest.param(conf(), ("--v=3", "--leader-elect=true"), set(), id="ordinary flags"),
    ],
)
def test_setup_is_named_on_the_jobs_that_it_can_affect(text, flags, jobs):
    assert flagged(busy(text, flags=flags)).keys() == jobs


def test_image_locality_matters_only_to_a_job_that_then_finds_no_node():
    cluster = Cluster().node("a", images=frozenset({"torch:2"})).node("b")
    cluster.job("small", amounts(gpu=1), shape={"image": "torch:2"})
    assert flagged(cluster) == {}
    cluster.job("busy", amounts(gpu=1), on="b").job("wide", amounts(gpu=7), size=2)
    cluster.node("far", cordoned=True).job("wider", amounts(gpu=8))
    assert flagged(cluster)["wider"] == ("image locality",)


@pytest.mark.parametrize(
    ("placed", "wanted"),
    [
        pytest.param({"cpu": 1}, 8, id="it takes another resource"),
        pytest.param({"gpu": 1}, 8, id="it takes too little"),
        pytest.param({"gpu": 1}, 9, id="the job never fits"),
    ],
)
def test_image_locality_is_not_named_where_moving_a_pod_cannot_help(placed, wanted):
    cluster = Cluster(conf("allocate", second=["predicates", "nodeorder"]))
    cluster.node("a", images=frozenset({"torch:2"})).node("b")
    cluster.job("busy", amounts(gpu=4), on=["a", "b"])
    cluster.job("small", amounts(**placed), shape={"image": "torch:2"})
    cluster.job("job", amounts(gpu=wanted))
    assert cluster.verdicts()["job"] == "waits"
    assert flagged(cluster) == {}


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"ephemeral_claims": True}, "ephemeral volume claims"),
        ({"image": "x"}, "image locality"),
    ],
)
def test_what_steers_a_preemptor_is_named_on_its_victim(fields, phrase):
    cluster = Cluster(conf("allocate, preempt")).node("a").node("b", images=frozenset({"x:latest"}))
    cluster.job("one", amounts(gpu=8), on="a").job("other", amounts(gpu=8), on="b")
    found = flagged(cluster.job("job", amounts(gpu=8), priority="high", shape=fields))
    assert found["one"] == (f"for job, which evicts it: {phrase}",)
    assert "other" not in found


@pytest.mark.parametrize(
    ("gates", "named"),
    [
        ("SchedulingGatesQueueAdmission=false,WorkLoadSupport=false,PriorityClass=true", False),
        ("SchedulingGatesQueueAdmission=true", True),
        ("PodDisruptionBudgetsSupport=false", True),
    ],
)
def test_feature_gate_is_named_only_if_it_is_changed_and_bears_on_scheduling(gates, named):
    assert bool(flagged(busy(flags=(f"--feature-gates={gates}",)))) == named
