"""The cluster's physical devices, by kind, model, node and queue."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from msgspec import structs

from engine.accelerators.caps import lineage
from engine.accelerators.census import Census
from engine.accelerators.convert import Converter, Memo, Share
from engine.accelerators.devices import NONE, ZERO, Amount, Family, add_up, by_kind, number
from engine.accelerators.nodes import NodeClass
from engine.accelerators.ray import ray_totals
from engine.accelerators.sharing import ConsentGate
from engine.accelerators.stock import Inventory, ModelStock, NodeState, NodeStock, QueueStock
from engine.accelerators.tally import Model, Tally, tally_node
from engine.policy import Policy, queues_under
from engine.snapshot import Node, PodGroup, Snapshot


class _Load(NamedTuple):
    """Thousands of nodes fall into a few dozen of these."""

    node: NodeClass
    usable: bool
    shares: tuple[Share, ...]


def take_inventory(snapshot: Snapshot, policy: Policy, converter: Converter) -> Inventory:
    census = Census.of(snapshot, converter)
    tallies: Memo[_Load, dict[Model, Tally]] = Memo(
        lambda load: tally_node(load.node, census.sums[load.shares], usable=load.usable)
    )
    stocks: Memo[_Load, tuple[ModelStock, ...]] = Memo(
        lambda load: tuple(tally.model_stock(model) for model, tally in tallies[load].items())
    )
    nodes = []
    alike: dict[_Load, list[Node]] = defaultdict(list)
    for node in sorted(snapshot.nodes, key=lambda node: node.name):
        state = _state(node)
        shares = tuple(sorted(census.holdings.by_node.get(node.name, ()), key=id))
        load = _Load(census.classes[node.name], state == "ready", shares)
        if stocks[load]:
            nodes.append(NodeStock(node.name, state, stocks[load]))
            alike[load].append(node)

    models: dict[Model, Tally] = defaultdict(Tally)
    with_room: dict[Model, list[Node]] = defaultdict(list)
    for load, members in alike.items():
        for model, tally in tallies[load].items():
            models[model].add(tally, len(members))
            with_room[model] += members if tally.vacant else ()
    unbacked = _reserve(census, models, with_room)
    kinds: dict[str, Tally] = defaultdict(Tally)
    for model, tally in models.items():
        kinds[model.kind].add(tally)
    for kind, amount in unbacked.items():
        kinds[kind].overbooked += amount
    reserved = by_kind(add_up((devices, 1) for _, devices in census.reservations))
    return Inventory(
        kinds={
            kind: structs.replace(tally.stock(), reserved_bounds=reserved.get(kind, NONE).bounds())
            for kind, tally in sorted(kinds.items())
        },
        models=tuple(models[model].model_stock(model) for model in sorted(models)),
        nodes=tuple(nodes),
        queues=tuple(_queues(census, policy)),
        ray=ray_totals(snapshot, converter),
        sharing=ConsentGate(snapshot, policy, converter).report(),
    )


def _state(node: Node) -> NodeState:
    if not node.ready:
        return "not-ready"
    return "cordoned" if node.cordoned else "ready"


def _reserve(
    census: Census, models: Mapping[Model, Tally], with_room: Mapping[Model, list[Node]]
) -> dict[str, Fraction]:
    """Take reservations from the models that they can use. Returns, by kind, what none covers."""
    wanted: dict[tuple[Family, tuple[tuple[str, str], ...]], Fraction] = defaultdict(Fraction)
    for group, devices in census.reservations:
        selector = _selector(census, group)
        for family, amount in devices.items():
            wanted[family, selector] += amount.low
    unbacked: dict[str, Fraction] = defaultdict(Fraction)
    # The choosiest first, so that those that can go anywhere take what is left.
    for family, selector in sorted(wanted, key=lambda key: (-len(key[1]), key)):
        left = wanted[family, selector]
        usable = [
            models[model]
            for model, nodes in sorted(with_room.items())
            if model[:2] == (family.kind, family.vendor)
            and any(all(node.labels.get(key) == value for key, value in selector) for node in nodes)
        ]
        for tally in sorted(usable, key=lambda tally: -tally.free):
            part = min(left, tally.free)
            tally.reserved += part
            left -= part
        if left:
            unbacked[family.kind] += left
    return unbacked


def _selector(census: Census, group: PodGroup) -> tuple[tuple[str, str], ...]:
    """The node labels that all of the job's pods with devices ask for."""
    pods = [*census.pods_of(group), *(template.pod for template in census.templates(group))]
    shapes = {pod.shape for pod in pods if census.converter.asks[pod.shape]}
    selectors = [set(shape.node_selector.items()) for shape in shapes]
    return tuple(sorted(set.intersection(*selectors))) if selectors else ()


def _queues(census: Census, policy: Policy) -> Iterator[QueueStock]:
    shares: dict[str, list[Share]] = defaultdict(list)
    outside = dict(census.holdings.by_group)
    for group, held in census.holders:
        shares[group.queue] += held
        outside.pop((group.namespace, group.name), None)
    shares[""] += (share for held in outside.values() for share in held)
    used = {
        (queue, kind): amount
        for queue, held in shares.items()
        for kind, amount in by_kind(
            add_up((s.devices, n) for s, n in Counter(held).items())
        ).items()
    }
    reserved = add_up(
        ({(group.queue, kind): amount for kind, amount in by_kind(devices).items()}, 1)
        for group, devices in census.reservations
    )
    queues = queues_under(census.snapshot.queues, policy)
    below: dict[tuple[str, str], Amount] = add_up(
        ({(name, kind): amount for name in lineage(queue, queues) or [""]}, 1)
        for (queue, kind), amount in (*used.items(), *reserved.items())
    )
    caps = {
        (queue, kind): cap
        for queue, override in policy.queues.items()
        for kind, cap in override.accelerator_caps.items()
    }
    for key in sorted(below.keys() | caps.keys()):
        yield QueueStock(
            queue=key[0],
            kind=key[1],
            used=number(used.get(key, NONE).low),
            reserved=number(reserved.get(key, NONE).low),
            unknown=not below.get(key, NONE).known,
            with_children=number(below[key].low if key in below else ZERO),
            cap=number(caps[key]) if key in caps else None,
        )
