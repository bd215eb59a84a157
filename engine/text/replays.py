"""The sentences of a replay."""

from collections.abc import Sequence

from engine.model.replays import Comparison, Outcome
from engine.text.phrases import counted, duration, listed


def describe_difference(means: Sequence[float], gained: int, lost: int, *, noise: bool) -> str:
    """`means` are the mean waits before and after, or nothing if no job starts on both sides."""
    sentences = []
    if gained:
        sentences.append(f"{counted(gained, 'job')} would start only with the change.")
    if lost:
        sentences.append(f"{counted(lost, 'job')} would no longer start.")
    subject = "The mean wait of the others" if sentences else "The mean wait"
    if means and means[0] == means[1]:
        sentences.append(f"{subject} stays at {duration(means[0])}.")
    elif means:
        verb = "falls" if means[1] < means[0] else "rises"
        sentences.append(f"{subject} {verb} from {duration(means[0])} to {duration(means[1])}.")
    if noise:
        sentences.append("That is within the noise by which two runs of Volcano differ.")
    return " ".join(sentences) or "No job starts on either side."


def summarise_replay(outcome: Outcome, comparison: Comparison | None) -> str:
    sentences = [f"Replayed {counted(len(outcome.jobs), 'job')} on Volcano {outcome.release}."]
    if comparison:
        sentences.append(comparison.overall.message)
        for effect, plural in (("gains", "gain"), ("loses", "lose")):
            if names := [name for name, one in comparison.queues.items() if one.effect == effect]:
                who, verb = ("Queues", plural) if len(names) > 1 else ("Queue", effect)
                sentences.append(f"{who} {listed(names)} {verb}.")
    elif outcome.mean_wait_seconds is not None:
        sentences.append(f"The mean wait is {duration(outcome.mean_wait_seconds)}.")
    for stuck, verb in ((outcome.never_started, "start"), (outcome.never_ended, "end")):
        if stuck:
            sentences.append(f"Would never {verb}: {listed([one.job for one in stuck], 3)}.")
    return " ".join(sentences)
