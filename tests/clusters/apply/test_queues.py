"""Queue policy against the real API server, under the roles in deploy/apply."""

import re
from copy import deepcopy

import pytest
import yaml
from django.core.exceptions import ValidationError
from django.db import transaction

from clusters.apply import service
from clusters.apply.drift import adopt, drift_in, find_drift
from clusters.apply.models import ManagedField, Write
from clusters.apply.remote import Remote
from clusters.models import Finding
from clusters.work import applying, questions
from clusters.work.applying import apply_cluster
from policies import edits
from policies.models import Revision
from policies.reading import own_policy
from tests.support import scenario
from tests.support.process import wait_for
from tests.support.scenario import GPU, VOLCANO, item
from tests.support.tasks import answer
from tests.support.tools import ROOT

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SPEC = {
    "weight": 3,
    "reclaimable": True,
    "parent": "root",
    "dequeueStrategy": "fifo",
    "capability": {"cpu": "64", "memory": "256Gi", GPU: "6"},
    "affinity": {"nodeGroupAffinity": {REQUIRED: ["a"]}},
}


def queue(name="research", **spec):
    return item(VOLCANO, "Queue", name, spec=spec or SPEC, status={"state": "Open"})


def limit(gpus, *names):
    return {"queues": {name: {"capability": {GPU: gpus}} for name in names or ["research"]}}


def with_gpus(gpus):
    return SPEC | {"capability": SPEC["capability"] | {GPU: str(gpus)}}


def held_job():
    return [
        scenario.node(),
        scenario.conf(),
        queue(),
        *scenario.running("sweep", 4),
        scenario.group("train", 4),
    ]


def findings(site):
    site.sync()
    return {f.code: f.report["message"] for f in Finding.objects.filter(cluster=site.cluster)}


def test_observe_mode_only_reads(site):
    site.start(
        [queue()],
        limit(16, "research", "new") | {"sharing_flags": [{"enable_share_gpu": True}]},
        apply=False,
    )
    assert [write.name for write in service.plan_for(site.cluster).writes] == ["new", "research"]
    assert site.run() == []
    assert {verb for verb, _ in site.calls()} - {"watch"} == {"list"}
    assert site.spec("research") == SPEC


def test_the_switch_shows_the_exact_writes_and_their_effect(site):
    site.start(held_job(), limit(8), apply=False)
    plan = service.plan_for(site.cluster)
    assert [write.body for write in plan.writes] == [{"spec": {"capability": {GPU: "8"}}}]
    task = applying.request_preview(site.cluster, site.admin)
    answer(task.pk)
    task.refresh_from_db()
    assert [job["job"] for job in task.result["starts"]] == ["vision/train"]

    site.set_policy(limit(9))
    with pytest.raises(service.Refused, match="have changed since they were shown"):
        applying.switch_to_apply(site.cluster, plan.digest, site.admin)
    assert site.cluster.mode == "observe"


def test_a_cluster_in_apply_mode_cannot_be_pointed_elsewhere(site):
    site.start([queue()], limit(16))
    cluster = site.cluster
    cluster.context = "another"
    with pytest.raises(ValidationError, match="back to observe first"):
        edits.save(cluster, author=site.admin)


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        pytest.param({"capability": {GPU: 16}}, with_gpus(16), id="one name is set"),
        pytest.param(
            {"capability": {GPU: None}},
            SPEC | {"capability": {"cpu": "64", "memory": "256Gi"}},
            id="one name is removed",
        ),
        pytest.param(
            {
                "deserved": {"cpu": "1500m"},
                "guarantee": {"cpu": 1},
                "priority": 5,
                "reclaimable": False,
            },
            SPEC
            | {"deserved": {"cpu": "1500m"}, "guarantee": {"resource": {"cpu": "1"}}}
            | {"priority": 5, "reclaimable": False},
            id="fields that were absent",
        ),
        pytest.param(
            {"node_groups": {"required": [], "forbidden": ["b", "c"]}},
            SPEC | {"affinity": {"nodeGroupAntiAffinity": {REQUIRED: ["b", "c"]}}},
            id="node groups",
        ),
        pytest.param(
            {"node_groups": {"required": []}},
            {key: value for key, value in SPEC.items() if key != "affinity"},
            id="the last node group is removed",
        ),
    ],
)
def test_an_override_is_written_once_and_dropping_it_restores_the_queue(site, override, expected):
    site.start([queue()], {"queues": {"research": override}})
    assert site.run() == [("research", "written")]
    assert site.spec("research") == expected
    assert Write.objects.get().revision == Revision.objects.first().number
    assert site.run() == []
    assert [verb for verb, _ in site.calls() if verb not in ("list", "watch")] == ["patch"]

    site.set_policy({})
    assert site.run() == [("research", "written")]
    assert site.spec("research") == SPEC
    assert not ManagedField.objects.exists()


