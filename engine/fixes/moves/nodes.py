"""Making room on nodes without an eviction: by a label, an uncordon, binpack or moved pods."""

from collections.abc import Iterator

from engine.fixes.edits import ClearNode, LabelNode, Move, Pack, Uncordon
from engine.fixes.free_resources import FreeResources
from engine.fixes.situation import Situation
from engine.model.reasons import NoNodeFits
from engine.model.reasons.deadlocks import PoolDeadlock
from engine.model.selectors import tolerated


def pool_moves(situation: Situation) -> Iterator[Move]:
    """One more node for a pool that is filled by jobs which wait for each other."""
    if not (situation.reasons(PoolDeadlock) and situation.missing_pods):
        return
    shape = situation.missing_pods[0].shape
    for node in FreeResources(situation).nodes_with_room():
        lacking = dict(shape.node_selector.items() - node.labels.items())
        closed = node.cordoned or not node.ready
        repels = any(t.repels and not tolerated(t, shape.tolerations) for t in node.taints)
        # A label with a domain states a fact, such as a zone or a model.
        taken = any(key in node.labels or "/" in key for key in lacking)
        if lacking and not (closed or repels or taken):
            yield [LabelNode(node=node.name, value=tuple(sorted(lacking.items())))]
            return


def room_moves(situation: Situation, reason: NoNodeFits) -> Iterator[Move]:
    yield _uncordon(situation, reason)
    yield _pack(situation, reason)
    yield _clear_nodes(situation, reason)


def is_scattered(reason: NoNodeFits) -> bool:
    """Enough is unused, but in pieces."""
    return (reason.free_total or 0) >= (reason.requested or 0) > 0


def _uncordon(situation: Situation, reason: NoNodeFits) -> Move:
    if not any(count.cause == "cordoned" for count in reason.causes):
        return []
    return [Uncordon(node=name) for name in FreeResources(situation).cordoned_with_room()]


def _clear_nodes(situation: Situation, reason: NoNodeFits) -> Move:
    if not is_scattered(reason):
        return []
    pods = FreeResources(situation).pods_to_move()
    return [ClearNode(node=node, value=keys) for node, keys in sorted(pods.items())]


def _pack(situation: Situation, reason: NoNodeFits) -> Move:
    """Helps where the pods placed in this very cycle break the free room up."""
    if reason.resource and is_scattered(reason) and situation.decisions.placements:
        return [Pack(resource=reason.resource)]
    return []
