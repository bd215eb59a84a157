"""The parts of Volcano's request bodies that are read.

Its own vectors are in thousandths and summed over containers. So amounts come from the whole
objects that it sends along, which are read as a sync reads them.
"""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct, field

from engine.model.pods import Pod
from engine.model.snapshot import Node
from manifests import values
from manifests.schema.cluster import GroupObject, NodeObject
from manifests.schema.common import read_quantity
from manifests.schema.pods import PodObject
from manifests.values.pods import pod_values
from manifests.values.shapes import Shapes

Name = Annotated[str, Meta(max_length=253, pattern=r"^[^\x00]*$")]


class Vector(Struct, rename="pascal"):
    scalar_resources: dict[str, float] | None = None


class Task(Struct, rename="pascal"):
    pod: Raw  # decoded only if it matters
    resreq: Vector = field(default_factory=Vector)
    node_name: Name = ""
    status: int = 0

    @property
    def names(self) -> Iterable[str]:
        return self.resreq.scalar_resources or ()


class Job(Struct, rename="pascal"):
    queue: Name
    pod_group: GroupObject
    tasks: dict[str, Task] | None = None


class NodeInfo(Struct, rename="pascal"):
    node: NodeObject
    tasks: dict[str, Task] | None = None


class JobRequest(Struct):
    job: Job

    def __post_init__(self) -> None:
        metadata = self.job.pod_group.metadata
        msgspec.convert([metadata.uid, metadata.namespace, metadata.name], list[Name])


class PredicateRequest(Struct):
    task: Task
    node: NodeInfo

    def __post_init__(self) -> None:
        msgspec.convert(self.node.node.metadata.name, Name)


class EventRequest(Struct):
    task: Task | None = None


class OtherRequest(Struct):
    """Any JSON object."""


def decoder(body: type) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(body, dec_hook=read_quantity)


_POD = decoder(PodObject)


def pods_of(tasks: Iterable[Task], shapes: Shapes) -> list[Pod]:
    objects = [_POD.decode(task.pod) for task in tasks]
    for item in objects:
        # Or pods that are alike would have a shape for each node.
        item.node, item.spec.node_name = item.spec.node_name, ""
    return pod_values(objects, shapes)


def pod_of(task: Task, shapes: Shapes) -> Pod:
    """One whose names may go to the database."""
    (pod,) = pods_of([task], shapes)
    msgspec.convert([pod.uid, pod.namespace, pod.group], list[Name])
    return pod


def node_of(item: NodeObject) -> Node:
    return Node(
        item.metadata.name,
        values.amounts(item.status.allocatable),
        values.amounts(item.status.capacity),
        item.metadata.labels,
        item.metadata.annotations,
    )
