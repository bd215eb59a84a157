"""The verdicts and reasons under one configuration: the next cycle, a second one for the jobs that
have yet to get their pods, and more for those that are only pipelined."""

from functools import cached_property

from msgspec import Struct, structs

from engine.model.pods import Pod
from engine.model.reasons import (
    NamespaceQuota,
    NeverFits,
    QueueMissing,
    Reason,
    Shortfall,
    TooFewPods,
)
from engine.model.reasons.over_time import OtherJob
from engine.model.results import Verdict
from engine.model.snapshot import PodGroup, Snapshot
from engine.simulation.assumed import (
    assumed_pods,
    awaiting_pods,
    is_split,
    next_snapshot,
    rest_of_gang,
    split_note,
)
from engine.simulation.causes import Causes
from engine.simulation.preemptors import (
    Fates,
    Follow,
    follow_suspects,
    follow_to_rest,
    follow_to_start,
    is_small,
    other_job,
    suspects,
)
from engine.simulation.rivals import rivals_of
from engine.simulation.timeline import Cycle, Timeline
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.phases import RUNS_ON, Ending
from engine.volcano.releases import Release
from engine.volcano.releases.blame import blame
from engine.volcano.scheduler import CycleConfig, Scheduler


class Answer(Struct, frozen=True):
    ending: Ending  # exactly the next cycle
    verdict: Verdict
    reasons: tuple[Reason, ...] = ()
    assumed: Job | None = None  # the job in the second cycle
    notes: tuple[str, ...] = ()


RUNNING = Answer(RUNS_ON, "running")


