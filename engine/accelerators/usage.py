"""Who holds and has reserved which devices in a snapshot. One pass serves every account."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from engine.accelerators.convert import Converter, Share
from engine.accelerators.devices import NONE, ByModel, Devices, add_exact, add_up
from engine.accelerators.eligibility import NodeChoice
from engine.accelerators.members import Members, rest_of_minimum, split_minimum, still_to_come
from engine.accelerators.memo import Memo
from engine.accelerators.nodes import NodeClass
from engine.accelerators.offers import Claims, Offers
from engine.model.owners import Owners
from engine.model.pods import Pod, PodShape
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import PodTemplate

GroupId = tuple[str, str]  # namespace and name


class Holdings(NamedTuple):
    by_node: Mapping[str, list[Share]]
    by_group: Mapping[GroupId, list[Share]]


class DeviceUsage:
    def __init__(self, snapshot: Snapshot, converter: Converter) -> None:
        self.snapshot = snapshot
        self.converter = converter
        self.sums: Memo[tuple[Share, ...], Devices] = Memo(
            lambda shares: add_up((share.devices, n) for share, n in Counter(shares).items())
        )
        self.model_sums: Memo[tuple[Share, ...], ByModel] = Memo(
            lambda shares: add_exact((share.models, n) for share, n in Counter(shares).items())
        )
        self._claims: dict[object, tuple[PodGroup, Claims]] = {}
        self._minimums: dict[object, tuple[PodGroup, Devices]] = {}
        self._summed: dict[int, Devices] = {}
        self._short_of: dict[object, bool] = {}
        self._unplaced: Memo[PodShape, NodeClass] = Memo(self._expected_class)
        self._expected: dict[object, NodeClass] = {}

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.snapshot)

    @cached_property
    def offers(self) -> Offers:
        return Offers.of(self.snapshot.nodes, self.converter)

    @cached_property
    def classes(self) -> Mapping[str, NodeClass]:
        return self.offers.classes

    def of(self, snapshot: Snapshot) -> "DeviceUsage":
        """That of another state of the cluster, which mostly has the same nodes."""
        if snapshot is self.snapshot:
            return self
        usage = DeviceUsage(snapshot, self.converter)
        if snapshot.nodes is self.snapshot.nodes:
            usage.offers = self.offers
        return usage

    @cached_property
    def device_pods(self) -> list[Pod]:
        asks = self.converter.asks
        return [pod for pod in self.snapshot.pods if asks[pod.shape]]

    @cached_property
    def holdings(self) -> Holdings:
        by_node, by_group = defaultdict(list), defaultdict(list)
        shares, classes = self.converter.shares, self.classes
        for pod in self.device_pods:
            if pod.holds_room:
                share = shares[pod.shape, classes[pod.node]]
                by_node[pod.node].append(share)
                by_group[pod.namespace, pod.group].append(share)
        return Holdings(dict(by_node), dict(by_group))

    @cached_property
    def holders(self) -> list[tuple[PodGroup, list[Share]]]:
        held = self.holdings.by_group
        return [
            (group, shares)
            for group in self.snapshot.groups
            if (shares := held.get((group.namespace, group.name)))
        ]

    @cached_property
    def reservations(self) -> list[tuple[PodGroup, Devices]]:
        """What admitted jobs have reserved beyond what they hold, by Volcano's rule for queues."""
        return [
            (group, reserved)
            for group in self.snapshot.groups
            if group.phase == "Inqueue" or (group.phase == "Running" and self._runs_short(group))
            if group.min_resources is not None and (reserved := self.unheld_minimum(group))
        ]

    def unheld_minimum(self, group: PodGroup) -> Devices:
        """The part of the job's minimum that is not on a node yet."""
        return self.minimum_beyond(group, self.pods_of(group), self.templates(group))

    def minimum_beyond(
        self, group: PodGroup, pods: Sequence[Pod], templates: Sequence[PodTemplate]
    ) -> Devices:
        placed, waiting = self._placed_and_waiting(pods, templates)
        # Equal groups share one mapping. Keeping the group stops that id from being used again.
        key = (id(group.min_resources), group.min_member, placed, waiting)
        if key not in self._minimums:
            self._minimums[key] = group, rest_of_minimum(group, placed, waiting, self.converter)
        return self._minimums[key][1]

    def claims(self, group: PodGroup) -> Claims:
        """`unheld_minimum`, by the models that it could be placed on."""
        return self.claims_beyond(group, self.pods_of(group), self.templates(group), self.offers)

    def claims_beyond(
        self, group: PodGroup, pods: Sequence[Pod], templates: Sequence[PodTemplate], offers: Offers
    ) -> Claims:
        placed, waiting = self._placed_and_waiting(pods, templates)
        key = (id(group.min_resources), group.min_member, placed, waiting)
        if key not in self._claims:
            chosen, left = split_minimum(group, placed, waiting, self.converter)
            self._claims[key] = group, offers.claims(chosen, left)
        return self._claims[key][1]

    def _placed_and_waiting(
        self, pods: Sequence[Pod], templates: Sequence[PodTemplate]
    ) -> tuple[tuple[Members, ...], tuple[Members, ...]]:
        pods = [pod for pod in pods if counts(pod)]
        placed = self.members([pod for pod in pods if pod.node])
        waiting = self.members([pod for pod in pods if not pod.node])
        return placed, waiting + self.to_come(pods, templates)

    def pods_of(self, group: PodGroup) -> Sequence[Pod]:
        return self._pods_by_group.get((group.namespace, group.name), ())

    def templates(self, group: PodGroup) -> Sequence[PodTemplate]:
        workload = self.owners.workload(group) if group.owner and self.snapshot.workloads else None
        return workload.templates if workload else ()

    def device_shapes(self, group: PodGroup) -> set[PodShape]:
        pods = [*self.pods_of(group), *(template.pod for template in self.templates(group))]
        return {pod.shape for pod in pods if self.converter.asks[pod.shape]}

    def class_of(self, pod: Pod) -> NodeClass:
        return self.classes[pod.node] if pod.node else self._unplaced[pod.shape]

    def _expected_class(self, shape: PodShape) -> NodeClass:
        """A pod without a node is read by the rows whose conditions all its possible nodes meet."""
        if not self.converter.asks[shape]:
            return self.converter.nowhere
        names = self.converter.device_names(shape)
        if names in self._expected:
            return self._expected[names]
        key: object = names, (choice := NodeChoice.of(shape))
        if key not in self._expected:
            met = {
                c for name in names for row in self.converter.table.matches(name) for c in row.when
            }
            offering = self.offers.possible_classes(names, None)
            # Looking at each node only pays where the nodes differ.
            if len({frozenset(met.intersection(node.met)) for node in offering}) > 1:
                offering = self.offers.possible_classes(names, choice)
            elif offering:
                key = names  # whichever nodes the pod chooses
            if offering:
                met.intersection_update(*(node.met for node in offering))
            else:  # The extender has no nodes, and an autoscaled pool may have none now.
                met = set(filter(choice.implies, met))
            self._expected[key] = self.converter.meeting(frozenset(met))
        return self._expected[key]

    def members(self, pods: Sequence[Pod]) -> tuple[Members, ...]:
        alike: dict[tuple[PodShape, NodeClass], int] = {}
        for pod in sorted(pods, key=attrgetter("name")):
            key = pod.shape, self.class_of(pod)
            alike[key] = alike.get(key, 0) + 1
        return tuple([Members(shape, node, count) for (shape, node), count in alike.items()])

    def to_come(self, pods: Sequence[Pod], templates: Sequence[PodTemplate]) -> tuple[Members, ...]:
        coming = still_to_come(pods, templates) if templates else ()
        return tuple(Members(t.pod.shape, self.class_of(t.pod), t.replicas) for t in coming)

    @cached_property
    def _pods_by_group(self) -> Mapping[GroupId, list[Pod]]:
        pods = defaultdict(list)
        for pod in self.snapshot.pods:
            if pod.group:
                pods[pod.namespace, pod.group].append(pod)
        return pods

    def _runs_short(self, group: PodGroup) -> bool:
        """Whether a job has its gang and yet fewer devices than `minResources`, which is rare."""
        minimum = self._summed.get(id(group.min_resources))
        if minimum is None:
            minimum = self.converter.summed(group.min_resources or {})
            self._summed[id(group.min_resources)] = minimum
        if not minimum:
            return False
        shares = self.holdings.by_group.get((group.namespace, group.name), ())
        key = (id(minimum), *shares)
        short = self._short_of.get(key)
        if short is None:
            held = self.sums[tuple(shares)]
            short = self._short_of[key] = any(
                amount.beyond(held.get(family, NONE)) != NONE for family, amount in minimum.items()
            )
        return short and sum(pod.holds_room for pod in self.pods_of(group)) >= group.min_member


def counts(pod: Pod) -> bool:
    """A pod that has failed or is being deleted gives way to another, and is not counted twice."""
    return not pod.deleting and pod.phase != "Failed"
