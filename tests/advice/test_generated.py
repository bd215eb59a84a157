"""Whatever is offered on the recorded clusters holds when it is applied and evaluated afresh.

All fixes for all waiting jobs take about half an hour, so the suite takes a fixed sample.
`ALL_GENERATED_CASES=1` takes them all.
"""

import os

import pytest

from engine.effects import BLOCKED
from engine.fixes import Adviser, advice_json
from tests.advice.objects import Cluster, assert_true
from tests.recordings import NOW, generated

EVERYTHING = bool(os.environ.get("ALL_GENERATED_CASES"))
NAMES = list(generated())[:: 1 if EVERYTHING else 5]


@pytest.mark.parametrize("name", NAMES)
def test_each_fix_holds(name):
    cluster = Cluster(generated()[name]["cluster"]["items"])
    before = cluster.decide()
    stuck = [key for key, job in before.jobs.items() if job.verdict in BLOCKED]
    adviser = Adviser(cluster.snapshot, cluster.policy, NOW, budget=None if EVERYTHING else 16)
    for key in stuck if EVERYTHING else stuck[len(name) % 2 :][:1]:
        advice = advice_json(adviser.advise(key))
        assert_true(cluster, key, advice)
        harm = [len(fix["evicts"]) for fix in advice["fixes"]]
        assert harm == sorted(harm)
    assert cluster.decide() == before
