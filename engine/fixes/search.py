"""The search for plans that start a job.

Each evaluation says what is in the way now, and the moves against that extend the plan. So stacked
blockers come to light one after another. A plan that works is then cut down to what it needs.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from fractions import Fraction

from msgspec import Struct, structs

from engine.fixes.drafting import draft_fix
from engine.fixes.drafting.draft import Draft
from engine.fixes.edits import Amount, ClearNode, Edit, Edits, Move, extended, plan_key, total_cost
from engine.fixes.over_time import Course, course_of
from engine.fixes.prover import OutOfBudgetError, Prover
from engine.fixes.relocation import relocate
from engine.fixes.situation import Situation
from engine.simulation.preemptors import is_small

Moves = Callable[[Situation], Iterable[Move]]

_MOST_MOVES = 10
# Cheap plans come first, so past this many cycles one fix in hand is enough.
_CYCLES_FOR_ALTERNATIVES = 24
# A plan whose job is not even admitted is about this much further from its goal.
_STILL_HELD = 2


class Proof(Struct, frozen=True):
    plan: Edits
    draft: Draft
    after: Situation
    course: Course = Course()


class Search:
    def __init__(self, prover: Prover, start: Situation, moves: Moves) -> None:
        self._prover, self._start, self._moves = prover, start, moves
        self._failed: set[object] = set()
        self._frontier: list[tuple[float, int, Edits, int, object]] = []
        self._arrival = itertools.count()
        self._thorough = is_small(start.snapshot)  # A large cluster affords only a few cycles.
        self.proofs: list[Proof] = []

    def run(self, most: int) -> list[Proof]:
        budget = self._prover.left
        self._expand((), self._start, depth=0)
        with suppress(OutOfBudgetError):
            while self._frontier and len(self.proofs) < most:
                spent = budget - self._prover.left
                if self.proofs and (spent >= _CYCLES_FOR_ALTERNATIVES or not self._thorough):
                    break
                _, _, plan, depth, obstacles = heapq.heappop(self._frontier)
                if self._covered(plan) or (tried := self._try(plan)) is None:
                    continue
                if tried.after.solved and (proof := self._lasting(tried)):
                    self._keep(proof)
                elif depth < _MOST_MOVES and tried.after.job.reasons != obstacles:
                    self._expand(plan, tried.after, depth)
        return self.proofs

    def prove(self, plan: Edits) -> Proof | None:
        tried = self._try(plan)
        return self._lasting(tried) if tried and tried.after.solved else None

    def _expand(self, plan: Edits, situation: Situation, depth: int) -> None:
        distance = _STILL_HELD * (situation.job.verdict == "held")
        for move in self._moves(situation):
            edits = (_beyond(plan, edit) for edit in move)
            longer = extended(plan, edits if self._thorough else map(_ample, edits))
            rank = total_cost(longer) + distance + depth / 2
            entry = (rank, next(self._arrival), longer, depth + 1, situation.job.reasons)
            heapq.heappush(self._frontier, entry)

    def _covered(self, plan: Edits) -> bool:
        targets = _targets(plan)
        return any(_targets(proof.plan) <= targets for proof in self.proofs)

    def _try(self, plan: Edits) -> Proof | None:
        """None if the plan has failed before, or the cluster would refuse it."""
        key = plan_key(plan)
        if not plan or key in self._failed:
            return None
        draft = draft_fix(self._start.snapshot, self._start.policy, plan)
        if draft and self._start.job.key in draft.deleted:
            draft = None  # It has the same owner as a job that the plan releases.
        cleared = [edit for edit in plan if isinstance(edit, ClearNode)]
        if draft and cleared and not relocate(self._prover, draft, cleared):
            draft = None
        after = draft and self._prover.evaluate(draft.snapshot, draft.policy)
        if not (after and after.solved):
            self._failed.add(key)
        return Proof(plan, draft, after) if draft and after else None

    def _lasting(self, tried: Proof) -> Proof | None:
        if course := course_of(self._prover, tried.after):
            return structs.replace(tried, course=course)
        self._failed.add(plan_key(tried.plan))
        return None

    def _keep(self, proof: Proof) -> None:
        # The proof is kept at once and improved in place, since the budget may end at any step.
        self.proofs.append(proof)
        for edit in sorted(proof.plan, key=lambda edit: -edit.cost):
            self._improve(tuple(other for other in self.proofs[-1].plan if other is not edit))
        for edit in self.proofs[-1].plan:
            if isinstance(edit, Amount):
                self._tighten(edit)
        best = _targets(self.proofs[-1].plan)
        self.proofs[:-1] = [other for other in self.proofs[:-1] if not best <= _targets(other.plan)]
        if any(self._same_conf(self.proofs[-1], other) for other in self.proofs[:-1]):
            self.proofs.pop()

    def _same_conf(self, one: Proof, other: Proof) -> bool:
        """Correcting a misspelt flag and adding the right one beside it are one fix."""
        single = len(one.draft.changes) == len(other.draft.changes) == 1
        return single and one.after.conf == other.after.conf != self._start.conf

    def _improve(self, plan: Edits) -> bool:
        if proof := self.prove(plan):
            self.proofs[-1] = proof
        return proof is not None

    def _tighten(self, edit: Amount) -> None:
        """Bisects for the most steps back that still work. One step is tried first: most guesses
        are exact."""
        back = edit.step if edit.value < edit.start else -edit.step
        works, fails = 0, math.ceil(abs(edit.value - edit.too_little) / edit.step)
        while fails - works > 1:
            steps = (works + fails) // 2 if works else 1
            smaller = structs.replace(edit, value=edit.value + steps * back)
            if self._improve(extended(self.proofs[-1].plan, [smaller])):
                works = steps
            else:
                fails = steps


def _targets(plan: Edits) -> set[tuple[str, ...]]:
    return {edit.target for edit in plan}


def _ample(edit: Edit) -> Edit:
    """Enough for the jobs ahead too, without a cycle to learn that they take it first."""
    if isinstance(edit, Amount) and edit.start < edit.value < edit.ample:
        return structs.replace(edit, value=edit.ample)
    return edit


def _beyond(plan: Edits, edit: Edit) -> Edit:
    """A number that the plan has raised before, to no avail, now makes room for the jobs ahead.

    One cycle for each of them would be too slow, and a plan that works is tightened anyway.
    """
    earlier = next((other for other in plan if other.target == edit.target), None)
    if not (isinstance(earlier, Amount) and isinstance(edit, Amount)):
        return edit
    value: Fraction = edit.value
    if earlier.value > earlier.start and value > earlier.start:
        value = max(value, edit.ample, 2 * earlier.value - earlier.start)
    return structs.replace(edit, start=earlier.start, too_little=earlier.value, value=value)
