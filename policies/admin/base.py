"""The admin's pages for policy. They never save a model, but submit a `ChangeForm`."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import capfirst

from policies import roles
from policies.admin.review import Review, review
from policies.changes import Change
from policies.forms.base import ChangeForm
from policies.forms.whole import DeleteForm
from policies.models import Cluster

# Builds a form on what is stored now: bound to posted data, or with None unbound.
FormMaker = Callable[[Any], ChangeForm]


class AdminsOnly(admin.ModelAdmin[Any]):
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


class PolicyAdmin(AdminsOnly):
    """Every role reads these pages."""

    actions: list[str] | None = ["delete_selected"]
    show_facets = admin.ShowFacets.NEVER

    class Media:
        css = {"all": ["policies/admin.css"]}

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.may_view(request.user)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        title = capfirst(self.opts.verbose_name_plural)
        return super().changelist_view(request, {"title": title, **(extra_context or {})})

    def make_form(self, request: HttpRequest, row: Any, data: Any) -> ChangeForm:
        form: Any = self.form
        made: ChangeForm = form(data, request.FILES if data is not None else None, instance=row)
        return made

    def prefill(self, request: HttpRequest, form: ChangeForm) -> None:
        typed = set(form.fields) - {"version", "opened"}
        form.fill({name: value for name, value in request.GET.items() if name in typed})

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        def stored() -> Any:
            return None if object_id is None else self.get_object(request, object_id)

        row = stored()
        editable = self.has_change_permission(request, row)
        if not editable and (object_id is None or request.method == "POST"):
            raise PermissionDenied("Your role does not let you change this.")
        # A form whose row was deleted meanwhile comes back with what was typed.
        if object_id is not None and row is None and request.method != "POST":
            raise Http404
        verb = "Add" if row is None else "Change" if editable else "View"
        context = {"title": f"{verb} {self.opts.verbose_name}", "original": row}
        return self.form_page(
            request,
            lambda data: self.make_form(request, stored(), data),
            str(self.change_form_template),
            context
            | {"subtitle": row and str(row), "may_save": editable, "may_delete": row and editable},
        )

    def form_page(
        self, request: HttpRequest, make: FormMaker, template: str, context: dict[str, Any]
    ) -> HttpResponse:
        if request.method == "POST":
            form = make(request.POST)
            outcome = self.handle(request, form)
            if outcome.saved:
                return self._saved(request, form, outcome.saved)
            if outcome.conflict:
                form, stale = make(None), form
                form.take_over(stale)
        else:
            form, outcome = make(None), Review()
            try:
                self.prefill(request, form)
            except ValidationError as error:
                messages.error(request, f"The link's changes cannot be shown. {error.messages[0]}")
        if not context["may_save"]:
            for field in form.fields.values():
                field.disabled = True
        common = {
            "opts": self.opts,
            "media": self.media,
            "form": form,
            "sections": AdminForm(form, form.sections, {}),  # type: ignore[arg-type]
            "review": outcome,
            "may_preview": context["may_save"],
        }
        request.current_app = self.admin_site.name
        context = self.admin_site.each_context(request) | common | context
        return TemplateResponse(request, template, context, status=outcome.status)

    def redirect_to(self, row: Any, request: HttpRequest) -> HttpResponse:
        url = reverse(f"admin:policies_{self.opts.model_name}_change", args=[row.pk])
        return redirect(f"{url}?{request.GET.urlencode()}")

    def handle(self, request: HttpRequest, form: ChangeForm) -> Review:
        return review(form, cast(User, request.user))

    def _saved(self, request: HttpRequest, form: ChangeForm, change: Change) -> HttpResponse:
        if change.revision is None:
            messages.success(request, form.without_revision())
        else:
            overviews = [(reverse("dashboard:overview", args=[c.name]), c) for c in change.policies]
            message = format_html(
                '<a href="{}">Revision {}</a> is saved. {}. {}',
                reverse("admin:policies_revision_change", args=[change.revision.number]),
                change.revision.number,
                change.revision.summary,
                format_html_join(" ", '<a href="{}">See the verdicts on {}.</a>', overviews[:5]),
            )
            messages.success(request, message)
        return redirect(f"admin:policies_{self.opts.model_name}_changelist")

    @admin.action(permissions=["delete"], description="Delete selected %(verbose_name_plural)s")
    def delete_selected(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse:
        ids = ",".join(str(row.pk) for row in rows)
        return redirect(f"admin:policies_{self.opts.model_name}_delete", ids or "0")

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """`object_id` may be several ids with commas between them."""

        def make(data: Any) -> DeleteForm:
            found = (self.get_object(request, each) for each in dict.fromkeys(object_id.split(",")))
            if not (rows := [row for row in found if row]):
                raise Http404
            return DeleteForm(data, rows)

        if not self.has_delete_permission(request):
            raise PermissionDenied("Your role does not let you delete this.")
        context = {"title": "Delete", "may_save": True, "may_preview": self.model is not Cluster}
        return self.form_page(request, make, "admin/policies/delete.html", context)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return redirect("admin:policies_revision_changelist")


def patch_in(request: HttpRequest, name: str = "patch") -> dict[str, Any]:
    """The merge patch that `links.fix_url` put into the URL."""
    with suppress(ValueError, RecursionError):
        if isinstance(patch := json.loads(request.GET.get(name, "{}")), dict):
            return patch
    raise ValidationError("Its patch is not a JSON object.")


def chosen_cluster(value: str | None) -> Cluster | None:
    """The cluster whose id a URL or form gives or, where there is only one, that one."""
    if value:
        return (
            Cluster.objects.filter(pk=value).first() if re.fullmatch("[0-9]{1,18}", value) else None
        )
    clusters = Cluster.objects.all()[:2]
    return clusters[0] if len(clusters) == 1 else None
