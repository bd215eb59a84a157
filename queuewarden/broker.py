"""The task queue of an installation without Redis: Kombu's folder of files."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps


class Channel(filesystem.Channel):
    def _put(self, queue: str, message: Any, **_: object) -> None:  # type: ignore[override]
        # Kombu writes under the final name, where the worker can take a file that is still
        # empty, and then dies of it. Its names also start with a clock that a reboot resets.
        draft = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}")
        draft.write_text(dumps(message), encoding="utf-8")
        draft.rename(f"{draft}.{queue}.msg")


class Transport(filesystem.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        # Only between two of these calls does a worker notice that it should stop.
        super().drain_events(connection, timeout=min(timeout or 0.2, 0.2))
