"""What a policy cannot mean as it is written. Each `_problem` says why, or is empty."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from engine.accelerators import model_words
from engine.model.policy import Policy
from engine.volcano import LIMITS
from manifests.errors import InputError
from manifests.names import LABEL_VALUE, RESOURCE_NAME

_MAX_MODEL_NAME = 63  # a label's value
_MAX_PRICES = 200
_MAX_PRICE = 10**9


def check_names(policy: Policy, source: str) -> None:
    """Nothing else checks a file that a command is given, and a misspelt name matches nothing."""
    places = {"shared_names": policy.shared_names} | {
        f"queues.{name}.{field}": getattr(queue, field)
        for name, queue in policy.queues.items()
        for field in LIMITS
    }
    for place, names in places.items():
        for name in names:
            if not RESOURCE_NAME.match(name):
                problem = f"{name!r} is unlike resource names such as cpu or nvidia.com/gpu"
                raise InputError(problem, source, field=place)
    for name, queue in policy.queues.items():
        if problem := model_caps_problem(queue.model_caps):
            raise InputError(problem, source, field=f"queues.{name}.model_caps")
        if problem := node_groups_problem(queue.node_groups):
            raise InputError(problem, source, field=f"queues.{name}.node_groups")


def model_caps_problem(caps: Mapping[str, Fraction]) -> str:
    if problem := _models_problem(caps, "a model, such as H100"):
        return problem
    return next((f"the cap on {name} must not be negative" for name in caps if caps[name] < 0), "")


def prices_problem(prices: Mapping[str, Fraction]) -> str:
    if len(prices) > _MAX_PRICES:
        return f"more than the limit of {_MAX_PRICES} prices"
    if problem := _models_problem(prices, "a model or a kind, such as H100 or GPU"):
        return problem
    for name, price in prices.items():
        if not 0 <= price <= _MAX_PRICE:
            return f"the price of {name} must be from 0 to {_MAX_PRICE:,}"
    return ""


def _models_problem(names: Iterable[str], expected: str) -> str:
    seen: dict[frozenset[str], str] = {}
    for name in names:
        words = model_words(name)
        if not words or len(name) > _MAX_MODEL_NAME or not name.isprintable():
            return f"{name[:_MAX_MODEL_NAME]!r} is not the name of {expected}"
        if seen.setdefault(words, name) != name:
            return f"{seen[words]} and {name} name the same model"
    return ""


def node_groups_problem(lists: Mapping[str, Sequence[str]]) -> str:
    for group in (group for groups in lists.values() for group in groups):
        if not group or not LABEL_VALUE.match(group):
            return f"{group[:80]!r} cannot be the value of a node's label"
    return ""
