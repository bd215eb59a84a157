"""A replay, made for reading."""

from collections.abc import Callable, Mapping

from engine.model.replays import ByKind, Difference, Outcome, Replay, Shift, Totals
from engine.report import Json
from engine.text import duration, number
from queuewarden.offline.tables.sections import show_findings
from queuewarden.offline.tables.terminal import Cell, Terminal, text

_EFFECTS = {
    "gains": ("gains", "green"),
    "loses": ("loses", "red"),
    "within-noise": ("within noise", "dim"),
    "same": ("same", "dim"),
}
_BARS = " ▁▂▃▄▅▆▇█"


def show_replay(result: Replay, findings: list[Json]) -> None:
    out, before, comparison = Terminal(), result.before, result.comparison
    out.line(text(result.summary, "bold"))
    for note in result.notes:
        out.line(text(note, "yellow"))
    sides = [before, result] if before else [result]
    figures: dict[str, Callable[[Outcome], str]] = {
        "Mean wait": lambda side: _time(side.mean_wait_seconds),
        "Makespan": lambda side: _time(side.makespan_seconds),
        "Evictions": lambda side: f"{side.evictions:,}",
        "Never started": lambda side: f"{len(side.never_started):,}",
        "Device-hours": lambda side: _hours(side.device_hours),
        "Use": lambda side: ", ".join(f"{k} {u:.0%}" for k, u in side.utilization.items()) or "-",
    }
    out.heading("All jobs")
    rows = [(title, *map(figure, sides)) for title, figure in figures.items()]
    out.table(("", "Before", "After") if before else ("", ""), rows)
    for kind in result.devices if result.use else ():
        out.heading(f"{kind} in use, from the first submission to the last end")
        for title, side in zip(("Before ", "After  ") if before else ("",), sides, strict=True):
            out.verbatim(title + _bars(side, kind), indent=0)
    out.heading("By queue")
    _show_totals(out, "Queue", result.queues, comparison.queues if comparison else {})
    out.heading("By a job's devices")
    _show_totals(out, "Devices", result.sizes, comparison.sizes if comparison else {})
    if comparison:
        _show_shifts(out, "Gain most", comparison.gainers)
        _show_shifts(out, "Lose most", comparison.losers)
    for title, stuck in (("Never start", result.never_started), ("Never end", result.never_ended)):
        if stuck:
            out.heading(title)
            jobs = [(one.job, result.jobs[one.job].queue) for one in stuck]
            out.table(("Job", "Queue"), jobs, [[one.message] for one in stuck])
    show_findings(out, findings)


def _show_totals(
    out: Terminal, title: str, totals: Mapping[str, Totals], changes: Mapping[str, Difference]
) -> None:
    headers = [title, "Jobs", "Mean wait", "Median", "90th percentile", "Evictions", "Device-hours"]
    rows = []
    for name, one in totals.items():
        waits = (one.mean_wait_seconds, one.median_wait_seconds, one.p90_wait_seconds)
        row: list[Cell] = [name, f"{one.jobs:,}", *map(_time, waits), f"{one.evictions:,}"]
        row.append(_hours(one.device_hours))
        if change := changes.get(name):
            row += (_time(change.before_seconds), text(*_EFFECTS[change.effect]))
        rows.append(row)
    out.table([*headers, "Mean before", "Effect"] if changes else headers, rows)


def _show_shifts(out: Terminal, title: str, shifts: tuple[Shift, ...]) -> None:
    if shifts:
        out.heading(title)
        rows = [
            (one.job, _time(one.before_seconds, "never"), _time(one.after_seconds, "never"))
            for one in shifts
        ]
        out.table(("Job", "Wait before", "After"), rows)


def _bars(side: Outcome, kind: str) -> str:
    """Two slices to a character, so that it fits a terminal."""
    used = [use.devices.get(kind, 0.0) / side.devices.get(kind, 1.0) for use in side.use]
    pairs = zip(used[::2], used[1::2], strict=True)
    return "".join(_BARS[round(min(1.0, (a + b) / 2) * (len(_BARS) - 1))] for a, b in pairs)


def _time(seconds: float | None, otherwise: str = "-") -> str:
    return otherwise if seconds is None else duration(seconds)


def _hours(hours: ByKind) -> str:
    return ", ".join(f"{kind} {number(round(amount, 2))}" for kind, amount in hours.items()) or "0"
