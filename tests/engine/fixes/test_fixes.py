import shlex
from pathlib import Path

import pytest
import yaml

import queuewarden
from engine.accelerators import Converter, DeviceUsage
from engine.findings import find
from engine.fixes import Adviser, advise
from engine.fixes.changes import DeleteObject, PatchObject, Target, command
from manifests.policy_file import catalogue
from tests.support.advice import Cluster, assert_true
from tests.support.builders import GPU, NOW, conf
from tests.support.raw_objects import (
    CAPPED,
    FULL_QUEUE,
    HIERARCHY,
    base,
    gpus,
    item,
    job,
    queue,
    volcano_job,
)


def test_roots_limit_is_never_raised():
    items = [*base(HIERARCHY), *job("new", 6)]
    items[1] = queue("root", parent="", capability=gpus(4))
    advice = Cluster(items).advice("ml/new")
    assert (advice["fixes"], advice["hardware"]) == ([], None)
    hint = "It would start now if no pod asked for more than 4 GPUs"
    assert advice["fix_notes"] == [f"{hint}, and its minResources were cut to match."]


def test_a_guarantee_gives_way_where_it_alone_protects():
    cluster = Cluster.recorded("named/reclaim-capacity-guarantee-protects-victim")
    advice = cluster.advice("ml/train")
    assert "guarantee of queue a from 6" in advice["fixes"][0]["message"]
    assert_true(cluster, "ml/train", advice)


def test_a_guest_gets_the_consent_that_it_lacks():
    sample = Path(queuewarden.__file__).parent / "sample"
    documents = yaml.load_all((sample / "cluster.yaml").read_text(), yaml.CSafeLoader)
    items = [item for document in documents for item in document.get("items", [document])]
    cluster = Cluster(items, yaml.safe_load((sample / "policy.yaml").read_text()))
    advice = cluster.advice("search/embed")
    assert advice["fixes"][0]["message"].startswith("Set enable_share_gpu for ")
    assert_true(cluster, "search/embed", advice)


def test_a_holder_that_starts_in_the_same_cycle_is_asked_for_consent():
    milligpu = "resource.katalyst.kubewharf.io/milligpu"
    items = [*base(), *job("holder", 8), *job("new", 0)]
    items[3]["status"]["allocatable"][milligpu] = "8000"
    items[-1]["metadata"]["annotations"]["katalyst.kubewharf.io/qos_level"] = "reclaimed_cores"
    items[-1]["spec"]["containers"][0]["resources"] = {"requests": {milligpu: "500"}}
    cluster = Cluster(items)
    advice = cluster.advice("ml/new")
    assert advice["fixes"][0]["message"].startswith("Set enable_share_gpu for ml/holder.")
    assert_true(cluster, "ml/new", advice)


def test_pods_that_a_finished_owner_left_are_idle_and_not_waited_for():
    done = volcano_job("done", 8, phase="Completed")
    cluster = Cluster([*base(), done, *job("left", 8, on="n0", owner=done), *job("new", 2)])
    decisions = cluster.decide()
    assert decisions.jobs["ml/new"].reasons[0].holders[0].idle
    assert cluster.advice("ml/new")["starts_after"] == []
    found = find(
        DeviceUsage(cluster.snapshot, Converter(catalogue())), cluster.policy, NOW, decisions
    )
    (finding,) = (each for each in found if each.code == "idle-reservation")
    assert finding.evidence == {
        "reservations": [{"job": "ml/left", "cause": "pods-left", "resources": {GPU: 8}}],
        "starts": ["ml/new"],
    }


def test_dropping_enqueue_names_the_caps_that_it_switches_off():
    policy = {"queues": {"default": {"accelerator_caps": {"TPU": 4}}}}
    cluster = Cluster.recorded("reports/enqueue-blocks-preempt", policy)
    notes = cluster.advice("ml/hotfix")["fixes"][0]["notes"]
    assert any("enforced at admission: TPU in queue default" in note for note in notes)


def test_no_command_replaces_the_secret():
    extender = 'name: extender, arguments: {extender.urlPrefix: "http://u:hunter2@qw/extender/c"}'
    text = conf("enqueue, backfill", second=["predicates", extender])
    cluster = Cluster([*base(text), *job("new", 1)])
    advice = cluster.advice("ml/new")
    (fix,) = advice["fixes"]
    assert (fix["commands"], [change["op"] for change in fix["changes"]]) == ([], ["policy"])
    assert "hunter2" not in str(fix)
    (note,) = fix["notes"]
    assert "`kubectl edit configmap --namespace=volcano-system -- volcano-scheduler-conf" in note
    assert note.endswith('Write `actions: "enqueue, allocate, backfill"`.')
    assert_true(cluster, "ml/new", advice)


