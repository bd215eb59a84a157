"""What the engine does not model, named on the jobs that it can affect and on no others."""

from collections.abc import Sequence

from engine.cycle.jobs import Job
from engine.cycle.session import Session
from engine.owners import Owners
from engine.reasons import NeverFits, NoNodeFits, Reason
from engine.results import Eviction, Verdict
from engine.unmodelled.features import DYNAMIC_RESOURCES, SHARED_DEVICES, PodFeatures
from engine.unmodelled.older import OlderRelease
from engine.unmodelled.parts import Part, parts_of
from engine.unmodelled.setup import Setup, setup_gaps


class Unmodelled:
    def __init__(self, session: Session, owners: Owners, evictions: Sequence[Eviction]) -> None:
        self._session, self._owners = session, owners
        self._features = PodFeatures(session)
        self._gaps = setup_gaps(session.ledger.conf, session.ledger.snapshot.scheduler)
        self._older = OlderRelease(session)
        self._setup = Setup(session)
        self._claimants = {eviction.caused_by for eviction in evictions}
        # Whether anything can be said of a job that only runs.
        self.touches_running = any(gap.parts & Part.RUNS for gap in self._gaps)

    def of(self, job: Job, verdict: Verdict, reasons: Sequence[Reason]) -> tuple[str, ...]:
        if verdict == "finished":
            return ()
        parts = parts_of(self._session, job, verdict, evicts=job.key in self._claimants)
        found = [gap.phrase for gap in self._gaps if self._setup.affects(gap, job, parts)]
        if parts & (Part.ADMISSION | Part.PLACEMENT):
            found += self._features.of(job, self._owners.workload(job.group), parts)
        if reasons and any(isinstance(reason, NoNodeFits) for reason in reasons):
            found += self._features.image_locality()
        found += self._older.of(job, parts)
        return tuple(dict.fromkeys(found))

    @staticmethod
    def only_certain(reasons: tuple[Reason, ...], phrases: Sequence[str]) -> tuple[Reason, ...]:
        """Never say "never" where devices may be counted in a way that is not modelled."""
        if SHARED_DEVICES in phrases or DYNAMIC_RESOURCES in phrases:
            return tuple(r for r in reasons if not isinstance(r, NeverFits)) or reasons
        return reasons
