"""Reads the files that a command line names, up to the limit on size."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO

from manifests.errors import InputError
from manifests.syntax.documents import MAX_BYTES, chunks_of, joined, too_large


def open_paths(paths: Iterable[str]) -> Iterator[tuple[str, BinaryIO]]:
    """Each file's name and the open file, one at a time. `-` is standard input."""
    for path in paths:
        name = "standard input" if path == "-" else path
        try:
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
                if os.fstat(file.fileno()).st_size > MAX_BYTES:
                    raise InputError(too_large(), name)
                yield name, file
        except OSError as error:
            raise InputError(error.strerror or str(error), name) from None


def read_paths(paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """The same, for files that are needed whole."""
    for name, file in open_paths(paths):
        try:
            yield name, joined(chunks_of(file))
        except InputError as error:
            raise error.within(name) from None
        except OSError as error:
            raise InputError(error.strerror or str(error), name) from None
