"""A file's bytes as JSON documents, whether it was saved as JSON or as YAML."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Protocol

import msgspec
from msgspec import Raw

from manifests.errors import InputError
from manifests.syntax.json_stream import JsonStream, Listing
from manifests.syntax.yaml_events import yaml_documents

MAX_BYTES = 4 * 2**30
MAX_WHOLE_BYTES = 2**30  # for what is not read piece by piece
CHUNK_BYTES = 2**20

# YAML may open with a bracket too, but then it does not go on with a quoted key.
_JSON = re.compile(rb'\s*+(?:\[\s*+)?\{\s*+"')
_WITH_STATUS = ("Node", "Pod", "PodGroup", "Queue")


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def too_large(limit: int = MAX_BYTES) -> str:
    return (
        f"larger than the limit of {limit // 2**30} GiB; `queuewarden dump` writes only what is "
        "needed, which is far less"
    )


def as_utf8(data: bytes) -> bytes:
    return b"".join(_in_utf8(iter([data])))


def is_json(data: bytes) -> bool:
    return _JSON.match(data) is not None and b"\n---" not in data


def chunks_of(file: Readable) -> Iterator[bytes]:
    size = 0
    while chunk := file.read(CHUNK_BYTES):
        size += len(chunk)
        if size > MAX_BYTES:
            raise InputError(too_large())
        yield chunk


def joined(chunks: Iterable[bytes]) -> bytes:
    """A pipe tells no size, and one that never ends must not fill the memory."""
    from tempfile import SpooledTemporaryFile

    with SpooledTemporaryFile(16 * CHUNK_BYTES) as spool:
        for chunk in chunks:
            spool.write(chunk)
            if spool.tell() > MAX_WHOLE_BYTES:
                raise InputError(too_large(MAX_WHOLE_BYTES))
        spool.seek(0)
        return spool.read()


def _in_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """PowerShell saves UTF-16, and Notepad may add a byte-order mark."""
    first = next(chunks, b"")
    encoding, chunks = json.detect_encoding(first), chain([first], chunks)
    try:
        yield from (
            chunks if encoding == "utf-8" else map(str.encode, codecs.iterdecode(chunks, encoding))
        )
    except UnicodeError:
        raise InputError(f"cut off, or not {encoding} text as its first bytes say") from None


def json_documents(data: bytes) -> Iterator[Raw]:
    for document in streamed_documents(data):
        yield document.whole() if isinstance(document, Listing) else document


def streamed_documents(source: bytes | Readable) -> Iterator[Raw | Listing]:
    if isinstance(source, bytes) and len(source) > MAX_BYTES:
        raise InputError(too_large())
    chunks = _in_utf8(chunks_of(io.BytesIO(source) if isinstance(source, bytes) else source))
    first = next(chunks, b"")
    chunks = chain([first], chunks)
    if _JSON.match(first):
        stream = JsonStream(chunks)
        yield from stream.values()
        chunks = stream.rest()
    if rest := next(chunks, b""):
        yield from _yaml_as_json(joined(chain([rest], chunks)))


def _yaml_as_json(data: bytes) -> Iterator[Raw]:
    for document in yaml_documents(data, _pack):
        if isinstance(document, dict) and {"apiVersion", "items"} <= document.keys():
            _check_whole(document, ends_mid_line=not data.endswith(b"\n"))
        if document not in (None, {}):
            yield _pack(document)


def _pack(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))


def _check_whole(listing: dict[str, Any], *, ends_mid_line: bool) -> None:
    """YAML that is cut short is often still valid. kubectl writes a list's `kind` last; where
    another program has put it first, what shows the cut is an unfinished last item.
    """
    items = listing["items"] if isinstance(listing["items"], list) else []
    if not str(listing.get("kind")).endswith("List"):
        if "kind" in listing:
            raise InputError("must be List, since there are items; is it cut off?", field="kind")
        raise InputError("cut off: the list has no kind at its end", subject=f"item {len(items)}")
    last = msgspec.json.decode(items[-1]) if items and ends_mid_line else None
    if not isinstance(last, dict) or list(listing)[-1] != "items":
        return
    needed = ("metadata", "status") if last.get("kind") in _WITH_STATUS else ("metadata",)
    for field in needed:
        if last.get(field) is None:
            problem = "missing where the file ends in mid-line; if it is not cut off, end the line"
            raise InputError(problem, subject=f"item {len(items)}", field=field)
