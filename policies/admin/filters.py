from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.safestring import SafeString

from policies.models import AcceleratorMapping


class ScopeFilter(admin.RelatedFieldListFilter):
    """By cluster, for rows that may belong to none."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.empty_value_display = SafeString("Common to all")


class KindFilter(admin.SimpleListFilter):
    """Django's own filter would offer the ignored rows' empty kind, as a link with no text."""

    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        kinds = AcceleratorMapping.objects.exclude(kind="").values_list("kind", flat=True)
        return [(kind, kind) for kind in sorted(set(kinds))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        kind = self.value()
        return queryset.filter(kind=kind) if kind in dict(self.lookup_choices) else queryset
