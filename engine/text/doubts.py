"""Why a verdict is not certain."""

from collections.abc import Sequence

from engine.model.results import Doubt
from engine.text.phrases import listed

_SHOWN = 3


def describe_doubt(doubt: Doubt) -> str:
    subject, name = doubt.subject, doubt.name
    rival = f", as {name} may come first" if name else ""
    return {
        "volcano-disagrees": f'Volcano\'s newest condition says otherwise: "{subject}".',
        "release": f"Volcano {subject} is not a release that is modelled.",
        "not-read": f"Not read: {subject}.",
        "not-modelled": f"Not modelled: {subject}.",
        "guessed-pods": f"Its pods are guessed from minResources, as its {subject} was not read.",
        "race": "It may start by winning a race against its victims' new pods.",
        "contested": (
            f"Allocate may not give it what is freed{rival}. "
            "On a cluster of this size, `queuewarden explain` settles that."
        ),
        "two-schedulers": f"A second scheduler, {subject}, takes the same pods.",
        "other-job": f"It depends on {name}, whose verdict is uncertain ({subject}).",
    }[doubt.cause]


def describe_doubts(doubts: Sequence[Doubt]) -> list[str]:
    """One sentence for each cause."""
    by_cause: dict[str, list[Doubt]] = {}
    for doubt in doubts:
        by_cause.setdefault(doubt.cause, []).append(doubt)
    sentences = []
    for first, *more in by_cause.values():
        if more and first.cause == "other-job":
            names = list(dict.fromkeys(doubt.name for doubt in (first, *more)))
            if len(names) > 1:
                sentences.append(
                    f"It depends on {listed(names, _SHOWN)}, whose verdicts are uncertain."
                )
                continue
        subjects = listed([doubt.subject for doubt in (first, *more)], _SHOWN)
        sentences.append(describe_doubt(Doubt(first.cause, subjects, first.job, first.name)))
    return sentences
