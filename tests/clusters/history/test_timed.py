"""A job of the log is replayed on the nodes that it selected, by way of the export too."""

import pytest

from clusters.history.timed import jobs_of_period
from engine.model.policy import Policy
from engine.replay import replay
from manifests import InputError, build_snapshot, load
from manifests.files.jobs_csv import read_jobs_csv, write_jobs_csv
from tests.support import scenario
from tests.support.history import A100, H100, at, base, group, hourly_cluster, look, pod

PRODUCT = "nvidia.com/gpu.product"


def one_of(*terms):
    required = {"nodeSelectorTerms": list(terms)}
    name = "requiredDuringSchedulingIgnoredDuringExecution"
    return {"affinity": {"nodeAffinity": {name: required}}}


def term(key, operator, *values, of="matchExpressions"):
    return {of: [{"key": key, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("spec", "side_by_side"),
    [
        pytest.param({}, True, id="any node"),
        pytest.param({"nodeSelector": {PRODUCT: H100}}, False, id="a selector"),
        pytest.param(one_of(term(PRODUCT, "NotIn", A100, "L4")), False, id="an affinity"),
        pytest.param(one_of(term(PRODUCT, "In", H100), term(PRODUCT, "In", A100)), True, id="or"),
        pytest.param(one_of(term(PRODUCT, "In", H100), term("age", "Gt", "3")), False, id="Gt"),
        pytest.param(
            one_of(term("metadata.name", "In", "gpu-1", of="matchFields")), False, id="by name"
        ),
    ],
)
def test_two_jobs_that_each_fill_a_node(db, spec, side_by_side):
    cluster, items = hourly_cluster(), []
    for name in "jk":
        ran = pod(name, 0.5, ended=1, gpus=16)
        ran["spec"] |= spec
        items += [group(name), ran]
    look(cluster, 2, items)

    jobs = jobs_of_period(cluster, at(-1), at(2))
    assert read_jobs_csv(write_jobs_csv(jobs).encode()) == jobs
    result = replay(build_snapshot(load(scenario.as_dump(base()))), jobs, Policy())
    first, second = sorted(job.start_seconds for job in result.jobs.values())
    assert (second - first < 1800) == side_by_side


def test_a_job_tolerates_the_taint_of_the_pool_that_it_selects():
    items = base()
    items[0]["spec"] = {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}
    rows = f"name,submit_seconds,duration_seconds,cpu,Node selector\nj,0,60,1,{PRODUCT}={H100}"
    snapshot = build_snapshot(load(scenario.as_dump(items)))
    assert not replay(snapshot, read_jobs_csv(rows.encode()), Policy()).never_started


def test_what_is_no_selector_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"line 2.*node_selector"):
        read_jobs_csv(b"name,submit_seconds,duration_seconds,node_selector\nj,0,60,pool: a")
