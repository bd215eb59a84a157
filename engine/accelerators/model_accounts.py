"""The caps per card model in one snapshot: who counts against them, and why a job does not fit."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from engine.accelerators.devices import ZERO, ByModel, add_exact, number
from engine.accelerators.model_books import Cap, ModelBooks, ModelCaps, Refusal, confined
from engine.accelerators.offers import Claims
from engine.accelerators.usage import DeviceUsage
from engine.model.reach import NO_REACH, Enforced, Reach
from engine.model.reasons import MAX_HOLDERS, Holder, LimitStep
from engine.model.reasons.model_caps import CapRoom, ModelCap
from engine.model.snapshot import PodGroup


class ModelAccounts:
    def __init__(self, usage: DeviceUsage, caps: ModelCaps, reach: Reach = NO_REACH) -> None:
        self.usage, self.caps, self._reach = usage, caps, reach
        self.most_holders = MAX_HOLDERS
        self._groups: dict[str, PodGroup] = {}
        self._held: dict[str, Mapping[Cap, Fraction]] = {}
        self._ahead: set[str] = set()  # admitted in this cycle
        self._ranked: dict[object, list[Holder]] = {}
        charges: dict[object, Mapping[Cap, Fraction]] = {}
        for group, shares in usage.holders:
            if group.queue in caps.over:
                key = group.queue, tuple(shares)
                if key not in charges:
                    charges[key] = caps.charges(group.queue, usage.model_sums[key[1]])
                self._groups[group.key], self._held[group.key] = group, charges[key]
        self.books = ModelBooks(caps, add_exact((held, 1) for held in self._held.values()))
        for group, _ in usage.reservations:
            if group.queue in caps.over:
                self._reserve(group)

    def wanted(self, group: PodGroup) -> Claims:
        # Volcano admits a job without minResources with no vote, and it reserves nothing.
        if group.min_resources is None or group.queue not in self.caps.over:
            return {}
        return self.usage.claims(group)

    def check(self, group: PodGroup) -> list[Refusal]:
        return self.books.refusals(group.queue, self.wanted(group))

    def record(self, group: PodGroup) -> None:
        if self.wanted(group):
            self._ahead.add(group.key)
            self._reserve(group)

    def place(self, group: PodGroup, devices: ByModel, sign: int) -> None:
        self._groups[group.key] = group
        self.books.place(group.key, group.queue, devices, sign)

    def enforced(self, cap: Cap) -> Enforced:
        return self._reach.of_cap(self.usage.offers.ways_to_ask[cap[1]])

    def not_admitted(self, group: PodGroup, refusal: Refusal) -> ModelCap:
        short, rooms = refusal.requested - refusal.available, []
        for cap in refusal.caps:
            room = self.books.room(cap)
            # Among several, one that is already passed must first come back to nothing left.
            rooms.append(self._room(cap, room, short - min(ZERO, room) * (len(refusal.caps) > 1)))
        return self._reason(group, refusal, rooms, nodes=0)

    def kept_off(self, group: PodGroup, rest: Mapping[Cap, Fraction], nodes: int) -> ModelCap:
        """`rest` is what the pods that have no node yet would take under each full cap."""
        placed = self.caps.charges(group.queue, self.books.placed.get(group.key, {}))
        refusals = sorted(
            (
                Refusal((cap,), own + amount, own + self.books.room_for(group.key, cap))
                for cap, amount in rest.items()
                for own in [placed.get(cap, ZERO)]
            ),
            key=lambda refusal: (refusal.requested - refusal.available, refusal.caps),
        )
        rooms = [self._room(r.caps[0], r.available, r.requested - r.available) for r in refusals]
        return self._reason(group, refusals[0], rooms, nodes)

    def _reserve(self, group: PodGroup) -> None:
        self._groups[group.key] = group
        self.books.reserve(group.key, group.queue, self.usage.claims(group))

    def _room(self, cap: Cap, available: Fraction, short: Fraction) -> CapRoom:
        limit, left = number(self.caps.limits[cap]), number(max(ZERO, available))
        return CapRoom(*cap, limit, left, number(short), self.enforced(cap))

    def _reason(
        self, group: PodGroup, refusal: Refusal, rooms: Sequence[CapRoom], nodes: int
    ) -> ModelCap:
        caps, limits = refusal.caps, self.caps.limits
        holders = [holder for holder in self._holders(caps) if holder.job != group.key]
        limit = number(sum((limits[cap] for cap in caps), ZERO))
        return ModelCap(
            queue=caps[0][0],
            resource=" or ".join(name for _, name in caps),
            requested=number(refusal.requested),
            available=number(refusal.available),
            limit=limit,
            derivation=(LimitStep("accelerator-cap", limit, caps[0][0]),) * (len(caps) == 1),
            holders=tuple(holders[: self.most_holders]),
            more_holders=max(0, len(holders) - self.most_holders),
            stage="allocate" if nodes else "enqueue",
            nodes=nodes,
            caps=tuple(rooms),
        )

    def _holders(self, caps: tuple[Cap, ...]) -> list[Holder]:
        """The largest first."""
        books = self.books
        if (caps, books.edition) not in self._ranked:
            holders = []
            for key, group in self._groups.items():
                held = _under(self._held.get(key, {}), caps)
                placed = reserved = ZERO
                if key in books.unplaced:
                    placed = _under(self.caps.charges(group.queue, books.placed.get(key, {})), caps)
                    reserved = confined(books.unplaced[key], caps)
                if held or placed or reserved:
                    ahead = not held and (key in self._ahead or not reserved)
                    idle = not (held or placed or ahead)
                    amount = number(held + placed + reserved)
                    holders.append(Holder(key, group.known_name, amount, idle, ahead))
            holders.sort(key=lambda holder: (-holder.amount, holder.job))
            self._ranked[caps, books.edition] = holders
        return self._ranked[caps, books.edition]


def _under(charges: Mapping[Cap, Fraction], caps: Sequence[Cap]) -> Fraction:
    return sum((charges[cap] for cap in caps if cap in charges), ZERO)
