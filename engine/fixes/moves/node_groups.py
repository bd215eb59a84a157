"""Letting a queue onto the node groups that would take its job."""

from collections.abc import Iterator

from engine.fixes.edits import AllowNodeGroup, Move, SetArgument
from engine.fixes.situation import Situation
from engine.model.reasons.placement import NodeGroupClosed

_TRIED_ALONE = 4


def node_group_moves(situation: Situation) -> Iterator[Move]:
    """One group at a time and then, for a gang that needs several, all of them."""
    for reason in situation.reasons(NodeGroupClosed):
        source = reason.inherited_from or reason.queue
        affinities = filter(None, (queue.node_groups for queue in situation.queues.values()))
        taken = {group for affinity in affinities for group in affinity.allowed}
        edits: Move = [
            AllowNodeGroup(queue=reason.queue, group=group, source=source, taken=group in taken)
            for group in sorted(reason.closed_groups, key=taken.__contains__)
        ]
        yield from ([edit] for edit in edits[:_TRIED_ALONE])
        if len(edits) > 1:
            yield edits
        if reason.can_be_lenient:
            yield [SetArgument(plugin="nodegroup", argument="strict", value=False)]
