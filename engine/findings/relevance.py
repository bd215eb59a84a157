"""Which findings bear on one job."""

from collections.abc import Iterable

from engine.model.reasons import Reason
from engine.model.results import Decisions, Finding, JobResult
from engine.simulation.effects import BLOCKED


def bearing_on(job: JobResult, findings: Iterable[Finding], decisions: Decisions) -> list[Finding]:
    """Those on the job, on the jobs and queues that decide for it, and on the whole cluster."""
    reasons = (*job.reasons, *(job.live.reasons if job.live else ()))
    jobs = {job.key, *(key for reason in reasons for key in _named(reason))}
    jobs.update(doubt.job for doubt in job.doubts)
    for eviction in (*decisions.evictions, *(decisions.live_evictions or ())):
        if job.key in (eviction.job, eviction.caused_by):
            jobs.update((eviction.job, eviction.caused_by))
    queues, name = set(), job.queue
    while name and name not in queues:
        queues.add(name)
        name = decisions.queues[name].parent if name in decisions.queues else ""
    return [finding for finding in findings if _bears_on(finding, job, jobs, queues)]


def _named(reason: Reason) -> list[str]:
    return [
        *(holder.job for holder in getattr(reason, "holders", ())),
        *getattr(reason, "jobs", ()),
    ]


def _bears_on(finding: Finding, job: JobResult, jobs: set[str], queues: set[str]) -> bool:
    evidence = finding.evidence
    if finding.severity == "error" or finding.code.startswith("conf-"):
        return True
    if workload := evidence.get("workload"):
        return str(workload).endswith(f" {job.key.partition('/')[0]}/{job.name}")
    if finding.code == "pods-ignored":
        return job.key in evidence["pods"] or any(r.code.endswith("-pods") for r in job.reasons)
    if job.key in evidence.get("starts", ()) or not (finding.jobs or finding.queues):
        return True
    # A guarantee is held back from all other queues.
    elsewhere = finding.code == "guarantee-cannot-be-kept" and job.verdict in BLOCKED
    return elsewhere or not (jobs.isdisjoint(finding.jobs) and queues.isdisjoint(finding.queues))
