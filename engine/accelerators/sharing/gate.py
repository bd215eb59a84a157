"""Sharing consent in a snapshot: the room for guests, and who keeps them out."""

from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

from engine.accelerators.convert import Converter
from engine.accelerators.devices import ZERO, number
from engine.accelerators.sharing.consent import Consents, describe_consent
from engine.accelerators.sharing.guest_devices import GuestDevices, guest_devices
from engine.model.inventory import NodeSharing, SharingHolder
from engine.model.pods import Pod
from engine.model.policy import Policy
from engine.model.quantity import Resources
from engine.model.reasons import MAX_HOLDERS, Holder, SharingConsent
from engine.model.requests import pod_request
from engine.model.snapshot import Snapshot


class ConsentGate:
    def __init__(self, snapshot: Snapshot, policy: Policy, converter: Converter) -> None:
        self._converter = converter
        self.most_holders = MAX_HOLDERS
        self._names = policy.shared_names
        self._nodes = {
            node.name: node
            for name in self._names
            for node in snapshot.nodes
            if name in node.allocatable
        }
        self._pods: dict[str, list[Pod]] = defaultdict(list)
        self._by_node: dict[str, GuestDevices] = {}
        self._consents = Consents(snapshot, policy)
        for pod in snapshot.pods if self._nodes else ():
            if pod.node in self._nodes and pod.holds_room:
                self._pods[pod.node].append(pod)

    def move(self, pod: Pod, node_name: str, sign: int) -> None:
        """The cycle places a pod (1) or takes that back (-1). A victim stays until it is gone."""
        if node_name in self._nodes and not pod.node:
            pods = self._pods[node_name]
            (pods.append if sign > 0 else pods.remove)(pod)
            self._by_node.pop(node_name, None)

    def room(self, node_name: str) -> Resources:
        """How much of each shared name is open to new guests."""
        if node_name not in self._nodes:
            return {}
        shared = self._guest_devices(node_name)
        # Where nothing is closed, a lack of room is Volcano's to judge, and perhaps to preempt for.
        return shared.room if shared.closed else self._nodes[node_name].allocatable

    def refusal(self, pod: Pod, node_names: Iterable[str]) -> SharingConsent:
        request = pod_request(pod.shape)
        nodes = [self._guest_devices(name) for name in node_names if name in self._nodes]
        most = {
            name: max([ZERO, *(shared.room.get(name, ZERO) for shared in nodes)])
            for name in self._names
            if request.get(name)
        }
        resource = min(most, key=lambda name: most[name] / request[name])
        refusing: dict[tuple[str, str], int] = defaultdict(int)
        for shared in nodes:
            for holder, devices, consent in shared.holdings:
                if not consent.consents:
                    refusing[self._job(holder), self._consents.workload(holder)] += devices
        largest = sorted(refusing.items(), key=lambda item: (-item[1], item[0]))
        return SharingConsent(
            resource=resource,
            requested=number(request[resource]),
            available=number(most[resource]),
            holders=tuple(Holder(*who, devices) for who, devices in largest[: self.most_holders]),
            more_holders=max(0, len(largest) - self.most_holders),
        )

    def report(self) -> tuple[NodeSharing, ...]:
        """Every node that offers a shared name."""
        return tuple(self._report(name) for name in sorted(self._nodes))

    def _report(self, node_name: str) -> NodeSharing:
        shared = self._guest_devices(node_name)
        held = min(shared.devices, Fraction(sum(h.devices for h in shared.holdings)))
        return NodeSharing(
            node=node_name,
            devices=number(shared.devices),
            free=number(shared.devices - held),
            shareable=number(held - shared.closed),
            closed=number(shared.closed),
            room={name: number(amount) for name, amount in shared.room.items()},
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
                for pod, devices, consent in shared.holdings
            ),
        )

    def _job(self, pod: Pod) -> str:
        group = self._consents.group(pod)
        return group.key if group else pod.key

    def _guest_devices(self, node_name: str) -> GuestDevices:
        if node_name not in self._by_node:
            self._by_node[node_name] = guest_devices(
                self._nodes[node_name],
                self._pods[node_name],
                self._names,
                self._converter,
                self._consents.of,
            )
        return self._by_node[node_name]
