"""Lanes keep slow work from delaying syncs and policy.

A worker starts one more process for each slot of each lane, and a lane's work runs only in a slot.
So it never takes the processes of the other work, however much of it waits. Work that finds no
slot ends at once: it stays due in the database, and is sent again.

To add a lane, list it in `LANES`. Rows of `Task` then take turns in it by their kind; any other
Celery task does its work under `with lane.slot() as free`.

Celery gives a sync any idle process, so syncs have slots too, or they would take the lanes'.
"""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Self
from urllib.parse import quote

from django.conf import settings

from clusters.models import Task


@dataclass(frozen=True)
class Lane:
    name: str
    slots: int  # on each machine
    kinds: tuple[str, ...] = ()  # of `Task`; of one user's, those listed first go first

    @property
    def slots_per_user(self) -> int:
        return max(1, self.slots - 1)

    @contextmanager
    def slot(self) -> Iterator[bool]:
        """Yields False if all are taken. The kernel frees that of a process that is killed."""
        for number in range(self.slots):
            with (settings.HOME / f"{self.name}-{number}.lock").open("a") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield True
                return
        yield False


QUESTIONS = Lane(
    "questions",
    slots=max(2, settings.CELERY_WORKER_CONCURRENCY - 1),
    # An admin waits for a preview to save policy.
    kinds=(Task.Kind.PREVIEW, Task.Kind.DRY_RUN, Task.Kind.FIXES),
)
REPLAYS = Lane("replays", slots=2, kinds=(Task.Kind.REPLAY,))
FORECASTS = Lane("forecasts", slots=1)
NOTIFICATIONS = Lane("notifications", slots=2)
LANES = (QUESTIONS, REPLAYS, FORECASTS, NOTIFICATIONS)
SPARE_SYNC_SLOTS = 1  # for a sync that only waits for its API server


class SyncSlot:
    """One of a worker's own, however many workers share the home. Use it in a `with`."""

    def __init__(self, worker: str) -> None:
        name = quote(worker, safe="")
        self._usual = Lane(f"syncs-{name}", settings.CELERY_WORKER_CONCURRENCY)
        self._spare = Lane(f"spare-{name}", SPARE_SYNC_SLOTS)
        self._held = ExitStack()
        self.found = self.handed_on = False

    def __enter__(self) -> Self:
        self.found = self._held.enter_context(self._usual.slot())
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def hand_on(self) -> bool:
        """Move to a spare slot for the rest of the task. False if none is free."""
        with ExitStack() as spare:
            if self.handed_on or not spare.enter_context(self._spare.slot()):
                return False
            self._held.close()
            self._held, self.handed_on = spare.pop_all(), True
            return True


def lane_of(kind: str) -> Lane:
    return next(lane for lane in LANES if kind in lane.kinds)
