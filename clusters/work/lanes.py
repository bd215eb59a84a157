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
from contextlib import contextmanager
from dataclasses import dataclass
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


def sync_slots() -> int:
    """A sync mostly waits for its API server, and one that hangs must not stop the others."""
    return max(2, settings.CELERY_WORKER_CONCURRENCY)


def syncs_of(worker: str) -> Lane:
    """Its slots are the worker's own processes, however many workers share the home."""
    return Lane(f"syncs-{quote(worker, safe='')}", sync_slots())


def lane_of(kind: str) -> Lane:
    return next(lane for lane in LANES if kind in lane.kinds)
