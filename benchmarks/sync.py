"""A sync that watches beside one that lists, on the real API server. An argument sets the scale."""

import gzip
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import django
import msgspec

from benchmarks.clusters import served_file
from tests.support import kube_objects
from tests.support.kube import Kube
from tests.support.proxy import Proxy

CHURN = 0.01
MB = 10**6
TURNS = 5


def rows(scale: float = 1) -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as name, Kube(folder := Path(name)) as kube:
        pods = plant(kube, served_file(scale))
        kubeconfig = folder / "kubeconfig"
        os.environ.update(
            QUEUEWARDEN_HOME=str(folder / "home"),
            KUBECONFIG=str(kube.write_kubeconfig(kubeconfig)),
            DJANGO_SETTINGS_MODULE="queuewarden.settings",
        )
        for variable in ("DATABASE_URL", "REDIS_URL"):
            os.environ.pop(variable, None)
        django.setup()
        yield from measure(kube, kubeconfig, pods, f"{500 * scale:,.0f} nodes")


def plant(kube, path):
    """Returns the paths of the running pods."""
    items = msgspec.json.decode(path.read_bytes())["items"]
    kube_objects.plant(kube, items)
    pods = (item for item in items if item["kind"] == "Pod")
    return [kube.path_of(pod) for pod in pods if pod["spec"].get("nodeName")]


def churn(kube, paths):
    """In a way that the snapshot shows."""
    for path in paths:
        kube.request("PATCH", path, {"metadata": {"labels": {"churn": str(time.time_ns())}}})


def measure(kube, kubeconfig, pods, size):
    from django.core.management import call_command

    from clusters.work import sync
    from clusters.work.evaluation import evaluate_cluster
    from clusters.work.registry import add_cluster
    from tests.support import syncs

    call_command("migrate", verbosity=0)
    cluster, rng = add_cluster("prod"), random.Random(1)
    changing = round(CHURN * len(pods))
    evaluations = []

    def evaluate(*arguments):
        started = time.process_time()
        evaluate_cluster(*arguments)
        evaluations.append(time.process_time() - started)

    def run(*, listing):
        """Processor seconds: without the evaluation, with it, and of the servers."""
        churn(kube, rng.sample(pods, changing))
        if listing:
            syncs.make_check_due(cluster)
        started, server = time.process_time(), _seconds(kube)
        cause = syncs.sync(cluster).stale_cause
        if cause:
            raise SystemExit(cause)
        whole = time.process_time() - started
        return whole - evaluations[-1], whole, _seconds(kube) - server

    def read(proxy, *, listing):
        proxy.calls.clear()
        run(listing=listing)
        bodies = [body for _, body in proxy.calls]
        plain = (gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body for body in bodies)
        return sum(map(len, plain)) / MB, sum(map(len, bodies)) / MB

    sync.evaluate_cluster = evaluate
    syncs.sync(cluster)
    # By turns, since the machine's speed drifts.
    turns = [(run(listing=True), run(listing=False)) for _ in range(TURNS)]
    listed, watched = map(min, zip(*turns, strict=True))
    with Proxy(kube) as proxy:
        kube.write_kubeconfig(kubeconfig, url=proxy.url)
        listed += read(proxy, listing=True)
        watched += read(proxy, listing=False)
    names = (
        ("processor time", "s", "at most 0.5"),
        ("the same with the evaluation", "s", ""),
        ("processor time of kube-apiserver and etcd", "s", ""),
        ("JSON read", "MB", "at most 0.05"),
        ("on the wire, where only lists are gzipped", "MB", ""),
    )
    for (name, unit, goal), watch, full in zip(names, watched, listed, strict=True):
        measured = f"{watch / full:.3f} of a list's ({watch:.2f} of {full:.2f} {unit})"
        yield f"sync, {size}: {name}", measured, goal


def _seconds(kube):
    stats = (Path(f"/proc/{each.popen.pid}/stat") for each in (kube.apiserver, kube.etcd))
    ticks = sum(int(field) for stat in stats for field in stat.read_text().split()[13:15])
    return ticks / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    for row in rows(float(sys.argv[1]) if sys.argv[1:] else 1):
        print(*row, sep="; ")
