"""What the engine does not model, named on the jobs that it can affect and on no others."""

from collections.abc import Mapping, Sequence

from engine.model.reasons import NeverFits, Reason
from engine.model.results import Doubt, Eviction, JobResult, Verdict
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.session import Session
from engine.volcano.unmodelled.cards import SHARED_DEVICES
from engine.volcano.unmodelled.features import DYNAMIC_RESOURCES, PodFeatures
from engine.volcano.unmodelled.images import IMAGE_LOCALITY, ImageLocality
from engine.volcano.unmodelled.parts import PLACING, STARTING, Part, parts_of
from engine.volcano.unmodelled.release import ReleaseGaps
from engine.volcano.unmodelled.setup import affects, setup_gaps
from engine.volcano.unmodelled.spreading import DEFAULT_SPREADING, DefaultSpreading
from engine.volcano.unmodelled.topology import topology_gaps


class Unmodelled:
    def __init__(self, session: Session, evictions: Sequence[Eviction]) -> None:
        self._session, self._owners = session, session.ledger.owners
        self._features = PodFeatures(session)
        self._images = ImageLocality(session.ledger)
        self._spreading = DefaultSpreading(session)
        self._gaps = setup_gaps(session.ledger.conf, session.ledger.snapshot)
        self._release = ReleaseGaps(session)
        self._preemptors = {eviction.caused_by for eviction in evictions}
        # Whether anything can be said of a job that only runs.
        self.touches_running = any(gap.parts & Part.RUNS for gap in self._gaps)

    def of(self, job: Job, verdict: Verdict, reasons: Sequence[Reason]) -> tuple[str, ...]:
        if verdict == "finished":
            return ()
        parts = parts_of(self._session, job, verdict, evicts=job.key in self._preemptors)
        found = [gap.phrase for gap in self._gaps if affects(gap, job, parts)]
        if parts & STARTING:
            found += self._features.of(job, self._owners.workload(job.group), parts)
        if (job.group.network_topology or job.group.subgroups) and parts & PLACING:
            found += topology_gaps(self._session, job)
        if reasons and self._images.may_leave_room(job, reasons):
            found.append(IMAGE_LOCALITY)
        if parts & PLACING and self._spreading.decides(job, reasons):
            found.append(DEFAULT_SPREADING)
        found += self._release.of(job, parts)
        return tuple(dict.fromkeys(found))

    def name_on_victims(self, results: Mapping[str, JobResult]) -> None:
        """An eviction is no surer than the placement that causes it."""
        own = {key: results[key].not_modelled for key in self._preemptors}
        for task, victim in self._session.ledger.victims.items():
            loser, winner = results[task.job.key], results[victim.preemptor.job.key]
            phrases = list(own[winner.key])
            if victim.action == "preempt" and self._images.steers(victim.preemptor):
                phrases.append(IMAGE_LOCALITY)
            for phrase in phrases if loser.verdict == "evicted" else ():
                named = f"for {winner.name}, which evicts it: {phrase}"
                if phrase not in loser.not_modelled and named not in loser.not_modelled:
                    loser.not_modelled += (named,)
                    loser.doubts = loser.doubts or (Doubt("not-modelled", phrase),)

    @staticmethod
    def only_certain(reasons: tuple[Reason, ...], phrases: Sequence[str]) -> tuple[Reason, ...]:
        """Never say "never" where devices may be counted in a way that is not modelled."""
        if SHARED_DEVICES in phrases or DYNAMIC_RESOURCES in phrases:
            return tuple(r for r in reasons if not isinstance(r, NeverFits)) or reasons
        return reasons
