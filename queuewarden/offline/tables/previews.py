"""A preview in the terminal, and the parts that its Markdown has too."""

from collections.abc import Iterator

from engine.report import Json
from queuewarden.offline.tables.queues import share_changes
from queuewarden.offline.tables.sections import show_evictions, show_findings, verdict
from queuewarden.offline.tables.terminal import Cell, Terminal, text

CHANGE_TITLES = {
    "evicted": "Evicted",
    "stalls": "Stalls",
    "starts": "Starts",
    "other": "Also changes",
}


def show_preview(report: Json) -> None:
    out = Terminal()
    out.line(text(report["summary"], "bold red" if report["harms"] else "bold"))
    for problem in problems(report):
        out.line(text(problem, "red"))
    for warning in report["warnings"]:
        out.line(text(warning, "yellow"))
    for key, title in CHANGE_TITLES.items():
        if changes := report[key]:
            out.heading(title)
            rows = [
                (job_name(c), c["queue"], verdict(c["before"]), verdict(c["after"]))
                for c in changes
            ]
            out.table(("Job", "Queue", "Before", "After"), rows, list(map(_why, changes)))
    show_evictions(out, report["evictions"])
    if shares := share_rows(report):
        out.heading("Queue shares")
        out.table(("Queue", "What", "Before", "After"), shares)
    show_findings(out, report["findings"])


def problems(report: Json) -> list[str]:
    refusals = (f"Volcano would refuse it. {one['message']}" for one in report["refusals"])
    return [*refusals, *report["errors"], *(cut["message"] for cut in report["cuts"])]


def job_name(change: Json) -> str:
    return f"{change['job'].partition('/')[0]}/{change['name']}"


def share_rows(report: Json) -> list[tuple[str, str, str, str]]:
    return [row for queue in report["queues"] for row in share_changes(queue)]


def _why(change: Json) -> Iterator[Cell]:
    yield change["summary"]
    if change["not_modelled"]:
        yield text(f"Not modelled: {'; '.join(change['not_modelled'])}.", "yellow")
