"""A pod's request as the cycle uses it, worked out once for all pods that ask the same."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from engine.model.pods import PodShape, combine_containers
from engine.model.quantity import Resources
from engine.model.requests import pod_request
from engine.volcano.cycle.vectors import (
    ATTACHMENTS,
    CPU,
    MEMORY,
    PODS,
    Dimensions,
    Floats,
    Request,
    Sparse,
)
from engine.volcano.releases import Release

# The one vendor's name that Volcano itself fixes, in its balanced score.
BALANCED_DEVICE = "nvidia.com/gpu"
# What Kubernetes' least and most requested scores assume for a container that names none.
_SCORE_DEFAULTS = {"cpu": Fraction(1, 10), "memory": Fraction(200 * 2**20)}

# A pod in the view of Kubernetes' plugins: 1, cpu, memory, devices, padded cpu, padded memory.
Footprint = tuple[float, float, float, float, float, float]


class Demand(Request, eq=False):
    index: int
    footprint: Footprint  # once it is on a node
    scored: Footprint  # while nodes are scored for it


def group_by_request(shapes: Iterable[PodShape]) -> list[list[PodShape]]:
    """Shapes that differ only in what does not count here, such as their images, go together."""
    groups: dict[object, list[PodShape]] = {}
    for shape in shapes:
        containers = tuple([(part.role, id(part.held)) for part in shape.containers])
        extras = (id(shape.pod_requests), id(shape.overhead))
        drivers = tuple([volume.driver for volume in shape.attachments])
        key = (containers, extras if shape.pod_requests or shape.overhead else None, drivers)
        groups.setdefault(key, []).append(shape)
    return list(groups.values())


def requested_names(shape: PodShape) -> Iterator[str]:
    for container in shape.containers:
        yield from container.held
    yield from shape.pod_requests
    yield from shape.overhead
    for volume in shape.attachments:
        yield ATTACHMENTS + volume.driver


def _scheduled_request(shape: PodShape, release: Release) -> dict[str, Fraction]:
    """As the release adds it up."""
    if not release.ignores_pod_level_requests:
        return pod_request(shape)
    parts: list[tuple[str, Resources]] = [
        (
            "init" if container.role == "sidecar" and release.ignores_sidecars else container.role,
            container.requests if release.ignores_resizes else container.held,
        )
        for container in shape.containers
    ]
    return combine_containers([*parts, ("app", shape.overhead)])


def _is_plain(shape: PodShape) -> bool:
    """Whether its request is just that of its one container, as it is for most."""
    only = shape.containers[0] if len(shape.containers) == 1 else None
    return bool(only and only.resized is None and not (shape.pod_requests or shape.overhead))


class Demands:
    def __init__(self, groups: list[list[PodShape]], dims: Dimensions, release: Release) -> None:
        self._dims, self._release = dims, release
        self.of: dict[PodShape, Demand] = {}
        distinct: dict[object, Demand] = {}
        for shapes in groups:
            shape = shapes[0]
            pod_level = release.views_pod_level_requests
            if _is_plain(shape):
                viewed = dims.sparse(shape.containers[0].requests)
                amounts = dict(viewed)
            else:
                viewed = dims.sparse(pod_request(shape, pod_level=pod_level))
                amounts = dims.sparse(_scheduled_request(shape, release))
            footprint = scored = self._footprint(shape, viewed, pod_level=pod_level)
            if shape.pod_requests and not release.scores_pod_level_requests:
                plain = dims.sparse(pod_request(shape, pod_level=False))
                scored = self._footprint(shape, plain, pod_level=False)
            amounts[PODS] = 1.0
            for volume in shape.attachments:
                dim = dims.index[ATTACHMENTS + volume.driver]
                amounts[dim] = amounts.get(dim, 0.0) + 1
            request = dims.request(amounts)
            new = Demand(
                request.items, request.asked, request.dense, len(distinct), footprint, scored
            )
            demand = distinct.setdefault((request.items, footprint, scored), new)
            for alike in shapes:
                self.of[alike] = demand
        demands = distinct.values()
        self.requests: Floats = np.array([d.dense for d in demands]).reshape(-1, len(dims))
        self.footprints: Floats = np.array([d.footprint for d in demands]).reshape(-1, 6)

    def asked_by(self, shape: PodShape) -> Demand:
        """Also for a guessed pod, which is asked about though only a later cycle has it."""
        return self.of.get(shape) or Demands([[shape]], self._dims, self._release).of[shape]

    def _footprint(self, shape: PodShape, plain: Sparse, *, pod_level: bool) -> Footprint:
        padded = plain
        for part in shape.containers:
            if not _SCORE_DEFAULTS.keys() <= part.held.keys():
                request = pod_request(shape, defaults=_SCORE_DEFAULTS, pod_level=pod_level)
                padded = self._dims.sparse(request)
                break
        devices = plain.get(self._dims.index.get(BALANCED_DEVICE, -1), 0.0)
        return 1.0, plain[CPU], plain[MEMORY], devices, padded[CPU], padded[MEMORY]
