"""One module for each of Volcano's actions that is modelled."""

from collections.abc import Callable

from engine.actions.allocate import allocate
from engine.actions.backfill import backfill
from engine.actions.enqueue import enqueue
from engine.actions.preempt import preempt
from engine.actions.reclaim import reclaim
from engine.cycle.session import Session

ACTIONS: dict[str, Callable[[Session], None]] = {
    "enqueue": enqueue,
    "allocate": allocate,
    "preempt": preempt,
    "reclaim": reclaim,
    "backfill": backfill,
}
