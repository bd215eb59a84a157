import json

import pytest
from msgspec import structs

from engine.model.node_groups import GROUP_LABEL, NodeGroups
from engine.model.policy import Policy, QueueOverride
from engine.preview import preview
from engine.preview.compare import compare_sides
from engine.preview.sides import Side
from engine.report import plain
from manifests.policy_file import policy_from_data, with_catalogue
from tests.support.builders import GPU, NOW, Cluster, amounts, conf


def capability(gpus):
    return Policy(queues={"a": QueueOverride(capability=amounts(gpu=gpus))})


def previewed(after):
    cluster = Cluster().node("n0").queue("a", capability=amounts(gpu=6))
    cluster.job("old", amounts(gpu=2), on="n0", queue="a", priority="low")
    cluster.job("fits", amounts(gpu=3), queue="a", priority="high")
    cluster.job("over", amounts(gpu=3), queue="a")
    return json.loads(json.dumps(plain(preview(cluster.snapshot, Policy(), after, NOW))))


@pytest.mark.parametrize(
    ("after", "expected", "harms"),
    [
        pytest.param(Policy(), {}, False, id="no change"),
        pytest.param(capability(8), {"starts": ["over"]}, False, id="a raise"),
        pytest.param(capability(4), {"stalls": ["fits"]}, True, id="a cut"),
        pytest.param(
            Policy(scheduler_conf=conf("allocate, preempt")),
            {"starts": ["over"], "evicted": ["old"]},
            True,
            id="a conf that preempts",
        ),
        pytest.param(
            Policy(scheduler_conf=conf("allocate")), {"other": ["over"]}, False, id="held to waits"
        ),
    ],
)
def test_jobs(after, expected, harms):
    result = previewed(after)
    lists = {kind: result[kind] for kind in ("starts", "stalls", "evicted", "other")}
    assert {kind: [c["name"] for c in jobs] for kind, jobs in lists.items() if jobs} == expected
    assert result["harms"] is harms
    assert len(result["evictions"]) == len(expected.get("evicted", ()))


def test_shares_before_and_after():
    (queue,) = [queue for queue in previewed(capability(8))["queues"] if queue["changed"]]
    assert (queue["before"]["deserved"][GPU], queue["after"]["deserved"][GPU]) == (6, 8)


def test_what_the_cluster_would_refuse():
    after = Policy(
        queues={"a": QueueOverride(guarantee=amounts(gpu=1))}, scheduler_conf=conf("alocate")
    )
    result = previewed(after)
    assert [(r["queue"], r["field"]) for r in result["refusals"]] == [("a", "deserved")]
    assert "alocate" in result["warnings"][0]


def test_a_child_under_a_queue_with_a_job_is_harm_although_no_verdict_changes():
    tree = conf(second=["predicates", "name: capacity, enableHierarchy: true"])
    cluster = Cluster(tree).node("n0").queue("a").job("old", amounts(gpu=2), on="n0", queue="a")
    after = Policy(queues={"child": QueueOverride(parent="a")})
    result = plain(preview(cluster.snapshot, Policy(), after, NOW))
    assert (result["harms"], result["summary"]) == (True, "This change breaks scheduling.")
    assert result["warnings"][0].startswith("Nothing is scheduled in any queue")
    assert not preview(cluster.snapshot, after, after, NOW).harms


def test_fewer_pods_above_the_minimum_are_a_warning():
    cluster = Cluster().node("n0").queue("a")
    cluster.job("elastic", amounts(gpu=2), size=3, min_member=1, queue="a")
    result = preview(cluster.snapshot, Policy(), capability(2), NOW)
    assert result.warnings == ("Fewer pods above the minimum are placed for elastic.",)


def busy(conf_text=None):
    cluster = Cluster(conf_text) if conf_text else Cluster()
    cluster.node("n0", labels={GROUP_LABEL: "pool-h100"})
    cluster.queue("research", capability=amounts(gpu=8), node_groups=NodeGroups(("pool-h100",)))
    return cluster.queue("team-1").job("old", amounts(gpu=2), size=3, on="n0", queue="research")


def change(snapshot, **queues):
    after = with_catalogue(policy_from_data({"queues": queues}))
    return preview(snapshot, with_catalogue(Policy()), after, NOW)


