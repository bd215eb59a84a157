"""Eviction loops as syncs show them, whether or not the engine foresaw them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from clusters import models
from clusters.store.predictions import STARTED
from clusters.store.rows import Row
from clusters.store.snapshots import Inputs
from engine.findings import EVICTION_LOOP, seen_loop
from engine.model.results import Decisions, Finding
from engine.model.snapshot import Snapshot
from policies.models import Cluster

ROUNDS = 3  # a large gang may need to evict twice
WINDOW = timedelta(minutes=15)
OVER_AFTER = timedelta(minutes=5)


class Loops(NamedTuple):
    findings: list[Finding]  # all of the result's, with the loops that only syncs show
    begun: int  # each is a start that was promised and did not come


def follow_loops(
    inputs: Inputs,
    snapshot: Snapshot,
    decisions: Decisions,
    findings: Sequence[Finding],
    observed: list[Row],
) -> Loops:
    cluster = inputs.cluster
    if cluster.source == Cluster.Source.DUMP:
        return Loops(list(findings), 0)
    loops = [f for f in findings if f.code == EVICTION_LOOP and f.evidence["live"]]
    foreseen = {key for finding in loops for key in finding.jobs}
    seen = [f for f in _seen(inputs, snapshot, decisions, observed) if foreseen.isdisjoint(f.jobs)]
    stored = models.Finding.objects.filter(cluster=cluster, code=EVICTION_LOOP)
    reports = stored.values_list("report", flat=True) if loops or seen else ()
    known = {key for report in reports if report["evidence"]["live"] for key in report["jobs"]}
    begun = sum(known.isdisjoint(finding.jobs) for finding in (*loops, *seen))
    return Loops([*findings, *seen], begun)


def _seen(
    inputs: Inputs, snapshot: Snapshot, decisions: Decisions, observed: list[Row]
) -> Iterator[Finding]:
    now, fields = inputs.observed_at, ("pod", "pod_uid", "job", "caused_by", "action", "at")
    stored = models.ObservedEviction.objects.filter(cluster=inputs.cluster, at__gte=now - WINDOW)
    # A pod that is slow to end is seen again, and counts where it was seen first.
    evictions = {(row["pod"], row["pod_uid"]): row for row in (*observed, *stored.values(*fields))}
    rounds: defaultdict[str, defaultdict[str, set[datetime]]] = defaultdict(
        lambda: defaultdict(set)
    )
    for row in evictions.values():
        if row["job"] in decisions.jobs and row["action"] != "shuffle":
            rounds[row["job"]][row["caused_by"]].add(row["at"])
    for victim, by_cause in sorted(rounds.items()):
        cause = max(sorted(by_cause), key=lambda key: (bool(key), len(by_cause[key])))
        times = by_cause[cause] | by_cause.get("", set())
        if len(times) < ROUNDS or now - max(times) > OVER_AFTER:
            continue
        preemptor = decisions.jobs.get(cause)
        if preemptor and preemptor.leading_verdict not in STARTED:
            yield seen_loop(decisions.jobs[victim], preemptor, len(times))
        elif not cause and _is_remade(snapshot, victim, min(times)):
            yield seen_loop(decisions.jobs[victim], None, len(times))


def _is_remade(snapshot: Snapshot, key: str, since: datetime) -> bool:
    namespace, _, name = key.partition("/")
    own = (pod for pod in snapshot.pods if pod.group == name and pod.namespace == namespace)
    return any(pod.created >= since.timestamp() for pod in own)
