from typing import Any

import yaml
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse

from policies import roles
from policies.admin.base import PolicyAdmin
from policies.admin.filters import ScopeFilter
from policies.forms.whole import RestoreForm
from policies.models import Revision


@admin.register(Revision)
class RevisionAdmin(PolicyAdmin):
    list_display = ["__str__", "time", "scope", "author", "summary", "note"]
    list_filter = [("cluster", ScopeFilter)]
    search_fields = ["author", "note"]
    actions = None

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Revision]:
        return Revision.objects.select_related("cluster").defer("document", "settings")

    @admin.display(description="cluster", ordering="cluster")
    def scope(self, revision: Revision) -> str:
        return revision.cluster.name if revision.cluster else "all"

    @admin.display(description="time (UTC)", ordering="number")
    def time(self, revision: Revision) -> str:
        return f"{revision.created:%Y-%m-%d %H:%M}"

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        if object_id is None:
            raise PermissionDenied("A revision is made by changing policy.")
        revision = self.get_object(request, object_id)
        if revision is None:
            raise Http404
        may_restore = roles.is_admin(request.user)
        if request.method == "POST" and not may_restore and "_preview" not in request.POST:
            raise PermissionDenied("Only an admin can restore a revision.")
        earlier = Revision.objects.filter(cluster=revision.cluster, number__lt=revision.number)
        context = {
            "title": str(revision),
            "revision": revision,
            "previous": earlier.values_list("number", flat=True).first(),
            "document": yaml.safe_dump(revision.document, allow_unicode=True, sort_keys=False),
            "may_save": may_restore,
            "may_preview": True,
        }
        return self.form_page(
            request,
            lambda data: RestoreForm(data, revision),
            "admin/policies/revision.html",
            context,
        )
