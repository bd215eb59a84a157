import json

import pytest
from msgspec import structs

from engine.model.pods import Pod
from engine.model.reasons import Reason
from engine.model.selectors import NodeTerm, Requirement, Taint
from engine.model.snapshot import Budget, Claim, Node, Quota, StorageClass, Volume
from engine.report import eviction_json, job_json
from engine.text import REASON_LABELS
from engine.text.reasons import REASONS
from tests.support.builders import ALL_ACTIONS, GPU, Cluster, amounts, conf, shape
from tests.support.recordings import decide_bytes, generated
from tests.support.tools import ROOT

ZONE, OLD_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
TREE = conf(second=["predicates", "name: capacity, enableHierarchy: true"])


def kinds_below(base):
    for kind in base.__subclasses__():
        if kind.__module__.startswith("engine.model") and "message" not in kind.__struct_fields__:
            yield from [kind] if kind.__struct_config__.tag.islower() else kinds_below(kind)


def reasons(cluster, name="job"):
    return {reason["code"]: reason for reason in job_json(cluster.result(name))["reasons"]}


def steps(reason):
    return [step["message"] for step in reason["derivation"]]


def test_each_code_has_a_section_and_each_section_a_code():
    page = (ROOT / "docs" / "reasons.md").read_text()
    sections = {line[4:].strip("`") for line in page.splitlines() if line.startswith("### ")}
    assert sections == REASONS.keys() == REASON_LABELS.keys()
    assert set(REASONS.values()) == set(kinds_below(Reason))


def test_capability_names_the_holders_largest_first():
    cluster = Cluster().node("a").node("b").queue("q", capability=amounts(gpu=12))
    cluster.job("small", amounts(gpu=2), on="a", queue="q")
    cluster.job("idle", amounts(gpu=4), pods=0, phase="Inqueue", queue="q")
    cluster.snapshot = structs.replace(cluster.snapshot, idle_before=frozenset({"idle"}))
    reason = reasons(cluster.job("job", amounts(gpu=8), queue="q"))["queue-capability"]
    assert reason["message"] == ("Needs 8 GPUs. Queue q has 6 left of its capability of 12.")
    assert (reason["requested"], reason["available"], reason["short"]) == (8, 6, 2)
    assert reason["blockers"] == ["ml/idle", "ml/small"]
    assert [holder["idle"] for holder in reason["holders"]] == [True, False]


def test_limit_follows_from_the_guarantees_of_others():
    cluster = Cluster().node("a").queue("other", guarantee=amounts(gpu=6))
    cluster.queue("q", capability=amounts(gpu=8)).job("job", amounts(gpu=4), queue="q")
    assert steps(reasons(cluster)["queue-capability"]) == [
        "the cluster has 8 nvidia.com/gpu",
        "other queues are guaranteed 6, which leaves 2",
    ]


def test_limit_follows_from_a_parent():
    cluster = Cluster(TREE).node("a").queue("org", capability=amounts(gpu=4))
    cluster.queue("q", parent="org").job("job", amounts(gpu=6), queue="q")
    found = job_json(cluster.result("job"))["reasons"]
    assert [reason["queue"] for reason in found[:2]] == ["q", "org"]
    assert steps(found[0]) == ["the capability of org is 4", "its parent org passes on 4"]


def test_share_follows_from_weights_after_modest_queues():
    cluster = Cluster().node("a").queue("modest").queue("q").queue("heavy", weight=2)
    cluster.job("little", amounts(gpu=2), on="a", queue="modest")
    cluster.job("rival", amounts(gpu=6), queue="heavy").job("job", amounts(gpu=3), queue="q")
    assert steps(reasons(cluster)["queue-share"]) == [
        "the cluster has 8 nvidia.com/gpu",
        "queues that weight does not limit take 2, which leaves 6",
        "weight 1 of 3 gives 2",
    ]


def test_overcommit_and_quota_are_both_named():
    cluster = Cluster(conf(second=["overcommit", "resourcequota"])).node("a", gpu=10)
    cluster.add(quotas=[Quota("ml", "team", amounts(gpu=10), amounts(gpu=8))])
    found = reasons(cluster.job("busy", amounts(gpu=8), on="a").job("job", amounts(gpu=5)))
    assert found["cluster-overcommit"]["available"] == 4
    assert steps(found["cluster-overcommit"])[-1] == "overcommit-factor 1.2 makes it 12"
    assert found["namespace-quota"]["available"] == 2
    assert found["namespace-quota"]["blockers"] == ["ml/busy"]


