"""One round of moves for all the jobs that wait because what is unused lies in pieces."""

from contextlib import suppress

from engine.fixes.edits import ClearNode, extended
from engine.fixes.free_resources import FreeResources
from engine.fixes.moves.nodes import is_scattered
from engine.fixes.prover import PACKING_CYCLES, OutOfBudgetError, Prover
from engine.fixes.search import Proof, Search
from engine.fixes.situation import Situation
from engine.model.reasons import NoNodeFits
from engine.simulation.effects import STARTING

_MOST_OTHERS = 5


def relocation_for_all(prover: Prover, search: Search) -> list[Proof]:
    """Extends a fix that only moves pods, for as long as each step starts one more job."""
    only_moves = (p for p in search.proofs if all(isinstance(e, ClearNode) for e in p.plan))
    if (first := next(only_moves, None)) is None:
        return []
    others = [
        job.key
        for job in prover.baseline.decisions.jobs.values()
        if job.verdict == "waits"
        and any(isinstance(reason, NoNodeFits) and is_scattered(reason) for reason in job.reasons)
        and job.key not in _starting(first)
    ]
    best = first
    with suppress(OutOfBudgetError):
        for key in others[:_MOST_OTHERS]:
            if key in _starting(best):
                continue
            prover.spend(PACKING_CYCLES)
            after = best.after
            other = Situation(after.policy, after.now, (after.decisions, after.cycles), key)
            pods = FreeResources(other).pods_to_move()
            more = [ClearNode(node=node, value=keys) for node, keys in pods.items()]
            proof = search.prove(extended(best.plan, more)) if more else None
            if proof and _starting(proof) > _starting(best):
                best = proof
    return [] if best is first else [best]


def _starting(proof: Proof) -> set[str]:
    return {key for key, job in proof.after.decisions.jobs.items() if job.verdict in STARTING}
