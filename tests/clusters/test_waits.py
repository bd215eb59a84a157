"""Since when a job is said to wait."""

from copy import deepcopy

import pytest

from tests.support import scenario
from tests.support.history import at, base, group, hourly_cluster, look, pod

RUNS = [group("j"), pod("j", 0.5)]
STARTS = [group("j", phase="Inqueue"), pod("j", None, on=None)]
WAITS = [group("j", phase="Inqueue"), pod("j", None, on=None, gpus=17)]


@pytest.mark.parametrize(
    ("looks", "since"),
    [
        pytest.param([WAITS, STARTS, WAITS], 0, id="never ran"),
        pytest.param([RUNS, WAITS, WAITS], 2, id="lost its pods"),
        pytest.param([RUNS, STARTS, WAITS], 3, id="lost its pods, and was to start again"),
    ],
)
def test_a_wait_leaves_out_the_time_that_the_job_ran(db, looks, since):
    cluster = hourly_cluster()
    for hour, items in enumerate(looks, 1):
        look(cluster, hour, items)
    assert scenario.job_of(cluster, "j").waiting_since == at(since)


def test_a_job_of_a_dump_without_times_waits_since_it_was_first_seen(db):
    cluster, items = hourly_cluster(), deepcopy([*base(), *WAITS])
    for item in items:
        item["metadata"].pop("creationTimestamp", None)
    look(cluster, 5, items)
    assert scenario.job_of(cluster, "j").waiting_since == at(5)
