"""Each job's devices at its full desired size."""

from collections.abc import Iterable, Mapping, Sequence

from engine.accelerators.convert import Share
from engine.accelerators.devices import add_up, number, reported
from engine.accelerators.members import devices_of, rest_of_minimum
from engine.accelerators.memo import Memo
from engine.accelerators.usage import DeviceUsage, counts
from engine.model.pods import ENDED, Pod
from engine.model.results import DeviceRange, JobResult
from engine.model.snapshot import PodGroup
from engine.model.workloads import PodTemplate

Total = tuple[Mapping[str, float | None], Mapping[str, DeviceRange]]


class JobDevices:
    def __init__(self, usage: DeviceUsage) -> None:
        self._usage, self._converter = usage, usage.converter
        self._has_workloads = bool(usage.snapshot.workloads)
        self._of_shares: Memo[tuple[Share, ...], Total] = Memo(
            lambda shares: reported(usage.sums[shares])
        )
        self._models: Memo[tuple[Share, ...], Mapping[str, float]] = Memo(
            lambda shares: {m: number(n) for m, n in sorted(usage.model_sums[shares].items())}
        )
        self._of_members: dict[object, Total] = {}

    def total(self, group: PodGroup, pods: Sequence[Pod]) -> Total:
        """Devices by kind, None where unknown, and the bounds of those. Do not change them."""
        templates = self._usage.templates(group) if self._has_workloads else ()
        if pods and not templates and len(pods) >= group.min_member:
            asks = self._converter.asks
            shares: list[Share] = []
            for pod in pods:
                if asks[pod.shape]:
                    if pod.deleting or pod.phase in ENDED:
                        break
                    shares.append(self._converter.shares[pod.shape, self._usage.class_of(pod)])
            else:
                return self._of_shares[tuple(shares)]
        return self._in_full(group, pods, templates)

    def models(self, placed: Iterable[tuple[Pod, str]]) -> Mapping[str, float]:
        """The devices of pods, each with the name of its node, by model."""
        converter, classes = self._converter, self._usage.classes
        asks, shares = converter.asks, converter.shares
        held = [shares[pod.shape, classes[node]] for pod, node in placed if asks[pod.shape]]
        return self._models[tuple(held)]

    def add_models(self, jobs: Mapping[str, JobResult]) -> None:
        """To the jobs that the cycle leaves as they are."""
        for group, shares in self._usage.holders:
            if not (job := jobs[group.key]).models:
                job.models = self._models[tuple(shares)]

    def _in_full(
        self, group: PodGroup, pods: Sequence[Pod], templates: Sequence[PodTemplate]
    ) -> Total:
        gang = max(1, group.min_member)
        present = [pod for pod in pods if counts(pod)]
        if not templates and len(present) < gang:
            present = list(pods)
        # A pod that has succeeded holds nothing, and no other comes in its place.
        unfinished = [pod for pod in present if pod.phase != "Succeeded"]
        members = self._usage.members(unfinished) + self._usage.to_come(present, templates)
        complete = bool(templates) or len(present) >= gang
        settled = members if complete else self._usage.members(present)
        key = members if complete else (id(group.min_resources), gang, members, settled)
        if key not in self._of_members:
            devices = devices_of(members, self._converter)
            if not complete:  # only minResources tells of the pods that are missing
                rest = rest_of_minimum(group, settled, (), self._converter)
                devices = add_up([(devices, 1), (rest, 1)])
            self._of_members[key] = reported(devices)
        return self._of_members[key]
