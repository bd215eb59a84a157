"""One rule of placement keeps the job's pod off nodes."""

from collections.abc import Sequence
from itertools import groupby

from engine.model.node_groups import GROUP_LABEL
from engine.model.reasons import placement as r
from engine.text.amounts import amount_of, humanise
from engine.text.phrases import counted, listed

# For one card, and for several. `{}` is the model.
_BARRED = {
    "model": (
        "is of type {}, which the pod's gputype annotations rule out",
        "are of type {}, which the pod's gputype annotations rule out",
    ),
    "uuid": (
        "is ruled out by the pod's gpuuuid annotations",
        "are ruled out by the pod's gpuuuid annotations",
    ),
    "own-job": (
        "has a pod of the job, whose vgpu-podgroup-policy is spread",
        "have pods of the job, whose vgpu-podgroup-policy is spread",
    ),
    "mode": ("is not in the pod's vgpu-mode", "are not in the pod's vgpu-mode"),
}
# `{}` is the resource for a slice's memory.
_QUIRKS: dict[r.CardQuirk, str] = {
    "no-memory-named": "The pod sets no {}, so it needs all the memory of each card.",
    "holder-named-no-memory": "A pod that sets no {} takes each of its cards whole, "
    "though the node's sum counts none of that memory.",
    "percentage-ignored": "Volcano ignores volcano.sh/vgpu-memory-percentage, because the "
    "ConfigMap volcano-vgpu-device-config sets no resourceMemoryPercentageName.",
    "rollback-keeps-cards": "By a bug in Volcano, a gang that is tried and rolled back keeps its "
    "slices for the rest of the cycle.",
    "preempts-by-sum": "Preempt evicts only until the node's sum fits, never to free a card.",
    "reclaims-by-sum": "Reclaim evicts only until the node's sum fits, never to free a card.",
    "ignores-health": "By a bug in Volcano, an unhealthy card is used like any other.",
    "second-container": "By a bug in Volcano, a pod's second container on one card is not counted.",
    "terminating-is-free": "By a bug in Volcano, the slice of a terminating pod counts as free.",
}
_MOST_PODS = 3


def _short(key: str) -> str:
    return key.partition("/")[2]


def _pods(keys: Sequence[str], more: int) -> str:
    return listed([_short(key) for key in keys], _MOST_PODS, more=more)


def _request(request: r.CardRequest) -> str:
    if request.idle:
        return f"{counted(request.cards, 'card')} with no other pod"
    if request.percentage is None:
        memory = f"{request.memory:,} MiB"
    else:
        memory = (
            "all the memory"
            if request.percentage == 100
            else f"{request.percentage}% of the memory"
        )
    cores = f" and {request.cores}% of the cores" if request.cores else ""
    cards = "one card" if request.cards == 1 else f"each of {request.cards} cards"
    return f"{memory}{cores} of {cards}"


def _card(card: r.CardLeft, *, cores: bool) -> tuple[str, str]:
    """Without its number, for one card and for several."""
    if card.barred:
        one, many = _BARRED[card.barred]
        return one.format(card.model), many.format(card.model)
    left = f"{max(card.free_memory, 0):,} of {card.memory:,} MiB"
    left += f" and {max(card.free_cores, 0)}% of the cores" if cores else ""
    left += " left" if card.free_slots != 0 else " left but no free slot"
    left += "" if card.healthy else ", unhealthy"
    held = [
        f"{_short(holder.pod)} ({holder.memory:,} MiB{', rolled back' * holder.rolled_back})"
        for holder in card.holders
    ]
    left += f", held by {listed(held, _MOST_PODS)}" if held else ""
    return f"has {left}", f"each have {left}"


def no_card_fits(reason: r.NoCardFits) -> str:
    cores = any(q.cores for q in reason.requests) or any(not c.free_cores for c in reason.cards)
    parts = []
    for (one, many), alike in groupby(reason.cards, lambda card: _card(card, cores=cores)):
        numbers = [str(card.index) for card in alike]
        parts.append(
            f"cards {listed(numbers, 16)} {many}" if numbers[1:] else f"card {numbers[0]} {one}"
        )
    needs = ", and ".join(map(_request, reason.requests))
    quirks = (_QUIRKS[quirk].format(reason.memory_resource) for quirk in reason.quirks)
    cards = "; ".join(parts) or "no card is healthy"
    if 0 < len(reason.cards) < max(request.cards for request in reason.requests):
        cards += ". That is all its cards, and a container gets at most one slice of each"
    return " ".join(
        [f"Pod {_short(reason.pod)} needs {needs}. On {reason.nearest_node}, {cards}.", *quirks]
    )


