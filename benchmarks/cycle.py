"""One scheduling cycle beside Volcano's, through the `evaluate` command.

Volcano's times are carried over in yardsticks. One yardstick is one `json.loads` of the same
file: a fresh process, the garbage collector off, best of 3.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.clusters import cluster_file, features_file, realistic_file
from benchmarks.measuring import COMMAND, RUNS, Row, run_command, run_yardstick

SMALL_CASE = Path(__file__).parents[1] / "tests/cases/named/preempt-pdb-protects-covered-pods.yaml"
# Volcano's cycle on 2 cores: 1.16, and 1.15 on the realistic cluster.
VOLCANO_YARDSTICKS = {"medium": 47, "large": 100, "realistic": 45}
# Newly admitted jobs, placed pods and evicted pods: skipping work is not speed.
ACCEPTED = {
    "realistic": ((0, 1000), (930, 1140), (170, 330)),
    "medium": ((365, 385), (840, 1030), (35, 100)),
    "large, default actions": ((3660, 3810), (8100, 9900), (0, 0)),
    "large": ((3660, 3810), (8100, 9900), (600, 150_000)),
}


@dataclass(frozen=True)
class Measurement:
    yardstick: float
    cycle_seconds: float
    command_seconds: float
    peak_bytes: int
    totals: Row


def _measure(name: str, path: Path, version: str = "1.16") -> Measurement:
    yardsticks, runs = [], []
    for _ in range(RUNS):
        seconds, pending = run_yardstick(path)
        yardsticks.append(seconds)
        runs.append(
            run_command(COMMAND, "evaluate", path, f"--volcano-version={version}", "--output=json")
        )
    cycles = []
    for run in runs:
        result = json.loads(run.output)
        cycles.append(result["timings"]["cycle_seconds"])
    totals = (
        sum(result["jobs"][key]["admitted"] for key in pending),
        sum(job["placed"] for job in result["jobs"].values()),
        len(result["evicted_pods"]),
    )
    goal = "not measured on Volcano"
    if ranges := ACCEPTED.get(name):
        inside = all(
            low <= total <= high for total, (low, high) in zip(totals, ranges, strict=True)
        )
        goal = "in range" if inside else f"OUTSIDE {ranges}"
    return Measurement(
        min(yardsticks),
        min(cycles),
        min(run.seconds for run in runs),
        max(run.peak_bytes for run in runs),
        (
            f"{name}: admitted, placed, evicted",
            ", ".join(f"{total:,}" for total in totals),
            goal,
        ),
    )


def _faster(size: str, measured: Measurement) -> str:
    ratio = VOLCANO_YARDSTICKS[size] * measured.yardstick / measured.cycle_seconds
    return f"{ratio:.1f}x ({measured.cycle_seconds:.2f} s, yardstick {measured.yardstick:.2f} s)"


def _growth(measured: Measurement, base: Measurement) -> str:
    return f"{measured.cycle_seconds / base.cycle_seconds:.1f}x ({measured.cycle_seconds:.2f} s)"


def rows() -> Iterator[Row]:
    medium = _measure("medium", cluster_file("medium"))
    share = medium.command_seconds / (VOLCANO_YARDSTICKS["medium"] * medium.yardstick)
    yield "medium: times faster than Volcano", _faster("medium", medium), "at least 10"
    yield "medium: whole command over Volcano's cycle", f"{share:.2f}", "under 0.5"
    yield medium.totals

    default = _measure("large, default actions", cluster_file("large", "default"))
    yield "large, default actions: times faster", _faster("large", default), "at least 40"
    yield default.totals

    large = _measure("large", cluster_file("large"))
    yield "large: cycle over medium's", _growth(large, medium), "at most 25"
    yield "large: peak memory of the command", f"{large.peak_bytes / 1e9:.2f} GB", "under 1.5 GB"
    yield large.totals

    features = _measure("medium with features", features_file(), "1.15")
    yield "medium with features: cycle over medium's", _growth(features, medium), "at most 3"
    yield features.totals

    realistic = _measure("realistic", realistic_file(), "1.15")
    yardsticks = realistic.cycle_seconds / realistic.yardstick
    yield "realistic: cycle in yardsticks", f"{yardsticks:.1f}", "at most 3"
    yield "realistic: times faster than Volcano", _faster("realistic", realistic), "at least 15"
    yield realistic.totals

    tenfold = _measure("realistic at scale 10", realistic_file(10), "1.15")
    yield "realistic at scale 10: cycle over scale 1", _growth(tenfold, realistic), "at most 15"
    peak = f"{tenfold.peak_bytes / 1e9:.2f} GB"
    yield "realistic at scale 10: peak memory of the command", peak, "under 1.5 GB"
    yield tenfold.totals

    def best(*command: str) -> float:
        return min(run_command(*command).seconds for _ in range(3 * RUNS))

    numpy = best(sys.executable, "-c", "import numpy")
    for output in ("json", "table"):
        small = best(COMMAND, "evaluate", str(SMALL_CASE), f"--output={output}")
        yield f"a small case as {output}, over `import numpy`", f"{small / numpy:.1f}x", "at most 4"
