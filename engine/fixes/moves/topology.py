"""Letting a job spread over more of the network."""

from collections.abc import Iterator

from engine.fixes.edits import Move, SetTopology
from engine.fixes.jobs import is_editable
from engine.fixes.situation import Situation
from engine.model.reasons import PreemptDidNotHelp
from engine.model.reasons.topology import NoHyperNodeFits


def topology_moves(situation: Situation) -> Iterator[Move]:
    group, key = situation.group, situation.job.key
    if not group.network_topology or not is_editable(situation.owners, group):
        return
    for miss in situation.reasons(NoHyperNodeFits):
        if miss.highest_tier is not None and not miss.subgroup:
            if higher := tiers_above(situation, miss.highest_tier):
                yield [SetTopology(job=key, value=higher[0])]
            yield [SetTopology(job=key, value="soft")]
    if any("network-topology" in r.causes for r in situation.reasons(PreemptDidNotHelp)):
        yield [SetTopology(job=key, value=None)]


def tiers_above(situation: Situation, tier: int) -> list[int]:
    return sorted({h.tier for h in situation.snapshot.hypernodes if h.tier > tier})
