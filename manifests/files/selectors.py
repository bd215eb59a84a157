"""Label selectors as `kubectl -l` takes them."""

import re
from collections.abc import Sequence

from engine.model.selectors import Requirement, Selector, selector_text
from manifests.errors import InputError

_MAX_LENGTH = 2000
_KEY, _VALUE = r"(?P<key>[\w./-]+)", r"[\w.-]*"
_REQUIREMENTS = (
    re.compile(rf"(?P<operator>!?)\s*{_KEY}(?P<values>)"),
    re.compile(rf"{_KEY}\s*(?P<operator>==?|!=|<|>)\s*(?P<values>{_VALUE})"),
    re.compile(rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>[\w.\s,-]+)\)"),
)
_OPERATORS = {"": "Exists", "!": "DoesNotExist", "<": "Lt", ">": "Gt"}
_OPERATORS |= {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn"}


def parse_selector(text: str) -> Selector:
    """An empty one would match every node, and is refused."""
    requirements = []
    for part in re.split(r",(?![^()]*\))", text[:_MAX_LENGTH]):
        match = next(filter(None, (form.fullmatch(part.strip()) for form in _REQUIREMENTS)), None)
        if match is None or len(text) > _MAX_LENGTH:
            raise InputError("not a label selector such as pool=a100 or `zone in (a,b)`")
        operator = match["operator"]
        values = () if operator in ("", "!") else map(str.strip, match["values"].split(","))
        requirements.append(Requirement(match["key"], _OPERATORS[operator], tuple(values)))
    return tuple(requirements)


def selectors_text(selectors: Sequence[Selector]) -> str:
    """With "or" between them."""
    return " or ".join(map(selector_text, selectors))