def test_rolling_back_restores_each_earlier_value_and_is_foreseen(site):
    site.start(held_job(), {})
    untouched = Revision.objects.first()
    first = site.set_policy(limit(8))
    site.run()
    site.set_policy(limit(12))
    site.run()
    edits.restore(first, author=site.admin)
    site.run()
    assert site.spec("research") == with_gpus(8)

    site.sync()
    preview = questions.preview_now(site.cluster, own_policy(None))
    assert [job["job"] for job in preview["stalls"]] == ["vision/train"]
    edits.restore(untouched, author=site.admin)
    site.run()
    assert site.spec("research") == SPEC


def test_a_queue_of_policy_alone_is_created_and_never_deleted(site):
    branch = {
        "org": {"deserved": {GPU: 8}},
        "a": {"parent": "org", "deserved": {GPU: 4}, "weight": 2},
    }
    site.start([queue()], {"queues": branch})
    assert site.run() == [("org", "written"), ("a", "written")]
    assert site.spec("a").items() >= {"parent": "org", "deserved": {GPU: "4"}, "weight": 2}.items()
    site.sync()
    site.set_policy({})
    site.run()
    assert (site.spec("a")["deserved"], site.spec("a")["weight"]) == ({GPU: "4"}, 2)
    assert Revision.objects.first().summary.count("the queue keeps this value") == 1
    assert not ManagedField.objects.exists()
    assert "delete" not in {verb for verb, _ in site.calls()}


def test_a_child_waits_until_its_parent_has_no_jobs(site):
    tree = "actions: allocate\ntiers: [{plugins: [{name: capacity, enableHierarchy: true}]}]"
    items = [scenario.conf(text=tree), queue(), scenario.group("train", 4)]
    site.start(items, {"queues": {"child": {"parent": "research"}}})
    assert site.run() == []
    (problem,) = service.plan_for(site.cluster).problems
    assert "would stop all scheduling" in problem.message
    site.delete("train", "PodGroup")
    assert site.run() == [("child", "written")]


def test_an_interim_write_is_not_taken_for_drift(site):
    items = [queue("org", deserved={GPU: "8"}), queue("a", parent="org", deserved={GPU: "8"})]
    traded = {"deserved": {GPU: None, "cpu": 8}}
    site.start(items, {"queues": {"org": traded, "a": traded}})
    assert site.run() == [("a", "written"), ("org", "written"), ("a", "written")]
    assert site.spec("a")["deserved"] == {"cpu": "8"}
    assert site.run() == []
    assert not service.drifted(site.cluster)


def test_a_conflict_plans_again_on_what_the_other_wrote(site, webhook):
    site.start([queue("a"), queue("b")], limit(16, "a", "b"))
    webhook.judge = lambda name: (
        site.change("b", with_gpus(7) | {"weight": 9}) if name == "a" else None
    )
    assert site.run() == [("a", "written"), ("b", "conflict"), ("b", "written")]
    assert site.spec("b") == with_gpus(16) | {"weight": 9}
    site.set_policy({})
    webhook.judge = lambda name: None
    site.run()
    assert site.spec("b") == with_gpus(7) | {"weight": 9}