def test_nodes_are_counted_by_cause_with_the_nearest_miss():
    cluster = Cluster().node("a", gpu=4).node("b", gpu=4).node("off", cordoned=True)
    cluster.node("own", taints=(Taint("own", effect="NoSchedule"),))
    cluster.job("left", amounts(gpu=2), on="a").job("right", amounts(gpu=2), on="b")
    reason = reasons(cluster.job("job", amounts(gpu=4)))["no-node-fits"]
    counts = [(cause["cause"], cause["nodes"]) for cause in reason["causes"]]
    assert counts == [("cordoned", 1), ("taint", 1), ("insufficient", 2)]
    assert reason["message"].endswith("have 4 unused, at most 2 on one.")
    assert (reason["resource"], reason["blockers"]) == (GPU, ["ml/left"])


def test_gang_says_how_many_pods_fit():
    cluster = Cluster().node("a", gpu=4).node("b", gpu=4).job("busy", amounts(gpu=1), on=["a", "b"])
    found = reasons(cluster.job("job", amounts(gpu=2), size=3))
    assert (found["gang-incomplete"]["requested"], found["gang-incomplete"]["available"]) == (3, 2)
    assert found["no-node-fits"]["after"] == 2


@pytest.mark.parametrize(
    ("setup", "old", "new", "causes"),
    [
        pytest.param(conf(), {}, {}, ["not-configured"], id="no action"),
        pytest.param(conf(ALL_ACTIONS), {}, {"phase": "Pending"}, ["not-admitted"], id="held"),
        pytest.param(conf(ALL_ACTIONS), {"priority": "high"}, {}, ["priority"], id="equal"),
        pytest.param(conf(ALL_ACTIONS, ["priority", "gang"]), {}, {}, ["gang"], id="gang"),
        pytest.param(
            conf(ALL_ACTIONS, ["priority", "pdb"]),
            {"pod": {"labels": {"app": "web"}}},
            {},
            ["pdb"],
            id="budget",
        ),
        pytest.param(
            conf(ALL_ACTIONS), {"pod": {"preemptable": False}}, {}, ["not-preemptable"], id="marked"
        ),
        pytest.param(
            conf(ALL_ACTIONS), {}, {"shape": {"never_preempts": True}}, ["policy-never"], id="never"
        ),
    ],
)
def test_why_preempt_did_not_help(setup, old, new, causes):
    cluster = Cluster(setup).node("a")
    cluster.add(budgets=[Budget("ml", "web", (Requirement("app", "In", ("web",)),))])
    cluster.job("old", amounts(gpu=8), on="a", **old)
    cluster.job("job", amounts(gpu=8), priority="high", **{"phase": "Inqueue", **new})
    assert reasons(cluster)["preempt-no-help"]["causes"] == causes


@pytest.mark.parametrize(
    ("each", "fields", "scope"),
    [
        pytest.param(amounts(gpu=9), {}, "pod", id="wider than any node"),
        pytest.param(amounts(gpu=5), {"size": 3}, "gang", id="too few nodes"),
        pytest.param(
            amounts(gpu=1), {"shape": {"node_selector": {"a": "b"}}}, "no-node", id="none"
        ),
        pytest.param(amounts(gpu=17), {"pods": 0}, "cluster", id="minResources beyond the total"),
        pytest.param(amounts(gpu=8), {"size": 2}, None, id="a cordon may be lifted"),
        pytest.param(amounts(gpu=9), {"pods": 0}, None, id="a split proves nothing"),
    ],
)
def test_can_never_run(each, fields, scope):
    cluster = Cluster().node("a").node("b", cordoned=True).job("job", each, **fields)
    assert cluster.result("job").verdict in ("held", "waits")
    assert cluster.result("job").can_never_run == (scope is not None)
    assert reasons(cluster).get("never-fits", {}).get("scope") == scope


def test_positions_follow_the_job_order_within_each_queue():
    cluster = Cluster().node("a").queue("q").job("busy", amounts(gpu=8), on="a")
    cluster.job("old", amounts(gpu=1)).job("new", amounts(gpu=1))
    cluster.job("urgent", amounts(gpu=1), priority="high").job("apart", amounts(gpu=1), queue="q")
    positions = {job.name: job.position for job in cluster.decide().jobs.values()}
    assert positions == {"busy": None, "urgent": 1, "old": 2, "new": 3, "apart": 1}


def test_eviction_names_its_cause_and_harm():
    cluster = Cluster(conf(ALL_ACTIONS)).node("a").queue("q")
    cluster.queue("greedy", guarantee=amounts(gpu=4))
    cluster.job("old", amounts(gpu=4), size=2, on="a", queue="greedy")
    cluster.job("job", amounts(gpu=4), queue="q")
    [eviction] = cluster.decide().evictions
    assert eviction_json(eviction)["message"] == (
        "Reclaimed for ml/job, as allowed by proportion. This breaks its gang."
    )


