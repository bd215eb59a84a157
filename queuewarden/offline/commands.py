"""The commands. Each imports only what its options need, to start quickly."""

import gc
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from time import perf_counter

from msgspec import structs

from engine import evaluation
from engine.findings import bearing_on
from engine.forecast import forecast
from engine.model.policy import Policy
from engine.model.results import Decisions, JobResult
from engine.model.snapshot import Snapshot
from engine.report import (
    Json,
    evaluation_report,
    eviction_report,
    finding_json,
    job_report,
    plain,
    report_of,
)
from engine.report.starts import start_fields
from engine.text import printable
from manifests import build_snapshot, dump_lines, read_paths
from queuewarden.offline.arguments import has_change
from queuewarden.offline.inputs import read_objects, read_policy, read_sides
from queuewarden.offline.output import Progress, print_json, progress
from queuewarden.offline.policy_findings import new_queues, policy_findings
from queuewarden.offline.reports import EvaluateReport, ExplainReport


def dump(arguments: Namespace) -> int:
    with progress() as shown:
        shown.step = "Reading"
        objects = read_objects([], arguments.context)
    for findings in objects.findings.values():
        for finding in findings:
            print(f"queuewarden: {printable(finding.message)}", file=sys.stderr)
    sys.stdout.buffer.writelines(dump_lines(objects))
    return 0


def evaluate(arguments: Namespace) -> int:
    with progress() as shown:
        policy = read_policy(arguments.policy)
        snapshot, timings = _snapshot(arguments, policy, shown)
        now = _now(snapshot)
        started = perf_counter()
        result = evaluation.evaluate(snapshot, policy, now)
        timings["cycle_seconds"] += perf_counter() - started
        findings = (*policy_findings(snapshot, policy), *result.findings)
        whole = evaluation_report(result)
        report = plain(report_of(EvaluateReport, whole, findings=findings, timings=timings))
        _add_starts(report["jobs"], snapshot, policy, now, result.decisions)
        if arguments.fixes:
            _add_fixes(report["jobs"], snapshot, policy, now, shown)
    if arguments.output == "json":
        print_json(report)
    else:
        from queuewarden.offline.tables.jobs import show_evaluation

        new = [group.key for group in snapshot.groups if group.from_manifest]
        show_evaluation(report, result.inventory, new, result.decisions.name_of)
    return 0


def explain(arguments: Namespace) -> int:
    from queuewarden.offline.lookup import find_job

    with progress() as shown:
        policy = read_policy(arguments.policy)
        snapshot, _ = _snapshot(arguments, policy, shown)
        now = _now(snapshot)
        result = evaluation.evaluate(snapshot, policy, now)
        decisions = result.decisions
        found = find_job(snapshot, decisions, arguments.job)
        answer = evaluation.in_full(snapshot, policy, now, decisions, found)
        evictions = [
            eviction_report(eviction)
            for eviction in decisions.evictions
            if answer.key in (eviction.job, eviction.caused_by)
        ]
        findings = [
            *policy_findings(snapshot, policy),
            *bearing_on(answer, result.findings, decisions),
        ]
        job = plain(
            report_of(ExplainReport, job_report(answer), evictions=evictions, findings=findings)
        )
        if isinstance(found, str):
            _add_starts({found: job}, snapshot, policy, now, decisions)
            # On a large cluster, only later cycles may have shown that a preemptor waits.
            followed = found if _verdicts(answer) != _verdicts(decisions.jobs[found]) else ""
            _add_fixes({found: job}, snapshot, policy, now, shown, followed)
    if arguments.output == "json":
        print_json(job)
    else:
        from queuewarden.offline.tables.jobs import show_job

        show_job(job, decisions.name_of)
    return 0


def preview(arguments: Namespace) -> int:
    from engine import preview as previews

    with progress() as shown:
        before, after, change = read_sides(arguments)
        snapshot, _ = _snapshot(arguments, after, shown)
        result = previews.preview(snapshot, before, after, _now(snapshot), change)
    report = plain(result)
    findings = (*new_queues(snapshot, after), *snapshot.findings)
    report["findings"] = list(map(finding_json, findings))
    if arguments.output == "json":
        print_json(report)
    elif arguments.output == "markdown":
        from queuewarden.offline.tables.markdown import preview_markdown

        print(preview_markdown(report), end="")
    else:
        from queuewarden.offline.tables.previews import show_preview

        show_preview(report)
    return int(arguments.fail_on_harm and result.harms)


def replay(arguments: Namespace) -> int:
    from engine import replay as replays
    from manifests.files.jobs_csv import read_jobs_csv

    with progress() as shown:
        ((name, data),) = read_paths([arguments.jobs])
        jobs = read_jobs_csv(data, name)
        before, after, change = read_sides(arguments)
        snapshot, _ = _snapshot(arguments, after, shown)
        with _collecting():
            result = replays.replay(
                snapshot,
                jobs,
                before,
                after=after if has_change(arguments) else None,
                change=change,
                progress=lambda done: setattr(shown, "step", f"Replaying: {done:.0%}"),
            )
    findings = [*policy_findings(snapshot, after), *snapshot.findings]
    # A replay brings its own jobs, so files that have none lack nothing.
    findings = [f for f in findings if f.evidence.get("kind") not in ("Pod", "PodGroup")]
    report = plain(result) | {"findings": list(map(finding_json, findings))}
    if arguments.output == "json":
        print_json(report)
    else:
        from queuewarden.offline.tables.replays import show_replay

        show_replay(result, report["findings"])
    return 0


def _snapshot(
    arguments: Namespace, policy: Policy, shown: Progress
) -> tuple[Snapshot, dict[str, float]]:
    shown.step = "Reading"
    started = perf_counter()
    objects = read_objects(arguments.files, arguments.context)
    decoded = perf_counter()
    shown.step = "Evaluating"
    snapshot = build_snapshot(objects, policy.queues, version=arguments.volcano_version)
    return snapshot, {"read_seconds": decoded - started, "cycle_seconds": perf_counter() - decoded}


def _now(snapshot: Snapshot) -> datetime:
    return snapshot.taken_at or datetime.now(UTC)


@contextmanager
def _collecting() -> Iterator[None]:
    """For work of many cycles, which do leave garbage. What is read stays out of its way."""
    was_on = gc.isenabled()
    gc.freeze()
    gc.enable()
    try:
        yield
    finally:
        if not was_on:
            gc.disable()
        gc.unfreeze()


def _add_starts(
    jobs: dict[str, Json], snapshot: Snapshot, policy: Policy, now: datetime, decisions: Decisions
) -> None:
    asked = structs.replace(decisions, jobs={key: decisions.jobs[key] for key in jobs})
    with _collecting():
        answers = forecast(snapshot, policy, now, asked)
    for key, answer in answers.items():
        jobs[key].update(start_fields(answer, now))


def _verdicts(job: JobResult) -> tuple[str, str]:
    return job.verdict, job.leading_verdict


def _add_fixes(
    jobs: dict[str, Json],
    snapshot: Snapshot,
    policy: Policy,
    now: datetime,
    shown: Progress,
    followed: str = "",
) -> None:
    from engine.fixes import Adviser, advice_json

    with _collecting():
        adviser = Adviser(snapshot, policy, now, followed=followed)
        shown.step = "Searching for fixes"
        stuck = adviser.stuck(jobs)
        for number, (key, advice) in enumerate(adviser.advise_all(stuck), 1):
            shown.step = f"Searching for fixes: job {number} of {len(stuck)}"
            jobs[key].update(advice_json(advice))
