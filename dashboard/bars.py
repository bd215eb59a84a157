"""The geometry of bars, in percent of their width."""

from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from dashboard.amounts import Report, beside_name, devices_first
from engine.text import number

MOST_CELLS = 16


class Segment(NamedTuple):
    state: str
    start: float
    width: float


class Bar(NamedTuple):
    description: str
    segments: list[Segment]
    marks: dict[str, float]
    cuts: tuple[float, ...] = ()  # between one device and the next


class Meter(NamedTuple):
    """One resource of a queue."""

    resource: str
    caption: str
    bar: Bar


def _segments(parts: Mapping[str, float], scale: float) -> list[Segment]:
    segments, start = [], 0.0
    for state, amount in parts.items():
        if amount > 0:
            segments.append(Segment(state, round(start, 2), round(100 * amount / scale, 2)))
            start += 100 * amount / scale
    return segments


def inventory_bar(row: Report) -> Bar:
    return _device_bar({state: row[state] for state in ("used", "reserved", "free", "unusable")})


def node_bar(row: Report) -> Bar:
    """A node knows of no reservation, so what its row calls free is only unused."""
    bar = _device_bar({"used": row["used"], "unused": row["free"], "unusable": row["unusable"]})
    cells = round(row["total"]) if row["total"] <= MOST_CELLS else 0
    return bar._replace(cuts=tuple(round(100 * n / row["total"], 2) for n in range(1, cells)))


def card_bar(card: Report) -> Bar:
    """The card's memory, with a cut after each slice."""
    sizes = [part["memory_mib"] for part in card["slices"]]
    scale = max(card["memory_mib"], sum(sizes), 1)
    ends = [round(100 * end / scale, 2) for end in accumulate(sizes, initial=0)]
    rest = "unused" if card["healthy"] else "unusable"
    segments = [Segment("used", 0, ends[-1]), Segment(rest, ends[-1], round(100 - ends[-1], 2))]
    description = f"{sum(sizes):,} of {card['memory_mib']:,} MiB used"
    cuts = tuple(end for end in ends if 0 < end < 100)
    return Bar(description, [part for part in segments if part.width], {}, cuts)


def _device_bar(parts: Mapping[str, float]) -> Bar:
    words = ", ".join(f"{number(amount)} {state}" for state, amount in parts.items() if amount)
    return Bar(words or "none", _segments(parts, sum(parts.values())), {})


def with_children(queue: Report) -> Report:
    """A parent shows its children's sum, against its own limits only where those bind the sum."""
    below = queue.get("with_children")
    if not below:
        return queue
    unbound: Report = {name: {} for name in ("guarantee", "deserved", "limit", "derivation")}
    return {**queue, **below, **({} if below["binding"] else unbound)}


def meters(report: Report) -> list[Meter]:
    """For each resource that the queue uses, asks for or has a setting for. Devices come first."""
    queue = with_children(report)
    accounts = ("allocated", "request", "inqueue", "capability", "guarantee")
    resources = devices_first(name for account in accounts for name in queue[account])
    return [meter(queue, resource) for resource in resources]


def meter(queue: Report, resource: str) -> Meter:
    allocated = queue["allocated"].get(resource, 0)
    levels = {mark: queue[mark] for mark in ("guarantee", "deserved", "limit")}
    marks = {mark: amounts[resource] for mark, amounts in levels.items() if resource in amounts}
    own = min(allocated, marks.get("deserved", allocated))
    parts = {
        "used": own,
        "borrowed": allocated - own,
        "reserved": queue["inqueue"].get(resource, 0),
    }
    scale = max([sum(parts.values()), *marks.values()]) or 1
    words = [
        f"{state} {beside_name(resource, amount)}" for state, amount in parts.items() if amount
    ]
    words += [f"{mark} {beside_name(resource, amount)}" for mark, amount in marks.items()]
    bar = Bar(
        f"{resource}: {', '.join(words) or 'none used'}",
        _segments(parts, scale),
        {mark: round(100 * amount / scale, 2) for mark, amount in marks.items()},
    )
    return Meter(resource, _caption(resource, allocated, marks.get("limit")), bar)


def _caption(resource: str, allocated: float, limit: float | None) -> str:
    used = beside_name(resource, allocated)
    if limit is None:
        return f"{used}, no limit"
    most = beside_name(resource, limit)
    count, _, unit = used.partition(" ")
    same_unit = most.partition(" ")[2].removesuffix("s") == unit.removesuffix("s")
    return f"{count if same_unit or not allocated else used} of {most}"
