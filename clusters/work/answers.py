"""What the engine says to a user's question about a stored snapshot. Nothing is written."""

from typing import Any

import manifests
from clusters.apply.originals import with_originals
from clusters.store.snapshots import Inputs, scheduler_settings
from engine import preview as previews
from engine.fixes import advice_json, advise
from engine.model.change import ClusterChange
from engine.model.policy import Policy
from engine.report import eviction_json, finding_json, job_json, plain
from engine.simulation import decide


class UnanswerableError(Exception):
    """Its text is for the user."""


def no_such_job(key: str) -> str:
    return f"The cluster has no job {key}. It may have been deleted."


def dry_run(inputs: Inputs, newcomers: manifests.Objects) -> dict[str, Any]:
    trial = manifests.dry_run(
        inputs.objects(), newcomers, inputs.policy.queues, **scheduler_settings(inputs.cluster)
    )
    snapshot = inputs.completed(trial.snapshot)
    decisions = decide(snapshot, inputs.policy, inputs.now(snapshot), explain=trial.jobs)
    jobs = []
    for key in trial.jobs:
        job = job_json(decisions.jobs[key])
        job["evictions"] = [eviction_json(e) for e in decisions.evictions if e.caused_by == key]
        if job["live"]:
            live = decisions.live_evictions or ()
            job["live"]["evictions"] = [eviction_json(e) for e in live if e.caused_by == key]
        jobs.append(job)
    return {
        "jobs": jobs,
        "findings": [finding_json(finding) for finding in trial.findings],
        "summary": " ".join((job["live"] or job)["summary"] for job in jobs),
    }


def preview(
    inputs: Inputs, before: Policy | None, after: Policy, change: ClusterChange | None = None
) -> dict[str, Any]:
    """With no `before`, the saved policy is compared."""
    before = inputs.policy if before is None else with_originals(inputs.cluster, before)
    after = with_originals(inputs.cluster, after)
    snapshot = inputs.snapshot()
    return plain(previews.preview(snapshot, before, after, inputs.now(snapshot), change))


def fixes(inputs: Inputs, key: str) -> dict[str, Any]:
    snapshot = inputs.snapshot()
    if not any(group.key == key for group in snapshot.groups):
        raise UnanswerableError(no_such_job(key))
    return advice_json(advise(snapshot, inputs.policy, inputs.now(snapshot), key))
