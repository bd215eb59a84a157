"""Every refusal has one form: `detail` is a line to show, and `fields` says where it belongs."""

import errno
import logging
from collections.abc import Iterator
from typing import Any

from django import db
from django.core import exceptions as django
from rest_framework import exceptions, serializers, status
from rest_framework.response import Response
from rest_framework.views import exception_handler

from api.editing import etag
from clusters.apply.service import Refused
from manifests import InputError
from policies.changes import ClashError, Conflict
from policies.previews import HarmError

logger = logging.getLogger(__name__)

_NO_FIELD = (django.NON_FIELD_ERRORS, "non_field_errors")


def answer_error(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Conflict):
        headers = etag(error.version)
        return Response(
            {"detail": str(error)}, status.HTTP_412_PRECONDITION_FAILED, headers=headers
        )
    if isinstance(error, HarmError):
        detail = f"{error} Send it with ?confirm=true to save it all the same."
        return Response({"detail": detail, "preview": error.preview}, status.HTTP_409_CONFLICT)
    if isinstance(error, ClashError):
        return Response({"detail": str(error), "clashes": error.clashes}, status.HTTP_409_CONFLICT)
    if isinstance(error, Refused):
        return Response({"detail": str(error)}, status.HTTP_409_CONFLICT)
    if isinstance(error, InputError | django.SuspiciousOperation):
        return Response({"detail": str(error)}, status.HTTP_400_BAD_REQUEST)
    if isinstance(error, django.ValidationError | exceptions.ValidationError):
        return Response(_invalid(error), status.HTTP_400_BAD_REQUEST)
    if detail := _outage(error):
        logger.error("%s %s", detail, " ".join(str(error).split()))
        return Response({"detail": detail}, status.HTTP_503_SERVICE_UNAVAILABLE)
    return exception_handler(error, context)


def _outage(error: Exception) -> str:
    """The error's own words stay in the log, since they name hosts and the caller may be anyone."""
    if isinstance(error, db.OperationalError | db.InterfaceError):
        return "The database is down, busy or out of disk space. Try again later."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The server's disk is full."
    return ""


def _invalid(error: django.ValidationError | exceptions.ValidationError) -> dict[str, Any]:
    fields: dict[str, list[str]] = {}
    lines = []
    for field, message in _flatten(serializers.as_serializer_error(error), ""):
        if field:
            fields.setdefault(field, []).append(message)
        # Policy's messages name their field themselves, and a dump's line stands as it is.
        named = not field or field in message or field == "dump"
        lines.append(message if named else f"{field}: {message}")
    return {"detail": " ".join(lines), "fields": fields}


def _flatten(errors: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(errors, dict):
        for key, inner in errors.items():
            yield from _flatten(inner, path if key in _NO_FIELD else f"{path}.{key}".lstrip("."))
    elif isinstance(errors, list):
        for inner in errors:
            yield from _flatten(inner, path)
    else:
        yield path, str(errors)
