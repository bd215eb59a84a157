"""The sentences for verdicts and evictions. Whole sentences are joined, and never nested."""

from collections.abc import Sequence

from engine.model import reasons as r
from engine.model.reasons.mistakes import NearName
from engine.model.results import Doubt, Eviction, JobResult, Live, Verdict
from engine.text.doubts import describe_doubts
from engine.text.phrases import counted, listed
from engine.text.reasons import describe

_ONCE_GONE = "once the pods that are evicted or terminating are gone"
# For a job that is certain, and for one that is not.
_VERDICTS: dict[Verdict, tuple[str, str]] = {
    "finished": ("It has finished.", "It has probably finished."),
    "evicted": ("It loses {pods} to {winner}.", "It probably loses {pods} to {winner}."),
    "held": ("Not admitted.", "Probably not admitted."),
    "waits": ("Admitted, but waiting.", "Probably admitted, but waiting."),
    "starts": ("It starts in the next cycle.", "By our model, it would start in the next cycle."),
    "preempts": (f"It starts {_ONCE_GONE}.", f"By our model, it would start {_ONCE_GONE}."),
    "running": ("It is running.", "It is running now."),
}


def summarise(job: JobResult) -> str:
    return _summary(job, job.verdict, job.reasons, job.evicted, job.evicted_for)


def summarise_live(job: JobResult, live: Live) -> str:
    return _summary(job, live.verdict, live.reasons, 0, ())


def _summary(
    job: JobResult, verdict: Verdict, reasons: Sequence[r.Reason], lost: int, winners: Sequence[str]
) -> str:
    sentences = ["Uncertain.", *describe_doubts(job.doubts)] if job.doubts else []
    pods = counted(lost, "pod") if lost else "pods"
    lead = _VERDICTS[verdict][bool(job.doubts)]
    sentences.append(lead.format(pods=pods, winner=listed(winners, 3) or "another job"))
    if reasons:
        if verdict not in ("held", "waits", "finished"):
            sentences.append("More of its pods wait.")
        sentences.append(describe(_main(reasons)))
        sentences += [describe(x) for x in reasons[1:] if isinstance(x, NearName)][:1]
    if job.doubts and job.volcano_message and not any(map(_quotes_volcano, job.doubts)):
        sentences.append(f'Volcano says: "{job.volcano_message}"')
    return " ".join(sentences)


def _quotes_volcano(doubt: Doubt) -> bool:
    return doubt.cause == "volcano-disagrees"


def _main(reasons: Sequence[r.Reason]) -> r.Reason:
    return next((x for x in reasons if isinstance(x, r.SchedulerDown | r.NeverFits)), reasons[0])


def describe_eviction(eviction: Eviction) -> str:
    verb = "Preempted" if eviction.action.endswith("preempt") else "Reclaimed"
    when = ", once that job has its pods" if eviction.assumed else ""
    plugins = listed(eviction.plugins)
    sentences = [f"{verb} for {eviction.caused_by_name}{when}, as allowed by {plugins}."]
    harms = {
        "breaks its gang": eviction.breaks_gang,
        f"takes queue {eviction.queue} below its deserved share": eviction.below_share,
        f"takes queue {eviction.queue} below its guarantee": eviction.below_guarantee,
    }
    if done := listed([harm for harm, happens in harms.items() if happens]):
        sentences.append(f"This {done}.")
    if eviction.action.endswith("preempt") and eviction.priority != eviction.caused_by_priority:
        sentences.append(
            f"Its priority is {eviction.priority}, against {eviction.caused_by_priority}."
        )
    if spared := eviction.spared:
        cause = {
            "other-node": "it runs on another node. Preempt picks the node first, and compares "
            "priorities only among the pods on it",
            "not-preemptable": 'its pods have volcano.sh/preemptable: "false"',
            "same-node": "the plugins that choose victims did not take it",
        }[spared.cause]
        sentences.append(
            f"The job {spared.name}, of priority {spared.priority}, is spared: {cause}."
        )
    return " ".join(sentences)
