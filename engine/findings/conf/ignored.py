"""The finding for a part of the conf that does nothing."""

from engine.model.results import Finding


def ignored(key: object, place: str, problem: str, remedy: str) -> Finding:
    return Finding(
        code="conf-ignored",
        title="Volcano ignores part of its conf",
        message=f"Volcano ignores {key} {place}: {problem}.",
        remedy=remedy,
        evidence={"key": str(key), "place": place},
    )
