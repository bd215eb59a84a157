"""Request bodies. curl labels any file as a form, so all but multipart is read as JSON or YAML."""

from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from rest_framework import status
from rest_framework.exceptions import APIException, ParseError
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser, MultiPartParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from manifests import MAX_BYTES, Readable, too_large
from manifests.syntax.documents import json_documents

MAX_BODY_BYTES = 4 * 2**20  # Dumps have their own, far higher limit.
UNNAMED = "request body"


class TooLarge(APIException):
    status_code = status.HTTP_413_REQUEST_ENTITY_TOO_LARGE


class Negotiation(BaseContentNegotiation):
    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        fitting = (p for p in parsers if isinstance(p, MultiPartParser) == is_multipart(request))
        return next(fitting, None)

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


class DocumentParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> dict[str, Any]:
        assert parser_context
        check_length(parser_context["request"], MAX_BODY_BYTES)
        return as_mapping(stream.read())


def as_mapping(data: bytes) -> dict[str, Any]:
    try:
        documents = [msgspec.json.decode(raw) for raw in json_documents(data)] or [{}]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise ParseError("The body is not valid JSON or YAML in UTF-8.") from None
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise ParseError('The body must be one JSON or YAML object, such as {"name": "value"}.')
    return documents[0]


def check_length(request: Request, most_bytes: int) -> None:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    if length.isdecimal() and (len(length) > 18 or int(length) > most_bytes):
        if most_bytes == MAX_BYTES:
            raise TooLarge(f"The dump is {too_large()}.")
        raise TooLarge(f"The body is larger than the limit of {most_bytes // 2**20} MiB.")


def files_of(request: Request) -> list[tuple[str, bytes]]:
    return [(name, file.read(MAX_BODY_BYTES)) for name, file in open_files(request, MAX_BODY_BYTES)]


def open_files(request: Request, most_bytes: int) -> list[tuple[str, Readable]]:
    """The files of a multipart body under any field names, or else the body as one file."""
    check_length(request, most_bytes)
    if is_multipart(request):
        uploads = (upload for _, some in request.FILES.lists() for upload in some)
        files: list[tuple[str, Readable]] = [(str(upload.name), upload) for upload in uploads]
    else:
        files = [(UNNAMED, request.stream)] if request.stream else []
    if not files:
        raise ParseError("The body is empty or has no Content-Length. Use --data-binary @FILE.")
    return files


def file_of(request: Request) -> tuple[str, bytes]:
    first, *others = files_of(request)
    if others:
        raise ParseError("Send one file.")
    return first


def is_multipart(request: Request) -> bool:
    return request.content_type.lower().startswith(MultiPartParser.media_type)
