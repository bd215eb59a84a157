"""The old rules that a job ran into, named after its other reasons."""

from engine.model.reasons import NoNodeFits, Shortfall
from engine.volcano.cycle.phases import unbindable
from engine.volcano.cycle.session import Session
from engine.volcano.explain.placement import pods_gated
from engine.volcano.releases import Release


def note_old_rules(session: Session) -> None:
    ledger = session.ledger
    for job in ledger.active if ledger.release.ignores_gates else ():
        if gated := unbindable(job):
            ledger.note(job, pods_gated(gated))
            ledger.blame(job, Release.ignores_gates)
    for job, reasons in ledger.reasons.items() if ledger.drops_nodes else ():
        if any(isinstance(reason, NoNodeFits | Shortfall) for reason in reasons):
            ledger.blame(job, Release.drops_unready_nodes)
    for job, blamed in ledger.blamed.items():
        ledger.note(job, *blamed)
