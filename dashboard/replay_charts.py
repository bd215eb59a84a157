"""A replay's JSON as the bars and lines that its page draws."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from dashboard.amounts import Report
from dashboard.bars import Bar, Segment
from engine.text import duration, number

MOST_ROWS = 50

_EFFECTS = {
    "gains": ("Gains", "good"),
    "loses": ("Loses", "bad"),
    "within-noise": ("Within noise", "plain"),
    "same": ("Same", "plain"),
}


def replay_charts(replay: Report) -> dict[str, Any]:
    sides = [side for side in (replay["before"], replay) if side]
    comparison = replay["comparison"] or {}

    def waits(group: str) -> list[Report]:
        differences = comparison.get(group, {})
        return _rows(sides, group, "mean_wait_seconds", duration, differences)

    evictions = _rows(sides, "queues", "evictions", number, {})
    return {
        "utilization": [
            (kind, part, sides[0]["utilization"].get(kind))
            for kind, part in replay["utilization"].items()
            if part
        ],
        "shifts": {
            "Jobs that gain most": comparison.get("gainers"),
            "Jobs that lose most": comparison.get("losers"),
        },
        "stuck": {
            "Jobs that never start": replay["never_started"],
            "Jobs that start and never end": replay["never_ended"],
        },
        "bar_charts": {
            "Mean wait by queue": waits("queues"),
            "Mean wait by a job’s devices": waits("sizes"),
            "Evictions by queue": [row for row in evictions if row["largest"]],
        },
        "line_charts": _lines(sides),
    }


def _rows(
    sides: Sequence[Report], group: str, key: str, text: Callable[[float], str], differences: Report
) -> list[Report]:
    amounts = {
        name: [side[group].get(name, {}).get(key) for side in sides] for name in sides[-1][group]
    }
    largest = {name: max(filter(None, each), default=0) for name, each in amounts.items()}
    shown = set(sorted(largest, key=lambda name: -largest[name])[:MOST_ROWS])
    scale = max(largest.values(), default=0) or 1
    states = ("unusable", "used")[-len(sides) :]

    def bar(amount: float | None, state: str) -> Bar:
        segment = Segment(state, 0, round(100 * (amount or 0) / scale, 2))
        return Bar("none starts" if amount is None else text(amount), [segment], {})

    return [
        {
            "name": name,
            "largest": largest[name],
            "bars": list(map(bar, each, states)),
            "effect": name in differences and _EFFECTS[differences[name]["effect"]],
        }
        for name, each in amounts.items()
        if name in shown
    ]


def _lines(sides: Sequence[Report]) -> dict[str, str]:
    """Each side has slices of its own, so a value holds until that side's next."""
    times = sorted({point["seconds"] for side in sides for point in side["use"]})
    if len(times) < 2:
        return {}
    unit, size = ("hours", 3600) if times[-1] - times[0] > 7200 else ("minutes", 60)
    labels = ("As it is", "With the change") if len(sides) > 1 else ("",)

    def values(side: Report, read: Callable[[Report], float]) -> list[float | None]:
        own = {point["seconds"]: round(read(point), 2) for point in side["use"]}
        last, held = max(own, default=0), None
        return [(held := own.get(time, held)) if time <= last else None for time in times]

    def chart(noun: str, read: Callable[[Report], float]) -> str:
        series = [
            {
                "label": label or noun,
                "colour": "used" if side is sides[-1] else "quiet",
                "dashed": side is not sides[-1],
                "values": values(side, read),
            }
            for side, label in zip(sides, labels, strict=True)
        ]
        elapsed = [round((time - times[0]) / size, 2) for time in times]
        period = [0, elapsed[-1]]
        return json.dumps({"period": period, "times": elapsed, "unit": unit, "series": series})

    return {
        f"Devices in use, by {unit} from the start": chart(
            "In use", lambda point: sum(point["devices"].values())
        ),
        f"Waiting jobs, by {unit} from the start": chart(
            "Waiting", lambda point: point["waiting_jobs"]
        ),
    }
