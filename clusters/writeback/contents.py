"""What a plan is made from: a cluster's queues and descriptors, and who holds its GPUs."""

from datetime import datetime
from fractions import Fraction

import msgspec
from msgspec import Struct

from clusters.writeback.models import ApplyState
from engine.evaluation import Evaluation
from engine.snapshot import Queue, Snapshot
from engine.workloads import Descriptor
from policies.models import Cluster


class Contents(Struct, frozen=True):
    queues: tuple[Queue, ...] = ()
    descriptors: tuple[Descriptor, ...] | None = None  # None if they were not read


class Holder(Struct, frozen=True, order=True):
    """A workload with pods that hold GPUs."""

    namespace: str
    workload: str
    queue: str
    descriptor: str  # empty if its pods name none


def holders_in(snapshot: Snapshot, evaluation: Evaluation) -> list[Holder]:
    holding = {h.pod: h for node in evaluation.inventory.sharing for h in node.holders}
    if not holding:
        return []
    queues = {group.key: group.queue for group in snapshot.groups}
    return sorted(
        {
            Holder(pod.namespace, held.workload, queues.get(held.job or "", ""), pod.descriptor)
            for pod in snapshot.pods
            if (held := holding.get(pod.key))
        }
    )


def remember(
    cluster: Cluster, contents: Contents, read_at: datetime, holders: list[Holder] | None = None
) -> None:
    encoded = msgspec.json.encode(contents, enc_hook=str).decode()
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
    contents = msgspec.json.decode(state.contents, type=Contents, dec_hook=lambda _, t: Fraction(t))
    return contents, msgspec.json.decode(state.holders, type=list[Holder])
