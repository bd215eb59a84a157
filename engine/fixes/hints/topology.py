"""Subgroups lie in a list, and most owners write their own topology back, so these are hints."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from engine.fixes.hints.shapes import would_go
from engine.fixes.jobs import with_group
from engine.fixes.moves.topology import tiers_above
from engine.fixes.prover import Prover
from engine.fixes.situation import Situation
from engine.model.reasons.topology import NoHyperNodeFits
from engine.model.snapshot import Snapshot
from engine.model.topology import NetworkTopology


def wider_topology(prover: Prover) -> list[str]:
    baseline = prover.baseline
    limits = [r.highest_tier for r in baseline.reasons(NoHyperNodeFits)]
    if not limits or limits[0] is None:
        return []
    whose = "every hard" if baseline.group.subgroups else "its"
    for setting, snapshot in _widened(baseline, tiers_above(baseline, limits[0])):
        if prover.evaluate(snapshot, baseline.policy).solved:
            return [f"{would_go(baseline)} with {setting} in {whose} networkTopology."]
    return []


def _widened(baseline: Situation, tiers: Sequence[int]) -> Iterator[tuple[str, Snapshot]]:
    """The cluster with every hard wish of the job at each of these tiers, and then soft."""
    group = baseline.group
    named = {h.tier_name: h.tier for h in baseline.snapshot.hypernodes if h.tier_name}

    def wider(old: NetworkTopology | None, tier: int | None) -> NetworkTopology | None:
        if old is None or old.mode == "soft":
            return old
        if tier is None:
            return NetworkTopology("soft")
        own = named.get(old.tier_name) if old.highest_tier is None else old.highest_tier
        return old if own is None or own >= tier else NetworkTopology("hard", tier)

    for tier in (*tiers, None):
        snapshot = with_group(
            baseline.snapshot,
            group,
            network_topology=wider(group.network_topology, tier),
            subgroups=tuple(
                structs.replace(policy, network_topology=wider(policy.network_topology, tier))
                for policy in group.subgroups
            ),
        )
        setting = "mode: soft" if tier is None else f"a highestTierAllowed of at least {tier}"
        yield setting, snapshot
