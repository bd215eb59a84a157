"""How much of each node is open to guests.

Pods do not say which card they hold. So each holder that does not consent is taken to close cards
of its own, and everyone else to sit on the cards that stay open.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from engine.accelerators.census import Census
from engine.accelerators.consent import Consent, Consents, describe_consent
from engine.accelerators.convert import Converter
from engine.accelerators.devices import NONE, ZERO, by_kind, number
from engine.accelerators.nodes import NodeClass
from engine.accelerators.stock import NodeSharing, SharingHolder
from engine.pods import Container, Pod
from engine.policy import Policy
from engine.quantity import Resources
from engine.reasons import MAX_HOLDERS, Holder, SharingConsent
from engine.requests import pod_request
from engine.snapshot import Node, Snapshot

SHARED_KIND = "GPU"  # of a shared name that no row maps


class Holding(NamedTuple):
    pod: Pod
    devices: int
    consent: Consent


class Opening(NamedTuple):
    devices: Fraction
    holdings: list[Holding]
    room: Resources

    @property
    def closed(self) -> Fraction:
        refused = sum(h.devices for h in self.holdings if not h.consent.consents)
        return min(self.devices, Fraction(refused))


class ConsentGate:
    def __init__(self, snapshot: Snapshot, policy: Policy, converter: Converter) -> None:
        self._converter = converter
        self._census = Census.of(snapshot, converter)
        self._names = policy.shared_names
        self._nodes = {
            node.name: node
            for name in self._names
            for node in snapshot.nodes
            if name in node.allocatable
        }
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        self._openings: dict[str, Opening] = {}
        self._consents = Consents(snapshot, policy)
        for pod in snapshot.pods if self._nodes else ():
            if pod.node in self._nodes and pod.holds_room:
                self._pods[pod.node].append(pod)

    def room(self, node_name: str) -> Resources:
        """How much of each shared name is open to new guests."""
        return self._opening(node_name).room if node_name in self._nodes else {}

    def refusal(self, pod: Pod, node_names: Iterable[str]) -> SharingConsent:
        request = pod_request(pod.shape)
        openings = [self._opening(name) for name in node_names if name in self._nodes]
        most = {
            name: max((opening.room.get(name, ZERO) for opening in openings), default=ZERO)
            for name in self._names
            if request.get(name)
        }
        resource = min(most, key=lambda name: most[name] / request[name])
        refusing: dict[tuple[str, str], int] = defaultdict(int)
        for opening in openings:
            for holder, devices, consent in opening.holdings:
                if not consent.consents:
                    refusing[self._job(holder), self._consents.workload(holder)] += devices
        largest = sorted(refusing.items(), key=lambda item: (-item[1], item[0]))
        return SharingConsent(
            resource=resource,
            requested=number(request[resource]),
            available=number(most[resource]),
            holders=tuple(Holder(*who, devices) for who, devices in largest[:MAX_HOLDERS]),
            more_holders=max(0, len(largest) - MAX_HOLDERS),
        )

    def report(self) -> tuple[NodeSharing, ...]:
        """Every node that offers a shared name."""
        return tuple(self._report(name) for name in sorted(self._nodes))

    def _report(self, node_name: str) -> NodeSharing:
        opening = self._opening(node_name)
        held = min(opening.devices, Fraction(sum(h.devices for h in opening.holdings)))
        return NodeSharing(
            node=node_name,
            devices=number(opening.devices),
            free=number(opening.devices - held),
            shareable=number(held - opening.closed),
            closed=number(opening.closed),
            room={name: number(amount) for name, amount in opening.room.items()},
            holders=tuple(
                SharingHolder(
                    pod=pod.key,
                    job=self._job(pod),
                    namespace=pod.namespace,
                    workload=self._consents.workload(pod),
                    queue=self._consents.queue(pod),
                    descriptor=pod.descriptor,
                    devices=devices,
                    consents=consent.consents,
                    decided_by=consent.decided_by,
                    subject=consent.subject,
                    message=describe_consent(consent),
                )
                for pod, devices, consent in opening.holdings
            ),
        )

    def _job(self, pod: Pod) -> str:
        group = self._consents.group(pod)
        return group.key if group else pod.key

    def _opening(self, node_name: str) -> Opening:
        if node_name not in self._openings:
            self._openings[node_name] = self._open(self._nodes[node_name])
        return self._openings[node_name]

    def _open(self, node: Node) -> Opening:
        node_class = self._census.classes[node.name]
        offered = {
            name: node.capacity.get(name) or node.allocatable[name]
            for name in self._names
            if node.allocatable.get(name)
        }
        kinds, devices = _shared_devices(offered, node_class)
        holdings = []
        used = dict.fromkeys(offered, ZERO)
        for pod in sorted(self._pods[node.name], key=lambda pod: pod.key):
            main = {} if pod.guest else _main_container(pod).held
            touched = self._converter.touched(main, node_class)
            held = max(
                sum(count for family, count in touched.items() if family.kind in kinds),
                *(math.ceil(main.get(name, 0) * devices / offered[name]) for name in offered),
                0,
            )
            if held:
                holdings.append(Holding(pod, held, self._consents.of(pod)))
            if not held or holdings[-1].consent.consents:
                for name, amount in pod_request(pod.shape).items():
                    if name in used:
                        used[name] += amount
        still_open = 1 - Opening(devices, holdings, {}).closed / devices
        room = {
            name: max(ZERO, min(amount * still_open, node.allocatable[name]) - used[name])
            for name, amount in offered.items()
        }
        return Opening(devices, holdings, room)


def _shared_devices(offered: Resources, node: NodeClass) -> tuple[set[str], Fraction]:
    """The kinds and the number of the devices that the shared names describe.

    Where the number is not known they count as one, which any holder closes.
    """
    families = node.uses(offered).keys()
    if families:
        count = max(node.owned.get(family, NONE).low for family in families)
    else:
        count = by_kind(node.owned).get(SHARED_KIND, NONE).low
    return {family.kind for family in families} or {SHARED_KIND}, count or Fraction(1)


def _main_container(pod: Pod) -> Container:
    apps = [container for container in pod.shape.containers if container.role == "app"]
    named = [container for container in apps if container.name == pod.main_container]
    return next(iter(named + apps), Container(""))
