"""The nodes do not take the job's pods."""

from engine.model import reasons as r
from engine.model.reasons import NodeCause
from engine.text.amounts import amount_of, bare
from engine.text.phrases import counted, listed, number

# For one node, and for several.
_NODE_CAUSES: dict[NodeCause, tuple[str, str]] = {
    "cordoned": ("is cordoned", "are cordoned"),
    "selector": ("does not match its selector", "do not match its selector"),
    "taint": ("has a taint that it does not tolerate", "have a taint that it does not tolerate"),
    "volume": ("cannot reach its volume", "cannot reach its volume"),
    "ports": ("has its host port in use", "have its host port in use"),
    "pod-count": ("takes no more pods", "take no more pods"),
    "consent": ("lacks consent to share", "lack consent to share"),
    "insufficient": ("has too little {} unused", "have too little {} unused"),
    "node-group": ("is outside its queue's node groups", "are outside its queue's node groups"),
    "csi-driver": ("lacks the CSI driver of its volume", "lack the CSI driver of its volume"),
    "topology-key": ("lacks the label that it spreads over", "lack the label that it spreads over"),
    "proportional": ("keeps the rest for idle devices", "keep the rest for idle devices"),
    "cards": ("has no cards that hold its slices", "have no cards that hold its slices"),
    "pod-affinity": ("does not meet its podAffinity", "do not meet its podAffinity"),
    "pod-anti-affinity": ("is closed by podAntiAffinity", "are closed by podAntiAffinity"),
    "topology-spread": ("would pass its maxSkew", "would pass its maxSkew"),
    "model-cap": ("has a model whose cap is full", "have a model whose cap is full"),
    "refused-role": ("refused another pod of its role", "refused another pod of its role"),
}


def describe_nodes(count: r.NodeCount) -> str:
    one, many = _NODE_CAUSES[count.cause]
    return f"{count.nodes:,} {(one if count.nodes == 1 else many).format(count.resource)}"


def _no_node(reason: r.NoNodeFits) -> str:
    pod = reason.pod.partition("/")[2]
    if not reason.nodes:
        return f"Pod {pod} has no node to go to: the cluster has none."
    start = f"With {counted(reason.after, 'pod')} of the job placed, pod" if reason.after else "Pod"
    causes = listed([describe_nodes(count) for count in reason.causes], most=12)
    if [count.nodes for count in reason.causes] == [reason.nodes]:
        causes = f"all {causes}" if reason.nodes > 1 else f"the only one{causes.removeprefix('1')}"
    else:
        causes = f"of {reason.nodes:,}, {causes}"
    sentence = f"{start} {pod} fits no node: {causes}."
    if reason.resource is None:
        return sentence
    name = reason.resource
    needs = f"It needs {amount_of(name, reason.requested or 0, slices=reason.slices)}."
    nearest = bare(name, reason.available or 0)
    if not reason.most_anywhere:
        return f"{sentence} {needs} The nearest miss, {reason.nearest_node}, has {nearest} unused."
    if not reason.free_total:
        return f"{sentence} {needs} The nodes open to it have none unused."
    free = bare(name, reason.free_total)
    return f"{sentence} {needs} The nodes open to it have {free} unused, at most {nearest} on one."


def _outsiders(reason: r.NoNodeFits) -> str:
    """Every node has DaemonSets, so they are named only where they make the difference."""
    short = (reason.requested or 0) - (reason.available or 0)
    if not reason.resource or reason.outside_amount < short:
        return ""
    held = bare(reason.resource, reason.outside_amount)
    pods = listed(reason.outside_pods, 3, more=reason.more_outside_pods)
    return f" On {reason.nearest_node}, pods outside Volcano's jobs hold {held}: {pods}."


def _never_cause(reason: r.NeverFits) -> str:
    name = reason.resource or "pods"
    needs = amount_of(name, reason.requested or 0, slices=reason.slices)
    has = bare(name, reason.available or 0)
    if reason.scope == "no-node":
        if {count.cause for count in reason.kept_off} - {"selector", "taint", "volume"}:
            return "no node can take its pod"
        return "no node matches its selector, tolerations and volumes"
    if reason.scope == "gang":
        return f"it needs {needs} at once, and the empty cluster holds {has}"
    # "0 GPUs" would puzzle where the cluster has GPUs under another vendor's name.
    if reason.scope == "cluster":
        return f"it needs {needs}, and the cluster has {has if reason.available else f'no {name}'}"
    if reason.resource is None:
        return "no one node open to it has all that a pod asks for"
    if not reason.available:
        return f"one pod needs {needs}, and no node open to it has {name}"
    return f"one pod needs {needs}, and the largest node open to it has {has}"


def never_fits(reason: r.NeverFits) -> str:
    sentence = f"It can never run on this cluster: {_never_cause(reason)}."
    closed = listed([describe_nodes(count) for count in reason.kept_off])
    return f"{sentence} Of the nodes that are large enough, {closed}." if closed else sentence


def no_node_fits(reason: r.NoNodeFits) -> str:
    return _no_node(reason) + _outsiders(reason)


def gang_incomplete(reason: r.GangIncomplete) -> str:
    return (
        f"It needs {reason.requested:,} pods at once (minMember), "
        f"and the free resources fit {reason.available:,}."
    )


def sharing_consent(reason: r.SharingConsent) -> str:
    most = f"At most {number(reason.available)} is open to guests on one node."
    holders = listed([holder.name for holder in reason.holders], more=reason.more_holders)
    return (
        f"Needs {amount_of(reason.resource, reason.requested)}. "
        + (most if reason.available else "None is open to guests.")
        + (f" No consent to share from {holders}." if holders else "")
    )
