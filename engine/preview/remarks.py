"""What in a policy is valid but does nothing: names that match nothing, limits that do not bind.

It needs no evaluation, so it is also said wherever policy is saved.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from math import inf
from typing import NamedTuple

from msgspec import Struct, structs

from engine.accelerators.convert import Converter
from engine.accelerators.model_names import matches_model
from engine.accelerators.rows import kinds_of
from engine.accelerators.sharing.consent import Consents
from engine.accelerators.table import MappingTable
from engine.accelerators.usage import DeviceUsage
from engine.model.node_groups import GROUP_LABEL
from engine.model.policy import Policy, QueueOverride, queues_under
from engine.model.queue_tree import Queues
from engine.model.snapshot import Node, Queue, Snapshot
from engine.text.amounts import amount_of
from engine.text.phrases import listed
from engine.text.spelling import meant_by
from engine.volcano.conf import Conf
from engine.volcano.webhook import LIMITS

_EVERYWHERE = frozenset({"cpu", "memory", "pods", "ephemeral-storage"})


class Names(Struct, frozen=True, kw_only=True):
    """What a cluster has that a policy can name. None is not known, and gets no remark."""

    resources: frozenset[str] | None = None
    node_groups: frozenset[str] | None = None
    models: frozenset[str] | None = None
    workloads: frozenset[tuple[str, str]] | None = None  # namespace and name


class Remark(NamedTuple):
    queue: str  # whose override it is about; empty for a flag
    message: str
    is_error: bool = False  # the name is misspelt, so the policy is not what was meant


def node_names(nodes: Sequence[Node]) -> Names:
    if not nodes:
        return Names()
    return Names(
        resources=frozenset().union(*(node.allocatable for node in nodes)),
        node_groups=frozenset(filter(None, (node.labels.get(GROUP_LABEL) for node in nodes))),
    )


def names_in(snapshot: Snapshot, policy: Policy, *, with_models: bool = False) -> Names:
    """Models and workloads take time, so they are looked up only if they are needed."""
    models: set[str] = set()
    if with_models or any(override.model_caps for override in policy.queues.values()):
        usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
        models.update(usage.offers.models)
    workloads: set[tuple[str, str]] = set()
    if any(flag.namespace for flag in policy.sharing_flags):
        consents = Consents(snapshot, policy)
        workloads.update((group.namespace, group.known_name) for group in snapshot.groups)
        workloads.update((d.namespace, (d.target or d).name) for d in snapshot.descriptors)
        for pod in snapshot.pods:
            names = consents.names(pod, consents.descriptor(pod))
            workloads.update((pod.namespace, name) for name in names)
    return structs.replace(
        node_names(snapshot.nodes), models=frozenset(models), workloads=frozenset(workloads)
    )


def remarks_on(policy: Policy, queues: Collection[Queue], names: Names, conf: Conf) -> list[Remark]:
    """`queues` are the cluster's own, and `conf` is the one in force."""
    actual, tree = {queue.name for queue in queues}, queues_under(queues, policy)
    table, kinds = MappingTable(policy.accelerator_mappings), kinds_of(policy.accelerator_mappings)
    remarks: list[Remark] = []
    for name, override in sorted(policy.queues.items()):
        if actual and name not in actual:
            remarks.append(_new_queue(name, actual))
        remarks += _resources(name, override, names.resources, table)
        remarks += _caps(name, override, kinds, names.models)
        remarks += _node_groups(name, override, names.node_groups, conf)
    remarks += _flags(policy, tree if actual else None, names.workloads)
    return [*remarks, *_unbound(policy, tree, conf)]


def new_remarks(
    old: Iterable[Remark], new: Iterable[Remark], before: Policy, after: Policy
) -> list[Remark]:
    """Those that a change brings about, and those on the queues that it edits."""
    standing = set(old)
    return [
        remark
        for remark in new
        if remark not in standing
        or before.queues.get(remark.queue) != after.queues.get(remark.queue)
    ]


def _suggesting(queue: str, message: str, meant: str | None) -> Remark:
    return Remark(queue, f"{message} Did you mean {meant}?" if meant else message, bool(meant))


