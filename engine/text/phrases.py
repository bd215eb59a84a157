"""Counts, durations and lists as they stand in a sentence."""

from collections.abc import Sequence
from functools import lru_cache

_TIME_UNITS = (("days", 86_400), ("h", 3600), ("min", 60))


@lru_cache(maxsize=4096)
def number(amount: float) -> str:
    """Two decimals if that is exact, as in what people type; otherwise rounded for reading."""
    fine = round(amount, 3)
    start = 2 if abs(amount) < 1 or fine == round(amount, 2) else 1
    # What is not whole never looks whole: "needs 6, has 6" would explain nothing.
    shown = next((r for places in range(start, 3) if (r := round(amount, places)) % 1), fine)
    return f"{shown + 0:,.3f}".rstrip("0").rstrip(".")


def counted(amount: float, noun: str) -> str:
    return f"{number(amount)} {noun}{'' if number(amount) == '1' else 's'}"


def duration(seconds: float) -> str:
    """In the largest unit of which there are two or more."""
    for unit, size in _TIME_UNITS:
        if seconds >= 2 * size:
            return f"{number(round(seconds / size, 1))} {unit}"
    return f"{number(round(seconds, 1))} s"


def listed(items: Sequence[str], most: int = 6, *, more: int = 0) -> str:
    """`a, b and c`, or `a, b and 4 more`. `more` were left out before."""
    if more or len(items) > most + 1:
        items = [*items[:most], f"{len(items[most:]) + more:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
