"""The parts that several answers are made of."""

from collections.abc import Callable, Sequence

import yaml
from rich.text import Text

from engine.report import Json
from engine.text import humanise, listed, number
from queuewarden.offline.tables.terminal import MAX_ROWS, Terminal, text

NameOf = Callable[[str], str]  # from a job's key to the name that people know

# In the order in which they need attention.
VERDICT_STYLES = {
    "evicted": "bold red",
    "held": "red",
    "waits": "yellow",
    "preempts": "magenta",
    "starts": "green",
    "running": "",
    "finished": "dim",
}
_SEVERITY_STYLES = {"error": "bold red", "warning": "yellow", "info": "dim"}


def verdict(name: str) -> Text:
    return text(name, VERDICT_STYLES[name])


def devices(job: Json) -> str:
    return ", ".join(
        _unknown(kind, **job["accelerator_bounds"].get(kind, {"low": 0, "high": None}))
        if amount is None
        else humanise(kind, amount)
        for kind, amount in job["accelerators"].items()
    )


def _unknown(kind: str, low: float, high: float | None) -> str:
    return f"{kind}: unknown, " + (
        f"at least {number(low)}" if high is None else f"{number(low)} to {number(high)}"
    )


def show_reasons(out: Terminal, title: str, reasons: Sequence[Json], name_of: NameOf) -> None:
    if reasons:
        out.heading(title)
    for reason in reasons:
        out.line(reason["message"], " ", text(f"[{reason['code']}]", "dim"))
        for detail in (*reason.get("derivation", ()), *reason.get("causes", ())):
            if isinstance(detail, dict):
                out.line(f"- {detail['message']}", indent=2)
        holders = reason.get("holders", ())
        for holder in holders[:MAX_ROWS]:
            idle = text(" (idle)" if holder["idle"] else "", "yellow")
            out.line(f"- {holder['message']}", idle, indent=2)
        out.more(len(holders))
        if more := reason.get("more_holders"):
            out.line(f"- and {more:,} more; `queuewarden evaluate` lists every job", indent=2)
        if spared := reason.get("shielded"):
            out.line(f"- spared: {shortened(list(map(name_of, spared)))}", indent=2)


def shortened(items: Sequence[str], most: int = 8) -> str:
    """A long list gives its count, and says where the rest is."""
    if len(items) <= most + 1:
        return listed(items, most)
    return f"{listed(items, most)} ({len(items):,} in all; --output json lists them)"


def show_advice(out: Terminal, job: Json, title: str, name_of: NameOf) -> None:
    out.heading(title)
    for place, fix in enumerate(job["fixes"], 1):
        out.line(text(f"{place}. {fix['message']}", "bold"))
        effects = {"Also starts": "starts", "Stalls": "stalls", "Evicts": "evicts"}
        effects |= {"Moves": "moves", "Deletes": "deletes"}
        for label, key in effects.items():
            if fix[key]:
                names = list(map(name_of, fix[key]))
                more = fix["more_starts"] if key == "starts" else 0
                shown = listed(names, more=more) if more else shortened(names)
                out.line(f"{label}: {shown}", indent=3)
        for note in fix["notes"]:
            out.line(text(note, "yellow"), indent=3)
        for command in fix["commands"]:
            out.verbatim(command, indent=3)
        for change in fix["changes"]:
            # A conf without its password must not be pasted. The notes say what to edit.
            if change["op"] == "policy" and "REDACTED" not in str(change["patch"]):
                out.line("In the policy:", indent=3)
                for line in yaml.safe_dump(change["patch"], sort_keys=False).splitlines():
                    out.verbatim(line, indent=5)
    if not job["fixes"] and not job["budget_exhausted"]:
        out.line("No fix was found that commands can apply.")
    if job["starts_after"]:
        others = shortened(list(map(name_of, job["starts_after"])), MAX_ROWS)
        outcome = "more of its pods start" if job["verdict"] == "running" else "it starts"
        out.line(f"With no change, {outcome} after the end of {others}.")
    if job["hardware"]:
        out.line(job["hardware"]["message"])
    for note in job["fix_notes"]:
        out.line(text(note, "yellow"))


def show_evictions(out: Terminal, evictions: Sequence[Json], title: str = "Evictions") -> None:
    alike: dict[tuple[str, str], list[str]] = {}
    for eviction in evictions:
        alike.setdefault((eviction["job"], eviction["message"]), []).append(eviction["pod"])
    if alike:
        out.heading(title)
    for (_, message), pods in list(alike.items())[:MAX_ROWS]:
        out.line(text(shortened(pods), "bold"))
        out.line(message, indent=2)
    out.more(len(alike))


def show_findings(out: Terminal, findings: Sequence[Json]) -> None:
    if findings:
        out.heading("Findings")
    order = list(_SEVERITY_STYLES)
    for finding in sorted(findings, key=lambda f: order.index(f["severity"]))[:MAX_ROWS]:
        severity = text(f"{finding['severity']}: ", _SEVERITY_STYLES[finding["severity"]])
        out.line(severity, text(finding["title"], "bold"), text(f" [{finding['code']}]", "dim"))
        out.line(finding["message"], indent=2)
        if finding["remedy"] and finding["severity"] != "info":
            for line in finding["remedy"].splitlines():
                out.line(line, indent=2)
    out.more(len(findings))
