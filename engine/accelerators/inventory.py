"""The cluster's physical devices, by kind, model, node and queue."""

from collections import defaultdict
from typing import NamedTuple

from msgspec import structs

from engine.accelerators.card_inventory import cards_by_node
from engine.accelerators.convert import Share
from engine.accelerators.counts import DeviceCounts, Model, count_node
from engine.accelerators.devices import NONE, add_up, by_kind, number
from engine.accelerators.memo import Memo
from engine.accelerators.nodes import NodeClass
from engine.accelerators.queue_inventory import queue_rows
from engine.accelerators.ray.totals import ray_totals
from engine.accelerators.reserving import Vacancy, reserve
from engine.accelerators.sharing.gate import ConsentGate
from engine.accelerators.usage import DeviceUsage
from engine.model.inventory import (
    Inventory,
    ModelInventory,
    NodeInventory,
    NodeState,
)
from engine.model.policy import Policy
from engine.model.reach import NO_REACH, Reach
from engine.model.snapshot import Node


class _Load(NamedTuple):
    """Thousands of nodes fall into a few dozen of these."""

    node: NodeClass
    usable: bool
    shares: tuple[Share, ...]


def take_inventory(usage: DeviceUsage, policy: Policy, reach: Reach = NO_REACH) -> Inventory:
    """`reach` is how far the cluster enforces caps."""
    snapshot, converter = usage.snapshot, usage.converter
    counted: Memo[_Load, dict[Model, DeviceCounts]] = Memo(
        lambda load: count_node(load.node, usage.sums[load.shares], usable=load.usable)
    )
    rows: Memo[_Load, tuple[ModelInventory, ...]] = Memo(
        lambda load: tuple(counts.model_row(model) for model, counts in counted[load].items())
    )
    nodes, cards = [], cards_by_node(snapshot)
    alike: dict[_Load, list[Node]] = defaultdict(list)
    for node in sorted(snapshot.nodes, key=lambda node: node.name):
        state = _state(node)
        shares = tuple(sorted(usage.holdings.by_node.get(node.name, ()), key=id))
        load = _Load(usage.classes[node.name], state == "ready", shares)
        if rows[load]:
            nodes.append(
                NodeInventory(node.name, state, rows[load], cards=cards.get(node.name, ()))
            )
            alike[load].append(node)

    models: dict[Model, DeviceCounts] = defaultdict(DeviceCounts)
    vacancies = []
    for load, members in alike.items():
        for model, counts in counted[load].items():
            models[model].add(counts, len(members))
            if counts.vacant:
                vacancies.append(Vacancy(model, members, counts.vacant))
    unbacked = reserve(usage, models, vacancies)
    kinds: dict[str, DeviceCounts] = defaultdict(DeviceCounts)
    for model, counts in models.items():
        kinds[model.kind].add(counts)
    for amounts in unbacked.values():
        for kind, amount in amounts.items():
            kinds[kind].overbooked += amount
    reserved = by_kind(add_up((devices, 1) for _, devices in usage.reservations))
    return Inventory(
        kinds={
            kind: structs.replace(counts.row(), reserved_bounds=reserved.get(kind, NONE).bounds())
            for kind, counts in sorted(kinds.items())
        },
        models=tuple(models[model].model_row(model) for model in sorted(models)),
        nodes=tuple(nodes),
        queues=tuple(queue_rows(usage, policy, models.keys(), reach)),
        overbooked={
            job: {kind: number(amount) for kind, amount in sorted(amounts.items())}
            for job, amounts in sorted(unbacked.items())
        },
        ray=ray_totals(usage),
        sharing=ConsentGate(snapshot, policy, converter).report(),
    )


def _state(node: Node) -> NodeState:
    if not node.ready:
        return "not-ready"
    return "cordoned" if node.cordoned else "ready"
