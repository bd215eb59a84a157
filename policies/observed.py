"""The cluster's own queues, as the last sync found them, and where policy differs from them."""

from collections.abc import Iterable

import msgspec

from engine.snapshot import Queue
from policies.models import Cluster, ObservedQueue


def record_observed(
    cluster: Cluster,
    queues: Iterable[Queue],
    *,
    caps_enforced: bool = False,
    consent_enforced: bool = False,
) -> None:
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
    enforced = {"caps_enforced": caps_enforced, "consent_enforced": consent_enforced}
    Cluster.objects.filter(pk=cluster.pk).exclude(**enforced).update(**enforced)


def observed_queues(cluster: Cluster) -> dict[str, Queue]:
    return {row.name: row.queue for row in cluster.observed_queues.all()}
