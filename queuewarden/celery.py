"""The Celery app of the worker and of beat."""

import gc
import os
import sys
from typing import Any

from celery import Celery, signals
from celery.worker import state
from django.db import close_old_connections

from queuewarden.heartbeats import mark_alive

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "queuewarden.settings")

_import_path = list(sys.path)
app = Celery("queuewarden")
# Celery has put the working directory first, where a user's files would shadow our imports.
sys.path[:] = _import_path
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["clusters.work"])
# Otherwise a web server's threads would each send their tasks through an unconfigured app.
app.set_default()


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone once this signal has a receiver."""


@signals.worker_init.connect
@signals.beat_init.connect
def freeze_loaded_code(**_: object) -> None:
    """As in wsgi.py."""
    gc.freeze()


@signals.worker_init.connect
def prepare_worker(sender: Any, **_: object) -> None:
    """By a signal, so that the lanes get their processes however the worker is started."""
    from clusters.work.lanes import LANES, SPARE_SYNC_SLOTS

    sender.concurrency += SPARE_SYNC_SLOTS + sum(lane.slots for lane in LANES)
    processes = sender.concurrency

    def mark_unless_stuck(**_: object) -> None:
        """No task finishes in a worker that has none to start, or no process to start one in."""
        if len(state.active_requests) >= min(len(state.reserved_requests), processes):
            mark_alive("worker")

    signals.heartbeat_sent.connect(mark_unless_stuck, weak=False)


@signals.task_prerun.connect
def drop_old_connection(sender: Any, **_: object) -> None:
    """As Django does before a request, so that one which the database has closed is not used."""
    if not sender.request.is_eager:
        close_old_connections()


@signals.task_postrun.connect
def mark_finished_work(**_: object) -> None:
    mark_alive("worker")