def test_eviction_below_share_and_guarantee():
    cluster = Cluster(conf(ALL_ACTIONS)).node("a").queue("q")
    cluster.queue("greedy", guarantee=amounts(gpu=4))
    cluster.job("old", amounts(gpu=8), on="a", queue="greedy").job("job", amounts(gpu=2), queue="q")
    [eviction] = cluster.decide().evictions
    assert (eviction.below_share, eviction.below_guarantee) == (True, True)


def with_claim(claim):
    zone_b = (NodeTerm((Requirement("zone", "In", ("b",)),)),)
    cluster = Cluster().node("a", labels={"zone": "a"}).node("b", gpu=4, labels={"zone": "b"})
    cluster.add(
        claims=[claim],
        volumes=[Volume("disk", zone_b)],
        storage_classes=[StorageClass("now"), StorageClass("later", waits_for_consumer=True)],
    )
    cluster.job("job", amounts(gpu=4), shape={"claims": ("data",)})
    return cluster.read("PersistentVolumeClaim", "PersistentVolume", "StorageClass")


def test_bound_volume_is_a_node_filter():
    cluster = with_claim(Claim("ml", "data", volume="disk"))
    assert cluster.decide().placements == {"ml/job-worker-0": "b"}
    assert cluster.result("job").not_modelled == ()
    causes = reasons(cluster.job("busy", amounts(gpu=1), on="b"))["no-node-fits"]["causes"]
    assert [cause["cause"] for cause in causes] == ["volume", "insufficient"]


@pytest.mark.parametrize(
    ("on_volume", "on_node", "verdict"),
    [
        pytest.param({ZONE: "a"}, {ZONE: "a"}, "starts", id="the same zone"),
        pytest.param({ZONE: "a"}, {ZONE: "b"}, "waits", id="another zone"),
        pytest.param({ZONE: "a__b"}, {ZONE: "b"}, "starts", id="one of two zones"),
        pytest.param({OLD_ZONE: "a"}, {ZONE: "a"}, "starts", id="the volume has the old label"),
        pytest.param({ZONE: "a"}, {OLD_ZONE: "a"}, "waits", id="the node has the old label"),
        pytest.param({ZONE: "a"}, {}, "starts", id="a node of no zone"),
    ],
)
def test_zone_label_of_a_volume_is_a_node_filter(on_volume, on_node, verdict):
    cluster = Cluster().node("a", labels=on_node)
    cluster.add(claims=[Claim("ml", "data", "disk")], volumes=[Volume("disk", labels=on_volume)])
    assert cluster.job("job", amounts(gpu=4), shape={"claims": ("data",)}).verdicts() == {
        "job": verdict
    }


@pytest.mark.parametrize(("held", "named"), [(8, True), (1, False)])
def test_pods_outside_any_job_are_named_where_they_make_the_difference(held, named):
    web = Pod("web", "api", shape(amounts(gpu=held)), node="a", phase="Running", scheduler="other")
    cluster = Cluster(conf("allocate", second=["predicates"])).node("a").add(pods=[web])
    cluster.job("old", amounts(gpu=8 - held), on="a").job("job", amounts(gpu=4))
    reason = reasons(cluster)["no-node-fits"]
    assert (reason["outside_amount"], reason["outside_pods"]) == (held, ["web/api"])
    assert ("outside Volcano's jobs hold 8: web/api." in reason["message"]) is named


@pytest.mark.parametrize("phase", ["Pending", "Inqueue"])
def test_pods_for_another_scheduler_are_not_assumed_to_be_volcanos(phase):
    cluster = Cluster().node("a")
    cluster.job("job", amounts(gpu=1), phase=phase, pod={"scheduler": "default-scheduler"})
    assert cluster.verdicts() == {"job": "waits"}
    assert reasons(cluster)["no-pods"]["owner_state"] == "other-scheduler"


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        (Claim("elsewhere", "data"), "missing"),
        (Claim("ml", "data", storage_class="now"), "unbound"),
        (Claim("ml", "data", volume="disk", deleting=True), "deleting"),
        (Claim("ml", "data", volume="disk", lost=True), "lost"),
    ],
)
def test_unusable_claim_is_a_reason(claim, cause):
    assert reasons(with_claim(claim))["volume-claim"]["cause"] == cause


@pytest.mark.parametrize(
    "cluster",
    [
        pytest.param(with_claim(Claim("ml", "data", storage_class="later")), id="binds later"),
        pytest.param(with_claim(Claim("elsewhere", "data")).read(), id="claims not read"),
    ],
)
def test_other_claims_are_not_modelled(cluster):
    job = cluster.result("job")
    assert job.verdict == "starts"
    assert job.not_modelled == ("the volume claim data, not bound or not read",)