def test_a_missing_permission_is_shown_in_the_servers_words_until_it_is_granted(
    site, deployed_token
):
    documents = yaml.safe_load_all((ROOT / "deploy/base/rbac.yaml").read_text())
    _, token = site.kube.account(next(d["rules"] for d in documents if d["kind"] == "ClusterRole"))
    site.kube.write_kubeconfig(site.kubeconfig, token)
    path = site.kube.path(VOLCANO, "Queue")
    headers = {"Authorization": f"Bearer {token}"}
    wait_for(lambda: site.kube.session.get(site.kube.url + path, headers=headers).ok, "the role")
    site.start([queue()], limit(16))
    assert site.run() == [("research", "refused")]
    assert site.run() == []
    write = Write.objects.get()
    assert 'cannot patch resource "queues"' in write.message
    assert write.attempts == 2
    assert write.message in findings(site)["apply-failing"]

    site.kube.write_kubeconfig(site.kubeconfig, deployed_token)
    site.run()
    assert site.spec("research") == with_gpus(16)
    assert "apply-failing" not in findings(site)


def test_a_refused_write_holds_back_only_what_depends_on_it(site, webhook):
    items = [queue("org", capability={GPU: "6"}), queue("a", parent="org"), queue("other")]
    site.start(items, limit(16, "org", "a", "other"))
    webhook.judge = lambda name: name == "org" and {"code": 400, "message": "frozen <for now>"}
    assert site.run() == [("org", "refused"), ("other", "written")]
    assert Write.objects.get(name="org").message.endswith("denied the request: frozen <for now>")


def test_nothing_more_is_written_once_the_cluster_is_switched_back(site, monkeypatch):
    site.start([queue("a"), queue("b")], limit(16, "a", "b"))
    send = Remote.send

    def send_and_switch(remote, write):
        send(remote, write)
        applying.switch_to_observe(site.cluster, site.admin)

    monkeypatch.setattr(Remote, "send", send_and_switch)
    assert site.run() == [("a", "written")]


@pytest.mark.parametrize(("arrives", "attempts"), [(True, 1), (False, 2)])
def test_the_original_outlives_a_crash_during_the_write(site, monkeypatch, arrives, attempts):
    site.start([queue()], limit(16))
    send = Remote.send

    def crash(remote, write):
        assert len(transaction.get_connection().atomic_blocks) == 1, "only the test's own is open"
        if arrives:
            send(remote, write)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(Remote, "send", crash)
        apply_cluster(site.cluster.pk)
    site.run()
    assert list(Write.objects.values_list("result", "attempts")) == [("written", attempts)]
    assert site.spec("research") == with_gpus(16)
    site.set_policy({})
    site.run()
    assert site.spec("research") == SPEC


def test_the_exported_manifests_make_the_same_change(site, tmp_path):
    def deploy():
        text = service.manifests_for(site.cluster)
        (tmp_path / "change.yaml").write_text(text)
        command = re.search("# +kubectl (.*) FILE", text)[1].split()
        site.kube.kubectl(*command, tmp_path / "change.yaml")
        site.sync()
        assert service.plan_for(site.cluster).writes == ()
        return text

    overrides = {"research": {"capability": {GPU: 16}}, "new": {"weight": 4}}
    site.start([queue()], {"queues": overrides}, apply=False)
    deploy()
    assert site.spec("research") == with_gpus(16)
    site.set_policy({"queues": {"research": {"capability": {GPU: None}}}})
    assert f"Also take out, where it was set: capability.{GPU}" in deploy()
    assert site.spec("research") == SPEC | {"capability": {"cpu": "64", "memory": "256Gi"}}


@pytest.fixture
def drift(site):
    """The cluster had 6, policy says 16, and someone has set 10."""
    site.start([queue()], limit(16))
    site.run()
    site.change("research", with_gpus(10))
    assert site.run() == []
    [row] = drift_in(site.cluster)
    return row


def test_drift_is_shown_and_not_fought(site, drift):
    assert (drift.field, drift.wanted, drift.found) == (f"capability.{GPU}", "16", "10")
    assert "it is 10, and policy has 16" in findings(site)["policy-drift"]
    site.set_policy({"queues": {"research": {"capability": {GPU: 16}, "weight": 5}}})
    site.run()
    assert site.spec("research") == with_gpus(10) | {"weight": 5}


