"""Evaluate a cluster's stored snapshot under its policy, outside any transaction."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from clusters.apply import findings as apply_findings
from clusters.apply.contents import contents_of, holders_in, remember
from clusters.extender import findings as extender_findings
from clusters.extender import refresh, status
from clusters.history import interludes, log
from clusters.models import ClusterState
from clusters.store.results import store_result
from clusters.store.snapshots import Inputs, Reading
from clusters.work import leases, schedule
from clusters.work.applying import request_apply
from clusters.work.failures import report_crash
from clusters.work.inputs import load_inputs
from engine.accelerators import Converter, DeviceUsage
from engine.evaluation import evaluate
from policies.models import Cluster

logger = logging.getLogger(__name__)


def evaluate_cluster(cluster_id: int, in_hand: Reading | None = None) -> None:
    """Does nothing if the result is up to date, so it is safe to deliver twice."""
    state = ClusterState.objects.filter(pk=cluster_id)
    if not state.exists():
        return
    with leases.hold(cluster_id, schedule.EVALUATE) as held:
        if not held or not schedule.due_for_evaluation().filter(pk=cluster_id).exists():
            return
        try:
            if inputs := load_inputs(cluster_id, in_hand):
                evaluate_inputs(inputs)
        except Exception as error:
            leases.postpone(cluster_id, schedule.EVALUATE)
            state.update(evaluation_error=report_crash(cluster_id, "evaluation", error))
            raise
    # What was saved or read meanwhile found the lease taken, and was not sent.
    schedule.send_evaluations([cluster_id])


def evaluate_inputs(inputs: Inputs) -> bool:
    """False if the result was dropped, because a newer one is stored."""
    cluster, policy, observed_at = inputs.cluster, inputs.policy, inputs.observed_at
    snapshot = inputs.snapshot()
    extender = status.review(cluster, snapshot, observed_at)
    snapshot = replace(inputs, extender_works=extender.works).completed(snapshot)
    started = time.perf_counter()
    usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    evaluation = evaluate(snapshot, policy, inputs.now(snapshot), usage, lives_on=True)
    cycle_seconds = time.perf_counter() - started
    # Worked out before the transaction, where there is time, and stored within it.
    rules = refresh.prepare(cluster, snapshot, policy, evaluation, observed_at)
    findings = [
        *evaluation.findings,
        *extender_findings.find(cluster, snapshot, evaluation, rules, extender),
        *apply_findings.find(cluster),
    ]
    store_rules = partial(refresh.store, cluster, rules, observed_at)
    news = interludes.unlogged(inputs)
    if not store_result(
        inputs, usage, evaluation, findings, cycle_seconds, also=store_rules, passed=news.passed
    ):
        logger.info("Dropped a result that was overtaken.", extra={"cluster": cluster.name})
        return False
    marked = usage.of(news.marked(snapshot))
    record = partial(log.record, cluster, marked, policy, observed_at, news.departed)
    _follow(cluster, "The job log", record)

    def apply() -> None:
        holders = holders_in(snapshot, policy, evaluation.inventory)
        remember(cluster, contents_of(snapshot), observed_at, holders)
        if cluster.mode == Cluster.Mode.APPLY:
            request_apply(cluster)

    _follow(cluster, "Apply", apply)
    return True


def _follow(cluster: Cluster, what: str, step: Callable[[], object]) -> None:
    try:
        step()
    except Exception:
        # The result is stored and good, and the next one tries again. A deleted cluster needs none.
        if Cluster.objects.filter(pk=cluster.pk).exists():
            logger.exception("%s cannot follow the result.", what, extra={"cluster": cluster.name})
