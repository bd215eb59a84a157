"""Changes to the job's own pods. They lie in an owner's lists, so they are proved hints only."""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

from msgspec import structs

from engine.fixes.hints.shapes import changed_snapshot, would_go
from engine.fixes.jobs import over_reserved
from engine.fixes.prover import Prover
from engine.fixes.situation import Situation
from engine.model.pods import Container, PodShape
from engine.model.quantity import Resources, is_bytes
from engine.model.quota_names import request_of, resource_of
from engine.model.quotas import pod_limits
from engine.model.reasons import NeverFits, NoNodeFits, Shortfall
from engine.model.reasons.mistakes import NearName
from engine.model.requests import pod_request
from engine.model.selectors import Requirement, Toleration, tolerated
from engine.simulation.assumed import RESERVED_TAINTS
from engine.text.amounts import humanise
from engine.text.phrases import listed
from engine.text.reasons import describe


def meant_names(prover: Prover) -> list[str]:
    """Whether the names that nodes have, in place of those that none has, would start the job."""
    baseline = prover.baseline
    names = baseline.reasons(NearName)
    if not names:
        return []
    resources = {name.asked: name.nearest for name in names if name.subject == "resource"}
    minimum = {
        name.replace(plain := resource_of(name), resources.get(plain, plain)): amount
        for name, amount in (baseline.group.min_resources or {}).items()
    }
    shapes = {pod.shape: _corrected(pod.shape, names, resources) for pod in baseline.pods}
    after = _with_shapes(prover, shapes, minimum)
    change = listed([f"{name.nearest} in place of {name.asked}" for name in names])
    if after.solved:
        return [f"It would start now if its pods asked for {change}."]
    if after.job.can_never_run or not after.job.reasons:
        return []
    return [f"With {change} it could run, but not yet. {describe(after.job.reasons[0])}"]


def _corrected(shape: PodShape, names: list[NearName], resources: Mapping[str, str]) -> PodShape:
    keys = {name.asked: name.nearest for name in names if name.subject == "label"}
    values = {(n.label, n.asked): n.nearest for n in names if n.subject == "label-value"}

    def requirement(old: Requirement) -> Requirement:
        meant = tuple(values.get((old.key, value), value) for value in old.values)
        return Requirement(keys.get(old.key, old.key), old.operator, meant)

    return structs.replace(
        shape,
        containers=tuple(
            structs.replace(c, requests={resources.get(n, n): a for n, a in c.requests.items()})
            for c in shape.containers
        ),
        node_selector={
            keys.get(key, key): values.get((key, value), value)
            for key, value in shape.node_selector.items()
        },
        required_terms=shape.required_terms
        and tuple(
            structs.replace(term, labels=tuple(map(requirement, term.labels)))
            for term in shape.required_terms
        ),
    )


def other_nodes(prover: Prover) -> Iterator[str]:
    """Nodes that have room, and that the pods keep off themselves."""
    baseline = prover.baseline
    causes = {count.cause for miss in baseline.reasons(NoNodeFits) for count in miss.causes}
    causes |= {count.cause for never in baseline.reasons(NeverFits) for count in never.kept_off}
    shapes = {pod.shape for pod in baseline.pods if not pod.node}
    if "taint" in causes:
        taints = {t for node in baseline.snapshot.nodes for t in node.taints}
        keys = sorted({t.key for t in taints if not t.key.startswith(RESERVED_TAINTS)})
        more = tuple(Toleration(key, "Exists") for key in keys)
        tolerant = {s: structs.replace(s, tolerations=s.tolerations + more) for s in shapes}
        if (
            keys
            and (after := _with_shapes(prover, tolerant)).solved
            and (needed := _taints_met(baseline, after))
        ):
            yield f"{would_go(baseline)} if its pods tolerated {listed(needed)}."
            return
    if "selector" in causes:
        free = {s: structs.replace(s, node_selector={}, required_terms=None) for s in shapes}
        if _with_shapes(prover, free).solved:
            yield f"{would_go(baseline)} without its pods' nodeSelector and required nodeAffinity."


def _taints_met(before: Situation, after: Situation) -> list[str]:
    """The taints of the nodes that the job then gets, where its pods lack a toleration."""
    nodes = {node.name: node for node in after.snapshot.nodes}
    placements = after.decisions.placements
    return sorted(
        {
            f"{taint.key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
            for pod in before.pods
            if pod.key in placements
            for taint in nodes[placements[pod.key]].taints
            if taint.repels and not tolerated(taint, pod.shape.tolerations)
        }
    )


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
    resource = request_of(reason.resource)
    requests = {pod.shape: pod_request(pod.shape) for pod in pods}
    largest = max((request.get(resource, 0) for request in requests.values()), default=0)
    unit = 2**20 if is_bytes(resource) else Fraction(1, 10) if resource == "cpu" else 1
    part = (reason.available or 0) / reason.requested
    most = Fraction(math.floor(round(float(largest) * part / unit, 6)) * unit)
    if not 0 < most < largest:
        return []
    shapes = {shape: _capped(shape, request, resource, most) for shape, request in requests.items()}
    minimum = group.min_resources and {
        name: amount * most / largest if request_of(name) == resource else amount
        for name, amount in group.min_resources.items()
    }
    if over_reserved(group, pods) or not _with_shapes(prover, shapes, minimum).solved:
        return []
    # An owner's controller works minResources out from the pods.
    also = ", and its minResources were cut to match" if minimum and not group.owner else ""
    size = humanise(resource, float(most))
    return [f"It would start now if no pod asked for more than {size}{also}."]


def _capped(
    shape: PodShape, request: Mapping[str, Fraction], resource: str, most: Fraction
) -> PodShape:
    if request.get(resource, 0) <= most:
        return shape
    # A quota also counts the limits, which stay.
    container = Container("main", {**request, resource: most}, limits=pod_limits(shape))
    return structs.replace(
        shape, containers=(container,), pod_requests={}, pod_limits={}, overhead={}
    )


def _with_shapes(
    prover: Prover, shapes: Mapping[PodShape, PodShape], minimum: Resources | None = None
) -> Situation:
    baseline = prover.baseline
    return prover.evaluate(changed_snapshot(baseline, shapes, minimum), baseline.policy)
