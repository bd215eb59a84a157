"""Evaluating changed clusters for one job, within a budget that is counted in cycles."""

from engine.decide import decide
from engine.fixes.situation import Situation
from engine.policy import Policy
from engine.snapshot import Snapshot

# With the cycle that all jobs share, and the search's own work, a job costs at most 15 cycles.
_FEWEST_CYCLES = 13
_MOST_CYCLES = 200
# Smaller clusters get as many cycles as it takes to go over this many objects.
_OBJECTS_PER_JOB = 200_000


class OutOfBudgetError(Exception):
    pass


def default_budget(snapshot: Snapshot) -> int:
    objects = 1 + len(snapshot.nodes) + len(snapshot.pods) + len(snapshot.groups)
    return max(_FEWEST_CYCLES, min(_MOST_CYCLES, _OBJECTS_PER_JOB // objects))


class Prover:
    def __init__(self, baseline: Situation, budget: int) -> None:
        self.baseline = baseline
        self.left = budget
        self.kept_back = 0  # for the searches that come after the current one
        self.ran_out = False

    def spend(self, cycles: int) -> None:
        if self.left - cycles < self.kept_back:
            self.ran_out = True
            raise OutOfBudgetError
        self.left -= cycles

    def evaluate(self, snapshot: Snapshot, policy: Policy) -> Situation:
        self.spend(1)
        key, now = self.baseline.job.key, self.baseline.now
        decisions = decide(snapshot, policy, now, explain=(key,), live=False)
        return Situation(snapshot, policy, now, decisions, key)
