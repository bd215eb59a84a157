"""What the benchmarks measure with: a command's time and memory, and the yardstick."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

Row = tuple[str, str, str]  # the work, what was measured, and the goal

RUNS = 3
COMMAND = str(Path(sys.executable).with_name("queuewarden"))
_YARDSTICK = """
import gc, json, sys, time
gc.disable()
data = open(sys.argv[1], "rb").read()
start = time.perf_counter()
objects = json.loads(data)
seconds = time.perf_counter() - start
pending = [
    f"{item['metadata']['namespace']}/{item['metadata']['name']}"
    for item in objects["items"]
    if item["kind"] == "PodGroup" and item["status"]["phase"] == "Pending"
]
print(json.dumps([seconds, pending]))
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    processor_seconds: float
    peak_bytes: int
    output: bytes


def run_command(*command: str | Path) -> Run:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output.read())


def run_yardstick(cluster: Path) -> tuple[float, list[str]]:
    """The seconds of `json.loads` in a fresh process, and the keys of the Pending PodGroups."""
    seconds, pending = json.loads(run_command(sys.executable, "-c", _YARDSTICK, cluster).output)
    return seconds, pending


def children_of(pid: int) -> list[Path]:
    """Their folders in /proc."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [Path("/proc", child) for child in children]
