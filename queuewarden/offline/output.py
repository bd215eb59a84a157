"""JSON on standard output, and progress on standard error."""

import json
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

_TICK_SECONDS = 0.5
_CLEAR_LINE = "\r\x1b[K"


def print_json(data: dict[str, Any]) -> None:
    encoded = msgspec.json.format(msgspec.json.encode(data), indent=2)
    if not encoded.isascii():
        # Terminals obey some characters beyond ASCII too.
        text = re.sub(r"[^\x00-\x7f]+", lambda run: json.dumps(run[0])[1:-1], encoded.decode())
        encoded = text.encode()
    sys.stdout.buffer.write(encoded)
    sys.stdout.buffer.write(b"\n")


class Progress:
    step = ""


@contextmanager
def progress() -> Iterator[Progress]:
    """Shows the current step once the work has lasted, and only on a terminal."""
    state, done = Progress(), threading.Event()
    if not sys.stderr.isatty():
        yield state
        return

    def tick() -> None:
        started = time.monotonic()
        while not done.wait(_TICK_SECONDS):
            elapsed = time.monotonic() - started
            print(
                f"{_CLEAR_LINE}{state.step} ({elapsed:.0f} s)", end="", file=sys.stderr, flush=True
            )
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield state
    finally:
        done.set()
        ticker.join()
