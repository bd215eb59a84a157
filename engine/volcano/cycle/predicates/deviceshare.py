"""The deviceshare plugin: a slice must fit one card, whatever the node's sum says."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from msgspec import structs

from engine.accelerators.cards import slices_of
from engine.model.pods import Pod, PodShape
from engine.model.reasons import Reason
from engine.model.reasons.placement import CardRequest
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.predicates.card_reasons import no_card_fits
from engine.volcano.cycle.predicates.card_requests import Sharing
from engine.volcano.cycle.predicates.card_use import NodeCards, Wish
from engine.volcano.cycle.predicates.plugin import Check, Constraints, FilterPlugin
from engine.volcano.cycle.vectors import Floats, Indexes, Mask

_MOST_PODS = 256  # on one node; where so many fit, the cards are not the limit


class DeviceShare(FilterPlugin):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        self.ledger, self.conf = ledger, conf
        self.sharing = Sharing(conf.arguments, ledger.snapshot.device_configs)
        # The older sharing takes the first card that fits.
        self.policy = self.sharing.policy if self.sharing.vgpu else "first"
        self._reserves = ledger.conf.plugin("predicates") is not None  # that plugin takes the cards
        self._binds_with_pod = ledger.release.binds_cards_with_pod
        self._requests: dict[PodShape, tuple[CardRequest, ...]] = {}
        self._constraints: dict[Wish, Constraints] = {}
        self.changes: list[int] = []
        # A node whose cards refuse a preemptor scores as it did for the last pod that they held.
        self.last_scores: Floats = np.zeros(len(ledger.nodes))
        self.rolled_back: set[tuple[str, int]] = set()  # pods that keep slices, with the node
        ledger.listeners.append(self._follow)

    @cached_property
    def pods(self) -> defaultdict[int, list[Pod]]:
        """Those of the snapshot that have slices, by node."""
        pods, index = defaultdict(list), self.ledger.nodes.index
        for pod in self.ledger.snapshot.pods:
            if pod.slices and pod.holds_room and pod.node in index:
                pods[index[pod.node]].append(pod)
        return pods

    @cached_property
    def nodes(self) -> dict[int, NodeCards]:
        found = {}
        for index, node in enumerate(self.ledger.nodes.nodes):
            if cards := self.sharing.cards_of(node):
                usable = (card for card in cards if card.healthy or self.sharing.vgpu)
                found[index] = NodeCards(usable, self.policy)
                for pod in self.pods[index]:
                    if not pod.deleting:
                        found[index].add(pod, slices_of(pod))
        return found

    def wish(self, pod: Pod) -> Wish | None:
        if pod.shape not in self._requests:
            self._requests[pod.shape] = self.sharing.requests(pod.shape)
        if not (requests := self._requests[pod.shape]):
            return None
        options = pod.options
        if not self._binds_with_pod:
            options = structs.replace(options, use_cards="", avoid_cards="")
        apart = options.card_policy == "spread" and pod.group
        return Wish(requests, options, (pod.namespace, pod.group) if apart else None)

    def constraints(self, pod: Pod) -> Constraints | None:
        if (wish := self.wish(pod)) is None or not self.conf.enabled("enablePredicate"):
            return None
        if wish not in self._constraints:
            check = FitsCards(self, wish)
            scored = self.policy == "binpack" and self.conf.enabled("enableNodeOrder")
            scores = (check.scores,) if scored and self.sharing.weight else ()
            self._constraints[wish] = Constraints((check,), scores)
        return self._constraints[wish]

    def _follow(self, task: Task, sign: int) -> None:
        pod, wish = task.pod, self.wish(task.pod)
        if not (wish or pod.slices) or (cards := self.nodes.get(task.node)) is None:
            return
        self.changes.append(task.node)
        if pod.node:  # it is evicted, or that is undone
            if sign > 0:
                cards.add(pod, slices_of(pod))
            else:
                cards.remove(pod)
        elif wish and sign > 0:
            choice = cards.choose(wish)
            self.ledger.nodes.slices[task] = tuple(choice[0]) if choice else ()
            self.rolled_back.discard((pod.key, task.node))
            if self._reserves:
                cards.add(pod, self.ledger.nodes.slices[task], placed=True)
        # A rollback frees the cards that it finds in the pod's annotations. Those of the older
        # sharing were never there, and 1.16 looks for such a pod itself but leaves out vGPU's.
        elif self.sharing.vgpu != self._binds_with_pod:
            cards.remove(pod)
        else:
            self.rolled_back.add((pod.key, task.node))


class FitsCards(Check):
    cause = "cards"

    def __init__(self, plugin: DeviceShare, wish: Wish) -> None:
        self._plugin, self._wish = plugin, wish
        self._passing: Mask = np.ones(len(plugin.ledger.nodes), dtype=np.bool_)
        self._scores: Floats = np.zeros(len(plugin.ledger.nodes))
        self._changes_seen: int | None = None

    def passing(self) -> Mask:
        plugin, seen = self._plugin, self._changes_seen
        for node in plugin.nodes if seen is None else set(plugin.changes[seen:]):
            choice = plugin.nodes[node].choose(self._wish)
            self._passing[node] = choice is not None
            self._scores[node] = math.floor(choice[1] + 0.5) if choice else 0
        self._changes_seen = len(plugin.changes)
        return self._passing

    def scores(self, group: Indexes) -> Floats:
        scores = np.where(self.passing(), self._scores, self._plugin.last_scores)
        return scores[group] * self._plugin.sharing.weight

    def note_tested(self, nodes: Mask) -> None:
        np.copyto(self._plugin.last_scores, self._scores, where=nodes & self.passing())

    def can_reserve(self, node: int) -> bool:
        return bool(self.passing()[node])

    def passes_without(self, node: int, gone: Sequence[Task]) -> bool:
        if node not in self._plugin.nodes:
            return True
        cards = self._plugin.nodes[node].copy()
        for task in gone:
            cards.remove(task.pod)
        return cards.choose(self._wish) is not None

    def ever_passing(self) -> Mask:
        return np.asarray(self._on_empty_nodes > 0)

    def at_most(self, pods: Floats) -> Floats:
        return np.minimum(pods, self._on_empty_nodes)

    @cached_property
    def _on_empty_nodes(self) -> Floats:
        pods = np.full(len(self._passing), math.inf)
        known: dict[object, float] = {}
        nodes = self._plugin.ledger.nodes.nodes
        by_id = self._wish.options.use_cards or self._wish.options.avoid_cards
        for node in self._plugin.nodes:
            cards = self._plugin.sharing.cards_of(nodes[node])  # unhealthy too
            key = node if by_id else tuple((c.model, c.memory, c.slots, c.mode) for c in cards)
            if key not in known:
                known[key] = self._held_by_empty(NodeCards(cards, self._plugin.policy))
            pods[node] = known[key]
        return pods

    def _held_by_empty(self, cards: NodeCards) -> float:
        namespace, group = self._wish.apart_from or ("", "")
        for count in range(_MOST_PODS):
            if (choice := cards.choose(self._wish)) is None:
                return count
            cards.add(Pod(namespace, str(count), PodShape(), group=group), choice[0], placed=True)
        return math.inf

    def explain(self, task: Task, refused: Mask) -> Reason:
        plugin, wish = self._plugin, self._wish

        def nearness(node: int) -> list[int]:
            """What the cards that the pod would need have left, the worst of them first."""
            uses = (use for use in plugin.nodes[node].uses.values() if not use.bars(wish))
            left = sorted((use.card.memory - use.memory for use in uses), reverse=True)
            needed = wish.requests[0].cards
            return [min(len(left), needed), *left[:needed][::-1]]

        node = max(np.flatnonzero(refused).tolist(), key=nearness)
        kept = {pod for pod, place in plugin.rolled_back if place == node}
        return no_card_fits(
            plugin.ledger,
            plugin.sharing,
            task,
            wish,
            node,
            plugin.nodes[node],
            plugin.pods[node],
            kept,
        )