def _new_queue(name: str, actual: Collection[str]) -> Remark:
    message = f"Queue {name} is not in the cluster, so it is taken to be a new one."
    return _suggesting(name, message, meant_by(name, actual))


def _resources(
    queue: str, override: QueueOverride, known: frozenset[str] | None, table: MappingTable
) -> Iterator[Remark]:
    if known is None:
        return
    known |= _EVERYWHERE
    limited = {n for limit in LIMITS for n, v in getattr(override, limit).items() if v is not None}
    for name in sorted(limited - known):
        short = (full for full in sorted(known) if name.lower() == full.rpartition("/")[2])
        # Another vendor's real name is no typo, however like it is.
        meant = None if table.matches(name) else next(short, None) or meant_by(name, known)
        yield _suggesting(
            queue, f"Queue {queue} sets a limit on {name}, which no node offers.", meant
        )


def _caps(
    queue: str, override: QueueOverride, kinds: Sequence[str], models: frozenset[str] | None
) -> Iterator[Remark]:
    for kind in sorted(override.accelerator_caps.keys() - set(kinds)):
        message = (
            f"The cap of queue {queue} on {kind} holds no job, because no mapping has that kind. "
            f"The kinds are {listed(kinds, most=12)}. A card's model goes under model_caps."
        )
        yield Remark(queue, message, is_error=True)
    for name in sorted(override.model_caps):
        if models is not None and not any(matches_model(name, model) for model in models):
            named = listed(sorted(models), most=12)
            has = f"The cluster has {named}." if named else "No node's labels name its model."
            message = f"The cap of queue {queue} on {name} matches no model, so it holds no job."
            yield Remark(queue, f"{message} {has}")


def _node_groups(
    queue: str, override: QueueOverride, known: frozenset[str] | None, conf: Conf
) -> Iterator[Remark]:
    named = {group for groups in override.node_groups.values() for group in groups}
    if named and not conf.plugin("nodegroup"):
        message = f"The node groups of queue {queue} do nothing: the conf has no nodegroup plugin."
        yield Remark(queue, message)
    if known is not None:
        for group in sorted(named - known):
            message = f"Queue {queue} names node group {group}, but no node has that {GROUP_LABEL}."
            yield _suggesting(queue, message, meant_by(group, known))


def _flags(
    policy: Policy, tree: Queues | None, workloads: frozenset[tuple[str, str]] | None
) -> Iterator[Remark]:
    """Workloads come and go, so a flag may be set ahead of its own: that is never an error."""
    namespaces = {namespace for namespace, _ in workloads or ()}
    for flag in policy.sharing_flags:
        if flag.queue and tree is not None and flag.queue not in tree:
            message = f"A sharing flag names queue {flag.queue}, which does not exist."
            yield _suggesting("", message, meant_by(flag.queue, tree))
        elif workloads is None or not flag.namespace:
            continue
        elif flag.namespace not in namespaces:
            yield Remark("", f"A sharing flag names namespace {flag.namespace}, which has no jobs.")
        elif flag.workload and (flag.namespace, flag.workload) not in workloads:
            name = f"{flag.namespace}/{flag.workload}"
            yield Remark("", f"A sharing flag names workload {name}, which was not found.")


def _unbound(policy: Policy, tree: Queues, conf: Conf) -> Iterator[Remark]:
    """Only for the parents and children whose capability or place the policy sets."""
    if conf.hierarchical:
        return
    families: dict[str, list[Queue]] = {}
    for queue in tree.values():
        if queue.parent in tree and queue.parent != "root":
            families.setdefault(queue.parent, []).append(queue)
    for name, below in families.items():
        for resource, amount in sorted(tree[name].capability.items()):
            own, *theirs = (
                policy.queues.get(q.name, QueueOverride()) for q in (tree[name], *below)
            )
            touched = resource in own.capability or any(
                resource in child.capability or child.parent for child in theirs
            )
            if touched and sum(q.capability.get(resource, inf) for q in below) > amount:
                yield Remark(
                    name,
                    f"The capability of queue {name}, {amount_of(resource, float(amount))}, does "
                    "not bind the sum of its children. That needs the capacity plugin with "
                    "`enableHierarchy: true`. An accelerator cap holds either way.",
                )
