"""Verdicts, of all jobs and of one. What needs attention comes first."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.text import Text

from engine.model.inventory import Inventory
from engine.report import Json
from engine.text import counted, number
from queuewarden.offline.tables.inventory import show_inventory
from queuewarden.offline.tables.queues import show_queues
from queuewarden.offline.tables.sections import (
    VERDICT_STYLES,
    NameOf,
    devices,
    show_advice,
    show_evictions,
    show_findings,
    show_reasons,
    verdict,
)
from queuewarden.offline.tables.terminal import MAX_ROWS, Cell, Terminal, text


def show_evaluation(
    report: Json, inventory: Inventory, new: Collection[str], name_of: NameOf
) -> None:
    """`new` are the keys of the jobs that come from manifests."""
    out, jobs = Terminal(), report["jobs"]
    tally = _tally(map(_in_cluster, jobs.values()))
    out.line(text(f"Next cycle of Volcano {report['release']}: {tally}.", "bold"))
    if any(job["live"] for job in jobs.values()):
        out.line(f"Under the policy: {_tally(job['verdict'] for job in jobs.values())}.")
    if unsure := sum(not job["certain"] for job in jobs.values()):
        out.line(text(f"Uncertain: the verdict of {counted(unsure, 'job')}.", "bold yellow"))
    for title in dict.fromkeys(f["title"] for f in report["findings"] if f["severity"] == "error"):
        out.line(text(f"{title}; see Findings.", "bold red"))
    shown = sorted(
        (job for job in jobs.values() if not job["hidden"]),
        key=lambda job: (_attention(job), job["position"] or 0, _name(job), job["key"]),
    )
    _show_jobs(out, "From manifests (dry run)", [job for job in shown if job["key"] in new])
    _show_jobs(out, "Jobs", [job for job in shown if job["key"] not in new])
    advised = [job for job in shown if "starts_after" in job]
    for job in advised[:MAX_ROWS]:
        show_advice(out, job, f"Fixes for {_name(job)}", name_of)
    out.more(len(advised))
    if report["live_evictions"] in (None, report["evictions"]):
        show_evictions(out, report["evictions"])
    else:
        show_evictions(out, report["live_evictions"], "Evictions, as the cluster is set")
        show_evictions(out, report["evictions"], "Evictions, under the policy")
    show_queues(out, report["queues"])
    show_inventory(out, inventory)
    show_findings(out, report["findings"])


def show_job(job: Json, name_of: NameOf) -> None:
    out = Terminal()
    phase = text(f" (Volcano's phase: {job['phase']})" if job["phase"] else "", "dim")
    out.line(text(f"{_name(job)}: ", "bold"), _verdicts(job), phase)
    if job["live"]:
        out.line(f"As the cluster is set: {job['live']['summary']}")
    out.line(f"Under the policy: {job['summary']}" if job["live"] else job["summary"])
    if job["expected_start_message"]:
        out.line(text(job["expected_start_message"], "" if job["expected_start"] else "dim"))
    position = f" (position {job['position']})" if job["position"] else ""
    if job["queue"]:
        facts = (
            f"{job['owner_kind'] or 'PodGroup'} in queue {job['queue']}{position}; "
            f"priority {job['priority']}; pods: {job['pods']}, minMember {job['min_member']}; "
            f"devices: {devices(job) or 'none'}"
        )
        models = ", ".join(f"{number(n)} of {model}" for model, n in job["models"].items())
        out.line(text(f"{facts} ({models})" if models else facts, "dim"))
    if job["live"]:
        show_reasons(out, "Why, as the cluster is set", job["live"]["reasons"], name_of)
    show_reasons(out, "Why, under the policy" if job["live"] else "Why", job["reasons"], name_of)
    if job["notes"] or len(job["doubts"]) > 1:
        out.heading("Take care")
        for doubt in job["doubts"]:
            out.line(text(doubt["message"], "yellow"))
        for note in job["notes"]:
            out.line(note)
    if job["volcano_message"]:
        out.heading("Volcano says")
        out.line(job["volcano_message"])
    show_evictions(out, job["evictions"])
    if "starts_after" in job:
        show_advice(out, job, "Fixes", name_of)
    show_findings(out, job["findings"])


def _tally(verdicts: Iterable[str]) -> str:
    counts = Counter(verdicts)
    return ", ".join(f"{counts[v]:,} {v}" for v in VERDICT_STYLES if counts[v]) or "no jobs"


def _name(job: Json) -> str:
    return f"{job['namespace']}/{job['name']}"


def _attention(job: Json) -> tuple[bool, int]:
    """A job that only runs comes last, after a finished one that still holds something."""
    verdict = _in_cluster(job)
    return verdict == "running" and not job["reasons"], list(VERDICT_STYLES).index(verdict)


def _in_cluster(job: Json) -> str:
    return str((job["live"] or job)["verdict"])


def _verdicts(job: Json) -> Text:
    """Nobody may read "starts" for a job that will go on waiting."""
    doubt = Text("" if job["certain"] else "uncertain: ", "bold yellow")
    under_policy = Text(f" (policy: {job['verdict']})" if job["live"] else "", "dim")
    return Text.assemble(doubt, verdict(_in_cluster(job)), under_policy)


def _show_jobs(out: Terminal, title: str, jobs: Sequence[Json]) -> None:
    if not jobs:
        return
    out.heading(title)
    rows = [
        (_name(job), job["queue"], _verdicts(job), job["phase"] or "-", devices(job))
        for job in jobs[:MAX_ROWS]
    ]
    out.table(
        ("Job", "Queue", "Verdict", "Phase", "Devices"), rows, list(map(_why, jobs[:MAX_ROWS]))
    )
    out.more(len(jobs))


def _why(job: Json) -> Iterator[Cell]:
    if job["live"]:
        yield job["live"]["summary"]
        yield f"Under the policy: {job['summary']}"
    elif job["verdict"] != "running" or job["reasons"] or not job["certain"]:
        yield job["summary"]
    if job["expected_start"]:
        yield job["expected_start_message"]
    yield from (text(note, "dim") for note in job["notes"])
