"""Keep many live clusters fresh on two workers while the API is under load, all on loopback.

Every cluster is a context of one real API server, which holds the `medium` cluster.
"""

import argparse
import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.clusters import cluster_file
from benchmarks.sync import CHURN, churn, plant
from tests.support.kube import Kube
from tests.support.servers import Redis, running_postgresql
from tests.support.stack import Stack

MAX_AGE_SECONDS = 30
INTERVAL_SECONDS = 15
MAX_MEMORY_GROWTH = 1.1
ROUTES = ("", "jobs/", "jobs/?verdict=held", "queues/", "accelerators/", "evictions/", "findings/")


def add(stack, name):
    stack.api("POST", "clusters/", json={"name": name, "context": name}).raise_for_status()


def observed_at(cluster):
    return datetime.fromisoformat(cluster["freshness"]["observed_at"])


def report_one_sync(stack, name):
    add(stack, name)
    syncs = [0]
    for _ in range(4):
        cluster = stack.wait_for(
            f"clusters/{name}/", lambda c: c["status"]["sync_seconds"] not in syncs, seconds=300
        )
        syncs.append(cluster["status"]["sync_seconds"])
    print(f"A whole sync: {syncs[1]:.2f} s with lists, then {min(syncs[2:]):.2f} s (best of 3)")


def memory_mib(stack):
    """Of web, workers and beat, with their children. A page that they share counts once."""
    sessions = ",".join(str(process.popen.pid) for process in stack.processes.values())
    return (
        sum(map(int, subprocess.check_output(["ps", "-o", "pss=", "-s", sessions]).split())) / 1024
    )


def load_api(stack, names, per_second, stop):
    paths = itertools.cycle(f"clusters/{name}/{route}" for route in ROUTES for name in names)
    replies, due = [], time.monotonic()
    while not stop.wait(due - time.monotonic()):
        due = max(due + 1 / per_second, time.monotonic())
        reply = stack.api("GET", next(paths))
        replies.append((reply.elapsed.total_seconds(), reply.ok))
    return replies


def watch(kube, stack, pods, seconds):
    """Sample the oldest answer each second, and the memory. A queue and some pods change."""
    queue = kube.list("scheduling.volcano.sh/v1beta1", "Queue")[-2]
    ages, memory, end = [], [], time.monotonic() + seconds
    while time.monotonic() < end:
        kube.request("PATCH", kube.path_of(queue), {"spec": {"weight": 1 + len(ages) % 7}})
        churn(kube, random.sample(pods, round(CHURN * len(pods) / INTERVAL_SECONDS)))
        clusters = stack.wait_for("clusters/")["results"]
        ages.append(max(cluster["freshness"]["age_seconds"] for cluster in clusters))
        if len(ages) % 30 == 0:
            memory.append(memory_mib(stack))
            print(f"  oldest answer {max(ages[-30:]):.0f} s, memory {memory[-1]:.0f} MiB")
        time.sleep(1)
    return ages, memory


def soak(kube, stack, names, pods, options):
    for name in names[1:]:  # One by one, since each begins with a list of everything.
        add(stack, name)
        stack.wait_for(f"clusters/{name}/", lambda c: c["freshness"]["observed_at"], seconds=600)
    added = datetime.now(UTC)
    for name in names:  # Those lists have left a backlog.
        stack.wait_for(f"clusters/{name}/", lambda c: observed_at(c) > added, seconds=600)
    stop = threading.Event()
    with ThreadPoolExecutor(2) as pool:
        loads = [pool.submit(load_api, stack, names, options.rate / 2, stop) for _ in range(2)]
        try:
            ages, memory = watch(kube, stack, pods, options.seconds)
        finally:
            stop.set()
    latencies, answered = zip(*loads[0].result(), *loads[1].result(), strict=True)
    # The first quarter is left out: each process is still meeting its first cluster and route.
    quarter = len(memory) // 4
    early, late = map(statistics.median, (memory[quarter : 2 * quarter], memory[-quarter:]))
    centiles = statistics.quantiles(latencies, n=100)
    print(f"Oldest answer: {max(ages):.0f} s at worst, {statistics.median(ages):.0f} s typically")
    print(f"Memory: {early:.0f} MiB in the second quarter, {late:.0f} MiB in the last")
    print(
        f"API: {len(answered)} requests, {answered.count(False)} failed; "
        f"median {centiles[49] * 1000:.0f} ms, 99th percentile {centiles[98] * 1000:.0f} ms"
    )
    return max(ages) < MAX_AGE_SECONDS and late < MAX_MEMORY_GROWTH * early and all(answered)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--rate", type=int, default=10, help="API requests a second")
    options = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    names = [f"cluster-{number}" for number in range(options.clusters)]
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        kube = running.enter_context(Kube(folder))
        pods = plant(kube, cluster_file("medium"))
        postgresql = running.enter_context(running_postgresql())
        redis = Redis(folder).start()
        running.callback(redis.kill)
        stack = Stack(
            folder,
            DATABASE_URL=postgresql.url(postgresql.create_database()),
            REDIS_URL=redis.url,
            QUEUEWARDEN_WORKER_PROCESSES="1",
        )
        running.enter_context(closing(stack))
        kube.write_kubeconfig(stack.kubeconfig, contexts=names)
        stack.migrate()
        stack.add("second-worker", [*stack.worker.command, "--hostname=second"])
        stack.start(*stack.processes)
        report_one_sync(stack, names[0])
        passed = soak(kube, stack, names, pods, options)
    print("Passed." if passed else "Failed.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
