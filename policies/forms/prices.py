"""Prices as an admin types them: a line for each model."""

import re
from collections.abc import Mapping
from fractions import Fraction

from django.core.exceptions import ValidationError

from manifests.policy_file.checks import prices_problem
from policies.models.queues import cap_text

_LINE = re.compile(r"(?P<name>[^:=]+?)\s*[:=]\s*(?P<price>[0-9]{1,12}(\.[0-9]{1,9})?)")


def prices_text(prices: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {price}" for name, price in sorted(prices.items()))


def read_prices(text: str) -> dict[str, str]:
    prices: dict[str, Fraction] = {}
    for line in filter(None, map(str.strip, text.splitlines())):
        if not (match := _LINE.fullmatch(line)):
            raise ValidationError(f"Write “{line[:80]}” as a name and a number, as in H100: 3.20.")
        if match["name"] in prices:
            raise ValidationError(f"{match['name']} has two prices.")
        prices[match["name"]] = Fraction(match["price"])
    if problem := prices_problem(prices):
        raise ValidationError(f"These cannot be saved: {problem}.")
    return {name: cap_text(price) for name, price in prices.items()}
