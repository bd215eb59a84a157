"""Peak memory in reading kubectl's JSON. `python -m benchmarks.reading 10` tries 5,000 nodes."""

import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import requests

from benchmarks.clusters import ROOT, realistic_file
from benchmarks.measuring import COMMAND, Row, children_of, run_command
from tests.support.stack import Stack

MB = 10**6


def rows(scale: int = 1) -> Iterator[Row]:
    path = realistic_file(scale, thin=False)
    size = f"{500 * scale:,} nodes, {path.stat().st_size / MB:,.0f} MB"
    goal = "under 250 MB" if scale == 1 else "under 2,000 MB"
    run = run_command(COMMAND, "evaluate", path, "--output=json")
    peak, seconds = run.peak_bytes, run.processor_seconds
    yield f"evaluate, {size}", f"{peak / MB:,.0f} MB at peak, {seconds:.1f} s of CPU", goal
    if scale == 1:
        yield f"the web process in an upload, {size}", f"{_upload(path) / MB:,.0f} MB at peak", goal


def _upload(path: Path) -> int:
    with tempfile.TemporaryDirectory() as folder, closing(Stack(Path(folder))) as stack:
        stack.migrate()
        stack.run("cluster", "add", "prod", "--dump", ROOT / "queuewarden/sample/cluster.yaml")
        stack.start("web")
        headers = {"Authorization": f"Bearer {stack.token}"}
        with path.open("rb") as file:
            url = f"{stack.url}/api/v1/clusters/prod/dump/"
            requests.put(url, data=file, headers=headers, timeout=600).raise_for_status()
        workers = children_of(stack.web.popen.pid)
        statuses = "".join((worker / "status").read_text() for worker in workers)
        return max(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses))) * 1024


if __name__ == "__main__":
    for row in rows(int(sys.argv[1]) if sys.argv[1:] else 1):
        print(*row, sep="; ")