@pytest.mark.parametrize(
    ("setup", "fields", "verdict", "code"),
    [
        (conf(), {"queue": "nowhere"}, "held", "queue-missing"),
        (conf(), {"queue": "shut"}, "held", "queue-closed"),
        (TREE, {"queue": "root"}, "held", "hierarchy-broken"),
        (conf("enqueue"), {}, "waits", "action-missing"),
        (conf(), {"pods": 0, "phase": "Inqueue"}, "waits", "no-pods"),
        (conf(), {"size": 3, "pods": 2}, "waits", "too-few-pods"),
        (conf(), {"shape": {"gates": ("example.com/hold",)}}, "waits", "pods-gated"),
        (conf(), {"pods": 0, "phase": "Running"}, "held", "back-to-pending"),
    ],
)
def test_other_causes(setup, fields, verdict, code):
    cluster = Cluster(setup).node("a").queue("shut", state="Closed")
    cluster.job("job", amounts(gpu=1), **fields)
    assert cluster.result("job").verdict == verdict
    assert reasons(cluster)[code]["message"].endswith(".")


def test_running_job_says_why_its_other_pods_wait():
    cluster = Cluster().node("a").job("job", amounts(gpu=8), on=["a", ""], min_member=1)
    assert cluster.result("job").verdict == "running"
    assert reasons(cluster)["queue-capability"]["requested"] == 8


def test_limit_that_is_already_passed_says_by_how_much():
    cluster = Cluster().node("a").queue("q", capability=amounts(gpu=2))
    cluster.job("old", amounts(gpu=4), on="a", queue="q").job("job", amounts(gpu=1), queue="q")
    assert reasons(cluster)["queue-capability"]["message"] == (
        "Needs 1 GPU. Queue q is already 2 over its capability of 2."
    )


def test_never_names_what_keeps_a_pod_off_the_nodes_that_are_large_enough():
    cluster = Cluster().node("plain", gpu=0).node("a", taints=(Taint("gpu", effect="NoSchedule"),))
    assert reasons(cluster.job("job", amounts(gpu=1)))["never-fits"]["message"] == (
        "It can never run on this cluster: one pod needs 1 GPU, and no node open to it has "
        "nvidia.com/gpu. Of the nodes that are large enough, 1 has a taint that it does not "
        "tolerate."
    )


@pytest.mark.parametrize("pods", [0, 1])
@pytest.mark.parametrize(("gpus", "never"), [(8, False), (9, True)])
def test_an_unhealthy_device_is_no_proof_of_never(gpus, never, pods):
    node = Node("a", amounts(gpu=7, pods=110), capacity=amounts(gpu=8, pods=110))
    job = Cluster().add(nodes=[node]).job("job", amounts(gpu=gpus), pods=pods).result("job")
    assert (job.verdict, job.can_never_run) == ("held", never)


def test_pods_that_have_ended_are_counted_in_the_reason():
    cluster = Cluster().node("a").job("job", amounts(gpu=1), size=2, on="a", pod={"deleting": True})
    assert reasons(cluster)["no-pods"]["message"] == "It has no pods but 2 failed or terminating."
    cluster.add(pods=[Pod("ml", "new", shape({}), group="job")])
    assert reasons(cluster)["too-few-pods"]["message"] == (
        "It needs 2 pods (minMember) and has 1, besides 2 failed, terminating or lost."
    )


def test_share_that_is_short_by_a_rounding_error_says_so():
    cluster = json.dumps(generated()["evict-no-overcommit-210"]["cluster"]).encode()
    job = job_json(decide_bytes(cluster, "1.16").jobs["vision/job09"])
    assert job["reasons"][0]["message"] == (
        "Needs 4 GPUs. Queue vision's deserved share works out a rounding error below 6, "
        "and Volcano compares without tolerance."
    )


@pytest.mark.parametrize(("setup", "binding"), [(conf(), False), (TREE, True)])
def test_a_parent_has_the_sum_of_its_children(setup, binding):
    cluster = (
        Cluster(setup).node("a").queue("org").queue("x", parent="org").queue("y", parent="org")
    )
    cluster.job("one", amounts(gpu=1), on="a", queue="x").job(
        "two", amounts(gpu=2), on="a", queue="y"
    )
    queues = cluster.decide().queues
    assert (queues["org"].with_children.allocated, queues["x"].with_children) == ({GPU: 3}, None)
    assert queues["org"].with_children.binding is binding


def test_a_share_that_holds_pods_back_is_the_limit_in_force():
    cluster = Cluster().node("a").queue("x").queue("y")
    cluster.job("one", amounts(gpu=1), size=8, queue="x").job(
        "two", amounts(gpu=1), size=8, queue="y"
    )
    assert cluster.decide().queues["x"].limit[GPU] == 4
