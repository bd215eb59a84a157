"""Proved fixes for the jobs of one cluster."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property, partial

from msgspec import structs

from engine.findings.reservations import IdleReservation, idle_reservations
from engine.fixes.advice import Advice
from engine.fixes.edits import SetMinimum
from engine.fixes.equal_jobs import Searched, advise_equal, equal_jobs
from engine.fixes.hardware import hardware_needed
from engine.fixes.hints import proved_hints
from engine.fixes.joint_relocation import relocation_for_all
from engine.fixes.judging import harm, judge
from engine.fixes.moves import all_moves
from engine.fixes.notes import ALLOWED_BY_POLICY, caveats, stuck_holders, wrong_queue
from engine.fixes.prover import Prover, default_budgets
from engine.fixes.search import Proof, Search
from engine.fixes.situation import Situation
from engine.fixes.upgrade import upgrade_that_helps
from engine.fixes.waiting import starts_after
from engine.model.policy import CAPS, Policy, QueueOverride
from engine.model.reasons.deadlocks import PoolDeadlock
from engine.model.reasons.mistakes import NearName
from engine.model.results import Decisions, JobResult
from engine.model.snapshot import Snapshot
from engine.simulation.cycles import Cycles
from engine.simulation.effects import BLOCKED
from engine.simulation.preemptors import is_small
from engine.simulation.verdicts import decide_with_cycles
from engine.text.phrases import counted
from engine.text.reasons import describe
from engine.volcano.conf import conf_of
from engine.volcano.extender import enforcement

MOST_FIXES = 4
_NOT_SEARCHED = (
    "This job was not searched: the budget for all jobs together had run out. "
    "Use `queuewarden explain` for it."
)
_NO_SCHEDULER = "No change helps until the scheduler runs again."


def _is_stuck(job: JobResult) -> bool:
    """Whether it waits, under the policy or in the cluster, or runs with pods that wait."""
    if job.verdict == "running":
        return bool(job.reasons)
    return job.verdict in BLOCKED or (job.live is not None and job.live.verdict in BLOCKED)


class Adviser:
    """The jobs share one evaluation of the unchanged cluster.

    `budget` is in cycles for one job, and `overall` for all that are asked about. A job gets its
    whole budget or none, so its fixes do not depend on the jobs before it.

    `followed` is the one job that is asked about, if its verdict is that of `evaluation.in_full`.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        policy: Policy,
        now: datetime,
        *,
        budget: int | None = None,
        overall: int | None = None,
        followed: str = "",
    ) -> None:
        self._snapshot, self._policy, self._now = snapshot, policy, now
        self._decide = partial(
            decide_with_cycles, explain={followed} if followed else None, in_full=bool(followed)
        )
        each, in_all = default_budgets(snapshot)
        self._budget = budget or each
        self._left: float = overall or in_all

    @cached_property
    def _evaluated(self) -> tuple[Decisions, Cycles]:
        return self._decide(self._snapshot, self._policy, self._now)

    @cached_property
    def _as_set(self) -> tuple[Policy, tuple[Decisions, Cycles]]:
        """With only that part of the policy which the extender enforces."""
        setup = self._snapshot.scheduler
        enforced = enforcement(conf_of(setup)).caps
        caps = {
            name: QueueOverride(**{field: getattr(override, field) for field in CAPS})
            for name, override in self._policy.queues.items()
            if enforced and any(queue.name == name for queue in self._snapshot.queues)
        }
        policy = structs.replace(self._policy, queues=caps, scheduler_conf=None)
        return policy, self._decide(self._snapshot, policy, self._now, live=False)

    @cached_property
    def _idle(self) -> dict[str, IdleReservation]:
        found = idle_reservations(self._snapshot, self._now, self._evaluated[0])
        return {reservation.group.key: reservation for reservation in found}

    def stuck(self, keys: Iterable[str]) -> list[str]:
        """Those of the jobs that there is advice for."""
        return [key for key in keys if _is_stuck(self._evaluated[0].jobs[key])]

    def advise(self, key: str) -> Advice:
        return self._search(key)[0]

    def advise_all(self, keys: Iterable[str]) -> Iterator[tuple[str, Advice]]:
        """The overall budget may run out, so it goes to the front of each queue first."""
        decisions, cycles = self._evaluated

        def place(group: list[str]) -> tuple[bool, int]:
            job = decisions.jobs[group[0]]
            return job.verdict == "running", job.position or 0

        for group in sorted(equal_jobs(cycles.session.ledger, decisions, keys), key=place):
            yield from advise_equal(group, decisions, self._search)

    def _search(self, key: str) -> Searched:
        policy, evaluated = self._policy, self._evaluated
        job = evaluated[0].jobs[key]
        if not _is_stuck(job):
            return Advice(), []
        if self._snapshot.scheduler.outage:
            return Advice(fix_notes=(_NO_SCHEDULER,)), []
        notes = caveats(job)
        if job.verdict not in (*BLOCKED, "running"):
            notes.insert(0, ALLOWED_BY_POLICY)
            policy, evaluated = self._as_set
        baseline = Situation(policy, self._now, evaluated, key)
        if job.verdict == "running":
            pending = sum(not pod.node and pod.phase == "Pending" for pod in baseline.pods)
            # One pod that runs breaks a deadlock.
            stuck = job.placed + 1 if baseline.reasons(PoolDeadlock) else pending
            baseline = Situation(policy, self._now, evaluated, key, stuck)
        if baseline.solved:
            return Advice(fix_notes=tuple(notes)), []
        notes += [*wrong_queue(baseline), *stuck_holders(baseline)]
        if self._left <= 0:
            return Advice(budget_exhausted=True, fix_notes=(*notes, _NOT_SEARCHED)), []
        prover = Prover(baseline, self._budget)
        advice, proofs = self._prove(prover)
        self._left -= self._budget - prover.left
        return structs.replace(advice, fix_notes=(*notes, *advice.fix_notes)), proofs

    def _prove(self, prover: Prover) -> Searched:
        baseline = prover.baseline
        small = is_small(baseline.snapshot)
        prover.kept_back = self._budget // 4 if small else self._budget * 2 // 5
        search = Search(prover, baseline, partial(all_moves, self._idle))
        upgrade = upgrade_that_helps(search, baseline)
        proofs = [*search.run(MOST_FIXES - len(upgrade)), *upgrade]
        if small and len(proofs) < MOST_FIXES:
            proofs += relocation_for_all(prover, search)
        in_full = any(map(_is_in_full, proofs))
        prover.kept_back = self._budget // 6 if small and not in_full else 0
        waiting = starts_after(prover, self._idle, has_fix=in_full)
        prover.kept_back = 0
        # Nobody should buy a node with the job's typo on it.
        hardware = None if in_full or baseline.reasons(NearName) else hardware_needed(prover)
        notes = proved_hints(prover, has_fix=in_full)
        ranked = sorted(((judge(prover, p), p) for p in proofs), key=lambda pair: harm(*pair))
        while ranked and ranked[0][1].draft.deletes_unread:
            # People run the first fix without a second look.
            fix, proof = ranked.pop(0)
            notes.append(" ".join([fix.message, *proof.draft.doubts]))
        if not proofs:
            known = {reason.code for reason in baseline.job.reasons}
            hidden = (r for code, r in prover.hidden_reasons.items() if code not in known)
            notes += [f"Another obstacle lies behind this one. {describe(r)}" for r in hidden]
        if prover.ran_out:
            notes.append(
                f"The search stopped after {counted(self._budget, 'cycle')}. "
                "There may be other or smaller fixes."
            )
        advice = Advice(
            fixes=tuple(fix for fix, _ in ranked),
            starts_after=waiting,
            hardware=hardware,
            budget_exhausted=prover.ran_out,
            fix_notes=tuple(notes),
        )
        return advice, [proof for _, proof in ranked]


def _is_in_full(proof: Proof) -> bool:
    """Asking for less does not start the job that its owner wanted."""
    fewer = any(isinstance(edit, SetMinimum) for edit in proof.plan)
    return not fewer and not proof.draft.deletes_unread


def advise(snapshot: Snapshot, policy: Policy, now: datetime, job_key: str) -> Advice:
    return Adviser(snapshot, policy, now).advise(job_key)