@pytest.mark.parametrize(
    ("queues", "words"),
    [
        ({"research": {"capability": {GPU: 0}}}, "falls from 8 GPUs to 0 GPUs. It uses 6 GPUs"),
        ({"research": {"capability": {GPU: 5}}}, "falls from 8 GPUs to 5 GPUs"),
        (
            {"research": {"accelerator_caps": {"GPU": 4}}},
            "cap of queue research falls from no limit",
        ),
        (
            {"team-1": {"guarantee": {GPU: 4}, "deserved": {GPU: 4}}},
            "capability in force of queue research",
        ),
        ({"reserach": {"weight": 2}}, "Did you mean research?"),
        ({"team1": {"weight": 2}}, "Did you mean team-1?"),
        ({"research": {"accelerator_caps": {"gpu": 9}}}, "no mapping has that kind"),
        ({"research": {"capability": {"nvidia.com/gpus": 2}}}, f"Did you mean {GPU}?"),
        ({"research": {"capability": {"gpu": 2}}}, f"Did you mean {GPU}?"),
        ({"research": {"node_groups": {"preferred": ["pol-h100"]}}}, "Did you mean pool-h100?"),
        ({"research": {"deserved": {GPU: 9}}}, "above its capability"),
    ],
)
def test_harm_that_changes_no_verdict(queues, words):
    result = change(busy().snapshot, **queues)
    said = [*result.errors, *(each.message for each in (*result.cuts, *result.refusals))]
    assert (result.harms, result.stalls, result.evicted) == (True, (), ())
    assert words in " ".join(said)
    assert "alters no" not in result.summary


@pytest.mark.parametrize(
    ("queues", "warning"),
    [
        ({"research": {"capability": {GPU: 6}}}, None),
        ({"team-2": {"weight": 2}}, "taken to be a new one"),
        ({"research": {"capability": {"amd.com/gpu": 2}}}, "which no node offers"),
        ({"research": {"model_caps": {"H100": 2}}}, "matches no model"),
        ({"research": {"node_groups": {"preferred": ["pool-h100"]}}}, "no nodegroup plugin"),
        (
            {"team-1": {"capability": {GPU: 4}}, "x": {"parent": "team-1"}},
            "does not bind the sum of its children",
        ),
    ],
)
def test_what_is_no_harm(queues, warning):
    result = change(busy().snapshot, **queues)
    assert not result.harms
    assert warning in " ".join(result.warnings) if warning else not result.warnings
    assert ("alters no job" in result.summary) is not bool(warning)


def test_a_cut_under_what_a_waiting_job_needs_is_harm():
    cluster = busy().job("next", amounts(gpu=4), queue="team-1")
    [cut] = change(cluster.snapshot, **{"team-1": {"capability": {GPU: 3}}}).cuts
    assert (cut.used, [key.partition("/")[2] for key in cut.jobs]) == (0, ["next"])


@pytest.mark.parametrize(
    ("plugin", "cut"),
    [
        pytest.param("name: capacity, enableHierarchy: true", ["a", "org"], id="a tree"),
        pytest.param("capacity", [], id="capacity without hierarchy"),
        pytest.param("proportion", [], id="proportion"),
    ],
)
def test_a_parents_capability_strands_a_childs_job_only_where_it_binds(plugin, cut):
    cluster = Cluster(conf(second=["predicates", plugin])).node("n0")
    cluster.queue("org", capability=amounts(gpu=8)).queue("a", parent="org")
    cluster.job("old", amounts(gpu=6), on="n0").job("next", amounts(gpu=4), queue="a")
    result = change(cluster.snapshot, org={"capability": {GPU: 2}})
    assert [each.queue for each in result.cuts] == cut


@pytest.mark.parametrize(("flags", "ignored"), [((), True), (("--plugins-dir=plugins",), False)])
def test_a_new_plugin_is_not_called_ignored_where_the_scheduler_may_load_it(flags, ignored):
    snapshot = busy().snapshot
    snapshot = structs.replace(snapshot, scheduler=structs.replace(snapshot.scheduler, flags=flags))
    after = Policy(scheduler_conf=conf(second=["predicates", "volcano-npu"]))
    warnings = preview(snapshot, Policy(), after, NOW).warnings
    assert any("ignores volcano-npu" in warning for warning in warnings) is ignored


def test_taking_away_a_node_group_in_use_is_harm():
    snapshot = busy(conf(second=["predicates", "proportion", "nodegroup"])).snapshot
    [cut] = change(snapshot, research={"node_groups": {"required": []}}).cuts
    assert "runs 3 pods on node group pool-h100" in cut.message


def test_a_standing_fault_is_not_held_against_another_change():
    before = policy_from_data({"queues": {"reserach": {"guarantee": {GPU: 1}}}})
    after = structs.replace(before, queues={**before.queues, "team-1": QueueOverride(weight=2)})
    assert not preview(busy().snapshot, before, after, NOW).harms


def test_the_sides_may_differ_in_nodes_and_jobs():
    before = busy().job("next", amounts(gpu=4), queue="team-1").snapshot
    after = (
        busy()
        .job("next", amounts(gpu=4), queue="team-1")
        .node("n1")
        .job("new", amounts(gpu=1))
        .snapshot
    )
    old, new = Side(before, Policy(), NOW), Side(after, Policy(), NOW)
    result = compare_sides(old, new)
    assert [job.name for job in result.starts] == ["next"]
    back = compare_sides(new, old)
    assert [job.name for job in back.stalls] == ["next"]
