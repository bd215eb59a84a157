"""How much longer a job will run: by its deadline or its estimate, or else by history."""

import math
from collections.abc import Sequence
from random import Random
from typing import Literal, NamedTuple

from engine.model.owners import Owners
from engine.model.pods import ENDED, Pod
from engine.model.requests import pod_request
from engine.model.snapshot import PodGroup, Snapshot
from engine.simulation.forecast.durations import Durations, Likeness, likeness

Luck = Literal["early", "likely", "late"]

# These run until someone stops them, so how long jobs last says nothing of them.
_SERVICES = frozenset({"Deployment", "StatefulSet", "LeaderWorkerSet", "RayService"})
_GRACE_SECONDS = 120  # for a controller to end a job at its deadline


def declares_any(snapshot: Snapshot) -> bool:
    return any(
        workload.deadline_seconds
        or workload.running_estimate_seconds
        or any(template.pod.shape.deadline_seconds for template in workload.templates)
        for workload in snapshot.workloads
    ) or any(pod.shape.deadline_seconds for pod in snapshot.pods if pod.group)


class Lifetime(NamedTuple):
    """Seconds from now for a job that runs, and from its start for one that waits."""

    so_far: float
    estimate: float | None
    deadline: float  # infinite without one
    alike: Likeness

    @property
    def is_declared(self) -> bool:
        return self.estimate is not None or self.deadline < math.inf

    def is_known(self, durations: Durations) -> bool:
        return self.is_declared or durations.tell(self.alike, self.so_far)

    def left(self, durations: Durations, luck: Luck, random: Random) -> float:
        """Infinite if nothing tells."""
        if not self.is_declared:
            return self._by_history(durations, 0.0, random)
        likely = min(self.deadline, self.estimate or math.inf)
        if luck == "late" and self.deadline == math.inf:  # nothing holds a job to its estimate
            return self._by_history(durations, likely, random)
        return {"early": likely / 2, "likely": likely, "late": self.deadline}[luck]

    def _by_history(self, durations: Durations, at_least: float, random: Random) -> float:
        duration = durations.draw(self.alike, self.so_far + at_least, random)
        return math.inf if duration is None else duration - self.so_far


def lifetime_of(
    group: PodGroup, pods: Sequence[Pod], user: str, owners: Owners, now: float
) -> Lifetime:
    """`pods` are those that it has, or else those that it will get."""
    workloads = [owner.workload for owner in owners.chain(group) if owner.workload]
    live = [pod for pod in pods if pod.phase not in ENDED]
    starts = [(pod.started or max(pod.created, group.created)) if pod.node else now for pod in live]
    # A gang runs from when it had its minimum.
    since = sorted(starts)[: max(1, group.min_member)][-1] if starts else now
    so_far = max(0.0, now - since)
    # A pod's deadline counts from its start, and a workload's from when it was submitted.
    by_pods = (
        start + (pod.shape.deadline_seconds or math.inf)
        for pod, start in zip(live, starts, strict=True)
    )
    submitted = since if group.from_manifest else group.created
    by_owners = (submitted + w.deadline_seconds for w in workloads if w.deadline_seconds)
    deadline = min([max(by_pods, default=math.inf), *by_owners]) - now
    if deadline < -_GRACE_SECONDS:  # it still runs, so the file is old or nothing enforces it
        deadline = math.inf
    estimates = (w.running_estimate_seconds or 0.0 for w in workloads)
    # An estimate that is overrun says no more.
    estimate = next((seconds - so_far for seconds in estimates if seconds > so_far), None)
    alike = Likeness()
    if live and group.known_kind not in _SERVICES:
        alike = likeness(group.queue, user, len(live), pod_request(live[-1].shape), submitted)
    return Lifetime(so_far, estimate, max(0.0, deadline), alike)
