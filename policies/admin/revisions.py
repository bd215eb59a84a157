from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import URLPattern, path

from manifests.syntax.yaml_writing import dump_yaml
from policies import roles
from policies.admin.base import PolicyAdmin
from policies.admin.filters import ScopeFilter
from policies.difference import changed_queue
from policies.forms.whole import RestoreForm, UndoForm
from policies.models import Revision


@admin.register(Revision)
class RevisionAdmin(PolicyAdmin):
    list_display = ["__str__", "time", "scope", "author", "summary", "note"]
    list_filter = [("cluster", ScopeFilter)]
    search_fields = ["author", "note"]
    search_help_text = "An author, words of a note, or the name of a queue that was changed."
    actions = None

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Revision]:
        return Revision.objects.select_related("cluster").defer("document", "settings")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        found, repeats = super().get_search_results(request, queryset, search_term)
        return found | queryset.filter(changed_queue(search_term.strip())), repeats

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.undo_view)
        return [
            path("<int:number>/undo/", view, name="policies_revision_undo"),
            *super().get_urls(),
        ]

    def undo_view(self, request: HttpRequest, number: int) -> HttpResponse:
        if (revision := self.get_object(request, str(number))) is None:
            raise Http404
        if not roles.is_admin(request.user):
            raise PermissionDenied("Only an admin can undo a revision.")
        return self.form_page(
            request,
            lambda data: UndoForm(data, revision),
            "admin/policies/undo.html",
            {"title": f"Undo revision {number}", "revision": revision, "may_save": True},
        )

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
            "may_undo": may_restore and earlier.exists(),
            "document": dump_yaml(revision.document),
            "may_save": may_restore,
            "may_preview": True,
        }
        return self.form_page(
            request,
            lambda data: RestoreForm(data, revision),
            "admin/policies/revision.html",
            context,
        )
