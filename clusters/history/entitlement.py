"""The devices that each queue is entitled to, whatever it asks for at the moment."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

from engine.accelerators import ZERO, DeviceUsage, by_kind
from engine.model.queue_tree import ROOT
from engine.volcano import conf_of


def entitlements(usage: DeviceUsage) -> Iterator[tuple[str, str, float]]:
    """Queue, kind and devices, as the cluster is set.

    Under the capacity plugin that is its `deserved`, and otherwise its share by weight. It is at
    least the guarantee, and at most the capability.
    """
    snapshot, converter = usage.snapshot, usage.converter
    conf = conf_of(snapshot.scheduler)
    by_deserved = conf.plugin("capacity") is not None
    parents = {ROOT, *(queue.parent for queue in snapshot.queues)}
    leaves = [queue for queue in snapshot.queues if queue.name not in parents]
    weights = sum(queue.weight for queue in leaves) or 1
    classes = Counter(usage.classes[node.name] for node in snapshot.nodes)
    offered: dict[str, Fraction] = {}
    for node, count in classes.items():
        for name, amount in node.allocatable.items():
            offered[name] = offered.get(name, 0) + amount * count
    for queue in leaves:
        share = {}
        for name, total in offered.items():
            amount = (
                queue.deserved.get(name, ZERO) if by_deserved else total * queue.weight / weights
            )
            most = queue.capability.get(name, total)
            share[name] = min(max(amount, queue.guarantee.get(name, ZERO)), most)
        for kind, devices in by_kind(converter.summed(share)).items():
            if devices.low:
                yield queue.name, kind, float(devices.low)
