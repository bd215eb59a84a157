"""Topology-aware preemption: the fewest victims on each node are found without evicting any."""

from collections.abc import Sequence

from msgspec import Struct

from engine.volcano.cycle.filters import Needs
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import fits
from engine.volcano.cycle.victim_search import VictimSearch


class Candidate(Struct):
    node: int
    victims: list[Task]
    plugins: tuple[str, ...]


def best_candidate(session: Session, search: VictimSearch, needs: Needs) -> Candidate | None:
    """Volcano compares the first few that it finds from a random node on. These start by name."""
    integer, nodes = session.ledger.conf.arguments_of("preempt").integer, search.eligible.sum()
    wanted = max(
        nodes * integer("minCandidateNodesPercentage", 10) // 100,
        integer("minCandidateNodesAbsolute", 1),
    )
    wanted = min(wanted, integer("maxCandidateNodesAbsolute", 100))
    found: list[Candidate] = []
    for node in search.promising_nodes():
        if len(found) >= wanted:
            break
        if not session.filter.resolvable(needs, node):
            continue
        if candidate := _dry_run(session, search, needs, node):
            found.append(candidate)
    return min(found, key=_harm, default=None)


def _harm(candidate: Candidate) -> tuple[int, int, float]:
    priorities = [task.pod.priority or 0 for task in candidate.victims]
    oldest = min(task.pod.created for task in candidate.victims)
    return priorities[0], sum(priority + 2**31 for priority in priorities), -oldest


def _dry_run(session: Session, search: VictimSearch, needs: Needs, node: int) -> Candidate | None:
    tiers, task = session.tiers, search.preemptor
    offered, plugins = tiers.victims("preempt", task, search.candidates(node))
    if not offered or not search.would_fit(node, offered):
        return None
    excess = tiers.excess(task.job, task.demand)
    future = session.ledger.nodes.future[node]

    def fits_without(gone: Sequence[Task]) -> bool:
        freed = [sum(victim.demand.dense[dim] for victim in gone) for dim in range(len(future))]
        return (
            fits(excess, freed)
            and fits(task.demand.items, [a + b for a, b in zip(future, freed, strict=True)])
            and session.filter.passes_without(needs, node, gone)
        )

    gone: list[Task] = []
    for victim in tiers.in_victim_order(task, offered):
        gone.append(victim)
        if fits_without(gone):
            break
    # The queue's limit is not tested again: if it still refuses the pod, every victim goes.
    if not session.filter.passes_without(needs, node, gone):
        return None
    if not session.ledger.release.reprieves_least_important_first:
        gone.reverse()
    for victim in tuple(gone):
        if fits_without(others := [other for other in gone if other is not victim]):
            gone = others
    return Candidate(node, gone, plugins) if gone else None
