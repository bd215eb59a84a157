"""The parts of a cycle that a job's verdict depends on."""

from enum import IntFlag, auto

from engine.cycle.jobs import Job
from engine.cycle.session import Session
from engine.results import Verdict


class Part(IntFlag):
    ADMISSION = auto()  # it faces the admission vote
    PLACEMENT = auto()  # it is admitted and has pods to place
    CLAIM = auto()  # it needs evictions, or waits and might get them
    VICTIM = auto()  # it loses pods
    RUNS = auto()  # it has pods on nodes


def parts_of(session: Session, job: Job, verdict: Verdict, *, evicts: bool) -> int:
    parts = 0
    if job.group.phase in ("", "Pending") or verdict == "held":
        parts |= Part.ADMISSION.value
    placing = job.pending or job.pipelined or session.ledger.opening_pending[job.index].any()
    if verdict != "held" and (placing or verdict in ("starts", "preempts")):
        parts |= Part.PLACEMENT.value
        if evicts or verdict in ("waits", "preempts"):
            parts |= Part.CLAIM.value
    if verdict == "evicted":
        parts |= Part.VICTIM.value
    if verdict in ("running", "evicted"):
        parts |= Part.RUNS.value
    return parts
