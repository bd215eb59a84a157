"""YAML as plain data, built from libyaml's events.

PyYAML's loaders hold a node for every value of a file at once, recurse without a limit, and let a
few aliases stand for gigabytes. They also guess types. Here a scalar stays the text that was typed
unless nothing is lost, so `1.10`, `1e3`, `no` and dates reach the field that knows their meaning.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from manifests.errors import InputError

MAX_DEPTH = 200
# Aliases may stand for this many bytes, plus so many for each byte of the file.
ALIAS_ALLOWANCE_BYTES = 8 * 2**20
ALIAS_FACTOR = 10

_WORDS = {"true": True, "false": False, **dict.fromkeys(("", "~", "null", "Null", "NULL"))}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_BYTES_PER_VALUE = 4
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels"


def yaml_documents(data: bytes, pack_item: Callable[[Any], Any] | None = None) -> Iterator[Any]:
    """Each document. `pack_item` shrinks each of a document's `items` as soon as it is whole."""
    try:
        yield from _Builder(data, pack_item).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        problem = " ".join(filter(None, (error.problem, error.context)))
        if "nesting depth" in problem:  # libyaml looks ahead, and may meet its own limit first
            raise InputError(_TOO_DEEP) from None
        if mark and "cannot start any token" in problem:
            line = data.split(b"\n", mark.line + 1)[: mark.line + 1][-1].decode(errors="replace")
            problem = f"{line[mark.column : mark.column + 1]!r} cannot stand here"
        cut = mark is not None and mark.line >= data.rstrip().count(b"\n")
        verdict = "cut off, or not valid YAML" if cut else "not valid YAML"
        place = f"line {mark.line + 1}" if mark else ""
        raise InputError(f"{verdict}: {problem}", subject=place) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"not text: {error.reason} at byte {error.position}") from None


def _refuse(event: Any, problem: str) -> InputError:
    return InputError(problem, subject=f"line {event.start_mark.line + 1}")


class _Builder:
    def __init__(self, data: bytes, pack_item: Callable[[Any], Any] | None) -> None:
        self._next: Callable[[], Any] = yaml.CSafeLoader(data).get_event
        self._pack_item = pack_item
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, bytes and height
        self._size = 0  # of all values so far, with aliases written out
        self._deepest = 0
        self._alias_bytes_left = ALIAS_ALLOWANCE_BYTES + ALIAS_FACTOR * len(data)

    def documents(self) -> Iterator[Any]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors.clear()
                yield self._value(self._next(), 0)

    def _value(self, event: Any, depth: int, *, pack: bool = False) -> Any:
        if event.anchor is None:
            return self._node(event, depth, pack)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._node(event, depth, pack)
        self._anchors[event.anchor] = value, self._size - size, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _node(self, event: Any, depth: int, pack: bool) -> Any:
        if type(event) is yaml.ScalarEvent:
            text = event.value
            self._size += len(text) + _BYTES_PER_VALUE
            if event.style or event.tag == "tag:yaml.org,2002:str":
                return text
            if text in _WORDS:
                return _WORDS[text]
            return int(text) if _INTEGER.fullmatch(text) else text
        self._size += _BYTES_PER_VALUE
        self._descend(event, depth + 1)
        if type(event) is yaml.MappingStartEvent:
            return self._mapping(depth + 1)
        pack_item = self._pack_item if pack or depth == 0 else None
        items = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            item = self._value(event, depth + 1)
            items.append(pack_item(item) if pack_item else item)
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        merged: list[Any] = []
        while type(event := self._next()) is not yaml.MappingEndEvent:
            if type(event) is not yaml.ScalarEvent:
                raise _refuse(event, "a key must be text; is this a template that was not filled?")
            key = event.value
            self._size += len(key) + _BYTES_PER_VALUE
            if key in fields:
                hint = "; put a line of --- between documents" if depth == 1 else ""
                raise _refuse(event, f"the key {key!r} is given twice{hint}")
            value = self._value(self._next(), depth, pack=depth == 1 and key == "items")
            if key != "<<" or event.style:
                fields[key] = value
                continue
            sources = value if isinstance(value, list) else [value]
            if not all(isinstance(source, dict) for source in sources):
                raise _refuse(event, "<< can only merge mappings")
            merged += sources
        for source in merged:
            for key, value in source.items():
                fields.setdefault(key, value)
        return fields

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _refuse(event, f"the alias *{event.anchor} names nothing that ends before it")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._alias_bytes_left -= size
        if self._alias_bytes_left < 0:
            limit = f"{ALIAS_ALLOWANCE_BYTES // 2**20} MiB plus {ALIAS_FACTOR} times the file"
            raise _refuse(event, f"YAML aliases stand for more than the limit, {limit}")
        self._descend(event, depth + height)
        return value

    def _descend(self, event: Any, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > MAX_DEPTH:
                raise _refuse(event, _TOO_DEEP)
