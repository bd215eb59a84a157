"""A replay beside what the real scheduler and job controller did with the same jobs."""

import csv
from functools import cache
from pathlib import Path
from statistics import fmean, median

import pytest

from engine.model.policy import Policy
from engine.simulation.replay.comparison import compare
from engine.simulation.replay.side import Side
from manifests import build_snapshot, load, read_paths
from manifests.files.jobs_csv import read_jobs_csv
from manifests.policy_file import with_catalogue

TIMELINES = Path(__file__).parents[2] / "cases" / "timelines"


@cache
def replayed(scenario):
    snapshot = build_snapshot(load(read_paths([str(TIMELINES / scenario / "cluster.yaml")])))
    jobs = read_jobs_csv((TIMELINES / scenario / "jobs.csv").read_bytes())
    return Side(snapshot, with_catalogue(Policy()), jobs).replay(lambda _: None)


def real_runs(scenario):
    for path in sorted((TIMELINES / scenario).glob("run-*.csv")):
        rows = csv.DictReader(path.read_text().splitlines())
        yield {row.pop("name"): {key: float(cell) for key, cell in row.items()} for row in rows}


@pytest.mark.parametrize("scenario", ["weights", "weights-recapped", "capacity-reclaim"])
def test_it_is_near_the_real_runs(scenario):
    result, runs = replayed(scenario).outcome, list(real_runs(scenario))
    jobs = {key.partition("/")[2]: job for key, job in result.jobs.items()}

    makespan = fmean(max(row["end_seconds"] for row in run.values()) for run in runs)
    waits = [run[name]["start_seconds"] - jobs[name].submit_seconds for run in runs for name in run]
    evictions = fmean(sum(row["evictions"] for row in run.values()) for run in runs)
    assert result.makespan_seconds == pytest.approx(makespan, rel=0.07)
    assert result.mean_wait_seconds == pytest.approx(fmean(waits), rel=0.25)
    assert result.evictions == pytest.approx(evictions, rel=0.4)
    off = (
        min(abs(job.start_seconds - run[name]["start_seconds"]) for run in runs)
        for name, job in jobs.items()
    )
    assert median(off) <= 8


def test_research_gains_from_the_higher_cap_and_the_whole_is_within_noise():
    comparison = compare(replayed("weights"), replayed("weights-recapped"))

    assert comparison.queues["research"].effect == "gains"
    assert comparison.overall.effect == "within-noise"
    assert "within the noise" in comparison.overall.message
