"""Every page and API list with `large` loaded, beside the same on the demo cluster."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import requests

from benchmarks.clusters import cluster_file
from benchmarks.measuring import Row
from tests.support.stack import Stack

ROUNDS = 9
ADD_DEMO = """
from queuewarden.management.commands.demo import add_sample_cluster
add_sample_cluster()
"""
ADD_LARGE = """
from pathlib import Path
from clusters.work.registry import add_cluster
add_cluster("demo", dump=[("cluster.json", Path({path!r}).read_bytes())])
"""
# Prints the job and the queue whose pages have the most to show.
EVALUATE = """
from clusters.work.evaluation import evaluate_cluster
from clusters.models import Job, QueueAccount
from policies.models import Cluster
evaluate_cluster(Cluster.objects.get().pk)
waiting = Job.objects.longest_waiting()[:500]
print(max(waiting, key=lambda job: len(str(job.report))).key)
print(QueueAccount.objects.order_by("-waiting").first().key)
"""
RESULTS = [
    "",
    "queues/",
    "jobs/",
    "jobs/?verdict=running",
    "jobs/?queue={queue}",
    "jobs/?reason=never-fits",
    "jobs/{job}/",
    "findings/",
    "evictions/",
    "accelerators/",
    "accelerators/nodes/",
    "accelerators/sharing/",
    "accelerators/ray/",
    "apply/",
    "apply/writes/",
]
PAGES = [*RESULTS, "jobs/?q=no-such-job", "queues/{queue}/", "dry-run/", "preview/", "settings/"]
API = [*RESULTS, "jobs/?search=no-such-job", "jobs/{job}/history/", "evictions/observed/"]
POLICY = ["clusters", "queue-policies", "accelerator-mappings", "sharing-flags", "revisions"]
ADMIN = ["cluster", "queuepolicy", "acceleratormapping", "sharingflag", "revision"]
ROUTES = [
    *(f"/clusters/demo/{path}" for path in PAGES),
    *(f"/api/v1/clusters/demo/{path}" for path in API),
    *(f"/api/v1/{name}/" for name in POLICY),
    *(f"/admin/policies/{name}/" for name in ADMIN),
    "/metrics",
]


class Site:
    """An installation with one cluster, so that the routes which list clusters compare too."""

    def __init__(self, folder: Path, add: str) -> None:
        folder.mkdir()
        self.stack = Stack(folder)
        self.stack.migrate()
        self.stack.python(add)
        self.job, self.queue = self.stack.python(EVALUATE).split()

    def start(self) -> None:
        self.session: requests.Session = self.stack.start("web").login()
        self.session.headers["Authorization"] = f"Bearer {self.stack.token}"

    def seconds(self, route: str) -> float:
        started = time.perf_counter()
        reply = self.session.get(self.stack.url + route.format(job=self.job, queue=self.queue))
        assert reply.status_code == 200, (route, reply.status_code)
        return time.perf_counter() - started


def compared(work: str, route: str, site: Site, demo: Site) -> Row:
    """By turns, and the best of each, so that other load on the machine cancels out."""
    turns = [(demo.seconds(route), site.seconds(route)) for _ in range(ROUNDS)]
    small, big = map(min, zip(*turns, strict=True))
    measured = f"{big / small:.1f}× ({big * 1000:.0f} ms, demo {small * 1000:.0f} ms)"
    return work, measured, "at most 3×"


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        demo = Site(Path(folder, "demo"), ADD_DEMO)
        large = Site(Path(folder, "large"), ADD_LARGE.format(path=str(cluster_file("large"))))
        try:
            demo.start()
            large.start()
            for route in ROUTES:
                yield compared(route.replace("/demo/", "/…/"), route, large, demo)
        finally:
            demo.stack.close()
            large.stack.close()
