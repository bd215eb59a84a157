"""The cluster's own queues, as the last sync found them, and where policy differs from them."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from engine.model.policy import QueueOverride
from engine.model.quantity import format_quantity
from engine.model.snapshot import Queue
from engine.volcano import LIMITS
from policies.difference import SCALARS, groups_label, groups_text, text_of
from policies.models import Cluster, ObservedQueue


def record_observed(cluster: Cluster, queues: Iterable[Queue]) -> None:
    """Called with each stored snapshot. It writes only the rows that differ."""
    found = {queue.name: msgspec.to_builtins(queue, enc_hook=str) for queue in queues}
    stored = dict(cluster.observed_queues.values_list("name", "values"))
    if gone := stored.keys() - found.keys():
        cluster.observed_queues.filter(name__in=gone).delete()
    ObservedQueue.objects.bulk_create(
        [
            ObservedQueue(cluster=cluster, name=name, values=values)
            for name, values in found.items()
            if stored.get(name) != values
        ],
        update_conflicts=True,
        unique_fields=["cluster", "name"],
        update_fields=["values"],
    )


def observed_queues(cluster: Cluster) -> dict[str, Queue]:
    return {row.name: row.queue for row in cluster.observed_queues.all()}


class Overridden(NamedTuple):
    field: str  # such as "capability of cpu"
    in_cluster: str
    in_policy: str

    @property
    def drifts(self) -> bool:
        return self.in_cluster != self.in_policy


def overridden(queue: Queue | None, override: QueueOverride) -> list[Overridden]:
    """Each value that the policy sets, beside the cluster's. None: the cluster lacks the queue."""
    rows = []
    for limit in LIMITS:
        actual = getattr(queue, limit) if queue else {}
        for name, amount in sorted(getattr(override, limit).items()):
            sides = (actual.get(name), amount)
            texts = ("none" if side is None else format_quantity(name, side) for side in sides)
            rows.append(Overridden(f"{limit} of {name}", *texts))
    for key, groups in override.node_groups.items():
        rows.append(Overridden(groups_label(key), groups_in(queue, key), groups_text(groups)))
    return rows + [
        Overridden(field, scalar_text(queue, field), text_of(wanted))
        for field in SCALARS
        if (wanted := getattr(override, field)) is not None
    ]


def drift_by_queue(cluster: Cluster, names: Collection[str]) -> dict[str, list[Overridden]]:
    """For each of these queues that has any, the overrides that differ from the cluster."""
    rows = cluster.queue_policies.filter(name__in=names).prefetch_related("resources", "caps")
    observed = cluster.observed_queues.filter(name__in=[row.name for row in rows])
    found = {row.name: row.queue for row in observed}
    drift = {
        row.name: [value for value in overridden(found.get(row.name), row.override) if value.drifts]
        for row in rows
    }
    return {name: values for name, values in drift.items() if values}


def groups_in(queue: Queue | None, key: str) -> str:
    return groups_text(getattr(queue.node_groups, key) if queue and queue.node_groups else ())


def scalar_text(queue: Queue | None, field: str) -> str:
    if queue is None:
        return "none"
    # Volcano's controller fills in a missing parent.
    return text_of(getattr(queue, field)) or ("none" if queue.name == "root" else "root")
