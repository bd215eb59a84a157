"""Small parts of objects as engine values."""

import re
from datetime import datetime
from fractions import Fraction
from functools import lru_cache

from engine.model.pods import OwnerRef
from engine.model.quantity import Resources, parse_quantity
from engine.model.selectors import NodeTerm, Requirement, Selector
from manifests.schema.common import (
    Annotations,
    Expression,
    LabelSelector,
    NodeSelector,
    NodeSelectorTerm,
    OwnerReference,
    Quantities,
    Quantity,
)

_LAST_SECOND = 2.0**37  # in the year 6325; near 9999, a time could not be written again


def seconds(time: datetime | None, default: float = 0.0) -> float:
    if time is None:
        return default
    stamp = time.timestamp()
    return stamp if 0 <= stamp <= _LAST_SECOND else min(max(stamp, 0.0), _LAST_SECOND)


def amounts(quantities: Quantities) -> dict[str, Fraction]:
    # As a plain string, the text is already in the cache that reading it filled.
    return {name: parse_quantity(str(text)) for name, text in quantities.items()}


def shared_amounts(quantities: Quantities) -> Resources:
    """Equal quantities give one mapping, by which the engine works out each only once."""
    return _amounts_of(tuple(quantities.items()))


@lru_cache(maxsize=32768)
def _amounts_of(items: tuple[tuple[str, Quantity], ...]) -> Resources:
    return amounts(dict(items))


def int32(text: str) -> int | None:
    """An annotation's number, as Go parses it."""
    if re.fullmatch(r"[+-]?[0-9]{1,30}", text) and -(2**31) <= int(text) < 2**31:
        return int(text)
    return None


def owner(references: tuple[OwnerReference, ...]) -> OwnerRef | None:
    """The controller, or else the first owner."""
    if not references:
        return None
    chosen = references[0]
    if not chosen.controller:
        chosen = next((reference for reference in references if reference.controller), chosen)
    return OwnerRef(chosen.api_version, chosen.kind, chosen.name, chosen.uid)


def sla_waiting_times(annotations: Annotations) -> tuple[str, ...]:
    if annotations.sla is None and annotations.bare_sla is None:
        return ()
    return tuple(time for time in (annotations.sla, annotations.bare_sla) if time is not None)


def selector(labels: LabelSelector) -> Selector:
    exact = (Requirement(key, "In", (value,)) for key, value in sorted(labels.match_labels.items()))
    return (*exact, *_requirements(labels.match_expressions))


def node_term(term: NodeSelectorTerm, weight: int = 0) -> NodeTerm:
    return NodeTerm(_requirements(term.match_expressions), _requirements(term.match_fields), weight)


def node_terms(required: NodeSelector | None) -> tuple[NodeTerm, ...] | None:
    return None if required is None else tuple(map(node_term, required.node_selector_terms))


def _requirements(expressions: tuple[Expression, ...]) -> Selector:
    return tuple(Requirement(e.key, e.operator, e.values) for e in expressions)
