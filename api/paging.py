"""Keyset paging: a page costs the same wherever it is, and rows are neither repeated nor lost."""

from typing import TYPE_CHECKING, Any

from django.db.models import CharField, QuerySet, TextField
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

if TYPE_CHECKING:  # The REST framework's views import this module, by way of the settings.
    from rest_framework.views import APIView

# Pages are small enough that a list costs about the same on any cluster.
DEFAULT_LIMIT = 50
MAX_LIMIT = 1000


class _ByText(serializers.Serializer[None]):
    limit = serializers.IntegerField(min_value=1, max_value=MAX_LIMIT, default=DEFAULT_LIMIT)
    after: serializers.Field[Any, Any, Any, Any] = serializers.CharField(
        required=False, trim_whitespace=False
    )


class _ByNumber(_ByText):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, required=False)


class Pages(BasePagination):
    """The queryset must be ordered by one column that is unique in it."""

    next: str | None = None

    def paginate_queryset(
        self, queryset: Any, request: Request, view: "APIView | None" = None
    ) -> list[Any]:
        assert isinstance(queryset, QuerySet)
        (order,) = map(str, queryset.query.order_by or queryset.model._meta.ordering)
        column = order.removeprefix("-")
        textual = isinstance(queryset.model._meta.get_field(column), CharField | TextField)
        query = (_ByText if textual else _ByNumber)(data=request.query_params)
        query.is_valid(raise_exception=True)
        limit, after = query.validated_data["limit"], query.validated_data.get("after")
        if after is not None:
            queryset = queryset.filter(**{f"{column}__{'gt' if order == column else 'lt'}": after})
        rows = list(queryset[: limit + 1])
        if len(rows) > limit:
            last = getattr(rows[limit - 1], column)
            self.next = replace_query_param(request.build_absolute_uri(), "after", last)
        return rows[:limit]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.next})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": ["string", "null"], "description": "The URL of the next page."}
        properties = {"results": schema, "next": following}
        return {"type": "object", "properties": properties, "required": [*properties]}

    def get_schema_operation_parameters(self, view: "APIView") -> list[dict[str, Any]]:
        limit = {"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT}
        return [
            {"name": "limit", "in": "query", "schema": limit},
            {
                "name": "after",
                "in": "query",
                "schema": {"type": "string"},
                "description": "Where the page starts. Follow `next` and do not build it.",
            },
        ]
