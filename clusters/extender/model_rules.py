"""What the extender needs of a snapshot to judge by the caps per card model."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction

from msgspec import Struct, structs

from engine.accelerators import Claims, DeviceUsage, ModelAccounts, ModelCaps, add_exact
from engine.model.policy import Policy, queues_under
from engine.model.quantity import Resources
from engine.model.snapshot import Node


class Claim(Struct, frozen=True, array_like=True):
    """So many devices, of any of these models."""

    models: tuple[str, ...]
    devices: Fraction


class Limit(Struct, frozen=True):
    queue: str
    name: str
    devices: Fraction
    used: Fraction
    queues: frozenset[str]  # the one that has the cap, and those below it


class Pool(Struct, frozen=True):
    """Nodes with the same devices. Of all but one, only what a pod chooses them by is kept."""

    example: Node
    nodes: tuple[Node, ...]


class PlannedClaims(Struct, frozen=True):
    """A job that awaits admission, with the pods to come from its owner's templates."""

    min_resources: Resources  # if these have changed since, so have the templates
    pods: int  # that it had
    claims: tuple[Claim, ...]


class ModelRules(Struct, frozen=True, kw_only=True):
    limits: tuple[Limit, ...]
    names: tuple[str, ...]  # the resource names under which pods get a capped model
    pools: tuple[Pool, ...]
    queues: Mapping[str, str]  # by job key
    reserved: Mapping[str, tuple[Claim, ...]]  # by job key
    planned: Mapping[str, PlannedClaims]  # by UID


def as_rows(claims: Claims) -> tuple[Claim, ...]:
    rows = sorted((tuple(sorted(models)), devices) for models, devices in claims.items())
    return tuple(Claim(*row) for row in rows)


def as_claims(rows: Iterable[Claim]) -> Claims:
    return add_exact(({frozenset(row.models): row.devices}, 1) for row in rows)


def queues_by_cap(
    over: Mapping[str, Iterable[tuple[str, str]]],
) -> dict[tuple[str, str], set[str]]:
    """`over` has the caps that bear on each queue."""
    below = defaultdict(set)
    for queue, caps in over.items():
        for cap in caps:
            below[cap].add(queue)
    return below


def derive_model_rules(usage: DeviceUsage, policy: Policy) -> ModelRules | None:
    snapshot = usage.snapshot
    caps = ModelCaps.under(policy, queues_under(snapshot.queues, policy))
    if not caps.limits:
        return None
    used = ModelAccounts(usage, caps).books.used
    below = queues_by_cap(caps.over)
    ways = (way for _, name in caps.limits for way in usage.offers.ways_to_ask[name])
    return ModelRules(
        limits=tuple(Limit(*c, n, used[c], frozenset(below[c])) for c, n in caps.limits.items()),
        names=tuple(sorted(frozenset().union(*ways))),
        pools=tuple(
            Pool(
                structs.replace(nodes[0], images=frozenset()),
                tuple(Node(node.name, labels=node.labels, taints=node.taints) for node in nodes),
            )
            for node_class, nodes in usage.offers.nodes.items()
            if node_class.capacity
        ),
        queues={group.key: group.queue for group in snapshot.groups if group.phase != "Completed"},
        reserved={
            group.key: as_rows(usage.claims(group))
            for group, _ in usage.reservations
            if group.queue in caps.over
        },
        planned={
            group.uid: PlannedClaims(
                group.min_resources, len(usage.pods_of(group)), as_rows(usage.claims(group))
            )
            for group in snapshot.groups
            if group.queue in caps.over and group.awaits_admission
            if group.min_resources is not None
        },
    )
