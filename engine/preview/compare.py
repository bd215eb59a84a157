"""How the second side of a preview differs from the first."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from engine.model.results import Decisions, JobResult, QueueResult
from engine.preview.cuts import find_cuts
from engine.preview.remarks import new_remarks
from engine.preview.report import JobChange, Preview, QueueChange, Share
from engine.preview.sides import Side
from engine.report import eviction_report
from engine.simulation.effects import compare
from engine.text.phrases import counted, listed
from engine.text.wording import summarise
from engine.volcano.webhook import Refusal, check_queues

_OUTAGE = "The scheduler is not running. This is what the change does once it runs again."


def compare_sides(old: Side, new: Side, notes: Iterable[str] = ()) -> Preview:
    """The sides may differ in snapshot as well as in policy. Jobs are paired by their key."""
    was = old.decisions
    paired = {key: job for key, job in new.decisions.jobs.items() if key in was.jobs}
    will = structs.replace(new.decisions, jobs=paired)
    effects = compare(was, will)

    def changes(keys: Iterable[str]) -> tuple[JobChange, ...]:
        return tuple(_change(was.jobs[key], paired[key]) for key in keys if key in paired)

    known = old.faults()
    faults = [fault for fault in new.faults() if fault not in known]
    remarks = new_remarks(old.remarks(), new.remarks(), old.policy, new.policy)
    refusals, refused = _refusals(old, new)
    result = Preview(
        summary="",
        harms=False,
        starts=changes(effects.starts),
        stalls=changes(effects.stalls),
        evicted=changes(effects.evicted),
        other=changes(effects.other),
        evictions=tuple(map(eviction_report, effects.evictions)),
        queues=tuple(_queue_changes(was, will)),
        cuts=tuple(find_cuts(old, new)),
        refusals=refusals,
        errors=tuple(remark.message for remark in remarks if remark.is_error),
        warnings=(
            *notes,
            *(fault.message for fault in faults),
            *(remark.message for remark in remarks if not remark.is_error),
            *_warnings(was, will),
            *([_OUTAGE] if new.outage else []),
        ),
        breaks_scheduling=any(fault.severity == "error" for fault in faults),
    )
    harms = result.stalls or result.evicted or result.cuts or result.errors
    return structs.replace(
        result,
        summary=_summary(result, refused=refused),
        harms=bool(harms or refused or result.breaks_scheduling),
    )


def _change(old: JobResult, new: JobResult) -> JobChange:
    return JobChange(
        job=new.key,
        name=new.name,
        queue=new.queue,
        before=old.verdict,
        after=new.verdict,
        summary=summarise(new),
        not_modelled=new.not_modelled,
        certain=new.certain,
    )


def _queue_changes(old: Decisions, new: Decisions) -> Iterator[QueueChange]:
    for name in sorted({*old.queues, *new.queues}):
        before, after = _share(old.queues.get(name)), _share(new.queues.get(name))
        yield QueueChange(name, before != after, before, after)


def _share(queue: QueueResult | None) -> Share | None:
    return None if queue is None else Share(queue.deserved, queue.real_capability, queue.limit)


def _refusals(old: Side, new: Side) -> tuple[tuple[Refusal, ...], bool]:
    """All that the webhook would refuse, and whether the change has a part in it."""
    current = {queue.name: queue for queue in old.snapshot.queues}
    standing = check_queues(current, old.queues, old.conf.release)
    refusals = check_queues(current, new.queues, new.conf.release)
    return refusals, any(
        refusal not in standing or old.queues.get(refusal.queue) != new.queues.get(refusal.queue)
        for refusal in refusals
    )


def _warnings(old: Decisions, new: Decisions) -> Iterator[str]:
    if smaller := [
        job.name
        for key, job in new.jobs.items()
        if job.placed < old.jobs[key].placed and job.verdict == old.jobs[key].verdict
    ]:
        yield f"Fewer pods above the minimum are placed for {listed(smaller)}."
    unknown = {
        phrase
        for key, job in new.jobs.items()
        for phrase in job.not_modelled
        if phrase not in old.jobs[key].not_modelled
    }
    if unknown:
        yield f"The change brings in what is not modelled: {listed(sorted(unknown))}."
    if unsure := [job.name for job in new.jobs.values() if not job.certain]:
        yield f"An effect may be missed, since these verdicts are uncertain: {listed(unsure)}."


def _summary(result: Preview, *, refused: bool) -> str:
    """What is wrong with the change comes first, and a change with remarks is never just fine."""
    sentences = ["Volcano would refuse this change."] if refused else []
    if result.errors:
        sentences.append(f"This change has {counted(len(result.errors), 'misspelt name')}.")
    effects = ["breaks scheduling"] if result.breaks_scheduling else []
    if cut := {cut.queue for cut in result.cuts}:
        effects.append(f"leaves {counted(len(cut), 'queue')} with less than jobs use or need")
    effects += (
        f"{verb} {counted(len(jobs), 'job')}"
        for verb, jobs in (
            ("starts", result.starts),
            ("stalls", result.stalls),
            ("evicts pods of", result.evicted),
            ("otherwise changes the verdict of", result.other),
        )
        if jobs
    )
    if effects:
        sentences.append(
            f"{'As it is written, it' if sentences else 'This change'} {listed(effects)}."
        )
    if sentences:
        return " ".join(sentences)
    if result.warnings:
        return (
            f"This change has {counted(len(result.warnings), 'warning')}. No verdict changes now."
        )
    return "This change alters no job's verdict."
