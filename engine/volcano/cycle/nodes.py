"""The room on every node while a cycle runs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
from msgspec import structs

from engine.model.pods import HostPort, Pod, Slice
from engine.model.selectors import Taint, Toleration, tolerated
from engine.model.snapshot import Node
from engine.volcano.cycle.demands import BALANCED_DEVICE
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.node_labels import NodeLabels
from engine.volcano.cycle.vectors import (
    ATTACHMENTS,
    CPU,
    MEMORY,
    Dimensions,
    Floats,
    Items,
    Mask,
    Sparse,
    with_room,
)

_PASSING_TAINTS = "node.kubernetes.io/"
_OVERSUBSCRIPTION = {
    CPU: "volcano.sh/oversubscription-cpu",
    MEMORY: "volcano.sh/oversubscription-memory",
}


class Nodes:
    """Nodes are numbered in the order of their names.

    Single nodes are read from lists, which is fastest in Python. The matrices mirror them,
    for questions about all nodes at once.
    """

    def __init__(self, nodes: Sequence[Node], dims: Dimensions) -> None:
        self.nodes = sorted(nodes, key=lambda node: node.name)
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        distinct = {id(node.allocatable): node.allocatable for node in nodes}
        offered = {key: dims.sparse(resources) for key, resources in distinct.items()}
        dense = {key: dims.dense(amounts) for key, amounts in offered.items()}
        # Kubernetes' plugins do not know of oversubscription.
        self.reported = [dense[id(node.allocatable)] for node in self.nodes]
        self.allocatable_matrix: Floats = np.array(self.reported).reshape(-1, len(dims))
        self.reported_rows: Floats = self.allocatable_matrix.T.copy()
        for index, node in enumerate(self.nodes):
            for dim, annotation in _OVERSUBSCRIPTION.items():
                if annotation in node.annotations:
                    with suppress(ValueError):
                        self.allocatable_matrix[index, dim] += int(node.annotations[annotation])
        present = {CPU, MEMORY}.union(*offered.values())
        for driver in dims.drivers():
            present.add(dim := dims.index[ATTACHMENTS + driver])
            for index, node in enumerate(self.nodes):
                if driver in node.volume_limits:
                    self.allocatable_matrix[index, dim] = node.volume_limits[driver]
        self.allocatable_rows: Floats = np.ascontiguousarray(self.allocatable_matrix.T)
        self.allocatable: list[list[float]] = self.allocatable_matrix.tolist()
        sums = self.allocatable_matrix.sum(axis=0).tolist()
        self.total: Sparse = {dim: sums[dim] for dim in sorted(present)}
        self.device_dim = dims.index.get(BALANCED_DEVICE)
        self.ports: defaultdict[int, list[HostPort]] = defaultdict(list)
        self.changes: list[int] = []
        self.labels = NodeLabels(self.nodes)
        self.slices: dict[Task, tuple[Slice, ...]] = {}  # the cards that a placement names
        self.watchers: list[Callable[[Task, int], None]] = []  # told of each `show`
        self._tolerating: dict[Hashable, Mask] = {}

    def __len__(self) -> int:
        return len(self.nodes)

    def occupy(self, used: Floats, terminating: Floats, footprints: Floats) -> None:
        """Start from the pods of the snapshot, summed by node."""
        idle = self.allocatable_matrix - used
        self.used_total: list[float] = used.sum(axis=0).tolist()
        self.idle: list[list[float]] = idle.tolist()
        self.future: list[list[float]] = (idle + terminating).tolist()
        self.future_matrix: Floats = np.ascontiguousarray((idle + terminating).T)
        self.idle_matrix: Floats = np.ascontiguousarray(idle.T)
        self.view: list[list[float]] = footprints.tolist()
        self.view_matrix: Floats = np.ascontiguousarray(footprints.T)
        self.awaits_room = bool(terminating.any())

    def take(self, task: Task, sign: int, *, now: bool) -> None:
        """Take (1) or give back (-1) the task's room: future room, and with `now` idle room too."""
        node = task.node
        idle, future = self.idle[node], self.future[node]
        for dim, amount in task.demand.items:
            self.future_matrix[dim, node] = future[dim] = future[dim] - sign * amount
            if now:
                self.idle_matrix[dim, node] = idle[dim] = idle[dim] - sign * amount
        self.awaits_room |= not now
        self.changes.append(node)

    def show(self, task: Task, sign: int) -> None:
        """Add the task to the view of Kubernetes' plugins (1), or drop it (-1)."""
        node = task.node
        view = self.view[node]
        for column, amount in enumerate(task.demand.footprint):
            self.view_matrix[column, node] = view[column] = view[column] + sign * amount
        for port in task.pod.shape.host_ports:
            if sign > 0:
                self.ports[node].append(port)
            else:
                self.ports[node].remove(port)
        for watcher in self.watchers:
            watcher(task, sign)

    def bound(self, task: Task) -> Pod:
        """The task's pod once it is bound to its node and cards."""
        name = self.nodes[task.node].name
        return structs.replace(task.pod, node=name, slices=self.slices.get(task, ()))

    def tolerating(self, tolerations: tuple[Toleration, ...], *, lasting: bool = False) -> Mask:
        """With `lasting`, the taints for a node's passing troubles do not count."""
        if (tolerations, lasting) not in self._tolerating:
            mask = np.ones(len(self), dtype=np.bool_)
            for taint, nodes in self.tainted.items():
                passing = lasting and taint.key.startswith(_PASSING_TAINTS)
                if taint.repels and not passing and not tolerated(taint, tolerations):
                    mask[nodes] = False
            self._tolerating[tolerations, lasting] = mask
        return self._tolerating[tolerations, lasting]

    @cached_property
    def tainted(self) -> dict[Taint, list[int]]:
        tainted = defaultdict(list)
        for index, node in enumerate(self.nodes):
            for taint in node.taints:
                tainted[taint].append(index)
        return tainted

    def with_future_room(self, items: Items) -> Mask:
        return with_room(self.future_matrix, items)

    def with_idle_room(self, items: Items) -> Mask:
        return with_room(self.idle_matrix, items)

    def ports_free(self, node: int, wanted: Sequence[HostPort]) -> bool:
        return not any(_clash(port, used) for port in wanted for used in self.ports.get(node, ()))


def _clash(one: HostPort, other: HostPort) -> bool:
    anywhere = HostPort(0).ip in (one.ip, other.ip)
    same_port = (one.port, one.protocol) == (other.port, other.protocol)
    return same_port and (anywhere or one.ip == other.ip)
