import pytest

from engine.volcano.conf import parse_conf
from engine.volcano.conf_text import rewrite
from engine.volcano.cycle.predicates.plugin import score_weight
from engine.volcano.durations import parse_duration
from engine.volcano.extender import Enforcement, enforcement
from tests.support.builders import Cluster, amounts, conf

OURS = (
    "name: extender, arguments: {extender.urlPrefix: 'http://qw/extender/prod/', "
    "extender.jobEnqueueableVerb: jobEnqueueable, extender.predicateVerb: predicate}"
)
OTHER = "name: extender, arguments: {extender.urlPrefix: 'http://other', extender.%sVerb: ask}"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("actions: allocate, preemt", "no action named 'preemt'"),
        ("actions: 'allocate,'", "no action named ''"),
        ("", "no action named ''"),
        ("actions: [allocate]", "actions must be one string"),
        ("actions: allocate\ntiers: {a: b}", "tiers must be a list"),
        ("actions: allocate\n  tiers: x", "line 2"),
        ("actions: allocate\ntiers:\n\t- plugins: []", "line 3"),
        (conf(second=["proportion", "name: drf, enableHierarchy: true"]), "same tier"),
        (conf(first=["name: gang, enableJobOrder: 'false'"]), "without quotes"),
    ],
)
def test_refused_conf_leaves_the_built_in_one(text, cause):
    parsed = parse_conf(text, "")
    assert cause in parsed.refusal
    built_in = parse_conf(None, "")
    assert (parsed.actions, parsed.tiers) == (built_in.actions, built_in.tiers)


@pytest.mark.parametrize(
    ("factor", "admitted"),
    [("2", True), ("2.0", True), ("2e0", True), ("'2'", False), ("0.5", False), ("true", False)],
)
def test_argument_of_the_wrong_type_keeps_its_default(factor, admitted):
    text = conf(second=[f"name: overcommit, arguments: {{overcommit-factor: {factor}}}"])
    assert Cluster(text).node("a").job("job", amounts(gpu=12)).result("job").admitted == admitted


@pytest.mark.parametrize(
    ("plugin", "verdict"),
    [
        ("proportion", "held"),
        ("name: proportion, enableJobEnqueued: false", "waits"),
        ("name: proportion, enableJobEnqueued: no, enabledAllocatable: no", "starts"),
        ("name: proportion, enableJobEnqueued: no, enableAllocatable: no", "waits"),
        ("proportoin", "starts"),
    ],
)
def test_flags_switch_questions_off_and_misspelt_ones_do_not(plugin, verdict):
    cluster = Cluster(conf(second=[plugin])).node("a").queue("q", capability=amounts(gpu=1))
    assert cluster.job("job", amounts(gpu=2), queue="q").result("job").verdict == verdict


ANY_NODE = "name: predicates, arguments: {predicate.NodeAffinityEnable: false}"
SWITCHED_OFF = "name: predicates, enablePredicate: false"


@pytest.mark.parametrize(
    ("entries", "verdict"),
    [
        pytest.param(["predicates", ANY_NODE], "starts", id="the last arguments count"),
        pytest.param([ANY_NODE, "predicates"], "waits", id="the first do not"),
        pytest.param(["predicates", SWITCHED_OFF], "waits", id="a flag on the first is enough"),
        pytest.param([SWITCHED_OFF, "predicates"], "waits", id="so is one on the last"),
        pytest.param(
            [ANY_NODE, "nodegroup", "name: nodegroup, enablePredicate: false"],
            "waits",
            id="also for another node filter",
        ),
    ],
)
def test_plugin_that_is_listed_twice(entries, verdict):
    cluster = Cluster(conf(second=entries)).node("a")
    cluster.job("job", amounts(gpu=1), shape={"node_selector": {"no": "node"}})
    assert cluster.verdicts() == {"job": verdict}


@pytest.mark.parametrize(("first", "last"), [(True, False), (False, True)])
def test_the_first_entry_says_whether_there_is_a_hierarchy(first, last):
    entries = [f"name: capacity, enableHierarchy: {flag}" for flag in (first, last)]
    assert parse_conf(conf(second=entries), "").hierarchical is first


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1h30m", 5400),
        ("1.5s", 1.5),
        ("0", 0),
        ("-1m", -60),
        ("90", None),
        ("1d", None),
        ("", None),
    ],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (conf(), Enforcement()),
        (conf(second=["proportion", OURS]), Enforcement(True, True, True)),
        (conf(first=[OURS]), Enforcement(True, True, True, "before-limits")),
        (conf(first=["overcommit"], second=[OURS]), Enforcement(True, False, True, "never-asked")),
        (conf("allocate", second=[OURS]), Enforcement(True, False, True, "no-enqueue")),
        (conf(second=[OURS.replace("/extender/prod", "/other")]), Enforcement()),
        (conf(second=[OURS, OTHER % "jobEnqueueable"]), Enforcement(True, False, True, "replaced")),
        (conf(second=[OURS, OTHER % "predicate"]), Enforcement(True, True, False)),
        (conf(second=[OURS, OTHER % "prioritize"]), Enforcement(True, True, True)),
        (conf(second=[OTHER % "jobEnqueueable", OURS]), Enforcement(True, True, True)),
        (
            conf(first=[OTHER % "prioritize"], second=["proportion", OURS]),
            Enforcement(True, True, True, "before-limits"),
        ),
    ],
)
def test_enforcement(text, expected):
    assert enforcement(parse_conf(text, "")) == expected


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("actions: preempt\t\n", id="tab at the end of a line"),
        pytest.param("actions:\tpreempt\t# on trial\n", id="tabs between words"),
        pytest.param("actions: preempt\n---\n", id="separator at the end"),
        pytest.param("actions: preempt\n---\nactions: [\n", id="second document"),
    ],
)
def test_conf_that_go_reads_is_not_taken_for_refused(text):
    assert parse_conf(text, "").actions == ("preempt",)
    assert parse_conf(rewrite(text, {"actions": "reclaim"}), "").actions == ("reclaim",)


@pytest.mark.parametrize(
    ("entries", "weight"),
    [
        (["nodeorder"], 2),
        (["nodeorder", "nodeorder"], 4),
        (["name: nodeorder, enableNodeOrder: false", "nodeorder"], 2),
        (["binpack"], 0),
    ],
)
def test_each_entry_of_nodeorder_adds_its_scores(entries, weight):
    assert score_weight(parse_conf(conf(second=entries), "1.16"), "podaffinity", 2) == weight


@pytest.mark.parametrize(("times", "verdict"), [(1, "waits"), (2, "starts")])
def test_each_entry_of_binpack_adds_its_score(times, verdict):
    spreading = "name: nodeorder, arguments: {leastrequested.weight: 3}"
    packing = "name: binpack, arguments: {binpack.weight: 2}"
    cluster = Cluster(conf(second=[spreading, *[packing] * times])).node("empty").node("used")
    cluster.job("old", amounts(cpu=32, memory="256Gi"), on="used")
    cluster.job("small", amounts(cpu=1, memory="1Gi")).job("whole-node", amounts(cpu=64))
    assert cluster.result("whole-node").verdict == verdict
