"""The API's own description."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from policies import roles


@cache
def _document() -> Any:
    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


class OpenApi(APIView):
    schema = None

    def get(self, request: Request) -> Response:
        return Response(_document())


@require_safe
@login_required
def docs(request: HttpRequest) -> HttpResponse:
    if not roles.may_view(request.user):
        raise PermissionDenied
    return render(request, "api/docs.html")


class NoSuchRoute(APIView):
    """Keeps the answer to a mistyped path JSON."""

    schema = None
    only_asks = True

    def get(self, request: Request) -> Response:
        raise NotFound("There is no such route. /api/v1/docs/ lists them; each ends with a slash.")

    post = put = patch = delete = get
