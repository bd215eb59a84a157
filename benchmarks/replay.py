"""The replay's speed, and the forecast's score, on a trace of two weeks.

The trace is not in the repository. It is read from ../shared/bench/trace, or from $TRACE.
"""

import gzip
import json
import math
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from msgspec import structs

from benchmarks.clusters import CACHE, cluster_file
from benchmarks.measuring import COMMAND, RUNS, Row, run_command, run_yardstick
from engine.accelerators import Converter, DeviceUsage
from engine.forecast import forecast
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from engine.model.starts import ExpectedStart
from engine.model.timed_jobs import TimedJob
from engine.simulation import decide
from engine.simulation.replay.clock import Clock, ready_for
from engine.simulation.replay.runs import TimedJobs
from engine.simulation.replay.world import World
from engine.simulation.verdicts import config_under
from engine.text import duration
from engine.volcano.scheduler import Scheduler
from manifests import build_snapshot, load, read_paths
from manifests.files.jobs_csv import read_jobs_csv, write_jobs_csv
from manifests.policy_file import with_catalogue

TRACE = Path(os.environ.get("TRACE", Path(__file__).parents[2] / "shared" / "bench" / "trace"))
POLICY = with_catalogue(Policy())
HOUR, DAY = 3600, 86_400
# Forecasts are made at these moments, once there is history. Each is an hour earlier in the day.
MOMENTS = range(2 * DAY, 14 * DAY, 23 * HOUR)
RECENT_SECONDS = DAY

Times = Mapping[str, tuple[float, float]]  # each job's start and end


class Score(NamedTuple):
    error: float  # infinite where there is no forecast
    baseline_error: float
    in_range: bool | None


def _replay(name: str, jobs: Sequence[TimedJob]) -> tuple[float, int, dict[str, object]]:
    path = CACHE / f"{name}.csv"
    path.write_text(write_jobs_csv(jobs), newline="")
    run = run_command(COMMAND, "replay", TRACE / "cluster.json", f"--jobs={path}", "--output=json")
    return run.seconds, run.peak_bytes, json.loads(run.output)


def _speed(jobs: Sequence[TimedJob]) -> Iterator[Row]:
    yardstick = min(run_yardstick(cluster_file("medium"))[0] for _ in range(RUNS))
    seconds, peak_bytes, result = _replay("trace", jobs)
    measured = f"{seconds / yardstick:,.0f} ({seconds:.0f} s, yardstick {yardstick:.2f} s)"
    yield f"{len(jobs):,} jobs: yardsticks of medium", measured, "at most 1,500"
    yield "the same: times real time", f"{result['makespan_seconds'] / seconds:,.0f}", ""
    yield "the same: peak memory", f"{peak_bytes / 1e9:.2f} GB", "under 1 GB"
    yield "the same: jobs that never start", f"{len(result['never_started'])}", "0"

    # The trace's load varies by the day, so the same jobs come ten times, a week apart.
    tenth = jobs[: len(jobs) // 10]
    tenfold = [
        structs.replace(
            job, name=f"{job.name}-{n}", submit_seconds=job.submit_seconds + n * 7 * DAY
        )
        for n in range(10)
        for job in tenth
    ]
    once, ten_times = _replay("tenth", tenth)[0], _replay("tenfold", tenfold)[0]
    yield "ten times the jobs: times as long", f"{ten_times / once:.1f}x", "at most 12"


def _moments(jobs: Sequence[TimedJob]) -> tuple[list[tuple[float, Snapshot]], Times]:
    """The cluster at each moment, and what really became of each job."""
    snapshot = build_snapshot(load(read_paths([str(TRACE / "cluster.json")])))
    runs = list(map(TimedJobs(snapshot).run, jobs))
    snapshot = ready_for(snapshot, (run.prototype for run in runs))
    usage = DeviceUsage(snapshot, Converter(POLICY.accelerator_mappings))
    world = World(snapshot, (), runs)
    clock = Clock(Scheduler(POLICY, usage, 0.9, ()), config_under(snapshot, POLICY), world, 1.0)
    due, moments = list(reversed(MOMENTS)), []
    for _ in clock.ticks():
        if due and clock.now >= due[-1] and not world.changed:
            due.pop()
            moments.append((clock.now, world.snapshot()))
    return moments, {run.group.key: (run.started, run.ended) for run in runs}


def scores(now: float, snapshot: Snapshot, jobs: Sequence[TimedJob], real: Times) -> list[Score]:
    """For each job that waits. The forecast knows only the jobs that have ended by now."""
    history = [job for job in jobs if real[job.key][1] <= now]
    recent, by_key = defaultdict(list), {job.key: job for job in jobs}
    for job in jobs:
        if now - RECENT_SECONDS < (start := real[job.key][0]) <= now:
            recent[job.queue].append(start - job.submit_seconds)
    at = datetime.fromtimestamp(now, UTC)
    decisions = decide(snapshot, POLICY, at, live=False)
    scored = []
    for key, answer in forecast(snapshot, POLICY, at, decisions, history).items():
        job, start = by_key[key], real[key][0]
        baseline = abs(max(now, job.submit_seconds + fmean(recent[job.queue] or [0])) - start)
        if isinstance(answer, ExpectedStart):
            holds = answer.earliest <= start <= (answer.latest or math.inf)
            scored.append(Score(abs(answer.likely - start), baseline, holds))
        else:
            scored.append(Score(math.inf, baseline, None))
    return scored


def _forecasts(jobs: Sequence[TimedJob]) -> Iterator[Row]:
    moments, real = _moments(jobs)
    started = time.process_time()
    scored = [score for now, snapshot in moments for score in scores(now, snapshot, jobs, real)]
    each = (time.process_time() - started) / len(moments)
    error = median(score.error for score in scored)
    baseline = median(score.baseline_error for score in scored)
    held = [score.in_range for score in scored if score.in_range is not None]
    yield (
        f"expected start of {len(scored):,} waiting jobs: median error",
        duration(error),
        f"below the recent mean wait's, {duration(baseline)}",
    )
    yield "the same: the range holds the real start", f"{fmean(held):.0%}", "70% to 90%"
    yield "the same: jobs that get a forecast", f"{len(held) / len(scored):.0%}", ""
    yield "the same: seconds for all jobs at one moment", f"{each:.1f}", ""


def rows() -> Iterator[Row]:
    if not (TRACE / "jobs.csv.gz").exists():
        yield "skipped: the trace is absent", str(TRACE), ""
        return
    jobs = read_jobs_csv(gzip.decompress((TRACE / "jobs.csv.gz").read_bytes()))
    yield from _speed(jobs)
    yield from _forecasts(jobs)
