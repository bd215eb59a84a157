"""Reads the files that a command line names, up to the limit on size."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from stat import S_ISREG
from typing import BinaryIO

from manifests.documents import MAX_BYTES, TOO_LARGE
from manifests.errors import InputError

_CHUNK_BYTES = 2**20


def read_paths(paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Each file's name and bytes, one at a time. `-` is standard input."""
    for path in paths:
        name = "standard input" if path == "-" else path
        try:
            if path == "-":
                yield name, _read(sys.stdin.buffer, name)
            else:
                with Path(path).open("rb") as file:
                    yield name, _read(file, name)
        except OSError as error:
            raise InputError(error.strerror or str(error), name) from None


def _read(file: BinaryIO, name: str) -> bytes:
    status = os.fstat(file.fileno())
    if S_ISREG(status.st_mode):
        if status.st_size > MAX_BYTES:
            raise InputError(TOO_LARGE, name)
        return file.read()
    from tempfile import SpooledTemporaryFile

    # A pipe tells no size, and one that never ends must not fill the memory.
    with SpooledTemporaryFile(16 * _CHUNK_BYTES) as spool:
        while chunk := file.read(_CHUNK_BYTES):
            spool.write(chunk)
            if spool.tell() > MAX_BYTES:
                raise InputError(TOO_LARGE, name)
        spool.seek(0)
        return spool.read()
