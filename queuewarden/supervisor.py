"""Run web, worker and beat as children of one process, until it is told to stop."""

import logging
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from django.core.management import CommandError

logger = logging.getLogger(__name__)

# A child that ends sooner than this would only end again.
START_SECONDS = 10
STOP_SECONDS = 5

# Gunicorn and Celery look in the current folder first, where a user may have a package named
# `api` or `engine`. So ours are imported before they start.
LAUNCH = (
    "import django, runpy, sys; django.setup(); "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)
PYTHON = [sys.executable, "-P", "-W", "ignore:You're running the worker", "-c", LAUNCH]


class Child:
    def __init__(self, name: str, arguments: list[str], sockets: tuple[int, ...] = ()) -> None:
        self.name = name
        self.command = [*PYTHON, *arguments]
        self.sockets = sockets
        self.start()

    def start(self) -> None:
        # The child inherits the mask, so Ctrl-C reaches this process alone, which stops them all.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        self.process = subprocess.Popen(
            self.command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, pass_fds=self.sockets
        )
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        self.started_at = time.monotonic()

    def keep_running(self) -> None:
        if (status := self.process.poll()) is None:
            return
        if status > 0 and time.monotonic() - self.started_at < START_SECONDS:
            raise CommandError(f"The {self.name} process could not start. See its messages above.")
        logger.warning("The %s process ended with status %s; starting it again", self.name, status)
        self.start()


def supervise(listener: socket.socket, on_start: Callable[[], None]) -> None:
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: received.append(number))
    gunicorn = ["gunicorn", "--config", "python:queuewarden.gunicorn"]
    celery = ["celery", "--app", "queuewarden"]
    children = [
        Child("web", [*gunicorn, "--bind", f"fd://{listener.fileno()}"], (listener.fileno(),)),
        Child("worker", [*celery, "worker"]),
        Child("beat", [*celery, "beat"]),
    ]
    try:
        on_start()
        while not received:
            for child in children:
                child.keep_running()
            time.sleep(0.2)
    finally:
        _stop([child.process for child in children])


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    """Let them finish their work, then abandon it, then end."""
    for number in (signal.SIGTERM, signal.SIGQUIT, signal.SIGKILL):
        for process in processes:
            process.send_signal(number)
        deadline = time.monotonic() + STOP_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
