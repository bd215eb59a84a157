"""What one look at a cluster shows of each job, in the terms of the log."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from clusters.history.departures import Departures
from clusters.store.snapshots import digest_of
from engine.accelerators import DeviceUsage, by_kind, matches_model, model_words
from engine.model.pods import Pod, PodShape
from engine.model.policy import Policy
from engine.model.quantity import format_quantity
from engine.model.requests import pod_request
from engine.model.selectors import NodeTerm, Requirement, Selector
from engine.model.snapshot import PodGroup

_encode = msgspec.msgpack.Encoder().encode
_CREATED = attrgetter("created")
_COURSE = attrgetter("uid", "phase", "started", "ended", "preempted", "eviction")


class Part(NamedTuple):
    kind: str
    model: str  # the kind, where no label names it; empty for a reservation, which has no node
    devices: float
    price: float | None


Parts = tuple[Part, ...]


class _Asked(NamedTuple):
    requests: tuple[tuple[str, str], ...] = ()
    node_selectors: tuple[Selector, ...] = ()


def ref_of(group: PodGroup) -> str:
    return digest_of(f"{uid_of(group)} {group.key}".encode())


def uid_of(group: PodGroup) -> str:
    return (group.owner and group.owner.uid) or group.uid


def price_of(prices: Mapping[str, Fraction], kind: str, model: str) -> float | None:
    """That of the name with the most words, so A100-80GB before A100, and any model before GPU."""
    fitting = [
        (len(model_words(name)) if by_model else 0, price)
        for name, price in prices.items()
        if (by_model := matches_model(name, model)) or matches_model(name, kind)
    ]
    return float(max(fitting)[1]) if fitting else None


@dataclass(slots=True)
class Sighting:
    group: PodGroup  # the newest, where a restart has made it anew
    submitted: float
    pods: list[Pod]


class View:
    """A snapshot, and what has left the cluster since the one before."""

    def __init__(
        self, usage: DeviceUsage, policy: Policy, idle: Collection[str], departed: Departures
    ) -> None:
        self.deleted_at = departed.deleted_at
        self._prices, self._idle = policy.prices, idle
        self.usage, self._left = usage, usage.of(departed.snapshot)
        self._classes = {**self._left.classes, **self.usage.classes}
        self._parts_on = cache(self._parts)
        self._asked = cache(_asked)

    def jobs(self) -> dict[str, Sighting]:
        """By ref."""
        left = self._left.snapshot
        jobs: dict[str, Sighting] = {}
        by_name: dict[tuple[str, str], list[Sighting]] = defaultdict(list)
        for group in chain(sorted(left.groups, key=_CREATED), self.usage.snapshot.groups):
            if group.from_manifest:
                continue
            if (ref := ref_of(group)) in jobs:
                jobs[ref].group = group
            else:
                job = jobs[ref] = Sighting(group, group.created, [])
                by_name[group.namespace, group.name].append(job)
        for namesakes in by_name.values():
            first = namesakes[0]
            pods = chain(self._left.pods_of(first.group), self.usage.pods_of(first.group))
            first.pods = [pod for pod in pods if not pod.from_template]
            if len(namesakes) > 1:
                _share_out(namesakes)
        return jobs

    def digest(self, job: Sighting) -> str:
        """Empty for a job that has gone."""
        group = job.group
        if group.uid in self.deleted_at:
            return ""
        pods = [(_COURSE(pod), pod.node and self.parts(pod)) for pod in job.pods]
        facts = group.uid, group.phase, group.queue, group.user, self.reserved_idle(group), pods
        return digest_of(_encode(facts))

    def parts(self, pod: Pod) -> Parts:
        return self._parts_on(pod.shape, self._classes.get(pod.node))

    def knows_node(self, pod: Pod) -> bool:
        return self._classes.get(pod.node) not in (None, self.usage.converter.nowhere)

    def _parts(self, shape: PodShape, node: Any) -> Parts:
        converter = self.usage.converter
        if not converter.asks[shape]:
            return ()
        node = node or converter.nowhere
        return tuple(
            Part(kind, model, float(amount.low), price_of(self._prices, kind, model))
            for family, amount in sorted(converter.shares[shape, node].devices.items())
            if amount.low
            for kind, model in [(family.kind, node.model(family) or family.kind)]
        )

    def reserved_idle(self, group: PodGroup) -> Parts:
        if group.key not in self._idle or group.uid in self.deleted_at:
            return ()
        kinds = by_kind(self._reservations.get(group.key, {}))
        return tuple(Part(kind, "", float(n.low), None) for kind, n in kinds.items() if n.low)

    @cached_property
    def _reservations(self) -> dict[str, Any]:
        return {group.key: devices for group, devices in self.usage.reservations}

    def loses_all(self, job: Sighting, victim: Pod) -> bool:
        """Whether the job's other pods lose their work with this one."""
        group = job.group
        if follows := self._usage_of(group).owners.on_eviction(group, victim):
            return follows != "recreates"
        beside = sum(bool(pod.node) and not is_evicted(pod) for pod in job.pods)
        return beside < group.min_member

    def owner_has_finished(self, group: PodGroup) -> bool:
        return self._usage_of(group).owners.state(group) == "finished"

    def pods_follow_admission(self, group: PodGroup) -> bool:
        workload = self._usage_of(group).owners.workload(group)
        return bool(workload and workload.pods_after_admission)

    def priority(self, group: PodGroup) -> int:
        classes = self.usage.snapshot.priority_classes
        named = (c.value for c in classes if c.name == group.priority_class)
        return next(named, next((c.value for c in classes if c.global_default), 0))

    def shapes(self, job: Sighting) -> list[tuple[Any, ...]]:
        """Its pods, as `LoggedJob.shapes` has them. Those of several attempts count once."""
        counts = Counter[_Asked]()
        for pods, asked in self._shapes(job):
            counts[asked] += pods
        return [
            (pods, dict(asked.requests), *msgspec.to_builtins(asked.node_selectors))
            for asked, pods in counts.most_common()
            if pods
        ]

    def _shapes(self, job: Sighting) -> Iterator[tuple[int, _Asked]]:
        group = job.group
        kept = [pod for pod in job.pods if pod.uid not in self.deleted_at and not pod.deleting]
        pods = kept or list({pod.name: pod for pod in job.pods}.values())
        templates = self._usage_of(group).templates(group)
        if templates and len(pods) < max(1, group.min_member):
            yield from ((t.replicas, self._asked(t.pod.shape)) for t in templates)
        elif pods:
            yield from ((1, self._asked(pod.shape)) for pod in pods)
        elif group.min_resources and (gang := group.min_member):
            each = ((n, a / gang) for n, a in sorted(group.min_resources.items()) if n != "pods")
            yield gang, _Asked(tuple((n, format_quantity(n, amount)) for n, amount in each))

    def _usage_of(self, group: PodGroup) -> DeviceUsage:
        return self._left if group.uid in self.deleted_at else self.usage


def _share_out(namesakes: list[Sighting]) -> None:
    """Each of the first one's pods goes to the last job that was submitted before it."""
    pods, namesakes[0].pods = namesakes[0].pods, []
    for pod in pods:
        earlier = (job for job in reversed(namesakes) if job.submitted <= pod.created)
        next(earlier, namesakes[0]).pods.append(pod)


def is_evicted(pod: Pod) -> bool:
    return pod.preempted or bool(pod.eviction)


def _asked(shape: PodShape) -> _Asked:
    amounts = sorted(pod_request(shape).items())
    requests = tuple((name, format_quantity(name, amount)) for name, amount in amounts if amount)
    labels = tuple(Requirement(k, "In", (v,)) for k, v in sorted(shape.node_selector.items()))
    # A term with no requirement matches no node.
    terms = [term for term in shape.required_terms or () if term.labels or term.fields]
    selectors = ((*labels, *term.labels, *term.fields) for term in terms or [NodeTerm()])
    return _Asked(requests, tuple(filter(None, selectors)))
