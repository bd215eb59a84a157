"""HyperNodes, network topologies and subgroups as engine values."""

from collections.abc import Iterable

from engine.model.topology import HyperNode, NetworkTopology, SubGroupPolicy
from manifests import values
from manifests.schema.topology import HyperNodeObject, SubGroupSpec, TopologySpec


def hypernodes(items: Iterable[HyperNodeObject]) -> tuple[HyperNode, ...]:
    return tuple(sorted(map(_hypernode, items), key=lambda hypernode: hypernode.name))


def _hypernode(item: HyperNodeObject) -> HyperNode:
    spec = item.spec
    nodes = [member.selector for member in spec.members if member.type == "Node"]
    below = [member.selector for member in spec.members if member.type == "HyperNode"]
    selectors = (values.selector(s.label_match) for s in nodes if s.label_match)
    return HyperNode(
        item.metadata.name,
        spec.tier,
        spec.tier_name,
        children=tuple(s.exact_match.name for s in below if s.exact_match),
        node_names=tuple(s.exact_match.name for s in nodes if s.exact_match),
        patterns=tuple(s.regex_match.pattern for s in nodes if s.regex_match),
        selectors=tuple(filter(None, selectors)),  # An empty one selects no node.
    )


def network_topology(spec: TopologySpec | None) -> NetworkTopology | None:
    if spec is None:
        return None
    return NetworkTopology(spec.mode or "hard", spec.highest_tier_allowed, spec.highest_tier_name)


def topology_in_words(mode: str, tier: str) -> NetworkTopology | None:
    """From annotations or labels. Whatever is not soft is hard."""
    if not (mode or tier):
        return None
    return NetworkTopology("soft" if mode.lower() == "soft" else "hard", values.int32(tier))


def subgroups(specs: Iterable[SubGroupSpec]) -> tuple[SubGroupPolicy, ...]:
    return tuple(
        SubGroupPolicy(
            spec.name,
            spec.sub_group_size,
            spec.min_sub_groups,
            values.selector(spec.label_selector) if spec.label_selector else (),
            spec.match_label_keys,
            network_topology(spec.network_topology),
        )
        for spec in specs
    )
