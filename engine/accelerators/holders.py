"""The jobs behind the inventory's totals. Only the pages need them, so they are asked for apart."""

from collections import defaultdict
from collections.abc import Mapping

from engine.accelerators.convert import Share
from engine.accelerators.devices import Devices, by_kind, number
from engine.accelerators.memo import Memo
from engine.accelerators.usage import DeviceUsage
from engine.model.inventory import Inventory, JobInventory, NodeHolder


def devices_by_job(usage: DeviceUsage, inventory: Inventory) -> dict[str, JobInventory]:
    """Each kind adds up to the queues' used and reserved devices."""
    least = _least_by_shares(usage)
    used = {group.key: least[tuple(shares)] for group, shares in usage.holders}
    reserved = {group.key: _least(devices) for group, devices in usage.reservations}
    return {
        key: JobInventory(
            used.get(key, {}), reserved.get(key, {}), inventory.overbooked.get(key, {})
        )
        for key in used | reserved
    }


def holders_by_node(usage: DeviceUsage) -> dict[str, list[NodeHolder]]:
    """The largest first."""
    names = {group.key: group.known_name for group in usage.snapshot.groups}
    held: dict[tuple[str, str, str], list[Share]] = defaultdict(list)
    for pod in usage.device_pods:
        if pod.holds_room:
            key = pod.job_key
            holder = (key, f"{pod.namespace}/{names[key]}") if key in names else ("", pod.key)
            share = usage.converter.shares[pod.shape, usage.classes[pod.node]]
            held[pod.node, *holder].append(share)
    least = _least_by_shares(usage)
    holders = defaultdict(list)
    for (node, job, name), shares in held.items():
        holders[node].append(NodeHolder(job, name, least[tuple(shares)]))
    for on_node in holders.values():
        on_node.sort(key=lambda holder: (-sum(holder.devices.values()), holder.name, holder.job))
    return holders


def _least_by_shares(usage: DeviceUsage) -> Memo[tuple[Share, ...], Mapping[str, float]]:
    return Memo(lambda shares: _least(usage.sums[shares]))


def _least(devices: Devices) -> Mapping[str, float]:
    return {kind: number(amount.low) for kind, amount in by_kind(devices).items()}
