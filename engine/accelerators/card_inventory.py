"""Every registered card of a cluster, and who holds it."""

from collections import defaultdict
from collections.abc import Sequence

from engine.accelerators.cards import ALL_CORES, Card, cards_of, slices_of
from engine.model.inventory import CardInventory, SliceInventory
from engine.model.pods import Pod, Slice
from engine.model.snapshot import Snapshot


def cards_by_node(snapshot: Snapshot) -> dict[str, tuple[CardInventory, ...]]:
    """What the pods really hold, which is more than Volcano counts where one is terminating."""
    if snapshot.lacks_placement:  # every card would look empty
        return {}
    cards = {node.name: found for node in snapshot.nodes if (found := cards_of(node))}
    held: defaultdict[tuple[str, str], list[tuple[Pod, Slice]]] = defaultdict(list)
    for pod in snapshot.pods if cards else ():
        if pod.slices and pod.holds_room:
            for part in slices_of(pod):
                held[pod.node, part.card].append((pod, part))
    return {
        node: tuple(_card(card, held[node, card.id]) for card in found)
        for node, found in cards.items()
    }


def _card(card: Card, held: Sequence[tuple[Pod, Slice]]) -> CardInventory:
    slices = [
        SliceInventory(
            pod=pod.key,
            job=pod.job_key,
            # A card that was taken by number is held whole.
            memory_mib=part.memory or (card.memory if card.slots is None else 0),
            cores_percent=part.cores,
        )
        for pod, part in sorted(held, key=lambda item: item[0].key)
    ]
    return CardInventory(
        index=card.index,
        id=card.id,
        model=card.product,
        healthy=card.healthy,
        memory_mib=card.memory,
        unused_memory_mib=card.memory - sum(part.memory_mib for part in slices),
        unused_cores_percent=ALL_CORES - sum(part.cores_percent for part in slices),
        slots=card.slots,
        slices=tuple(slices),
    )
