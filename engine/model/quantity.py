"""Kubernetes quantities as exact fractions of cores, bytes and whole units."""

import math
import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from engine.model.quota_names import resource_of

Resources = Mapping[str, Fraction]

_BINARY = {"Ei": 2**60, "Pi": 2**50, "Ti": 2**40, "Gi": 2**30, "Mi": 2**20, "Ki": 2**10}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_QUANTITY = re.compile(
    r"([+-]?(?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30}))"
    r"(?:([KMGTPE]i)|[eE]([+-]?[0-9]{1,2})|([numkMGTPE]?))"
)
_NANO = 10**9
_LARGEST = Fraction(2**63 - 1)


class QuantityError(ValueError):
    """The text is not a quantity that Kubernetes would accept."""


@lru_cache(maxsize=8192)
def parse_quantity(text: str) -> Fraction:
    match = _QUANTITY.fullmatch(text.strip())
    if match is None:
        raise QuantityError(f"{text[:40]!r} is not a quantity such as 2, 500m or 64Gi")
    digits, binary, exponent, decimal = match.groups()
    if binary:
        scale = Fraction(_BINARY[binary])
    else:
        scale = Fraction(10) ** (int(exponent) if exponent else _DECIMAL[decimal])
    value = Fraction(digits) * scale
    # Kubernetes keeps nine decimals, rounds away from zero, and caps what exceeds 64 bits.
    magnitude = Fraction(math.ceil(min(abs(value), _LARGEST) * _NANO), _NANO)
    return -magnitude if value < 0 else magnitude


def decode_fraction(_: type, text: str) -> Fraction:
    """The `dec_hook` for what msgspec wrote with `enc_hook=str`."""
    return Fraction(text)


def is_bytes(name: str) -> bool:
    """Whether the resource is measured in bytes."""
    base = resource_of(name)
    return base in ("memory", "ephemeral-storage", "storage") or base.startswith("hugepages-")


def format_quantity(name: str, amount: Fraction) -> str:
    """The amount as an admin would type it, such as `500m` or `64Gi`."""
    if amount and is_bytes(name):
        for suffix, size in _BINARY.items():
            if amount % size == 0:
                return f"{amount // size}{suffix}"
    for suffix, per_unit in (("", 1), ("m", 10**3), ("u", 10**6)):
        if (amount * per_unit).denominator == 1:
            return f"{amount * per_unit}{suffix}"
    return f"{math.ceil(amount * _NANO)}n"
