"""What a pod's spec asks of a node."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar

from msgspec import structs

from engine.model.pods import Container, HostPort, PodShape, PodTerm, Spread
from engine.model.selectors import Selector, Toleration
from manifests import values
from manifests.schema.common import LabelSelector, fingerprint
from manifests.schema.pods import (
    Affinity,
    ContainerSpec,
    NodeAffinity,
    PodAffinityTerm,
    PodSpec,
    SpreadConstraint,
    TolerationSpec,
)

Fields = dict[str, Any]  # of a PodShape
Part = TypeVar("Part")


class Shapes:
    """Gives equal specs the same shape, whatever their priority and scheduler."""

    def __init__(self) -> None:
        self._known: dict[bytes, PodShape] = {}
        # Specs share their parts. Each is kept here, so that its id is not given to another.
        self._parts: dict[int, tuple[Fields, object]] = {}

    def of(self, spec: PodSpec) -> PodShape:
        key = fingerprint(
            structs.replace(spec, scheduler_name="", priority=None, priority_class_name="")
        )
        if key not in self._known:
            self._known[key] = self._shape(spec)
        return self._known[key]

    def _once(self, convert: Callable[[Part], Fields], part: Part) -> Fields:
        if id(part) not in self._parts:
            self._parts[id(part)] = convert(part), part
        return self._parts[id(part)][0]

    def _shape(self, spec: PodSpec) -> PodShape:
        """There are thousands of shapes and each uses few fields, so the others are skipped."""
        containers = [_container(c, role_of_init(c)) for c in spec.init_containers]
        containers += [_container(c, "app") for c in spec.containers]
        fields: Fields = {}
        if spec.resources:
            fields["pod_requests"] = values.shared_amounts(spec.resources.requests)
            fields["pod_limits"] = values.shared_amounts(spec.resources.limits)
        if spec.overhead:
            fields["overhead"] = values.shared_amounts(spec.overhead)
        if spec.affinity:
            fields |= self._once(_affinity, spec.affinity)
        if spec.tolerations:
            fields |= self._once(_tolerations, spec.tolerations)
        if spec.volumes:
            claims = (volume.persistent_volume_claim for volume in spec.volumes)
            fields["claims"] = tuple([claim.claim_name for claim in claims if claim])
            fields["ephemeral_claims"] = any(volume.ephemeral for volume in spec.volumes)
        if spec.topology_spread_constraints:
            fields["topology_spread"] = tuple(map(_spread, spec.topology_spread_constraints))
        if spec.scheduling_gates:
            fields["gates"] = tuple(gate.name for gate in spec.scheduling_gates)
        return PodShape(
            containers=tuple(containers),
            node_selector=spec.node_selector,
            host_ports=tuple(_host_ports(spec)),
            resource_claims=bool(spec.resource_claims),
            never_preempts=spec.preemption_policy == "Never",
            deadline_seconds=spec.active_deadline_seconds,
            **fields,
        )


def role_of_init(container: ContainerSpec) -> Literal["sidecar", "init"]:
    return "sidecar" if container.restart_policy == "Always" else "init"


def _affinity(affinity: Affinity) -> Fields:
    nodes = affinity.node_affinity or NodeAffinity()
    preferred = (values.node_term(term.preference, term.weight) for term in nodes.preferred)
    return {
        "required_terms": values.node_terms(nodes.required),
        "preferred_terms": tuple(preferred),
        "pod_terms": tuple(_pod_terms(affinity)),
    }


def _tolerations(specs: tuple[TolerationSpec, ...]) -> Fields:
    return {"tolerations": tuple(Toleration(t.key, t.operator, t.value, t.effect) for t in specs)}


def _host_ports(spec: PodSpec) -> Iterator[HostPort]:
    for container in spec.init_containers + spec.containers:
        for port in container.ports:
            lasts = container in spec.containers or role_of_init(container) == "sidecar"
            if port.host_port > 0 and lasts:
                yield HostPort(
                    port.host_port, port.protocol or "TCP", port.host_ip or HostPort(0).ip
                )


def _container(spec: ContainerSpec, role: Literal["app", "sidecar", "init"]) -> Container:
    requests = values.shared_amounts(spec.resources.requests if spec.resources else {})
    resized = None if spec.resized is None else values.amounts(spec.resized)
    limits = values.shared_amounts(spec.resources.limits if spec.resources else {})
    return Container(spec.name, requests, role, spec.image, resized, limits)


def _pod_terms(affinity: Affinity) -> Iterator[PodTerm]:
    for anti, terms in ((False, affinity.pod_affinity), (True, affinity.pod_anti_affinity)):
        if terms is not None:
            for term in terms.required:
                yield _pod_term(term, None, anti=anti)
            for weighted in terms.preferred:
                yield _pod_term(weighted.pod_affinity_term, weighted.weight, anti=anti)


def _pod_term(term: PodAffinityTerm, weight: int | None, *, anti: bool) -> PodTerm:
    return PodTerm(
        _selector(term.label_selector),
        term.topology_key,
        anti=anti,
        required=weight is None,
        weight=weight or 0,
        namespaces=term.namespaces,
        namespace_selector=_selector(term.namespace_selector),
        match_label_keys=term.match_label_keys,
        mismatch_label_keys=term.mismatch_label_keys,
    )


def _spread(constraint: SpreadConstraint) -> Spread:
    return Spread(
        _selector(constraint.label_selector),
        constraint.topology_key,
        max_skew=constraint.max_skew,
        required=constraint.when_unsatisfiable != "ScheduleAnyway",
        min_domains=constraint.min_domains or 1,
        honors_affinity=constraint.node_affinity_policy != "Ignore",
        honors_taints=constraint.node_taints_policy == "Honor",
        match_label_keys=constraint.match_label_keys,
    )


def _selector(labels: LabelSelector | None) -> Selector | None:
    return None if labels is None else values.selector(labels)
