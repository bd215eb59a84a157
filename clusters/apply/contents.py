"""What a plan is made from: a cluster's queues and descriptors, and who holds its GPUs."""

from datetime import datetime

import msgspec
from msgspec import Struct

from clusters.apply.models import ApplyState
from engine.accelerators import Consents
from engine.model.inventory import Inventory
from engine.model.policy import Policy
from engine.model.quantity import decode_fraction
from engine.model.snapshot import Queue, Snapshot
from engine.model.workloads import Descriptor
from engine.preview import Names, node_names
from engine.volcano import parse_conf
from policies.models import Cluster


class Contents(Struct, frozen=True):
    queues: tuple[Queue, ...] = ()
    descriptors: tuple[Descriptor, ...] | None = None  # None if they were not read
    # Queues with jobs, under a conf that schedules nothing once such a queue has a child.
    must_stay_leaves: tuple[str, ...] = ()
    names: Names = Names()  # those that its nodes have
    version: str = ""  # the scheduler's tag, which tells the webhook's rules


class Holder(Struct, frozen=True, order=True):
    """A workload with pods that hold GPUs."""

    namespace: str
    names: tuple[str, ...]  # by which a flag may pick it out, the usual one first
    queue: str
    descriptor: str  # empty if its pods name none


def contents_of(snapshot: Snapshot) -> Contents:
    version = snapshot.scheduler.version
    hierarchical = parse_conf(snapshot.scheduler.conf, version).hierarchical
    occupied = {group.queue for group in snapshot.groups if hierarchical} - {"root"}
    leaves = tuple(sorted(occupied))
    return Contents(
        snapshot.queues, snapshot.descriptors, leaves, node_names(snapshot.nodes), version
    )


def holders_in(snapshot: Snapshot, policy: Policy, inventory: Inventory) -> list[Holder]:
    holding = {holder.pod for node in inventory.sharing for holder in node.holders}
    if not holding or not policy.sharing_flags:
        return []
    consents = Consents(snapshot, policy)
    holders = set()
    for pod in snapshot.pods:
        if pod.key in holding:
            names = tuple(consents.names(pod, consents.descriptor(pod)))
            holders.add(Holder(pod.namespace, names, consents.queue(pod), pod.descriptor))
    return sorted(holders)


def remember(
    cluster: Cluster, contents: Contents, read_at: datetime, holders: list[Holder] | None = None
) -> None:
    encoded = msgspec.json.encode(contents, enc_hook=str, order="deterministic").decode()
    ApplyState.objects.get_or_create(
        cluster=cluster, defaults={"read_at": read_at, "contents": encoded, "holders": "[]"}
    )
    state = ApplyState.objects.filter(cluster=cluster)
    # A sync that began before our last write would show that write as still to be done.
    state.filter(read_at__lte=read_at).exclude(contents=encoded).update(
        read_at=read_at, contents=encoded
    )
    if holders is not None:
        text = msgspec.json.encode(holders).decode()
        state.exclude(holders=text).update(holders=text)


def recall(cluster: Cluster) -> tuple[Contents, list[Holder]] | None:
    state = ApplyState.objects.filter(cluster=cluster).first()
    if state is None:
        return None
    contents = msgspec.json.decode(state.contents, type=Contents, dec_hook=decode_fraction)
    return contents, msgspec.json.decode(state.holders, type=list[Holder])
