"""Django's own admin pages, for admins only, and with a redirect as the answer to each POST."""

from typing import Any

from django.contrib import admin
from django.contrib.admin.actions import delete_selected
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.text import capfirst

from policies import roles
from policies.accounts.kept_forms import PARAMETER, keep, kept


class AdminsOnly(admin.ModelAdmin[Any]):
    show_facets = admin.ShowFacets.NEVER

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.is_admin(request.user)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.is_admin(request.user)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)


class StockAdmin(AdminsOnly):
    """`RoleSite.admin_view` keeps what was posted to these pages. This shows it again."""

    def get_form(self, request: HttpRequest, *args: Any, **options: Any) -> Any:
        form: Any = super().get_form(request, *args, **options)
        if (sent := kept(request)) is None:
            return form

        class AsSent(form):  # type: ignore[misc]
            def __init__(self, **arguments: Any) -> None:
                assert sent
                super().__init__(sent.data, **arguments)
                sent.restore(self)

        return AsSent

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        sent = kept(request)
        # The list would take it for a filter.
        query = request.GET.copy()
        query.pop(PARAMETER, None)
        request.GET = query  # type: ignore[assignment]
        if (
            sent
            and sent.data.get("action") == "delete_selected"
            and self.has_delete_permission(request)
        ):
            chosen = sent.outcome.get("chosen", ())
            if rows := self.get_queryset(request).filter(pk__in=chosen):
                return delete_selected(self, request, rows) or HttpResponse()
        response = super().changelist_view(request, extra_context)
        if request.method == "POST" and isinstance(response, TemplateResponse):
            rows = (response.context_data or {}).get("queryset", ())
            return keep(request, chosen=[row.pk for row in rows])
        return response


class WithoutPopUps(StockAdmin):
    """The buttons that add a related row in a pop-up need a page as the answer to a POST."""

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return db_field.formfield(**options)
