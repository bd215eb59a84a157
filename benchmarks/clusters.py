"""The benchmark clusters as files, generated once."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
CACHE = HERE.parent / "build" / "benchmarks"


def cluster_file(size: str, actions: str = "evict") -> Path:
    path = CACHE / f"{size}-{actions}.json"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        command = [sys.executable, str(HERE / "make_cluster.py"), size, "--actions", actions]
        with partial.open("wb") as output:
            subprocess.run(command, stdout=output, check=True)
        partial.replace(path)
    return path
