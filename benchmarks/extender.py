"""The extender beside /healthz: real Gunicorn, SQLite, `large` loaded and a cap on every queue."""

import http.client
import json
import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import chain
from pathlib import Path

from benchmarks.clusters import cluster_file
from benchmarks.measuring import Row, children_of
from tests.support.card_models import H100, PRODUCT, gang
from tests.support.devices import (
    GPU,
    MILLIGPU,
    as_files,
    conf,
    guest,
    node,
    pending,
    pod,
    queue,
    running,
)
from tests.support.extender_calls import (
    ALLOCATED,
    ExtenderCaller,
    event_body,
    job_body,
    predicate_body,
)
from tests.support.stack import Stack

AT_ONCE = 16
CALLS = 1600
QUEUES = 200
NODES = 500
NODES_TRIED = 230  # of those, Volcano looks for 46% that fit
PODS = 3
ABSTAINS = b'{"status":0}'
SET_UP = """
from pathlib import Path
from clusters.extender.secrets import rotate_url
from clusters.work.evaluation import evaluate_cluster
from clusters.work.registry import add_cluster
from policies import edits
cluster = add_cluster({name!r}, dump=[("cluster.json", Path({path!r}).read_bytes())])
edits.patch_policy(cluster, {policy!r}, author="benchmark")
evaluate_cluster(cluster.pk)
print(rotate_url(cluster))
"""
FALLBACKS = """
from clusters.extender.models import Fallback
print(sum(Fallback.objects.values_list("count", flat=True)))
"""


def timed(port: int, path: str, headers: dict[str, str], bodies: list) -> tuple[list, Counter]:
    """Seconds per call, and the replies. Each caller keeps its connection, as Go's client may."""

    def caller(share: list) -> list[tuple[float, bytes]]:
        connection, results = http.client.HTTPConnection("127.0.0.1", port), []
        for body in share:
            started = time.perf_counter()
            connection.request("POST" if body else "GET", path, body, headers)
            response = connection.getresponse()
            reply = response.read()
            results.append((time.perf_counter() - started, reply))
            assert response.status == 200, reply
        connection.close()
        return results

    with ThreadPoolExecutor(AT_ONCE) as pool:
        shares = pool.map(caller, [bodies[start::AT_ONCE] for start in range(AT_ONCE)])
        results = [result for share in shares for result in share]
    return [seconds for seconds, _ in results], Counter(reply for _, reply in results)


def p99(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=100)[-1]


def admissions() -> list[bytes]:
    jobs = (pending(f"job-{n}", f"{GPU}=2", queue=f"team-{n % QUEUES:03}") for n in range(CALLS))
    return [json.dumps(job_body(*job)).encode() for job in jobs]


def predicates() -> list[bytes]:
    holders = [pod("holder", f"{GPU}=2", on="n1", index=n) for n in range(4)]
    body = predicate_body(guest("guest")[1], node("n1", f"{GPU}=8 {MILLIGPU}=8000"), *holders)
    return [json.dumps(body).encode()] * CALLS


def measure(stack: Stack, volcano: ExtenderCaller) -> Iterator[Row]:
    headers = {"Authorization": volcano.authorization, "Content-Type": "application/json"}
    timed(stack.port, f"{volcano.url.path}predicate", headers, predicates()[:200])  # to warm up
    slowest = 0.0
    for work, verb, bodies in (
        ("admission, new jobs", "jobEnqueueable", admissions()),
        ("admission, the same jobs again", "jobEnqueueable", admissions()),
        ("predicate, a guest", "predicate", predicates()),
    ):
        yardstick, _ = timed(stack.port, "/healthz", {}, [None] * CALLS)
        seconds, replies = timed(stack.port, volcano.url.path + verb, headers, bodies)
        slowest = max(slowest, *seconds)
        ratio, refused = p99(seconds) / p99(yardstick), CALLS - replies[ABSTAINS]
        yield (
            f"extender: {work}, 99th percentile at {AT_ONCE} calls at once",
            f"{ratio:.1f} times /healthz ({p99(seconds) * 1000:.0f} ms, {refused}/{CALLS} refused)",
            "within 5 times",
        )
    yield "extender: slowest call", f"{slowest * 1000:.0f} ms", "far below 1 s"
    yield "extender: calls that were not judged", stack.python(FALLBACKS), "0"


def web_seconds(stack: Stack) -> float:
    """The CPU time of Gunicorn's workers."""
    workers = children_of(stack.web.popen.pid)
    stats = [(worker / "stat").read_text().rpartition(")")[2].split() for worker in workers]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def measure_model_caps(stack: Stack) -> Iterator[Row]:
    """What Volcano calls for one pod, on nodes that all have room for it and four other pods."""
    nodes = [node(f"n{n}", f"{GPU}=8", labels=f"{PRODUCT}={H100}") for n in range(NODES)]
    jobs = {name: gang(name, PODS, 1, "Inqueue", queue=name) for name in ("open", "full", "other")}
    held = [[running(f"old-{n}-{i}", f"{GPU}=1", f"n{n}") for i in range(4)] for n in range(NODES)]
    items = [conf(), *map(queue, ["team", *jobs]), *nodes]
    items += [item for job in (*jobs.values(), *chain(*held)) for item in job]
    (dump := stack.folder / "models.json").write_bytes(as_files(items)[0][1])
    policy = {"queues": {"open": {"model_caps": {"H100": 64}}, "full": {"model_caps": {"H100": 0}}}}
    volcano = ExtenderCaller(
        stack.python(SET_UP.format(name="models", path=str(dump), policy=policy))
    )
    headers = {"Authorization": volcano.authorization, "Content-Type": "application/json"}

    def cost(calls: list[tuple[str, dict, list]]) -> tuple[float, float]:
        cpu, started = web_seconds(stack), time.perf_counter()
        for call in calls:
            timed(stack.port, *call)
        return (time.perf_counter() - started) / PODS, (web_seconds(stack) - cpu) / PODS

    for work, name, tried in (
        ("under a cap is placed", "open", NODES_TRIED),
        ("without a cap is placed", "other", NODES_TRIED),
        ("is kept off every node", "full", NODES),
    ):
        calls = []
        for each in jobs[name][1:]:
            bodies = [
                predicate_body(each, nodes[n], *(j[1] for j in held[n])) for n in range(tried)
            ]
            calls.append(("predicate", bodies))
            if name != "full":
                calls.append(("allocateFunc", [event_body(each, nodes[0], ALLOCATED)]))
        calls = [
            (volcano.url.path + verb, headers, [json.dumps(body).encode() for body in bodies])
            for verb, bodies in calls
        ]
        timed(stack.port, *calls[0])  # to warm up
        _, yardstick = cost([("/healthz", {}, [None] * len(bodies)) for *_, bodies in calls])
        seconds, cpu = cost(calls)
        count = sum(len(bodies) for *_, bodies in calls) // PODS
        cost_text = f"{seconds:.2f} s, {cpu:.2f} s of CPU, {cpu / yardstick:.1f} times /healthz"
        yield f"extender: on {NODES} nodes, a pod {work}", f"{count} calls, {cost_text}", "stated"


def rows() -> Iterator[Row]:
    policy = {"queues": {f"team-{n:03}": {"accelerator_caps": {"GPU": 200}} for n in range(QUEUES)}}
    with tempfile.TemporaryDirectory() as folder, closing(Stack(Path(folder))) as stack:
        stack.migrate()
        path = str(cluster_file("large"))
        url = stack.python(SET_UP.format(name="bench", path=path, policy=policy))
        yield from measure(stack.start("web"), ExtenderCaller(url))
        yield from measure_model_caps(stack)
