"""Asking for less in each pod. That lies in an owner's lists, so it is a hint and not a change."""

import math
from collections.abc import Mapping
from fractions import Fraction

from msgspec import structs

from engine.amounts import humanise
from engine.fixes.prover import Prover
from engine.pods import Container, Pod, PodShape
from engine.quantity import is_bytes
from engine.reasons import NeverFits, NoNodeFits, Shortfall
from engine.requests import pod_request


def smaller_pods(prover: Prover) -> list[str]:
    baseline = prover.baseline
    group, pods = baseline.group, baseline.pods
    reason = next(
        (
            reason
            for reason in baseline.job.reasons
            if isinstance(reason, Shortfall | NoNodeFits | NeverFits) and reason.resource
        ),
        None,
    )
    if not reason or not reason.resource or not reason.requested or any(p.node for p in pods):
        return []
    resource = reason.resource
    requests = {pod.shape: pod_request(pod.shape) for pod in pods}
    largest = max((request.get(resource, 0) for request in requests.values()), default=0)
    unit = 2**20 if is_bytes(resource) else Fraction(1, 10) if resource == "cpu" else 1
    part = (reason.available or 0) / reason.requested
    most = Fraction(math.floor(round(float(largest) * part / unit, 6)) * unit)
    if not 0 < most < largest:
        return []
    shapes = {shape: _capped(shape, request, resource, most) for shape, request in requests.items()}
    minimum = group.min_resources and {
        name: amount * most / largest if name.removeprefix("requests.") == resource else amount
        for name, amount in group.min_resources.items()
    }
    snapshot, own = baseline.snapshot, set(map(id, pods))
    smaller = structs.replace(
        snapshot,
        groups=tuple(
            structs.replace(g, min_resources=minimum) if g is group else g for g in snapshot.groups
        ),
        pods=(*(pod for pod in snapshot.pods if id(pod) not in own), *_reshaped(pods, shapes)),
    )
    if not prover.evaluate(smaller, baseline.policy).solved:
        return []
    return [f"It would start now if no pod asked for more than {humanise(resource, float(most))}."]


def _capped(
    shape: PodShape, request: Mapping[str, Fraction], resource: str, most: Fraction
) -> PodShape:
    if request.get(resource, 0) <= most:
        return shape
    container = Container("main", {**request, resource: most})
    return structs.replace(shape, containers=(container,), pod_requests={}, overhead={})


def _reshaped(pods: list[Pod], shapes: Mapping[PodShape, PodShape]) -> list[Pod]:
    return [structs.replace(pod, shape=shapes[pod.shape]) for pod in pods]