@pytest.mark.parametrize(
    ("capability", "override", "note"),
    [
        pytest.param(4, 8, "The policy already lets this job start", id="held only in the cluster"),
        pytest.param(8, 4, "Only the policy keeps this job waiting", id="held only by the policy"),
    ],
)
def test_policy_and_cluster_are_told_apart(capability, override, note):
    items = [*base(), queue("a", capability=gpus(capability)), *FULL_QUEUE[1:]]
    advice = Cluster(items, {"queues": {"a": {"capability": gpus(override)}}}).advice("ml/new")
    assert advice["fix_notes"][0].startswith(note)


@pytest.mark.parametrize(
    ("items", "nodes", "like", "words"),
    [
        pytest.param(job("new", 8, size=3), 2, "n0", "2 more nodes like n0", id="a wide gang"),
        pytest.param(job("new", 12), 1, "", "at least 12 GPUs", id="a pod larger than any node"),
        pytest.param(
            [CAPPED, *job("new", 12, queue="a")], 1, "", "if you also raise", id="and a capability"
        ),
    ],
)
def test_hardware(items, nodes, like, words):
    hardware = Cluster([*base(), *items]).advice("ml/new")["hardware"]
    assert (hardware["nodes"], hardware["like"]) == (nodes, like)
    assert words in hardware["message"]


def test_new_nodes_carry_their_daemon_sets():
    _, daemon = job("probe", 2, on="n0", owner=item("apps/v1", "DaemonSet", "probe"))
    daemon["metadata"]["annotations"] = {}
    daemon["spec"]["schedulerName"] = "default-scheduler"
    items = [*base(), daemon, *job("old", 6, on="n0"), *job("new", 4, size=2)]
    hardware = Cluster(items).advice("ml/new")["hardware"]
    assert (hardware["nodes"], hardware["like"]) == (2, "n0")


def test_an_obstacle_that_no_change_lifts_is_named():
    group, pod = job("new", 6, queue="a")
    pod["spec"]["schedulingGates"] = [{"name": "example.com/approval"}]
    advice = Cluster([*base(), CAPPED, group, pod]).advice("ml/new")
    assert advice["fixes"] == []
    assert "example.com/approval" in advice["fix_notes"][0]


def test_a_budget_that_runs_out_is_reported():
    cluster = Cluster.recorded("reports/enqueue-blocks-preempt")
    advice = Adviser(cluster.snapshot, cluster.policy, NOW, budget=1).advise("ml/hotfix")
    assert (advice.fixes, advice.budget_exhausted) == ((), True)


def test_jobs_past_the_overall_budget_say_that_they_were_not_searched():
    cluster = Cluster.recorded("reports/fair-share-deadlock")
    adviser = Adviser(cluster.snapshot, cluster.policy, NOW, overall=1)
    first, second = adviser.advise("ml/north-train"), adviser.advise("ml/south-train")
    assert first == advise(cluster.snapshot, cluster.policy, NOW, "ml/north-train")
    assert (second.fixes, second.budget_exhausted) == ((), True)
    assert "not searched" in second.fix_notes[0]


