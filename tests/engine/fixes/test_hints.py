import pytest

from tests.support.advice import Cluster
from tests.support.raw_objects import base, gpus, item, job, node, volcano_job

TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
TAINTED = [*base(nodes=0), node("n0", taints=[TAINT])]


def selective(gpus_each):
    group, pod = job("new", gpus_each)
    return [group, {**pod, "spec": {**pod["spec"], "nodeSelector": {"pool": "h1OO"}}}]


@pytest.mark.parametrize(
    ("items", "notes"),
    [
        pytest.param(
            [*TAINTED, node("n1", taints=[{**TAINT, "key": "unneeded"}]), *job("new", 2)],
            ["It would start now if its pods tolerated nvidia.com/gpu=present:NoSchedule."],
            id="a taint",
        ),
        pytest.param(
            [*TAINTED, *job("old", 8, on="n0"), *job("new", 1, phase="Inqueue")],
            [],
            id="a taint on a full node",
        ),
        pytest.param(
            [*base(), *selective(2)],
            ["It would start now without its pods' nodeSelector and required nodeAffinity."],
            id="a selector",
        ),
        pytest.param(
            [*base(), *job("new", 4, minResources=gpus(32))],
            [],
            id="smaller pods do not mend a minResources of its own",
        ),
    ],
)
def test_what_its_own_pods_could_change(items, notes):
    assert Cluster(items).advice("ml/new")["fix_notes"] == notes


@pytest.mark.parametrize(
    ("more", "notes"),
    [
        pytest.param({}, ["It would start now if no pod asked for more than 2 GPUs."], id="alone"),
        pytest.param({"requests.memory": "1Gi"}, [], id="another request is over too"),
        pytest.param({"limits.memory": "1Gi"}, [], id="a limit is over too"),
    ],
)
def test_smaller_pods_under_a_quota_on_requests(more, notes):
    owner = volcano_job("new", 4)
    container = owner["spec"]["tasks"][0]["template"]["spec"]["containers"][0]
    amounts = {"memory": "2Gi", **gpus(4)}
    container["resources"] = {"requests": amounts, "limits": amounts}
    hard = {"hard": {"requests.nvidia.com/gpu": "2", **more}}
    quota = item("v1", "ResourceQuota", "team", spec=hard, status=hard)
    items = [*base(), quota, owner, *job("new", 4, pods=False, owner=owner)]
    found = Cluster(items).advice("ml/new")["fix_notes"]
    assert [note for note in found if note.endswith("GPUs.")] == notes
