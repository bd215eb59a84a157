"""What a resource name means on a node, and how many devices the node has."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from engine.accelerators.cards import Registered
from engine.accelerators.devices import UNKNOWN, Amount, Devices, Family
from engine.accelerators.rows import CAPACITY, LABEL_PREFIX, plain_units
from engine.accelerators.table import MappingTable, replicas_keys
from engine.model.policy import MappingRow, NodeCondition
from engine.model.quantity import QuantityError, Resources, parse_quantity
from engine.model.selectors import Labels


class Use(NamedTuple):
    """A quantity of one name, read by the row that wins."""

    name: str
    quantity: Fraction
    row: MappingRow
    replicas: Fraction
    applies: bool  # False: the name matches only rows whose conditions fail


class NodeClass:
    """Nodes that are alike in all that the rows read. With no facts, a node that is not known."""

    def __init__(
        self,
        table: MappingTable,
        met: Collection[NodeCondition] = (),
        labels: Labels | None = None,
        capacity: Resources | None = None,
        allocatable: Resources | None = None,
        cards: Registered | None = None,
    ) -> None:
        self._cards = cards
        self.table = table
        self.labels = labels or {}
        self.capacity = capacity or {}
        self.allocatable = allocatable or {}
        self.met = met

    def rows(self, name: str) -> list[MappingRow]:
        """The rows that apply here, the winner first."""
        return [row for row in self.table.matches(name) if all(c in self.met for c in row.when)]

    def uses(self, resources: Resources) -> dict[Family, list[Use]]:
        families: dict[Family, list[Use]] = {}
        for name, quantity in sorted(resources.items()):
            if quantity <= 0 or not self.table.matches(name):
                continue
            applying = self.rows(name)
            row = applying[0] if applying else self.table.matches(name)[-1]
            if row.role != "ignore":
                # NVIDIA's label says 1 on a node that the cloud's own plugin shares out.
                stated = filter(None, map(self._number, replicas_keys(row, name)))
                replicas = max(stated, default=Fraction(1))
                use = Use(name, quantity, row, replicas, bool(applying))
                families.setdefault(self.table.family(row, name), []).append(use)
        return families

    def model(self, family: Family) -> str:
        """The value of the first of the family's labels that the node has, or else empty."""
        for label in family.model_labels:
            key, _, glob = label.partition("=")
            if (value := self.labels.get(key)) and fnmatchcase(value, glob or "*"):
                return value
        return ""

    def units(self, use: Use, family: Family) -> Fraction | None:
        """How much of the name is one device here, before replicas. None if it is not known."""
        if use.applies and use.row.units_per_device == CAPACITY:
            devices = self.owned.get(family, UNKNOWN)
            if not devices.known or not self.capacity.get(use.name):
                return None
            return self.capacity[use.name] / use.replicas / devices.low
        return self._stated_units(use)

    def readings(self, uses: list[Use]) -> dict[Use, Fraction]:
        """How many devices each of a family's names says that the node has."""
        return {
            use: use.quantity / use.replicas / units
            for use in uses
            if (units := self._stated_units(use))
        }

    @cached_property
    def owned(self) -> Devices:
        devices = self._devices(self.capacity)
        return self._cards.owned(devices) if self._cards else devices

    @cached_property
    def healthy(self) -> Devices:
        """The kubelet takes a failed device out of allocatable, and leaves it in capacity."""
        devices = self._devices(self.allocatable)
        return (
            self._cards.working(devices, self._devices(self.capacity)) if self._cards else devices
        )

    @cached_property
    def offers_whole_devices(self) -> bool:
        """Each device once, or none at all. Volcano then gives none to two pods."""
        return sum(self.capacity.values()) == sum(amount.low for amount in self.owned.values())

    def _devices(self, resources: Resources) -> Devices:
        devices = {}
        for family, uses in self.uses(resources).items():
            if readings := self.readings(uses):
                _, count = max((_trust(use.row), count) for use, count in readings.items())
                devices[family] = Amount(count, count)
            else:
                devices[family] = UNKNOWN
        return devices

    def _stated_units(self, use: Use) -> Fraction | None:
        units = use.row.units_per_device
        if not use.applies:
            return None
        if units.startswith(LABEL_PREFIX):
            return self._number(units.removeprefix(LABEL_PREFIX))
        return plain_units(units)

    def _number(self, label: str) -> Fraction | None:
        try:
            value = parse_quantity(self.labels.get(label, "0"))
        except QuantityError:
            return None
        return value if value > 0 else None


def _trust(row: MappingRow) -> int:
    """Slots per card are configured more often than units are, and a label may be stale."""
    if row.role == "count":
        return 1
    return 0 if row.units_per_device.startswith(LABEL_PREFIX) else 2
