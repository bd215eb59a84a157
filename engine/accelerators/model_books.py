"""The rules of caps per card model. The engine and the extender both go by these books."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

from engine.accelerators.devices import ZERO, ByModel, add_exact
from engine.accelerators.memo import Memo
from engine.accelerators.model_names import matches_model
from engine.accelerators.offers import Claims
from engine.model.policy import Policy
from engine.model.queue_tree import lineage
from engine.model.snapshot import Queue

Cap = tuple[str, str]  # the queue, and the name in its model_caps
# For each model that some devices could be of, the caps that it is under.
Options = frozenset[frozenset[Cap]]


class ModelCaps:
    def __init__(self, limits: Mapping[Cap, Fraction], over: Mapping[str, Iterable[Cap]]) -> None:
        self.limits = limits
        self.over = over  # for each queue that has any, its own caps and those above it
        self.on: Memo[tuple[str, str], frozenset[Cap]] = Memo(  # by queue and model
            lambda key: frozenset(c for c in over.get(key[0], ()) if matches_model(c[1], key[1]))
        )

    @classmethod
    def under(cls, policy: Policy, queues: Mapping[str, Queue]) -> "ModelCaps":
        limits = {
            (queue, name): limit
            for queue, override in sorted(policy.queues.items())
            for name, limit in sorted(override.model_caps.items())
        }
        lines = {queue: set(lineage(queue, queues)) for queue in (queues if limits else ())}
        over = {queue: [cap for cap in limits if cap[0] in line] for queue, line in lines.items()}
        return cls(limits, {queue: caps for queue, caps in over.items() if caps})

    def charges(self, queue: str, devices: ByModel) -> dict[Cap, Fraction]:
        return add_exact((dict.fromkeys(self.on[queue, m], n), 1) for m, n in devices.items())

    def bound(self, queue: str, claims: Claims) -> dict[Options, Fraction]:
        """The claims that have no way out to a model without a cap."""
        options = (
            (frozenset(self.on[queue, m] for m in models), n) for models, n in claims.items()
        )
        return add_exact(({each: n}, 1) for each, n in options if all(each) and n)


def confined(bound: Mapping[Options, Fraction], caps: Iterable[Cap]) -> Fraction:
    """How much of it must end up under one of these caps."""
    caps = frozenset(caps)
    return sum((n for options, n in bound.items() if all(o & caps for o in options)), ZERO)


class Refusal(NamedTuple):
    caps: tuple[Cap, ...]  # several where a job could be spread over their models
    requested: Fraction
    available: Fraction


class ModelBooks:
    """A job reserves its minimum when it is admitted, and its pods then use that up."""

    def __init__(self, caps: ModelCaps, used: Mapping[Cap, Fraction]) -> None:
        self.caps = caps
        self.used = dict.fromkeys(caps.limits, ZERO) | dict(used)
        self.reserved = dict.fromkeys(caps.limits, ZERO)
        self.unplaced: dict[str, dict[Options, Fraction]] = {}  # by job: what is still reserved
        self.placed: dict[str, ByModel] = {}  # by job, since the books were opened
        self.edition = 0
        self._claims: dict[str, Claims] = {}
        self._spread: dict[Options, Fraction] = defaultdict(Fraction)  # under several caps

    def copy(self) -> "ModelBooks":
        other = ModelBooks(self.caps, self.used)
        other.reserved |= self.reserved
        other.unplaced |= self.unplaced
        other.placed |= self.placed
        other._claims |= self._claims
        other._spread |= self._spread
        return other

    def room(self, cap: Cap) -> Fraction:
        return self.caps.limits[cap] - self.used[cap] - self.reserved[cap]

    def reserve(self, job: str, queue: str, claims: Claims) -> None:
        """In place of what the job had reserved."""
        self._claims[job] = claims
        self._rebook(job, queue)

    def place(self, job: str, queue: str, devices: ByModel, times: int = 1) -> None:
        for cap, amount in self.caps.charges(queue, devices).items():
            self.used[cap] += amount * times
        self.placed[job] = add_exact([(self.placed.get(job, {}), 1), (devices, times)])
        self._rebook(job, queue)

    def refusals(self, queue: str, claims: Claims) -> list[Refusal]:
        """Why a job with these claims is not admitted."""
        if not (bound := self.caps.bound(queue, claims)):
            return []
        alone = [(cap,) for cap in self.caps.over[queue]]
        if refusals := list(self._exceeded(bound, alone)):
            return refusals
        own = {self._tightest(options) for options in bound}
        # Nor may it take what admitted jobs need, unless they cannot have that anyway.
        others = {self._tightest(options) for options, n in self._spread.items() if n}
        together = own | {caps for caps in others if self._room_under(caps) >= 0}
        return list(self._exceeded(bound, sorted(together)))[:1]

    def room_for(self, job: str, cap: Cap) -> Fraction:
        """For a pod of the job. Reservations do not block each other, or none might be used."""
        own = confined(self.unplaced.get(job, {}), [cap])
        return max(min(own, self.caps.limits[cap] - self.used[cap]), self.room(cap) + own)

    def full(self, job: str, queue: str, devices: ByModel) -> list[Cap]:
        """The caps that keep a pod of the job off these devices."""
        charges = self.caps.charges(queue, devices)
        return sorted(cap for cap, amount in charges.items() if amount > self.room_for(job, cap))

    def _exceeded(
        self, bound: Mapping[Options, Fraction], choices: Iterable[tuple[Cap, ...]]
    ) -> Iterator[Refusal]:
        for caps in choices:
            if (wanted := confined(bound, caps)) and wanted > (room := self._room_under(caps)):
                yield Refusal(caps, wanted, room)

    def _tightest(self, options: Options) -> tuple[Cap, ...]:
        return tuple(sorted({min(caps, key=lambda c: (self.room(c), c)) for caps in options}))

    def _room_under(self, caps: tuple[Cap, ...]) -> Fraction:
        if len(caps) == 1:
            return self.room(caps[0])
        spread = {o: n for o, n in self._spread.items() if _common(o).isdisjoint(caps)}
        return sum((max(ZERO, self.room(cap)) for cap in caps), ZERO) - confined(spread, caps)

    def _rebook(self, job: str, queue: str) -> None:
        placed, left = dict(self.placed.get(job, {})), {}
        claims = self._claims.get(job, {})
        for models in sorted(claims, key=lambda models: (len(models), sorted(models))):
            left[models] = claims[models]
            for model in sorted(models & placed.keys()):
                spent = min(left[models], placed[model])
                left[models] -= spent
                placed[model] -= spent
        self._book(self.unplaced.get(job, {}), -1)
        self.unplaced[job] = self.caps.bound(queue, left)
        self._book(self.unplaced[job], 1)
        self.edition += 1

    def _book(self, bound: Mapping[Options, Fraction], sign: int) -> None:
        for options, amount in bound.items():
            for cap in _common(options):
                self.reserved[cap] += sign * amount
            if len(options) > 1:
                self._spread[options] += sign * amount


def _common(options: Options) -> frozenset[Cap]:
    return frozenset.intersection(*options)
