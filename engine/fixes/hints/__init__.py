"""Changes that are proved to start a job, but that no merge patch can make. They become notes."""

from contextlib import suppress

from engine.fixes.hints.card_models import other_models
from engine.fixes.hints.placement import placement_hints
from engine.fixes.hints.pods import meant_names, other_nodes, smaller_pods
from engine.fixes.hints.topology import wider_topology
from engine.fixes.prover import OutOfBudgetError, Prover


def proved_hints(prover: Prover, *, has_fix: bool) -> list[str]:
    """As many as the budget allows, the most telling first."""
    hints: list[str] = []
    with suppress(OutOfBudgetError):
        hints += meant_names(prover)
        hints += other_models(prover)
        hints += placement_hints(prover)
        if prover.left and not has_fix and not hints:
            hints += other_nodes(prover)
        if prover.left and not has_fix:
            hints += wider_topology(prover)
        if prover.left:
            hints += smaller_pods(prover)
    return hints
