"""The names by which a ResourceQuota, and so `minResources`, counts what pods ask for."""

from collections.abc import Mapping
from fractions import Fraction

QUOTA_PREFIXES = ("requests.", "limits.", "count/")
_COMPUTE = ("cpu", "memory", "ephemeral-storage")


def is_limit(name: str) -> bool:
    return name.startswith("limits.")


def resource_of(name: str) -> str:
    """The resource that a quota's name measures, be it by request, limit or count."""
    return name.removeprefix("limits.") if is_limit(name) else request_of(name)


def request_of(name: str) -> str:
    """The request that a quota's name sums. A limit's name stays, so it matches no request."""
    return name.removeprefix("requests.").removeprefix("count/")


def quota_usage(
    requests: Mapping[str, Fraction], limits: Mapping[str, Fraction], *, plain_devices: bool = False
) -> dict[str, Fraction]:
    """What one pod counts for.

    The API server knows a device only with `requests.` before it. Volcano's controllers also write
    its plain name into `minResources`, which is `plain_devices`.
    """
    usage = {"pods": Fraction(1), "count/pods": Fraction(1)}
    for name, amount in requests.items():
        standard = name in _COMPUTE or name.startswith("hugepages-")
        if standard or (plain_devices and "/" in name):
            usage[name] = amount
        if standard or "/" in name:
            usage[f"requests.{name}"] = amount
    return usage | {f"limits.{name}": limits[name] for name in _COMPUTE if name in limits}