def pod_affinity(reason: r.PodAffinityUnmet) -> str:
    pod, key, nodes = _short(reason.pod), reason.topology_key, counted(reason.nodes, "node")
    pods = _pods(reason.pods, reason.more_pods)
    where = f"{pods}, in {listed(reason.domains, _MOST_PODS)}"
    if reason.rule == "others-anti-affinity":
        return (
            f"The podAntiAffinity of {pods} keeps pods with {reason.selector} out of the same "
            f"{key}. That closes {nodes} to pod {pod}."
        )
    if reason.rule == "anti-affinity":
        return (
            f"The podAntiAffinity of pod {pod} keeps it out of any {key} that has a pod with "
            f"{reason.selector}: {where}. That closes {nodes}."
        )
    start = f"The podAffinity of pod {pod} needs the same {key} as a pod with {reason.selector}"
    if not reason.pods:
        return f"{start}, and no such pod is on a node with that label."
    own = reason.own_pods == len(reason.pods) + reason.more_pods
    stuck = " Volcano never goes back on the node of a gang's first pod." if own else ""
    return f"{start}: {where}. That closes {nodes}.{stuck}"


def topology_spread(reason: r.SpreadUnmet) -> str:
    closed, least = reason.closed, reason.emptiest
    pods = f" ({_pods(reason.pods, reason.more_pods)})" if reason.pods else ""
    if least is None or reason.domains < reason.min_domains:
        floor = (
            f"With {counted(reason.domains, 'domain')} and a minDomains of {reason.min_domains}, "
            "the emptiest counts as 0."
        )
    else:
        floor = f"The emptiest, {least.domain}, has {least.pods:,}."
    return (
        f"The topologySpreadConstraints of pod {_short(reason.pod)} allow a maxSkew of "
        f"{reason.max_skew} over {reason.topology_key} among pods with {reason.selector}, and "
        f"{closed.domain} already has {closed.pods:,}{pods}. {floor} "
        f"That closes {counted(reason.nodes, 'node')}."
    )


def node_group(reason: r.NodeGroupClosed) -> str:
    places = [f"in {listed(reason.closed_groups)}"] if reason.closed_groups else []
    places += [f"without the label {GROUP_LABEL}"] if reason.unlabelled else []
    closed = f"{counted(reason.nodes, 'node')} {' or '.join(places)}"
    source = f", which it inherits from {reason.inherited_from}," if reason.inherited_from else ""
    if reason.cause == "no-affinity":
        lenient = " With strict: false on the plugin, it may use nodes that are in no group."
        return (
            f"Queue {reason.queue} has no spec.affinity.nodeGroupAffinity, so the nodegroup plugin "
            f"keeps it off {closed}.{lenient * reason.can_be_lenient}"
        )
    if reason.cause == "only-forbids":
        return (
            f"The spec.affinity of queue {reason.queue}{source} only forbids node groups. The "
            f"nodegroup plugin allows no group that nodeGroupAffinity does not name, so it keeps "
            f"the queue off {closed}."
        )
    return (
        f"The spec.affinity of queue {reason.queue}{source} allows only the node "
        f"{'groups' if reason.allowed[1:] else 'group'} {listed(reason.allowed)}, which keeps it "
        f"off {closed}."
    )


def csi_driver(reason: r.DriverMissing) -> str:
    nodes = listed(reason.examples, more=reason.nodes - len(reason.examples))
    return (
        f"The volume of claim {reason.claim} needs the CSI driver {reason.driver}, which the "
        f"CSINode of {nodes} does not list. Run the driver's node plugin there or, if it has "
        "none, name it in the scheduler's --ignored-provisioners."
    )


def proportional_reserve(reason: r.KeptForDevices) -> str:
    name = reason.resource
    return (
        f"Pod {_short(reason.pod)} needs {amount_of(name, reason.requested)}. On "
        f"{reason.nearest_node}, the proportional setting of resource-strategy-fit keeps "
        f"{humanise(name, reason.kept)} for {humanise(reason.device, reason.idle_devices)} that "
        f"no pod uses, which leaves {humanise(name, max(reason.available, 0))}."
    )
