"""The parts of a cycle that a job's verdict depends on."""

from enum import IntFlag, auto
from functools import cache

from engine.model.results import Verdict
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import PODS


class Part(IntFlag):
    ADMISSION = auto()  # it faces the admission vote
    PLACEMENT = auto()  # it is admitted and has pods to place
    PREEMPTOR = auto()  # it needs evictions, or waits and might get them
    VICTIM = auto()  # it loses pods
    RUNS = auto()  # it has pods on nodes


# Plain numbers, as flags are slow to test for thousands of jobs.
PLACING, STARTING = Part.PLACEMENT.value, (Part.ADMISSION | Part.PLACEMENT).value
PREEMPTING = Part.PREEMPTOR.value


def parts_of(session: Session, job: Job, verdict: Verdict, *, evicts: bool) -> int:
    placing = job.pending or job.pipelined or session.ledger.opening_pending[job.index, PODS]
    return _parts(verdict, job.group.awaits_admission, bool(placing), evicts)


@cache
def _parts(verdict: Verdict, unadmitted: bool, placing: bool, evicts: bool) -> int:
    parts = Part(0)
    if unadmitted or verdict == "held":
        parts |= Part.ADMISSION
    if verdict != "held" and (placing or verdict in ("starts", "preempts")):
        parts |= Part.PLACEMENT
        if evicts or verdict in ("waits", "preempts"):
            parts |= Part.PREEMPTOR
    if verdict == "evicted":
        parts |= Part.VICTIM
    if verdict in ("running", "evicted"):
        parts |= Part.RUNS
    return parts.value
