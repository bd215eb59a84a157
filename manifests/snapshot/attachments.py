"""CSI volumes as Volcano counts them: by driver, on the pods that mount them and on the nodes."""

from collections.abc import Iterable
from itertools import chain

from msgspec import structs

from engine.model.pods import Attachment, Pod, PodShape
from engine.model.results import Finding
from engine.model.snapshot import Node, Snapshot
from engine.model.workloads import Workload
from manifests.objects import Objects
from manifests.scheduler_pod import flag_values
from manifests.schema.cluster import (
    ClaimObject,
    CSINodeObject,
    NodeObject,
    StorageClassObject,
    VolumeObject,
)

_ALWAYS_IGNORED = ("", "rancher.io/local-path", "hostpath.csi.k8s.io")
_NO_LIMIT = 2**31 - 1


def with_attachments(snapshot: Snapshot, objects: Objects) -> tuple[Snapshot, list[Finding]]:
    if not snapshot.claims:
        return snapshot, []
    drivers = _Drivers(objects, snapshot.scheduler.flags)
    if "CSINode" not in snapshot.kinds_read and not objects.of(CSINodeObject):
        return snapshot, _assumed(snapshot, objects, drivers)
    pods = tuple([drivers.attach(pod) if pod.shape.claims else pod for pod in snapshot.pods])
    workloads = tuple(_workload(workload, drivers) for workload in snapshot.workloads)
    nodes = tuple(_node(node, objects, drivers.in_use) for node in snapshot.nodes)
    return structs.replace(snapshot, pods=pods, workloads=workloads, nodes=nodes), []


class _Drivers:
    def __init__(self, objects: Objects, flags: Iterable[str]) -> None:
        self._objects = objects
        listed = (names.split(",") for names in flag_values(flags, "ignored-provisioners"))
        self._ignored = {*_ALWAYS_IGNORED, *chain.from_iterable(listed)}
        self._shapes: dict[tuple[PodShape, str], PodShape] = {}
        self.in_use: set[str] = set()

    def attach(self, pod: Pod) -> Pod:
        key = pod.shape, pod.namespace
        if key not in self._shapes:
            attachments = tuple(
                Attachment(claim, driver)
                for claim in pod.shape.claims
                if (driver := self._of_claim(pod.namespace, claim)) not in self._ignored
            )
            self.in_use.update(attachment.driver for attachment in attachments)
            self._shapes[key] = structs.replace(pod.shape, attachments=attachments)
        return structs.replace(pod, shape=self._shapes[key])

    def _of_claim(self, namespace: str, name: str) -> str:
        claim = self._objects.get(ClaimObject, namespace, name)
        if claim is None:
            return ""
        if volume := self._objects.get(VolumeObject, "", claim.spec.volume_name):
            return volume.spec.csi.driver
        kind = self._objects.get(StorageClassObject, "", claim.spec.storage_class_name)
        return (kind.parameters.driver or kind.provisioner) if kind else ""


def _workload(workload: Workload, drivers: _Drivers) -> Workload:
    templates = tuple(
        structs.replace(template, pod=drivers.attach(template.pod))
        if template.pod.shape.claims
        else template
        for template in workload.templates
    )
    return structs.replace(workload, templates=templates)


def _node(node: Node, objects: Objects, in_use: set[str]) -> Node:
    limits = {}
    if found := objects.get(CSINodeObject, "", node.name):
        for driver in found.spec.drivers or ():
            count = driver.allocatable.count
            limits[driver.name] = _NO_LIMIT if count is None else count
    elif (written := objects.get(NodeObject, "", node.name)) and not written.metadata.uid:
        limits = dict.fromkeys(in_use, _NO_LIMIT)  # a node to come gets its drivers when it joins
    return structs.replace(node, volume_limits=limits)


def _assumed(snapshot: Snapshot, objects: Objects, drivers: _Drivers) -> list[Finding]:
    active = (workload for workload in snapshot.workloads if workload.state == "active")
    templates = (template.pod for workload in active for template in workload.templates)
    unplaced = (pod for pod in snapshot.pods if pod.group and not pod.node)
    mounting = [drivers.attach(pod) for pod in chain(unplaced, templates) if pod.shape.claims]
    # A sync that was refused the kind has said so already.
    if "CSINode" in objects.findings or not (
        drivers.in_use or (mounting and snapshot.lacks_placement)
    ):
        return []
    names = ", ".join(sorted(drivers.in_use)) or "of each volume"
    return [
        Finding(
            code="kind-assumed",
            title="CSINodes were not read",
            message=f"No CSINode objects were read, so every node is taken to have the CSI driver "
            f"{names}. Volcano places no pod on a node that lacks the driver of its volume.",
            remedy="Make the dump with `queuewarden dump`, or add csinodes to the kubectl command.",
            severity="info",
            evidence={"kind": "CSINode"},
        )
    ]
