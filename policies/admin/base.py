"""The admin's pages for policy. They never save a model, but submit a `ChangeForm`."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, cast

import msgspec
from django.contrib import admin, messages
from django.contrib.admin.helpers import AdminForm
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from policies import roles
from policies.accounts.kept_forms import keep, kept
from policies.admin.requests import posted
from policies.admin.review import Review, form_digest, review
from policies.admin.stock import AdminsOnly
from policies.changes import Change
from policies.forms.base import ChangeForm
from policies.forms.whole import DeleteForm
from policies.models import Cluster, Revision
from policies.reading import own_revision
from policies.warnings import warnings_of

DOUBLE_CLICK = timedelta(seconds=10)
MOST_WARNINGS = 20

# Builds a form on what is stored now: bound to posted data, or with None unbound.
FormMaker = Callable[[Any], ChangeForm]


class PolicyAdmin(AdminsOnly):
    """Every role reads these pages."""

    actions: list[str] | None = ["delete_selected"]

    class Media:
        css = {"all": ["policies/admin.css"]}

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return roles.may_view(request.user)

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
        editable = self.may_change(request, row)
        readable = object_id is not None or self.names_something(request)
        if not editable and (request.method == "POST" or not readable):
            raise PermissionDenied("Your role does not let you change this.")
        # A form whose row was deleted meanwhile comes back with what was typed.
        if object_id is not None and row is None and posted(request) is None:
            raise Http404
        verb = "View" if not editable else "Add" if row is None else "Change"
        context = {
            "title": f"{verb} {self.opts.verbose_name}",
            "subtitle": row and str(row),
            "original": row,
            "may_save": editable,
            "may_delete": row and self.has_delete_permission(request, row),
        }
        return self.form_page(
            request,
            lambda data: self.make_form(request, stored(), data),
            str(self.change_form_template),
            context,
        )

    def names_something(self, request: HttpRequest) -> bool:
        """Whether a form for a new row has something to show to those who cannot save it."""
        return False

    def may_change(self, request: HttpRequest, row: Any) -> bool:
        """With no row, whether the user may add the one that the request names."""
        return self.has_change_permission(request, row) if row else self.has_add_permission(request)

    def form_page(
        self, request: HttpRequest, make: FormMaker, template: str, context: dict[str, Any]
    ) -> HttpResponse:
        if request.method == "POST":
            return self._already_saved(request) or self._submit(request, make)
        form, outcome = self._as_left(request, make)
        if not context["may_save"]:
            for field in form.fields.values():
                field.disabled = True
        clusters = Cluster.objects.select_related("state").in_bulk(
            [each.cluster for each in outcome.previews], field_name="name"
        )
        common = {
            "opts": self.opts,
            "media": self.media,
            "form": form,
            "sections": AdminForm(form, form.sections, {}),  # type: ignore[arg-type]
            "review": outcome,
            "previews": [
                (clusters[p.cluster], p) for p in outcome.previews if p.cluster in clusters
            ],
            "may_preview": context["may_save"],
        }
        request.current_app = self.admin_site.name
        context = self.admin_site.each_context(request) | common | context
        return TemplateResponse(request, template, context)

    def _submit(self, request: HttpRequest, make: FormMaker) -> HttpResponse:
        form = make(request.POST)
        outcome = self.handle(request, form)
        if isinstance(outcome, Change) and outcome.revision:
            return self._saved(request, outcome.revision, warnings_of(outcome))
        # The first of two clicks may have been saved while this one was worked out.
        if response := self._already_saved(request):
            return response
        if isinstance(outcome, Change):
            messages.success(request, form.without_revision())
            return self._to_list(request, warnings_of(outcome))
        if outcome.replay:
            return redirect("dashboard:task", outcome.replay)
        if outcome.conflict is not None:
            fresh = make(None)
            outcome.clashes = fresh.take_over(form)
            outcome.retyped = dict(fresh.initial)
        return keep(request, form, review=outcome, forgot_file=bool(request.FILES))

    def _as_left(self, request: HttpRequest, make: FormMaker) -> tuple[ChangeForm, Review]:
        sent = kept(request)
        if sent is None or "review" not in sent.outcome:
            form = make(None)
            try:
                self.prefill(request, form)
            except ValidationError as error:
                messages.error(request, f"The link's changes cannot be shown. {error.messages[0]}")
            return form, Review()
        outcome = msgspec.convert(sent.outcome["review"], Review)
        if outcome.conflict is None:
            form = make(sent.data)
            form.show_again()
            sent.restore(form)
        else:
            form = make(None)
            form.fill(outcome.retyped)
        form.forgot_file = sent.outcome["forgot_file"]
        return form, outcome

    def redirect_to(self, row: Any, request: HttpRequest) -> HttpResponse:
        url = reverse(f"admin:policies_{self.opts.model_name}_change", args=[row.pk])
        return redirect(f"{url}?{request.GET.urlencode()}")

    def handle(self, request: HttpRequest, form: ChangeForm) -> Change | Review:
        return review(form, cast(User, request.user), _digest(request))

    def _already_saved(self, request: HttpRequest) -> HttpResponse | None:
        """A second click on Save gets the first one's answer, while nothing has come after it."""
        recent = Revision.objects.defer("document", "settings")[:20]
        same = next((each for each in recent if each.form_digest == _digest(request)), None)
        if same is None or same.number != own_revision(same.cluster):
            return None
        # A file is no part of the digest, and a newer dump makes no revision.
        if request.FILES and timezone.now() - same.created > DOUBLE_CLICK:
            return None
        return self._saved(request, same, [])

    def _saved(self, request: HttpRequest, revision: Revision, warnings: list[str]) -> HttpResponse:
        clusters = [revision.cluster] if revision.cluster else Cluster.objects.all()[:5]
        overviews = [(reverse("dashboard:overview", args=[c.name]), c) for c in clusters]
        message = format_html(
            '<a href="{}">Revision {}</a> is saved. {}. {}',
            reverse("admin:policies_revision_change", args=[revision.number]),
            revision.number,
            revision.summary,
            format_html_join(" ", '<a href="{}">See the verdicts on {}.</a>', overviews),
        )
        messages.success(request, message)
        return self._to_list(request, warnings)

    def _to_list(self, request: HttpRequest, warnings: list[str]) -> HttpResponse:
        for warning in warnings[:MOST_WARNINGS]:
            messages.warning(request, warning)
        if more := len(warnings[MOST_WARNINGS:]):
            messages.warning(request, f"There are {more} more. Preview shows all of a change's.")
        return redirect(f"admin:policies_{self.opts.model_name}_changelist")

    @admin.action(permissions=["delete"], description="Delete selected %(verbose_name_plural)s")
    def delete_selected(self, request: HttpRequest, rows: QuerySet[Any]) -> HttpResponse:
        ids = ",".join(str(row.pk) for row in rows)
        return redirect(f"admin:policies_{self.opts.model_name}_delete", ids or "0")

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """`object_id` may be several ids with commas between them."""
        found = (self.get_object(request, each) for each in dict.fromkeys(object_id.split(",")))
        rows = [row for row in found if row]
        if not all(self.has_delete_permission(request, row) for row in rows or [None]):
            if request.method == "POST" or not self.has_delete_permission(request):
                raise PermissionDenied("Your role does not let you delete this.")
            return self._to_list(request, ["Your role does not let you delete all of that."])
        if not rows:
            saved = self._already_saved(request) if request.method == "POST" else None
            return saved or self._to_list(request, ["That has been deleted already."])
        context = {"title": "Delete", "may_save": True, "may_preview": self.model is not Cluster}
        return self.form_page(
            request, lambda data: DeleteForm(data, rows), "admin/policies/delete.html", context
        )

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return redirect("admin:policies_revision_changelist")


def _digest(request: HttpRequest) -> str:
    return form_digest(cast(User, request.user), request.path, request.POST)
