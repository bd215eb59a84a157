"""Findings, a preview and the fixes of one job and of many, each in cycles of the same run."""

import gc
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from fractions import Fraction
from functools import partial
from pathlib import Path

from benchmarks.clusters import cluster_file, realistic_file
from engine.accelerators import Converter, DeviceUsage
from engine.findings import find, setup_findings
from engine.fixes import Advice, Adviser, advise
from engine.model.pods import Container, Pod, PodShape
from engine.model.policy import Policy, QueueOverride
from engine.model.snapshot import Node, PodGroup, Queue, Snapshot
from engine.preview import preview
from engine.simulation.effects import BLOCKED
from engine.simulation.verdicts import decide
from engine.volcano.conf import parse_conf
from manifests import build_snapshot, load

NOW = datetime(2026, 6, 1, tzinfo=UTC)
JOBS = 8
REALISTIC_JOBS = 20
EQUAL_JOBS = 5_000

Row = tuple[str, str, str]


def _seconds(work: Callable[[], object]) -> float:
    """Processor time with the garbage collector paused, as in the command and the worker."""
    gc.collect()
    gc.disable()
    try:
        start = time.process_time()
        work()
        return time.process_time() - start
    finally:
        gc.enable()


def _read(path: Path) -> Snapshot:
    return build_snapshot(load([(path.name, path.read_bytes())]), version="1.16")


def _cycles(snapshot: Snapshot, work: Callable[[], object]) -> float:
    """Against cycles just before and after, since the machine's speed drifts."""
    cycle = partial(decide, snapshot, Policy(), NOW)
    before = _seconds(cycle)
    seconds = _seconds(work)
    return 2 * seconds / (before + _seconds(cycle))


def _sampled(name: str, snapshot: Snapshot, count: int, goal: str) -> Iterator[Row]:
    jobs = decide(snapshot, Policy(), NOW).jobs.values()
    waiting = [job.key for job in jobs if job.verdict in BLOCKED]
    found: list[Advice] = []

    def search(key: str) -> None:
        found.append(advise(snapshot, Policy(), NOW, key))

    sample = waiting[:: len(waiting) // count][:count]
    costs = [_cycles(snapshot, partial(search, key)) for key in sample]
    measured = f"{max(costs):.1f} (median {statistics.median(costs):.1f})"
    yield f"{name}: one job's fixes, in cycles, worst of {count}", measured, "at most 15"
    fixed = sum(bool(advice.fixes) for advice in found)
    proved = sum(bool(a.fixes or a.starts_after or a.hardware) for a in found)
    measured = f"{proved} of {count} ({fixed} with a fix)"
    yield f"{name}: with a proved fix, wait or hardware", measured, goal


def _equal_jobs() -> Snapshot:
    """A sweep of one-GPU jobs in a queue whose capability lets 8 run, on 100 nodes."""
    gpu, eight = {"nvidia.com/gpu": Fraction(1)}, {"nvidia.com/gpu": Fraction(8)}
    offered = {"cpu": Fraction(64), "memory": Fraction(2**39), "pods": Fraction(110), **eight}
    shape = PodShape((Container("main", gpu),))
    names = [f"run-{number:05}" for number in range(EQUAL_JOBS + 8)]
    return Snapshot(
        nodes=tuple(Node(f"node-{number}", offered, offered) for number in range(100)),
        queues=(Queue("default", capability=eight),),
        groups=tuple(
            PodGroup("ml", name, name, number, min_member=1, min_resources=gpu)
            for number, name in enumerate(names)
        ),
        pods=tuple(Pod("ml", f"{name}-0", shape, group=name) for name in names),
    )


def _shared_work() -> Iterator[Row]:
    snapshot = _equal_jobs()
    found: list[Advice] = []

    def search() -> None:
        adviser = Adviser(snapshot, Policy(), NOW)
        keys = adviser.stuck(group.key for group in snapshot.groups)
        found.extend(advice for _, advice in adviser.advise_all(keys))

    seconds = _seconds(search)
    alone = _seconds(lambda: advise(snapshot, Policy(), NOW, snapshot.groups[-1].key))
    measured = f"{seconds / alone:.1f} ({seconds:.1f} s)"
    yield f"{EQUAL_JOBS:,} equal held jobs: all fixes, over the last one's", measured, "at most 10"
    unsearched = sum("not searched" in " ".join(advice.fix_notes) for advice in found)
    measured = f"{len(found) - unsearched:,} ({sum(bool(a.fixes) for a in found):,} with a fix)"
    yield f"{EQUAL_JOBS:,} equal held jobs: with an answer", measured, "all"


def rows() -> Iterator[Row]:
    snapshot, policy = _read(cluster_file("medium")), Policy()
    decisions = decide(snapshot, policy, NOW)
    usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    conf = parse_conf(policy.conf_text(snapshot), snapshot.scheduler.version)
    on_setup = partial(setup_findings, snapshot, policy, conf, NOW, decisions)
    for which, work, goal in (
        ("findings on queues, reservations, conf", on_setup, "under 3%"),
        ("all findings", partial(find, usage, policy, NOW, decisions), ""),
    ):
        share = min(_cycles(snapshot, work) for _ in range(2))
        yield f"medium: {which}, in a cycle", f"{share:.1%}", goal

    queue = next(job.queue for job in decisions.jobs.values() if job.verdict in BLOCKED)
    after = Policy(queues={queue: QueueOverride(weight=10)})
    cost = _cycles(snapshot, lambda: preview(snapshot, policy, after, NOW))
    yield "medium: a preview, in cycles", f"{cost:.1f}", "at most 3"

    yield from _sampled("medium", snapshot, JOBS, "")
    yield from _sampled("realistic", _read(realistic_file()), REALISTIC_JOBS, "at least 18")
    yield from _shared_work()
