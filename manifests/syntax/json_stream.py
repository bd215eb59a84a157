"""JSON that is read piece by piece, so that a list of objects is never in memory as a whole."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Raw

from manifests.errors import InputError

MAX_VALUE_BYTES = 2**30

_VALUE = msgspec.json.Decoder(Raw)
_VALUES = msgspec.json.Decoder(list[Raw])
_EMPTY = Raw(b"[]")
_SPACE = re.compile(rb"[ \t\r\n]*")
_SEPARATOR = re.compile(rb',\s*\{\s*"\w*"')
_PROBLEM = re.compile(r"JSON is malformed: (.*) \(byte (\d+)\)")
_LONGEST_TOKEN = 16  # A mistake so near the end of what is read may be a token cut in two.


class Listing(NamedTuple):
    """A value too long for one piece. `fields` is complete only when `batches` has ended."""

    fields: dict[str, Raw]  # with an empty `items`; none at all for a plain array
    batches: Iterator[list[Raw]]

    def whole(self) -> Raw:
        items = [item for batch in self.batches for item in batch]
        return self.with_items(items) if self.fields else Raw(msgspec.json.encode(items))

    def with_items(self, items: list[Raw]) -> Raw:
        listed = self.fields.get("items") == _EMPTY or not self.fields
        return Raw(msgspec.json.encode(self.fields | {"items": items} if listed else self.fields))


class JsonStream:
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._buffer, self._at = b"", 0
        self._lines_before = 0
        self._guessed = False  # whether this piece was tried as one batch

    def values(self) -> Iterator[Raw | Listing]:
        """Several follow one another where commands' outputs were appended. It ends at YAML."""
        while (first := self._peek()) and first not in b"-#":
            if whole := self._value_in_buffer():
                yield whole
            elif first in b"[{":
                fields: dict[str, Raw] = {}
                yield Listing(fields, self._array() if first == b"[" else self._object(fields))
            else:
                yield self._value()

    def rest(self) -> Iterator[bytes]:
        """What follows the JSON, on the lines that it has in the file."""
        if self._peek():
            yield b"\n" * (self._line(self._at) - 1) + self._buffer[self._at :]
            yield from self._chunks

    def _object(self, fields: dict[str, Raw]) -> Iterator[list[Raw]]:
        for _ in self._members(b"}"):
            if self._peek() != b'"':
                raise self._unexpected("a key")
            key = bytes(self._value()).strip()[1:-1].decode(errors="replace")
            if self._peek() != b":":
                raise self._unexpected("':'")
            self._at += 1
            if self._peek() == b"[" and key == "items":
                fields[key] = _EMPTY
                yield from self._array()
            else:
                fields[key] = self._value()

    def _array(self) -> Iterator[list[Raw]]:
        for _ in self._members(b"]"):
            yield [self._value(), *self._following_items()]

    def _following_items(self) -> list[Raw]:
        """Those up to the last place in the piece that looks like a gap between two.

        It is one only if what lies before it parses. If not, the items are taken one at a time.
        """
        separator = None if self._guessed else _SEPARATOR.match(self._buffer, self._at)
        if separator:
            self._guessed = True
            end = self._buffer.rfind(separator[0])
            with suppress(msgspec.DecodeError):
                between = memoryview(self._buffer)[self._at + 1 : end]
                items = _VALUES.decode(b"".join((b"[", between, b"]")))
                self._at = end
                return items
        return []

    def _members(self, closing: bytes) -> Iterator[None]:
        """Steps over the brackets and commas, and stops before each member."""
        self._at += 1
        more = self._peek() != closing
        while more:
            yield
            if self._peek() not in (b",", closing):
                raise self._unexpected(f"',' or '{closing.decode()}'")
            more = self._peek() == b","
            self._at += more
            if more and self._peek() == closing:
                line = self._line(self._at)
                raise InputError("not valid JSON: trailing comma", subject=f"line {line}")
        self._at += 1

    def _value(self) -> Raw:
        self._peek()
        while not (value := self._value_in_buffer()):
            if not self._read_more():
                return self._value_in_buffer(at_end=True) or Raw()
        return value

    def _value_in_buffer(self, *, at_end: bool = False) -> Raw | None:
        """None if it may go on in the next piece."""
        start, end = self._at, len(self._buffer)
        try:
            _VALUE.decode(memoryview(self._buffer)[start:])
        except msgspec.DecodeError as error:
            found = _PROBLEM.match(str(error))
            place = start + int(found[2]) if found else end
            if not at_end and place + _LONGEST_TOKEN > end:
                return None
            if found is None:
                raise self._unexpected("") from None
            if found[1] != "trailing characters":
                problem = f"not valid JSON: {found[1]}"
                raise InputError(problem, subject=f"line {self._line(place)}") from None
            end = place - 1  # It reports the place after the first of them.
        else:
            if not at_end and self._buffer[start] not in b"[{":  # A number may go on.
                return None
        self._at = end
        return Raw(self._buffer[start:end])

    def _peek(self) -> bytes:
        """The next character that is not a space; empty at the end."""
        while True:
            self._at = space.end() if (space := _SPACE.match(self._buffer, self._at)) else self._at
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _read_more(self) -> bool:
        """At least as much again, so that a long value is not parsed over and over."""
        left = len(self._buffer) - self._at
        if left > MAX_VALUE_BYTES:
            raise InputError("one value is larger than the limit of 1 GiB")
        pieces, size = [self._buffer[self._at :]], 0
        while size <= left and (chunk := next(self._chunks, None)) is not None:
            pieces.append(chunk)
            size += len(chunk)
        if size:
            self._lines_before = self._line(self._at) - 1
            self._buffer, self._at, self._guessed = b"".join(pieces), 0, False
        return size > 0

    def _line(self, place: int) -> int:
        return self._lines_before + self._buffer.count(b"\n", 0, place) + 1

    def _unexpected(self, expected: str) -> InputError:
        if expected and self._peek():
            line = self._line(self._at)
            return InputError(f"not valid JSON: expected {expected}", subject=f"line {line}")
        line = self._line(len(self._buffer))
        return InputError("cut off: the JSON ends too early", subject=f"line {line}")