class Cycles:
    def __init__(self, scheduler: Scheduler, snapshot: Snapshot, config: CycleConfig) -> None:
        self._scheduler, self._config = scheduler, config
        first = Cycle(scheduler.run(snapshot, config))
        self._opening = [first]
        self.session, self.evictions = first.session, first.evictions
        self.consent_matters = self.session.filter.consent is not None
        causes = Causes(self.session)
        self.answers = {
            job.key: RUNNING
            if end is RUNS_ON
            else Answer(end, end.verdict, causes.reasons(job, end))
            for job, end in first.endings.items()
        }
        if coming := self._coming_pods(first, causes):
            pods = [pod for pods in coming.values() for pod in pods]
            later = next_snapshot(first.ledger, first.endings, pods)
            self._opening.append(Cycle(scheduler.run(later, config)))
            self._assume(list(coming), self._opening[1])
        self.further = 0  # the cycles that were run beyond these two
        self.rivals: dict[str, OtherJob | None] = {}  # of the preemptors whose start is open
        self._follow_preemptors()
        self._mark_idle_holders()

    def close(self) -> None:
        for cycle in self._opening:
            cycle.session.close()

    def _coming_pods(self, first: Cycle, causes: Causes) -> dict[Job, list[Pod]]:
        ledger = first.ledger
        coming = {j: list(assumed_pods(ledger, j)) for j in awaiting_pods(ledger, first.endings)}
        # Only a quota or a rollout explains why a controller has made just some of a gang's pods.
        limited = {quota.namespace for quota in ledger.snapshot.quotas}
        for job in ledger.active:
            group = job.group
            if not 0 < job.ready + job.pending == len(job.tasks) < group.min_member:
                continue
            workload, invalid = ledger.owners.workload(group), first.session.tiers.invalid(job)
            if (
                group.owner
                and not job.awaits_admission
                and isinstance(invalid, TooFewPods)
                and ledger.owners.state(group) in ("active", "unknown")
                and (group.namespace in limited or (workload and causes.deadlocks.in_rollout(job)))
                and not causes.deadlocks.own_pods(job, invalid)
                and (
                    pods := rest_of_gang(
                        ledger.snapshot, group, [t.pod for t in job.tasks], workload
                    )
                )
            ):
                coming[job] = pods
        return coming

    def _assume(self, jobs: list[Job], second: Cycle) -> None:
        causes = Causes(second.session)
        self.consent_matters |= second.session.filter.consent is not None
        keys = set()
        for job in jobs:
            later = second.ledger.jobs[job.index]
            end = second.endings[later]
            reasons = causes.reasons(later, end)
            answer, guessed = self.answers[job.key], is_split(self.session.ledger, job)
            if guessed and job.tasks:
                # Nothing says that the other pods will come, only what would refuse them.
                refusals = (reason for reason in reasons if isinstance(reason, NamespaceQuota))
                reasons = (*refusals, *answer.reasons)
                self.answers[job.key] = structs.replace(answer, reasons=reasons)
                continue
            if guessed:
                # Only minResources as a whole can show that the job never fits.
                sure = [reason for reason in answer.reasons if isinstance(reason, NeverFits)]
                reasons = (*(r for r in reasons if not isinstance(r, NeverFits)), *sure)
                answer = structs.replace(answer, notes=(split_note(job),))
            self.answers[job.key] = structs.replace(
                answer, verdict=end.verdict, reasons=reasons, assumed=later
            )
            keys.add(job.key)
        self.evictions += tuple(
            structs.replace(eviction, assumed=True)
            for eviction in second.evictions
            if eviction.caused_by in keys
        )

    @cached_property
    def _preemptors(self) -> dict[Job, Cycle]:
        """Each with the cycle that pipelines it."""
        return {
            answer.assumed or job: self._opening[answer.assumed is not None]
            for job in self.session.ledger.active
            if (answer := self.answers[job.key]).verdict == "preempts"
        }

    @cached_property
    def timeline(self) -> Timeline:
        scheduler = self._scheduler
        explained = {job.key for job in self._preemptors if scheduler.explains(job.key)}
        quiet = Scheduler(scheduler.policy, scheduler.usage, scheduler.now, explained)
        return Timeline(quiet, self._config, self._opening)

    def _follow_preemptors(self) -> None:
        preemptors = self._preemptors
        asked = [job for job in preemptors if self._scheduler.explains(job.key)]
        if is_small(self.session.ledger.snapshot):
            self._follow(list(preemptors), follow_to_rest)
        elif self._scheduler.follows:
            self._follow(asked, follow_to_start)
        else:
            self._follow(self._suspects(asked), follow_suspects)
            self.rivals = self._contested(asked)

    def _suspects(self, jobs: list[Job]) -> list[Job]:
        return [
            suspect
            for cycle in self._opening
            for suspect in suspects(cycle, [j for j in jobs if self._preemptors[j] is cycle])
        ]

    def _contested(self, jobs: list[Job]) -> dict[str, OtherJob | None]:
        jobs = [job for job in jobs if self.answers[job.key].verdict == "preempts"]
        if self.further:  # Cycles that have run for the suspects tell of all.
            fates = Fates(self._opening[0], self.timeline)
            return {
                job.key: next(iter(fates.in_vain(job, self._preemptors[job]).taken_by), None)
                for job in jobs
                if self.timeline.start_of(job.key) is None
            }
        last = self._opening[-1]
        again = (last.ledger.jobs[job.index] for job in jobs)
        rivals = rivals_of(last, [job for job in again if last.endings[job].verdict != "starts"])
        return {key: other_job(rival) if rival else None for key, rival in rivals.items()}

    def _follow(self, jobs: list[Job], follow: Follow) -> None:
        if not jobs:
            return
        timeline = self.timeline
        given_up = follow(timeline, [job.key for job in jobs])
        self.further = len(timeline.records) - len(self._opening)
        fates = Fates(self._opening[0], timeline)
        for job in jobs:
            if job.key in given_up:
                answer = self.answers[job.key]
                reasons = fates.why_not_started(job, self._preemptors[job])
                self.answers[job.key] = structs.replace(answer, verdict="waits", reasons=reasons)
        for key in {eviction.caused_by for eviction in timeline.loop}:
            answer, loop = self.answers[key], fates.loop(key)
            if loop and loop not in answer.reasons and answer.verdict not in ("running", "evicted"):
                self.answers[key] = structs.replace(answer, reasons=(*answer.reasons, loop))

    @property
    def passed_over(self) -> list[str]:
        """The jobs that evict in a later cycle, and would now had their queue come first."""
        ledger = self.session.ledger
        if not (ledger.release.preempt_mixes_queues and self.further):
            return []
        lost_turn = blame(ledger.release, Release.preempt_mixes_queues)
        evicting = {e.caused_by for record in self.timeline.records for e in record.evictions}
        return [
            job.key
            for job, blamed in ledger.blamed.items()
            if lost_turn in blamed
            and job.key in evicting
            and self.answers[job.key].verdict == "waits"
            and self.timeline.start_of(job.key) is not None
        ]

    def _mark_idle_holders(self) -> None:
        """That a holder can never run shows only once the cycle is over."""
        answers = [(job, self.answers[job.key]) for job in self.session.ledger.active]
        never = {
            job.key
            for job, answer in answers
            if job.group.phase == "Inqueue"
            and not job.ready
            and any(isinstance(reason, NeverFits) for reason in answer.reasons)
        }
        for job, answer in answers if never else ():
            reasons = tuple(_with_idle(reason, never) for reason in answer.reasons)
            self.answers[job.key] = structs.replace(answer, reasons=reasons)

    def answer(self, group: PodGroup, key: str) -> Answer:
        if answer := self.answers.get(key):
            return answer
        # Volcano does not see a job whose queue is missing, so its phase stays.
        phase = group.phase or "Pending"
        if phase == "Completed" or self.session.ledger.owners.state(group) == "finished":
            return Answer(Ending(phase, "finished"), "finished")
        return Answer(Ending(phase, "held"), "held", (QueueMissing(queue=group.queue),))


def _with_idle(reason: Reason, keys: set[str]) -> Reason:
    if not isinstance(reason, Shortfall) or keys.isdisjoint(h.job for h in reason.holders):
        return reason
    holders = (structs.replace(h, idle=h.idle or h.job in keys) for h in reason.holders)
    return structs.replace(reason, holders=tuple(holders))
