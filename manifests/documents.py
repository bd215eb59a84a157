"""A file's bytes as JSON documents, whether it was saved as JSON or as YAML."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Raw

from manifests.errors import InputError
from manifests.yaml_events import yaml_documents

MAX_BYTES = 2**30
TOO_LARGE = f"larger than the limit of {MAX_BYTES // 2**30} GiB"

# YAML may open with a bracket too, but then it does not go on with a quoted key.
_JSON = re.compile(rb'\s*+(?:\[\s*+)?\{\s*+"')
_VALUES = msgspec.json.Decoder(Raw)


def as_utf8(data: bytes) -> bytes:
    """PowerShell saves UTF-16, and Notepad may add a byte-order mark."""
    if len(data) > MAX_BYTES:
        raise InputError(TOO_LARGE)
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError:
        raise InputError(f"cut off, or not {encoding} text as its first bytes say") from None


def json_documents(data: bytes) -> Iterator[Raw]:
    data = as_utf8(data)
    if _JSON.match(data) and b"\n---" not in data:
        yield from _json_values(data)
        return
    for document in yaml_documents(data, _pack):
        if isinstance(document, dict) and {"apiVersion", "items"} <= document.keys():
            _check_whole(document)
        if document not in (None, {}):
            yield _pack(document)


def _pack(value: Any) -> Raw:
    return Raw(msgspec.json.encode(value))


def _check_whole(listing: dict[str, Any]) -> None:
    """kubectl writes a list's `kind` last, and YAML that is cut short is often still valid."""
    if str(listing.get("kind")).endswith("List"):
        return
    items = listing["items"]
    last = f"after item {len(items)}" if isinstance(items, list) else ""
    raise InputError("missing from the list, so the file is cut off", subject=last, field="kind")


def _json_values(data: bytes) -> list[Raw]:
    """Several values follow one another where commands' outputs were appended."""
    try:
        return _VALUES.decode_lines(data)
    except msgspec.DecodeError as error:
        position = re.search(r"\(byte (\d+)\)", str(error))
        end = int(position[1]) if position else len(data)
        line = data.count(b"\n", 0, end) + 1
        if position is None:
            raise InputError("cut off: the JSON ends too early", subject=f"line {line}") from None
        problem = str(error)[: position.start()].removeprefix("JSON is malformed: ").strip()
        raise InputError(f"not valid JSON: {problem}", subject=f"line {line}") from None
