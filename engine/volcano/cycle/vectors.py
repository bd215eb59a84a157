"""Resource vectors in Volcano's units: bytes, pods, volumes, and thousandths of all else."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from engine.model.quantity import Resources

EPSILON = 0.1
CPU, MEMORY, PODS = 0, 1, 2

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
Mask = NDArray[np.bool_]
# Amounts by dimension. A scalar that is absent differs from one that is 0.
Sparse = dict[int, float]
Items = tuple[tuple[int, float], ...]

_ALWAYS = ("cpu", "memory", "pods")  # the first dimensions, in this order
# With a driver's name, the resource that counts CSI volumes.
ATTACHMENTS = "attachable-volumes-csi-"


def is_scheduled(name: str) -> bool:
    if name in _ALWAYS:
        return True
    if "/" in name:
        return not name.startswith(("count/", "requests."))
    return name == "ephemeral-storage" or name.startswith(("hugepages-", "attachable-volumes-"))


class Request(Struct, eq=False):
    items: Items  # cpu, memory and every scalar that is present, even at 0
    asked: Items  # the requested dimensions: above 0, and without pods
    dense: list[float]


class Dimensions:
    def __init__(self, names: Iterable[str]) -> None:
        scalars = filter(is_scheduled, set(names) - set(_ALWAYS))
        self.names = [*_ALWAYS, *sorted(scalars, key=lambda n: (n.startswith(ATTACHMENTS), n))]
        self.index = {name: dim for dim, name in enumerate(self.names)}
        self.scales = [
            1 if name in ("memory", "pods") or name.startswith(ATTACHMENTS) else 1000
            for name in self.names
        ]

    def __len__(self) -> int:
        return len(self.names)

    def drivers(self) -> list[str]:
        return [n.removeprefix(ATTACHMENTS) for n in self.names if n.startswith(ATTACHMENTS)]

    def sparse(self, resources: Resources) -> Sparse:
        amounts = {CPU: 0.0, MEMORY: 0.0}
        for name, amount in resources.items():
            if (dim := self.index.get(name)) is not None:
                numerator, denominator = amount.as_integer_ratio()
                amounts[dim] = float(-(-numerator * self.scales[dim] // denominator))
        return amounts

    def dense(self, amounts: Sparse, absent: float = 0.0) -> list[float]:
        dense = [absent] * len(self.names)
        for dim, amount in amounts.items():
            dense[dim] = amount
        return dense

    def request(self, amounts: Sparse) -> Request:
        items = tuple(sorted(amounts.items()))
        asked = tuple([item for item in items if item[1] > 0 and item[0] != PODS])
        return Request(items, asked, self.dense(amounts))

    def natural(self, dim: int, amount: float) -> float:
        """The amount in cores, bytes or whole units."""
        return amount / self.scales[dim]

    def named(self, amounts: Sequence[float]) -> dict[str, float]:
        """Natural amounts by name, without pods, volumes, zeros and what is unlimited."""
        return {
            self.names[dim]: self.natural(dim, amount)
            for dim, amount in enumerate(amounts)
            if dim != PODS and 0 < amount < math.inf and not self.names[dim].startswith(ATTACHMENTS)
        }


def fits(items: Items, room: Sequence[float]) -> bool:
    for dim, amount in items:  # noqa: SIM110 (the hottest loop; all() doubles its time)
        if amount - room[dim] >= EPSILON:
            return False
    return True


def with_room(room: Floats, items: Items) -> Mask:
    """`fits` for every node. `room` has a row for each resource."""
    if not items:
        return np.ones(room.shape[1], dtype=np.bool_)
    mask: Mask = room[items[0][0]] > items[0][1] - EPSILON
    for dim, amount in items[1:]:
        mask &= room[dim] > amount - EPSILON
    return mask


def within(left: Sequence[float], right: Sequence[float]) -> bool:
    for dim, amount in enumerate(left):  # noqa: SIM110 (as above)
        if not amount - right[dim] < EPSILON:
            return False
    return True


def add_up(vectors: Iterable[Sparse]) -> Sparse:
    total = {CPU: 0.0, MEMORY: 0.0}
    for vector in vectors:
        for dim, amount in vector.items():
            total[dim] = total.get(dim, 0.0) + amount
    return total


def sum_rows(rows: Floats, groups: Indexes, count: int) -> Floats:
    """The sum of the rows in each group."""
    sums = np.empty((count, rows.shape[1]))
    for column in range(rows.shape[1]):
        sums[:, column] = np.bincount(groups, rows[:, column], count)
    return sums


class RowsByKey:
    """Where each value stands in a column, without a scan of it."""

    def __init__(self, keys: Indexes) -> None:
        self._order = np.argsort(keys, kind="stable")
        self._sorted = keys[self._order]

    def rows(self, key: int) -> Indexes:
        first, end = self._sorted.searchsorted((key, key + 1)).tolist()
        return self._order[first:end]


def devices_first(dims: Iterable[int]) -> list[int]:
    """The order in which people ask about resources."""
    return sorted(dims, key=lambda dim: (dim <= PODS, dim))
