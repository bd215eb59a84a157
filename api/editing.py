"""What every change to policy shares: its note, its precondition and strict fields."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Any

from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.fields import empty
from rest_framework.request import Request

from api import shapes
from api.access import caller
from api.openapi import schema_of
from policies.changes import Change
from policies.edits import Options
from policies.previews import save_unless_harmful
from policies.warnings import warnings_of

NOTE = OpenApiParameter("note", description="Why. It is kept in the revision.")
IF_MATCH = OpenApiParameter(
    "If-Match",
    location="header",
    description="The ETag that you read. If it is out of date, 412 says who changed what.",
)
CONFIRM = OpenApiParameter(
    "confirm", bool, description="In apply mode, save even a change whose preview shows harm."
)
REFUSED = {409: schema_of(shapes.NotSaved)}


def save(
    request: Request, write: Callable[[Options], Change], *, note: str = "", dry_run: bool = False
) -> Change:
    """`write` runs under the policy's lock, so what it reads is what it changes."""
    note = note or parameter(request, "note", serializers.CharField(default="", allow_blank=True))

    def attempt(trial: bool) -> Change:
        return write({"author": caller(request), "note": note, "dry_run": dry_run or trial})

    confirmed = switch(request, "confirm") or dry_run
    return save_unless_harmful(attempt, caller(request), confirmed=confirmed)


def warned(change: Change) -> dict[str, list[str]]:
    warnings = warnings_of(change)
    return {"warnings": warnings} if warnings else {}


def etag(version: int) -> dict[str, str]:
    return {"ETag": f'"{version}"'}


def version_read(request: Request) -> int | None:
    header = request.headers.get("If-Match", "*").strip()
    if header == "*":
        return None
    # A proxy that compresses weakens the tag, and a shell takes off its quotes.
    if match := re.fullmatch(r'(?:W/)?"?([0-9]{1,18})"?', header):
        return int(match[1])
    raise ParseError('If-Match must be the ETag that you read, such as "12".')


def switch(request: Request, name: str) -> bool:
    return bool(parameter(request, name, serializers.BooleanField(default=False)))


def parameter(request: Request, name: str, field: serializers.Field[Any, Any, Any, Any]) -> Any:
    try:
        return field.run_validation(request.query_params.get(name, empty))
    except serializers.ValidationError as error:
        raise serializers.ValidationError({name: error.detail}) from None


class Strict(serializers.Serializer[Any]):
    """Refuses a misspelt key. Read-only ones pass, so an answer can be edited and sent back."""

    def to_internal_value(self, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in self.fields:
                (nearest,) = get_close_matches(key[:100], [*self.fields], n=1, cutoff=0)
                problem = f"Unknown key {key[:100]!r}; the nearest is {nearest!r}."
                raise serializers.ValidationError({"non_field_errors": [problem]})
        return super().to_internal_value(data)
