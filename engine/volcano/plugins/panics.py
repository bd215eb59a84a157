"""Older releases subtract guarantees with an assertion that nothing goes below zero."""

from collections.abc import Iterable

from engine.model.reasons.releases import SchedulerCrashes
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import EPSILON, Sparse, devices_first
from engine.volcano.plugins.accounts import Account
from engine.volcano.releases import Behaviour
from engine.volcano.releases.blame import source


def panic_if_exceeded(
    ledger: Ledger,
    behaviour: Behaviour,
    *,
    pool: Sparse,
    taken: Sparse,
    by: Iterable[Account],
    parent: str = "",
) -> None:
    """Stop the cycle if the release has the behaviour and more is taken than the pool has."""
    if ledger.crash or not behaviour.holds(ledger.release.version):
        return
    dims = ledger.dims
    for dim in devices_first(taken):
        # A sum of shares of many terabytes is off by more than Volcano's tolerance.
        if taken[dim] - (has := pool.get(dim, 0.0)) >= max(EPSILON, has * 1e-12):
            ledger.crash = SchedulerCrashes(
                **source(ledger.release, behaviour),
                queues=tuple(sorted(a.queue.name for a in by if a.guarantee.get(dim))),
                resource=dims.names[dim],
                requested=dims.natural(dim, taken[dim]),
                available=dims.natural(dim, has),
                parent=parent,
            )
            return
