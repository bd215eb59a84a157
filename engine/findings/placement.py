"""Node groups and shared cards that do not work as their owners expect."""

from collections.abc import Iterator, Mapping

from engine.accelerators.card_inventory import cards_by_node
from engine.accelerators.cards import VGPU_REGISTER
from engine.model.inventory import CardInventory
from engine.model.node_groups import GROUP_LABEL, NodeGroups
from engine.model.policy import Policy, queues_under
from engine.model.results import Decisions, Finding
from engine.model.snapshot import Queue, Snapshot
from engine.text.phrases import listed
from engine.volcano.conf import Conf
from engine.volcano.cycle.predicates.card_requests import Sharing, VgpuNames
from engine.volcano.cycle.predicates.nodegroup import GroupSettings


def placement_findings(
    snapshot: Snapshot, policy: Policy, conf: Conf, decisions: Decisions
) -> Iterator[Finding]:
    if not snapshot.lacks_placement:
        yield from _node_groups(snapshot, queues_under(snapshot.queues, policy), conf)
    if snapshot.scheduler.conf is not None:
        yield from _unchecked_cards(snapshot, conf, decisions)
    yield from _troubled_cards(snapshot)


def _node_groups(snapshot: Snapshot, queues: Mapping[str, Queue], conf: Conf) -> Iterator[Finding]:
    plugin = conf.plugin("nodegroup")
    if plugin is None:
        named = sorted(n for n, q in queues.items() if q.node_groups and not q.node_groups.is_empty)
        if named and snapshot.scheduler.conf is not None:
            yield Finding(
                code="node-groups-ignored",
                title="Node groups have no effect",
                message=f"The spec.affinity of {listed(named)} names node groups, but the conf has "
                "no nodegroup plugin, so their jobs go to any node.",
                remedy="Give every queue its node groups, and then add the nodegroup plugin.",
                queues=tuple(named),
            )
        return
    settings = GroupSettings(plugin, conf.release)
    present = {node.labels.get(GROUP_LABEL) for node in snapshot.nodes}
    parents = {"root", *(queue.parent for queue in queues.values())}
    homeless = [
        name
        for name in sorted(queues.keys() - parents)
        if queues[name].state == "Open"
        and present.isdisjoint(settings.open_to(settings.affinity(name, queues)[1] or NodeGroups()))
    ]
    if homeless and present and plugin.enabled("enablePredicate"):
        groups = sorted(filter(None, present))
        yield Finding(
            code="queue-without-nodes",
            title="A queue may use no node",
            message=f"The nodegroup plugin allows no node to {listed(homeless)}: a queue may use "
            "only the groups that its spec.affinity.nodeGroupAffinity names. "
            + (f"The nodes are in {listed(groups)}." if groups else f"No node has {GROUP_LABEL}."),
            remedy=f"Name in each queue a value of the nodes' label {GROUP_LABEL}.",
            queues=tuple(homeless),
            evidence={"groups": groups},
        )


def _unchecked_cards(snapshot: Snapshot, conf: Conf, decisions: Decisions) -> Iterator[Finding]:
    name = VgpuNames().count
    offering = [node for node in snapshot.nodes if node.allocatable.get(name)]
    plugin = conf.plugin("deviceshare")
    sharing = Sharing(plugin.arguments, snapshot.device_configs) if plugin else None
    if sharing and sharing.vgpu:
        offering = [node for node in offering if not sharing.cards_of(node)]
        cause = f"no cards are registered there in {VGPU_REGISTER}"
        remedy = "Look at the log of the vGPU device plugin on those nodes."
    else:
        cause = "the conf has no deviceshare plugin with deviceshare.VGPUEnable"
        remedy = "Add the deviceshare plugin to the conf, with deviceshare.VGPUEnable: true."
    if nodes := sorted(node.name for node in offering):
        asking = {
            pod.job_key
            for pod in snapshot.pods
            if not pod.node and any(name in part.requests for part in pod.shape.containers)
        }
        yield Finding(
            code="cards-not-checked",
            title="Volcano gives out no cards",
            message=f"Volcano goes by the sum of {name} alone on {listed(nodes)}, because {cause}. "
            "A pod that it places there is given no card.",
            remedy=remedy,
            jobs=tuple(sorted(asking & decisions.jobs.keys())),
            evidence={"nodes": nodes},
        )


def _troubled_cards(snapshot: Snapshot) -> Iterator[Finding]:
    sliced = {node.name for node in snapshot.nodes if VgpuNames().count in node.allocatable}
    by_node = cards_by_node(snapshot) if sliced else {}
    cards = [(node, card) for node in sorted(sliced) for card in by_node.get(node, ())]
    if found := [(node, card) for node, card in cards if not card.healthy]:
        yield Finding(
            code="card-unhealthy",
            title="Volcano uses an unhealthy card",
            message=f"The device plugin reports {_names(found)} as unhealthy. By a bug, Volcano "
            "gives out slices of such a card like any other.",
            remedy="Cordon the node until the card is mended.",
            jobs=_holders(found),
            evidence={"nodes": sorted({node for node, _ in found})},
        )
    if found := [(node, card) for node, card in cards if card.unused_memory_mib < 0]:
        yield Finding(
            code="card-overcommitted",
            title="A card is overcommitted",
            message=f"Pods hold more memory than there is on {_names(found)}. By two bugs, Volcano "
            "counts neither a terminating pod's slice nor a pod's second container on one card.",
            remedy="Move a pod off the card, or ask for a pod's slices in one container.",
            jobs=_holders(found),
            evidence={"nodes": sorted({node for node, _ in found})},
        )


def _names(cards: list[tuple[str, CardInventory]]) -> str:
    return listed([f"card {card.index} of {node}" for node, card in cards])


def _holders(cards: list[tuple[str, CardInventory]]) -> tuple[str, ...]:
    return tuple(sorted({part.job for _, card in cards for part in card.slices if part.job}))