@pytest.mark.parametrize("sibling", ["new", "busy"])
def test_an_owner_of_a_running_job_or_of_this_one_is_not_deleted(sibling):
    owner = item("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "serve")
    cluster = Cluster(
        [
            *base(),
            owner,
            queue("a", capability=gpus(6)),
            *job("stale", 4, queue="a", pods=False, owner=owner, phase="Inqueue"),
            *job("busy", 1, queue="a", on="n0", owner=owner if sibling == "busy" else None),
            *job("new", 2, queue="a", owner=owner if sibling == "new" else None),
        ]
    )
    advice = cluster.advice("ml/new")
    assert advice["fixes"]
    assert not any(fix["deletes"] for fix in advice["fixes"])


@pytest.mark.parametrize(
    ("name", "hint"),
    [("reserch", "If queue research was meant"), ("org", "Its queue has children")],
)
def test_an_owned_job_in_the_wrong_queue_is_to_be_submitted_again(name, hint):
    queues = [queue("org"), queue("research", parent="org")]
    owner = volcano_job("new", 1)
    cluster = Cluster([*base(HIERARCHY), *queues, owner, *job("new", 1, queue=name, owner=owner)])
    assert cluster.advice("ml/new")["fix_notes"][0].startswith(hint)


@pytest.mark.parametrize("owner", [None, volcano_job("new", 1)], ids=["ownerless", "owned"])
def test_the_next_name_of_a_series_is_no_typo(owner):
    new = job("new", 1, queue="team-b", owner=owner)
    advice = Cluster([*base(), queue("team-a"), *filter(None, [owner]), *new]).advice("ml/new")
    assert advice["fixes"]
    assert "team-a" not in str(advice)


def test_a_job_that_ends_gives_its_quota_back():
    status = {"hard": gpus(4), "used": gpus(4)}
    cluster = Cluster(
        [
            *base(conf(second=["resourcequota", "predicates"])),
            item("v1", "ResourceQuota", "team", spec={"hard": gpus(4)}, status=status),
            *job("old", 4, on="n0"),
            *job("new", 2, pods=False),
        ]
    )
    assert cluster.advice("ml/new")["starts_after"] == ["ml/old"]


def test_a_running_job_gets_no_advice():
    advice = Cluster([*base(), *FULL_QUEUE]).advice("ml/old")
    assert not any(advice.values())


@pytest.mark.parametrize("name", ["a b", "it's", "$(reboot)", "a;b", "--all", "x\ny"])
def test_names_stay_one_word_of_a_command(name):
    target = Target("batch.volcano.sh/v1alpha1", "Job", name, name)
    for change in (DeleteObject(target), PatchObject(target, {"spec": {"queue": name}})):
        words = shlex.split(command(change))
        assert words[words.index(name) - 1] == "job.batch.volcano.sh"
        assert f"--namespace={name}" in words
        assert ("--" in words[: words.index(name)]) == name.startswith("-")


TIERS = "tiers:\n- plugins:\n  - name: predicates\n"
ADD_ALLOCATE = "Add the allocate action to the scheduler conf. The job then starts."


@pytest.mark.parametrize(
    ("text", "fixes"),
    [
        pytest.param("# nothing\n", [], id="only a comment"),
        pytest.param(TIERS, [ADD_ALLOCATE], id="no actions"),
        pytest.param(f"actions:\n{TIERS}", [ADD_ALLOCATE], id="empty actions"),
        pytest.param(f"actions: 5\n{TIERS}", [ADD_ALLOCATE], id="a number"),
    ],
)
def test_a_conf_without_actions_on_a_release_that_accepts_it(text, fixes):
    cluster = Cluster([*base(text), *job("new", 2)], version="1.12")
    advice = cluster.advice("ml/new")
    assert [fix["message"] for fix in advice["fixes"] if fix["commands"]] == fixes
    assert_true(cluster, "ml/new", advice)


def task(name, replicas, cpu, limit, **fields):
    resources = {"requests": {"cpu": str(cpu)}, "limits": {"cpu": str(limit), **gpus(2)}}
    spec = {"containers": [{"name": "main", "resources": resources}]}
    return {"name": name, "replicas": replicas, "template": {"spec": spec}, **fields}


@pytest.mark.parametrize(
    ("minimums", "cpu", "limit"),
    [
        pytest.param({}, 4, 8, id="the first task's pods"),
        pytest.param({"minAvailable": 1}, 8, 16, id="each task's minimum first"),
    ],
)
def test_a_lower_minimum_reserves_what_the_job_controller_would(minimums, cpu, limit):
    owner = volcano_job("new", 2, size=8)
    owner["spec"]["tasks"] = [task("a", 4, 1, 2, **minimums), task("b", 4, 5, 10, **minimums)]
    reserved = {"cpu": "24", "limits.cpu": "48", **gpus(16)}
    roles = dict.fromkeys("ab", minimums.get("minAvailable", 4))
    group = job(
        "new", 2, size=8, pods=False, owner=owner, minResources=reserved, minTaskMember=roles
    )
    fix = Cluster([*base(), owner, *group]).advice("ml/new")["fixes"][0]
    assert fix["changes"][-1]["patch"]["spec"] == {
        "minMember": 4,
        "minResources": {"cpu": str(cpu), "limits.cpu": str(limit), **gpus(8)},
    }
