"""A cap on one kind of device in a queue and those below it, whatever names jobs use."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping
from fractions import Fraction

from engine.accelerators.devices import ZERO, Amount, Devices, by_kind, number
from engine.accelerators.usage import DeviceUsage
from engine.model.policy import Policy
from engine.model.queue_tree import lineage
from engine.model.reasons import MAX_HOLDERS, AcceleratorCap, Holder, LimitStep
from engine.model.snapshot import PodGroup, Queue

Cap = tuple[str, str]  # queue and kind


def caps_over(policy: Policy, queues: Mapping[str, Queue]) -> dict[str, list[Cap]]:
    """For each queue, its own caps and those above it."""
    return {
        name: [
            (queue, kind)
            for queue in lineage(name, queues)
            if queue in policy.queues
            for kind in sorted(policy.queues[queue].accelerator_caps)
        ]
        for name in queues
    }


class CapAccounts:
    """An amount that is unknown counts as its lower bound, and a job that asks for one passes."""

    def __init__(self, usage: DeviceUsage, policy: Policy, queues: Mapping[str, Queue]) -> None:
        self._usage = usage
        self.most_holders = MAX_HOLDERS
        self.limits: dict[Cap, Fraction] = {
            (queue, kind): limit
            for queue, override in sorted(policy.queues.items())
            for kind, limit in sorted(override.accelerator_caps.items())
        }
        self.used = dict.fromkeys(self.limits, ZERO)
        self.over = caps_over(policy, queues)
        self._jobs: dict[Cap, dict[str, tuple[PodGroup, Fraction]]] = defaultdict(dict)
        self._largest: dict[Cap, tuple[Holder, ...]] = {}
        self._kinds: dict[int, tuple[Devices, dict[str, Amount]]] = {}
        for group, shares in usage.holders:
            if self.over.get(group.queue):
                self._add(group, usage.sums[tuple(shares)])
        for group, devices in usage.reservations:
            self._add(group, devices)

    def check(self, group: PodGroup) -> tuple[AcceleratorCap, ...]:
        return tuple(self._reason(cap, requested) for cap, requested in self.exceeded(group))

    def exceeded(self, group: PodGroup) -> tuple[tuple[Cap, Fraction], ...]:
        """The caps that the job would pass, with what it asks. This ranks no holders."""
        return tuple(
            (cap, amount.low)
            for cap, amount in self._under_caps(group, self._wanted(group))
            if amount.known and amount.low and self.used[cap] + amount.low > self.limits[cap]
        )

    def record(self, group: PodGroup) -> None:
        self._add(group, self._wanted(group))

    def _wanted(self, group: PodGroup) -> Devices:
        # Volcano admits a job without minResources with no vote, and it reserves nothing.
        if group.min_resources is None or not self.over.get(group.queue):
            return {}
        return self._usage.unheld_minimum(group)

    def _under_caps(self, group: PodGroup, devices: Devices) -> Iterator[tuple[Cap, Amount]]:
        if not devices:
            return
        # Many jobs share one mapping. Keeping it here stops its id from being used again.
        if id(devices) not in self._kinds:
            self._kinds[id(devices)] = devices, by_kind(devices)
        kinds = self._kinds[id(devices)][1]
        yield from (
            (cap, kinds[cap[1]]) for cap in self.over.get(group.queue, ()) if cap[1] in kinds
        )

    def _add(self, group: PodGroup, devices: Devices) -> None:
        for cap, amount in self._under_caps(group, devices):
            self.used[cap] += amount.low
            before = self._jobs[cap].get(group.key)
            self._jobs[cap][group.key] = group, before[1] + amount.low if before else amount.low
            self._largest.pop(cap, None)

    def _reason(self, cap: Cap, requested: Fraction) -> AcceleratorCap:
        queue, kind = cap
        limit = self.limits[cap]
        if cap not in self._largest:
            self._largest[cap] = self._holders(cap)
        return AcceleratorCap(
            queue=queue,
            resource=kind,
            requested=number(requested),
            available=number(max(ZERO, limit - self.used[cap])),
            limit=number(limit),
            derivation=(LimitStep("accelerator-cap", number(limit), queue),),
            holders=self._largest[cap],
            more_holders=max(0, len(self._jobs[cap]) - self.most_holders),
        )

    def _holders(self, cap: Cap) -> tuple[Holder, ...]:
        jobs = ((-float(amount), key, group) for key, (group, amount) in self._jobs[cap].items())
        return tuple(
            Holder(
                key,
                group.known_name,
                number(self._jobs[cap][key][1]),
                idle=not any(pod.holds_room for pod in self._usage.pods_of(group)),
            )
            for _, key, group in heapq.nsmallest(self.most_holders, jobs)
        )
