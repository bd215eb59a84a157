import re

import pytest
from msgspec import structs

from engine.accelerators import Converter, DeviceUsage
from engine.findings import find
from engine.model.pods import OwnerRef
from engine.model.policy import Policy
from engine.model.snapshot import Queue
from engine.model.workloads import Workload
from engine.volcano.conf import parse_conf
from manifests.policy_file import catalogue
from tests.support import advice as objects
from tests.support import raw_objects as raw
from tests.support.builders import ALL_ACTIONS, NOW, Cluster, amounts, conf
from tests.support.tools import ROOT

PACKAGES = ("queuewarden", "api", "dashboard", "clusters", "policies", "manifests", "engine")
HELM = conf(
    second=[
        "overcommit",
        "name: drf, enablePreemptable: false",
        *("predicates", "proportion", "nodeorder", "binpack"),
    ]
)
TREE = conf(second=["predicates", "name: capacity, enableHierarchy: true"])
EXTENDER = (
    'name: extender, arguments: {extender.urlPrefix: "http://qw/extender/c", '
    "extender.jobEnqueueableVerb: jobEnqueueable, extender.ignorable: true}"
)
FILTERING = EXTENDER.replace("}", ", extender.predicateVerb: predicate}")
OTHER_FILTER = (
    'name: extender, arguments: {extender.urlPrefix: "http://other", extender.predicateVerb: fit}'
)
OWNER = OwnerRef("ray.io/v1", "RayJob", "tune", "uid-tune")


def found(cluster):
    return find(
        DeviceUsage(cluster.snapshot, Converter(catalogue())), Policy(), NOW, cluster.decide()
    )


def plugin(entry):
    return conf(second=[entry])


CONFS = {
    "misspelt flag": (plugin("name: drf, enablePreemptible: no"), "ignored", "enablePreemptable"),
    "wrong prefix": (plugin("name: drf, enableOverused: no"), "ignored", "Write enabledOverused"),
    "argument outside": (plugin("name: overcommit, overcommit-factor: 2"), "ignored", "under `arg"),
    "flag inside": (
        plugin("name: drf, arguments: {enableHierarchy: true}"),
        "ignored",
        "its `name`",
    ),
    "quoted number": (plugin("name: binpack, arguments: {binpack.cpu: '2'}"), "ignored", "quotes"),
    "another plugin's": (
        plugin("name: predicates, arguments: {deviceshare.VGPUEnable: true}"),
        "ignored",
        "plugin deviceshare",
    ),
    "unlisted weight": (
        plugin("name: binpack, arguments: {binpack.resources.nvidia.com/gpu: 2}"),
        "ignored",
        "does not list nvidia.com/gpu",
    ),
    "days": (plugin("name: sla, arguments: {sla-waiting-time: 1d}"), "ignored", "not a duration"),
    "low factor": (
        plugin("name: overcommit, arguments: {overcommit-factor: 0.8}"),
        "ignored",
        "becomes 1.2",
    ),
    "misspelt plugin": (plugin("proportions"), "ignored", "Write proportion."),
    "flag with a dash": (plugin("enablePreemptable: false"), "ignored", "names no plugin"),
    "top level": (conf() + "configuration: []\n", "ignored", "Write configurations"),
    "action's argument": (
        conf() + "configurations: [{name: enqueue, arguments: {overcommit-factor: 2}}]",
        "ignored",
        "plugin overcommit",
    ),
    "unknown action": (conf("enqueue, alocate"), "refused", "alocate"),
    "two ways to share": (
        plugin(
            "name: deviceshare, arguments: "
            "{deviceshare.GPUSharingEnable: true, deviceshare.VGPUEnable: 'true'}"
        ),
        "scheduler-exits",
        "GPUSharingEnable and deviceshare.VGPUEnable",
    ),
    "text for a list": (
        plugin("name: extender, arguments: {extender.managedResources: cpu}"),
        "scheduler-exits",
        "a list",
    ),
    "two queue plugins": (
        conf(second=["proportion", "capacity"]),
        "proportion-with-capacity",
        "both",
    ),
    "share never checked": (conf("allocate, reclaim"), "victim-check-off", "put to proportion"),
}


@pytest.mark.parametrize(("text", "code", "words"), CONFS.values(), ids=CONFS)
def test_conf(text, code, words):
    (finding,) = found(Cluster(text))
    assert finding.code == f"conf-{code}"
    assert words in f"{finding.message} {finding.remedy}"


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        pytest.param(conf(second=["proportion", EXTENDER]), [], id="with the limits"),
        pytest.param(conf(first=[EXTENDER]), ["extender-skips-limits"], id="before them"),
        pytest.param(
            conf(first=["proportion"], second=[EXTENDER]), ["extender-never-asked"], id="after"
        ),
        pytest.param(
            conf("allocate", second=[EXTENDER]), ["extender-never-asked"], id="no enqueue"
        ),
        pytest.param(
            conf(second=["proportion", EXTENDER, EXTENDER.replace("/extender/", "/other/")]),
            ["extender-never-asked"],
            id="replaced by a later one",
        ),
        pytest.param(
            conf(second=["proportion", FILTERING, OTHER_FILTER]),
            ["extender-predicate-replaced"],
            id="only its predicate replaced",
        ),
        pytest.param(conf(second=["proportion", OTHER_FILTER, FILTERING]), [], id="the last one"),
    ],
)
def test_own_extender(text, codes):
    assert [finding.code for finding in found(Cluster(text))] == codes


