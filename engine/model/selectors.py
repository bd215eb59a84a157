"""Label selectors, node selector terms, taints and tolerations, as Kubernetes matches them."""

import re
from collections.abc import Iterable, Mapping

from msgspec import Struct

Labels = Mapping[str, str]

_INTEGER = re.compile(r"[+-]?[0-9]{1,63}")
_SIGNS = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}


def _is_int64(text: str) -> bool:
    return _INTEGER.fullmatch(text) is not None and -(2**63) <= int(text) < 2**63


class Requirement(Struct, frozen=True):
    """One match expression. A `matchLabels` entry is `In` with one value."""

    key: str
    operator: str
    values: tuple[str, ...] = ()

    def matches(self, labels: Labels) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and len(self.values) == 1:
                if not (_is_int64(value) and _is_int64(self.values[0])):
                    return False
                difference = int(value) - int(self.values[0])
                return difference > 0 if self.operator == "Gt" else difference < 0
            case _:
                return False


Selector = tuple[Requirement, ...]


def selects(selector: Selector, labels: Labels) -> bool:
    return all(requirement.matches(labels) for requirement in selector)


def selector_text(selector: Selector | None) -> str:
    """As `kubectl -l` takes it."""
    if not selector:
        return "no labelSelector" if selector is None else "any labels"
    return ",".join(map(_requirement_text, selector))


def _requirement_text(requirement: Requirement) -> str:
    key, operator, values = requirement.key, requirement.operator, requirement.values
    if not values:
        return f"!{key}" if operator == "DoesNotExist" else key
    if len(values) == 1 and operator in _SIGNS:
        return f"{key}{_SIGNS[operator]}{values[0]}"
    return f"{key} {operator.lower()} ({','.join(values)})"


class NodeTerm(Struct, frozen=True):
    labels: Selector = ()
    fields: Selector = ()
    weight: int = 0  # of a preferred term

    def matches(self, node_name: str, labels: Labels) -> bool:
        if not self.labels and not self.fields:
            return False
        return selects(self.labels, labels) and selects(self.fields, {"metadata.name": node_name})


class Taint(Struct, frozen=True):
    key: str
    value: str = ""
    effect: str = ""

    @property
    def repels(self) -> bool:
        """Whether it keeps off the pods that do not tolerate it, and is no mere preference."""
        return self.effect in ("NoSchedule", "NoExecute")


class Toleration(Struct, frozen=True):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        if self.operator in ("", "Equal"):
            return self.value == taint.value
        return self.operator == "Exists"


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(toleration.tolerates(taint) for toleration in tolerations)