@pytest.mark.parametrize(
    ("settle", "meanwhile", "in_the_end"),
    [
        pytest.param(lambda s, d: applying.restore(s.cluster, d, s.admin), 16, 6, id="restored"),
        pytest.param(lambda s, d: s.set_policy(limit(12)), 12, 6, id="another value is saved"),
        pytest.param(lambda s, d: adopt(s.cluster, d, s.admin), 10, 10, id="adopted"),
        pytest.param(lambda s, d: None, 10, 10, id="left"),
    ],
)
@pytest.mark.sqlite_only
def test_a_rejected_value_never_comes_back(site, drift, settle, meanwhile, in_the_end):
    settle(site, drift)
    site.run()
    assert site.spec("research") == with_gpus(meanwhile)
    assert f"(the cluster then has {in_the_end})" in site.set_policy({}).summary
    site.run()
    assert (site.spec("research"), drift_in(site.cluster)) == (with_gpus(in_the_end), [])


def test_a_drift_that_has_moved_on_is_another_one(site, drift):
    site.change("research", with_gpus(99))
    site.run()
    assert find_drift(site.cluster, drift.id) is None
    assert [row.found for row in drift_in(site.cluster)] == ["99"]


def test_drift_in_observe_mode_is_exported_adopted_or_overwritten_by_the_switch(site, drift):
    applying.switch_to_observe(site.cluster, site.admin)
    site.sync()
    assert f"{GPU}: '16'" in service.manifests_for(site.cluster)
    adopt(site.cluster, *drift_in(site.cluster), site.admin)
    assert own_policy(site.cluster).queues["research"].capability == {GPU: 10}

    site.change("research", with_gpus(99))
    site.sync()
    applying.switch_to_apply(site.cluster, service.plan_for(site.cluster).digest, site.admin)
    assert site.run() == [("research", "written")]
    assert site.spec("research") == with_gpus(10)


def test_changed_node_groups_are_drift(site):
    site.start([queue()], {"queues": {"research": {"node_groups": {"required": ["a", "b"]}}}})
    site.run()
    site.change("research", {"affinity": {"nodeGroupAffinity": {REQUIRED: ["c"]}}})
    assert site.run() == []
    adopt(site.cluster, *drift_in(site.cluster), site.admin)
    assert own_policy(site.cluster).queues["research"].node_groups == {"required": ("c",)}


@pytest.mark.parametrize("choice", ["restore", "adopt"])
def test_a_queue_that_someone_deleted_is_drift(site, choice):
    site.start([queue()], {"queues": {"research": {"capability": {"cpu": 8}, "priority": 0}}})
    site.run()
    site.delete("research")
    assert site.run() == []
    [row] = drift_in(site.cluster)
    if choice == "restore":
        applying.restore(site.cluster, row, site.admin)
        site.run()
        assert site.spec("research") == SPEC | {"capability": SPEC["capability"] | {"cpu": "8"}}
        site.set_policy({})
        site.run()
        assert site.spec("research") == SPEC
    else:
        adopt(site.cluster, row, site.admin)
        assert site.run() == []
        assert own_policy(site.cluster).queues == {}


def test_a_field_that_an_old_crd_lacks_is_refused_and_no_drift(site):
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/queues.scheduling.volcano.sh"
    versions = site.kube.request("GET", path)["spec"]["versions"]
    older = deepcopy(versions)
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    fields = dict.fromkeys(("weight", "capability", "reclaimable", "parent"), anything)
    parts = {"spec": {"type": "object", "properties": fields}, "status": {"type": "object"}}
    older[0]["schema"]["openAPIV3Schema"] = {"type": "object", "properties": parts}

    def keeps_priority():
        probe = queue("probe", priority=1)
        address = site.kube.path(VOLCANO, "Queue") + "?dryRun=All"
        return "priority" in site.kube.request("POST", address, probe)["spec"]

    site.kube.request("PATCH", path, {"spec": {"versions": older}})
    try:
        wait_for(lambda: not keeps_priority(), "the older schema")
        site.start([queue()], {"queues": {"research": {"priority": 5}}})
        assert site.run() == [("research", "refused")]
        assert 'unknown field "spec.priority"' in Write.objects.get().message
        assert drift_in(site.cluster) == []
    finally:
        site.kube.request("PATCH", path, {"spec": {"versions": versions}})
        wait_for(keeps_priority, "the schema")
