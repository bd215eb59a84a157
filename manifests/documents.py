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
_WITH_STATUS = ("Node", "Pod", "PodGroup", "Queue")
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


def is_json(data: bytes) -> bool:
    return _JSON.match(data) is not None and b"\n---" not in data


def json_documents(data: bytes) -> Iterator[Raw]:
    data = as_utf8(data)
    if is_json(data):
        yield from _json_values(data)
        return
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
