"""`preempts` on large clusters, against eight real cycles: `python -m benchmarks.preemptors`."""

import argparse
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

from benchmarks.clusters import ROOT
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from engine.simulation.preemptors import follow_to_start
from engine.simulation.verdicts import decide_with_cycles
from manifests import build_snapshot, load

_GENERATORS = {
    "realistic": ("benchmarks.realistic_cluster", "--thin", "--format=compact"),
    "medium": ("benchmarks.make_cluster", "medium"),
}


def _outcomes(snapshot: Snapshot) -> Counter[str]:
    decisions, cycles = decide_with_cycles(snapshot, Policy(), datetime.now(UTC))
    jobs = [job for job in decisions.jobs.values() if job.verdict == "preempts"]
    never = follow_to_start(cycles.timeline, [job.key for job in jobs])
    return Counter(
        f"{'certain' if job.certain else 'doubted'}, {'waits' if job.key in never else 'starts'}"
        for job in jobs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=9)
    seeds = range(1, parser.parse_args().seeds + 1)
    for name, generator in _GENERATORS.items():
        total: Counter[str] = Counter()
        for seed in seeds:
            command = [sys.executable, "-m", *generator, f"--seed={seed}"]
            data = subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout
            for version in ("1.15", "1.16"):
                total += _outcomes(build_snapshot(load([(name, data)]), version=version))
        print(name, dict(sorted(total.items())))


if __name__ == "__main__":
    main()
