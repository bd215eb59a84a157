from typing import Any

from django.contrib import admin
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.template.response import TemplateResponse

from engine.model.policy import Policy
from engine.model.quantity import format_quantity
from engine.volcano import LIMITS
from policies import roles
from policies.admin.base import PolicyAdmin
from policies.admin.requests import chosen_cluster, patch_in, posted
from policies.documents import patched
from policies.forms.base import ChangeForm
from policies.forms.queue import QueueForm, override_values
from policies.links import queue_url
from policies.models import Cluster, ObservedQueue, QueuePolicy
from policies.observed import overridden, scalar_text
from policies.ownership import may_drop, may_limit


@admin.register(QueuePolicy)
class QueuePolicyAdmin(PolicyAdmin):
    change_form_template = "admin/policies/queue.html"
    change_list_template = "admin/policies/queue_list.html"
    list_display = ["name", "cluster", "overrides", "accelerator_caps"]
    list_filter = ["cluster"]
    search_fields = ["name"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        if obj is None:
            return roles.may_edit(request.user)
        return may_limit(request.user, obj.cluster, obj.name)

    def has_add_permission(self, request: HttpRequest) -> bool:
        """This is the button for a new queue. A queue of the cluster is opened by its name."""
        return roles.is_admin(request.user)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        if obj is None or roles.is_admin(request.user):
            return roles.may_edit(request.user)
        return may_drop(request.user, obj.cluster, obj.name)

    def names_something(self, request: HttpRequest) -> bool:
        return all(_named(request))

    def may_change(self, request: HttpRequest, row: Any) -> bool:
        cluster, name = (row.cluster, row.name) if row else _named(request)
        if cluster is None or not name:
            return roles.may_edit(request.user)
        return may_limit(request.user, cluster, name)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        found = ObservedQueue.objects.filter(cluster=OuterRef("cluster"), name=OuterRef("name"))
        rows: QuerySet[Any] = QueuePolicy.objects.annotate(
            observed=Subquery(found.values("values"))
        )
        return rows.select_related("cluster").prefetch_related("resources", "caps")

    def overrides(self, row: Any) -> str:
        queue = row.observed and ObservedQueue(values=row.observed).queue
        context = {"queue": queue, "values": overridden(queue, row.override)}
        return render_to_string("admin/policies/overrides.html", context)

    def accelerator_caps(self, row: QueuePolicy) -> str:
        return render_to_string("admin/policies/caps.html", {"row": row})

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        response = super().changelist_view(request, {"title": "Queues with overrides"})
        if isinstance(response, TemplateResponse) and "cl" in (response.context_data or {}):
            assert response.context_data is not None
            response.context_data["following"] = _following(request)
        return response

    def make_form(self, request: HttpRequest, row: Any, data: Any) -> ChangeForm:
        named = (row.cluster, row.name) if row and posted(request) is None else _named(request)
        form = QueueForm(data, *named)
        if not roles.is_admin(request.user):
            form.restrict_to_limits()
        return form

    def add_view(
        self, request: HttpRequest, form_url: str = "", extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        """Links name a queue, and need not know whether it has overrides yet."""
        cluster, name = _named(request)
        row = QueuePolicy.objects.filter(cluster=cluster, name=name).first()
        if row and posted(request) is None:
            return self.redirect_to(row, request)
        return super().add_view(request, form_url, extra_context)

    def prefill(self, request: HttpRequest, form: ChangeForm) -> None:
        if isinstance(form, QueueForm) and "patch" in request.GET:
            name = form.initial["name"]
            patch = {"queues": {name: patch_in(request)}}
            after = patched(Policy(queues={name: form.override}), patch).queues[name]
            form.fill(dict.fromkeys(override_values(form.override)) | override_values(after))


def _named(request: HttpRequest) -> tuple[Cluster | None, str]:
    given = posted(request) or request.GET
    name = given.get("name", "").strip()
    return chosen_cluster(given.get("cluster")), name if name.isprintable() else ""


def _following(request: HttpRequest) -> list[dict[str, Any]]:
    """The queues that were found in a cluster and have no overrides."""
    has_row = QueuePolicy.objects.filter(cluster=OuterRef("cluster"), name=OuterRef("name"))
    rows = ObservedQueue.objects.filter(~Exists(has_row)).select_related("cluster")
    if cluster_id := request.GET.get("cluster__id__exact"):
        rows = rows.filter(cluster=chosen_cluster(cluster_id))
    for word in request.GET.get("q", "").replace("\0", "").split():
        rows = rows.filter(name__icontains=word)
    following = []
    for row in rows:
        queue = row.queue
        limits = [
            [f"{name} {format_quantity(name, amount)}" for name, amount in sorted(amounts.items())]
            for amounts in (getattr(queue, limit) for limit in LIMITS)
        ]
        following.append(
            {
                "queue": queue,
                "cluster": row.cluster,
                "url": queue_url(row.cluster, row.name),
                "parent": scalar_text(queue, "parent"),
                "limits": limits,
            }
        )
    return following
