"""Replace a cluster's result with a newer one, whole or not at all."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone

from clusters import models
from clusters.models import ClusterState
from clusters.store.counts import count, verdicts_by_queue, verdicts_with_children
from clusters.store.evictions import observed_rows, predicted_rows
from clusters.store.jobs import JobRows
from clusters.store.loops import follow_loops
from clusters.store.names import alias_drafts
from clusters.store.nodes import node_rows
from clusters.store.rows import Insert, Rewrite, Row, storable
from clusters.store.samples import take_samples
from clusters.store.snapshots import Inputs, observe_queues
from clusters.store.waits import count_waits
from engine.accelerators import DeviceUsage, devices_by_job, holders_by_node
from engine.evaluation import Evaluation
from engine.model.results import SEVERITIES, Decisions, Finding
from engine.model.snapshot import Snapshot
from engine.report import finding_json, queue_json
from engine.simulation import BLOCKED
from policies.models import Cluster


def store_result(
    inputs: Inputs,
    usage: DeviceUsage,
    evaluation: Evaluation,
    findings: Sequence[Finding],
    cycle_seconds: float,
    also: Callable[[], object],
    passed: Snapshot,
) -> bool:
    """False if it was overtaken. `also` is called last in the same transaction."""
    cluster, snapshot, decisions = inputs.cluster, usage.snapshot, evaluation.decisions
    state = ClusterState.objects.filter(cluster=cluster).first()
    if state is None or _is_older(inputs, state):
        return False

    jobs = JobRows(inputs, state, evaluation, devices_by_job(usage, evaluation.inventory))
    observed = observed_rows(inputs, snapshot, decisions, passed)
    findings, new_loops = follow_loops(inputs, snapshot, decisions, findings, observed)
    inventory = msgspec.to_builtins(evaluation.inventory)
    queues = list(_queue_rows(decisions, inventory["queues"]))
    samples = take_samples(cluster, queues, inputs.observed_at)
    tables: list[Rewrite | Insert] = [
        Rewrite(models.Job, cluster, jobs),
        Rewrite(models.JobAliases, cluster, alias_drafts(usage, decisions, jobs.sort_keys)),
        Rewrite(models.QueueAccount, cluster, queues),
        Rewrite(models.PredictedEviction, cluster, predicted_rows(snapshot, decisions)),
        Rewrite(models.Finding, cluster, _finding_rows(findings)),
        Rewrite(models.NodeDevices, cluster, node_rows(inventory["nodes"], holders_by_node(usage))),
        Rewrite(models.NodeSharing, cluster, _keyed(inventory["sharing"], "node")),
        Rewrite(models.RayWorkload, cluster, _keyed(inventory["ray"], "namespace", "name", "kind")),
        Insert(models.VerdictChange, cluster, jobs.changes),
        Insert(models.ObservedEviction, cluster, observed),
        Insert(models.UsageSample, cluster, samples),
    ]
    waits = count_waits(jobs.waiting_since, decisions, usage)
    summary = storable(
        {
            **_scheduler(snapshot),
            "release": decisions.release,
            "counts": count(snapshot, evaluation, findings, jobs.missed, waits),
            "inventory": _totals(inventory),
        }
    )

    with transaction.atomic():
        # The cluster's row comes before its state, as when policy is saved, or the two deadlock.
        Cluster.objects.select_for_update(no_key=True).filter(pk=cluster.pk).first()
        # The rows were compared with the result that was stored then, so it must still be there.
        unchanged = ClusterState.objects.filter(cluster=cluster, evaluated_at=state.evaluated_at)
        if not unchanged.update(
            observed_at=inputs.observed_at,
            evaluated_digest=inputs.snapshot_digest,
            evaluated_serial=inputs.policy_serial,
            revision=inputs.revision or None,
            evaluated_at=timezone.now(),
            evaluation_error="",
            cycle_seconds=cycle_seconds,
            predictions_made=state.predictions_made + jobs.predictions.made + new_loops,
            predictions_true=state.predictions_true + jobs.predictions.true,
            **summary,
        ):
            return False
        for table in tables:
            table.write()
        observe_queues(cluster, snapshot)
        also()
    return True


def _is_older(inputs: Inputs, state: ClusterState) -> bool:
    """In either input. If it is newer in the other, the cluster is still due for evaluation."""
    if state.observed_at is None:
        return False
    return inputs.observed_at < state.observed_at or inputs.policy_serial < state.evaluated_serial


def _queue_rows(decisions: Decisions, devices: list[dict[str, Any]]) -> Iterator[Row]:
    verdicts = verdicts_by_queue(decisions)
    below = verdicts_with_children(verdicts, decisions)
    held: dict[str, dict[str, Any]] = {}
    for entry in devices:
        held.setdefault(entry["queue"], {})[entry["kind"]] = entry
    for name, queue in decisions.queues.items():
        yield {
            "key": name,
            "parent": queue.parent,
            "verdicts": dict(sorted(verdicts[name].items())),
            "verdicts_with_children": dict(sorted(below[name].items())),
            "waiting": sum(verdicts[name][verdict] for verdict in BLOCKED),
            "devices": held.get(name, {}),
            "report": queue_json(queue),
        }


def _finding_rows(findings: Sequence[Finding]) -> Iterator[Row]:
    # Numbered within its code, so that a new finding moves few others.
    numbers: dict[str, int] = {}
    for finding in findings:
        prefix = f"{SEVERITIES.index(finding.severity)} {finding.code}"
        numbers[prefix] = numbers.get(prefix, 0) + 1
        yield {
            "key": f"{prefix} {numbers[prefix]:06d}",
            "code": finding.code,
            "severity": finding.severity,
            "report": finding_json(finding),
        }


def _keyed(reports: list[dict[str, Any]], *fields: str) -> Iterator[Row]:
    for report in reports:
        yield {"key": "/".join(report[field] for field in fields), "report": report}


def _totals(inventory: dict[str, Any]) -> dict[str, Any]:
    return {
        "kinds": inventory["kinds"],
        "models": inventory["models"],
        "outside_queues": [entry for entry in inventory["queues"] if not entry["queue"]],
    }


def _scheduler(snapshot: Snapshot) -> dict[str, Any]:
    scheduler = snapshot.scheduler
    return {
        "volcano_version": scheduler.version,
        "scheduler_conf": scheduler.conf or "",
        "conf_source": scheduler.conf_name and f"{scheduler.conf_namespace}/{scheduler.conf_name}",
        "scheduler_names": scheduler.names,
        "assumptions": [f.message for f in snapshot.findings if f.code.endswith("-assumed")],
    }
