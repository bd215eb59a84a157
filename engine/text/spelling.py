"""The name that was probably meant, where one matches nothing."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, get_close_matches


def nearest(name: str, known: Iterable[str]) -> str | None:
    """For a name that has to be one of the known ones."""
    by_lower = {candidate.lower(): candidate for candidate in sorted(known)}
    matches = get_close_matches(name.lower(), by_lower, n=1, cutoff=0.8)
    return by_lower[matches[0]] if matches else None


def meant_by(name: str, known: Iterable[str]) -> str | None:
    """For a name that may be a new one. Names come in series, so team-b is no typo for team-a."""
    words = _words(name)
    return next((other for other in sorted(known) if _is_typo(words, _words(other))), None)


def _words(name: str) -> list[str]:
    return [word.lstrip("0") or "0" for word in re.findall(r"[a-z]+|[0-9]+", name.lower())]


def _is_typo(typed: list[str], known: list[str]) -> bool:
    if "".join(typed) == "".join(known):
        return True
    if len(typed) != len(known):
        return False
    differing = [(a, b) for a, b in zip(typed, known, strict=True) if a != b]
    if len(differing) != 1:
        return False
    [(a, b)] = differing
    if a.isdigit() or b.isdigit():
        return False
    if sorted(a) == sorted(b):
        return True
    if max(len(a), len(b)) < 3:
        return False
    one_letter = len(a) == len(b) and sum(x != y for x, y in zip(a, b, strict=True)) == 1
    return one_letter or SequenceMatcher(None, a, b).ratio() >= 0.7