def test_a_busy_and_healthy_cluster_has_none():
    cluster = Cluster(HELM).node("n0").node("n1").queue("a", guarantee=amounts(gpu=2))
    cluster.job("runs", amounts(gpu=7), size=2, on=["n0", "n1"])
    cluster.job("waits", amounts(gpu=2), phase="Inqueue", queue="a").job("held", amounts(gpu=8))
    assert found(cluster) == ()


def test_a_conf_that_contains_itself_is_still_judged():
    findings = found(Cluster(conf("allocate, reclaim") + "loop: &loop [*loop]\n"))
    assert [finding.code for finding in findings] == ["conf-ignored", "conf-victim-check-off"]


def test_tiers_are_joined_in_a_conf_that_only_an_older_release_accepts():
    text = conf("allocate, reclaim, alocate", first=["gang"], second=["proportion"])
    cluster = objects.Cluster(raw.base(text), version="1.12")
    (finding,) = (each for each in found(cluster) if each.code == "conf-victim-check-off")
    joined = parse_conf(finding.evidence["conf"], "1.12")
    assert [[entry.name for entry in tier] for tier in joined.tiers] == [[], ["proportion", "gang"]]


def one_node(text=None):
    return Cluster(text).node("n0")


CLUSTERS = {
    "share-too-small": lambda: (
        one_node().queue("a").job("x", amounts(gpu=5)).job("y", amounts(gpu=5), queue="a")
    ),
    "guarantee-cannot-be-kept": lambda: (
        one_node().queue("a", guarantee=amounts(gpu=5)).queue("b", guarantee=amounts(gpu=4))
    ),
    "unusable-nodes-counted": lambda: one_node().node("n1", cordoned=True),
    "job-in-parent-queue": lambda: (
        one_node(TREE).queue("a", parent="default").job("x", amounts(gpu=1))
    ),
    "queue-tree-broken": lambda: one_node(TREE).add(
        queues=[Queue("a", parent="b"), Queue("b", parent="a")]
    ),
    "conf-enqueue-hides-jobs": lambda: (
        one_node(conf(ALL_ACTIONS, first=["priority"]))
        .job("old", amounts(gpu=8), on="n0")
        .job("urgent", amounts(gpu=8), priority="high")
    ),
}


@pytest.mark.parametrize("code", CLUSTERS)
def test_cluster(code):
    findings = found(CLUSTERS[code]())
    assert {finding.code for finding in findings} == {code}
    assert all(finding.evidence and finding.remedy for finding in findings)


@pytest.mark.parametrize(
    ("state", "age", "seen_before", "cause"),
    [
        pytest.param("finished", 3600, False, "finished", id="finished"),
        pytest.param("suspended", 3600, False, "suspended", id="suspended"),
        pytest.param(None, 3600, False, "gone", id="gone"),
        pytest.param(None, 5, False, None, id="too young to tell"),
        pytest.param(None, 5, True, "gone", id="young, but syncs have seen it so"),
        pytest.param("suspended", 5, False, "suspended", id="young and suspended"),
        pytest.param("active", 3600, False, None, id="its pods may be on their way"),
        pytest.param("active", 3600, True, "stuck", id="its pods did not come"),
    ],
)
def test_idle_reservation(state, age, seen_before, cause):
    cluster = one_node().read("RayJob").job("next", amounts(gpu=4))
    created = NOW.timestamp() - age
    cluster.job("tune-pg", amounts(gpu=8), pods=0, phase="Inqueue", owner=OWNER, created=created)
    if state:
        cluster.add(
            workloads=[Workload("ray.io/v1", "RayJob", "ml", "tune", "uid-tune", state=state)]
        )
    if seen_before:
        cluster.snapshot = structs.replace(cluster.snapshot, idle_before=frozenset({"tune-pg"}))
    evidence = [
        (f.evidence["reservations"][0]["cause"], f.evidence["starts"]) for f in found(cluster)
    ]
    assert evidence == ([(cause, ["ml/next"])] if cause else [])


def test_enqueue_hides_a_job_from_reclaim_under_a_full_parent():
    text = TREE.replace("backfill", "reclaim")
    queues = [
        raw.queue("org", capability=raw.gpus(4)),
        raw.queue("a", parent="org"),
        raw.queue("b", parent="org"),
    ]
    cluster = objects.Cluster(
        [
            *raw.base(text),
            *queues,
            *raw.job("old", 4, on="n0", queue="b"),
            *raw.job("new", 2, queue="a"),
        ]
    )
    findings = find(
        DeviceUsage(cluster.snapshot, Converter(catalogue())), cluster.policy, NOW, cluster.decide()
    )
    assert [f.jobs for f in findings if f.code == "conf-enqueue-hides-jobs"] == [("ml/new",)]


CODE = r'\bcode(?:=|, title = )"([a-z]+(?:-[a-z]+)+)"'


def test_the_manual_has_a_section_for_each_code_and_no_other():
    source = "".join(path.read_text() for name in PACKAGES for path in (ROOT / name).rglob("*.py"))
    constants = dict(re.findall(r'^([A-Z_]+) = "([a-z-]+)"$', source, re.MULTILINE))
    codes = set(re.findall(CODE, source))
    codes |= {constants[name] for name in re.findall(r"\bcode=([A-Z_]+)\b", source)}
    page = (ROOT / "docs/findings.md").read_text()
    assert set(re.findall(r"^### `(.+)`$", page, re.MULTILINE)) == codes
