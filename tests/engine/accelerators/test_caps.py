import pytest

from engine.accelerators.caps import CapAccounts
from engine.accelerators.convert import Converter
from engine.accelerators.usage import DeviceUsage
from engine.evaluation import in_full
from engine.model.policy import queues_under
from engine.simulation import decide
from tests.support.builders import NOW
from tests.support.capped_cluster import conf_with_extender
from tests.support.devices import (
    CONF,
    GPU,
    MILLIGPU,
    conf,
    evaluated,
    findings,
    group,
    guest,
    node,
    pending,
    policy,
    queue,
    running,
    snapshot_of,
)
from tests.support.kind_caps import CASES, NODES, THREE

CAP = {"team": {"accelerator_caps": {"GPU": 4}}}


@pytest.mark.parametrize(("items", "expected"), CASES.values(), ids=CASES)
def test_a_cap(items, expected):
    job = evaluated([*NODES, *items], queues=CAP).decisions.jobs["ml/new"]
    held = [(r.requested, r.available) for r in job.reasons if r.code == "accelerator-cap"]
    assert held == ([expected] if expected else [])
    assert job.admitted == (expected is None)


def test_the_reason_names_the_holders_and_the_cluster_does_not_follow_it():
    items = [*NODES, *THREE, group("idle", f"{GPU}=1", "Inqueue"), *pending("new", f"{GPU}=1")]
    job = evaluated(items, queues=CAP).decisions.jobs["ml/new"]
    holders = [(holder.job, holder.amount, holder.idle) for holder in job.reasons[0].holders]
    assert holders == [("ml/old", 3, False), ("ml/idle", 1, True)]
    assert (job.verdict, job.live.verdict) == ("held", "starts")


def test_an_unknown_amount_passes_with_a_finding():
    items = [*NODES, *running("old", f"{GPU}=4"), *pending("new", "aliyun.com/gpu-mem=60")]
    evaluation = evaluated(items, queues=CAP)
    assert evaluation.decisions.jobs["ml/new"].verdict == "starts"
    (finding,) = findings(evaluation, "unknown-amount-under-cap")
    assert (finding.jobs, finding.queues) == (("ml/new",), ("team",))
    assert findings(evaluated(items), "unknown-amount-under-cap") == []


def test_asking_changes_nothing():
    snapshot, rules = (
        snapshot_of([*NODES, queue("team"), group("a", f"{GPU}=3")]),
        policy(queues=CAP),
    )
    queues = queues_under(snapshot.queues, rules)
    accounts = CapAccounts(
        DeviceUsage(snapshot, Converter(rules.accelerator_mappings)), rules, queues
    )
    (job,) = snapshot.groups
    assert accounts.check(job) == accounts.check(job) == ()
    accounts.record(job)
    assert accounts.check(job)[0].available == 1


def test_a_cap_on_a_kind_that_no_row_has_is_an_error():
    misspelt = evaluated(NODES, queues={"team": {"accelerator_caps": {"gpu": 4, "TPU": 4}}})
    (finding,) = findings(misspelt, "cap-without-kind")
    assert (finding.severity, finding.evidence) == ("error", {"kind": "gpu"})


def holders_listed(items, code, **rules):
    """How many are named and left out: in the list of all jobs, and in the answer for one."""
    snapshot, rules = snapshot_of([queue("team"), *items]), policy(**rules)
    decisions = decide(snapshot, rules, NOW)
    results = decisions.jobs["ml/new"], in_full(snapshot, rules, NOW, decisions, "ml/new")
    return [(len(r.holders), r.more_holders) for j in results for r in j.reasons if r.code == code]


TWELVE = [part for n in range(12) for part in running(f"old{n}", f"{GPU}=1")]


def test_the_full_answer_names_every_holder_of_a_cap():
    items = [*NODES, *TWELVE, *pending("new", f"{GPU}=1")]
    assert holders_listed(items, "accelerator-cap", queues=CAP) == [(10, 2), (12, 0)]


def test_the_full_answer_names_every_holder_that_does_not_consent():
    items = [node("n1", f"{GPU}=12 {MILLIGPU}=12000"), *TWELVE, *guest("new")]
    assert holders_listed(items, "sharing-consent") == [(10, 2), (12, 0)]


def test_a_job_counts_once_if_the_extender_is_listed_twice():
    entry = conf_with_extender().removeprefix(CONF)
    jobs = [*pending("first", f"{GPU}=2"), *pending("new", f"{GPU}=2")]
    evaluation = evaluated([*NODES, conf(CONF + 2 * entry), *jobs], queues=CAP)
    assert [job.verdict for job in evaluation.decisions.jobs.values()] == ["starts", "starts"]
