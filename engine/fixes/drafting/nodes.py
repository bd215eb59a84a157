"""Edits to nodes."""

import msgspec
from msgspec import structs

from engine.fixes.changes import node_target
from engine.fixes.drafting.draft import Draft
from engine.fixes.edits import (
    LabelNode,
    Uncordon,
)
from engine.model.snapshot import Node
from engine.text.phrases import listed

_CORDON_TAINT = "node.kubernetes.io/unschedulable"


def edit_node(draft: Draft, edit: Uncordon | LabelNode) -> None:
    old = next(node for node in draft.snapshot.nodes if node.name == edit.node)
    if isinstance(edit, Uncordon):
        new = _uncordon(draft, old)
    else:
        new = _label(draft, old, dict(edit.value))
    draft.update(nodes=tuple(new if node is old else node for node in draft.snapshot.nodes))
    draft.express(None)


def _uncordon(draft: Draft, node: Node) -> Node:
    taints = tuple(taint for taint in node.taints if taint.key != _CORDON_TAINT)
    kept = {"taints": msgspec.to_builtins(list(taints)) or None} if taints != node.taints else {}
    draft.patch(node_target(node.name), {"spec": {"unschedulable": None, **kept}})
    draft.phrases.append(f"uncordon node {node.name}")
    draft.note("Find out first why it was cordoned.")
    return structs.replace(node, cordoned=False, taints=taints)


def _label(draft: Draft, node: Node, labels: dict[str, str]) -> Node:
    draft.patch(node_target(node.name), {"metadata": {"labels": labels}})
    pairs = listed([f"{key}={value}" for key, value in labels.items()])
    draft.phrases.append(f"label node {node.name} with {pairs}")
    draft.note("Every pod that selects that pool may then use the node.")
    return structs.replace(node, labels={**node.labels, **labels})
