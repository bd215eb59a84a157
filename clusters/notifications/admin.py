"""Targets, rules and what was told. Only an admin sees these pages."""

from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html

from clusters.models import QueueAccount
from clusters.notifications.delivery import ask_for_test, due_tests
from clusters.notifications.forms import OCCASIONS, RuleForm, TargetForm
from clusters.notifications.models import Event, Rule, Target
from clusters.notifications.watching import passing_over_old_findings
from engine.text import counted, duration, listed
from policies.admin.stock import StockAdmin, WithoutPopUps

WORKER_LATE = timedelta(minutes=1)


@admin.register(Target)
class TargetAdmin(StockAdmin):
    form = TargetForm
    list_display = ["name", "service", "status", "sent_at", "log", "test"]
    actions = None

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["name", "password_url", *self.get_readonly_fields(request, obj)]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["service", "status", "sent_at"] if obj else []

    def status(self, target: Target) -> str:
        due, now = target.events.filter(state=Event.State.DUE).count(), timezone.now()
        ruled = target.rules.filter(enabled=True).exists()
        if test := due_tests().filter(target=target).first():
            late = now - test.noticed_at > WORKER_LATE
            text = "No worker has sent the test. Is one running?" if late else "Sending a test…"
        elif target.error:
            text = f"Failed {counted(target.failures, 'time')}. {target.error}"
            if due:
                wait = duration(max(0, round((target.next_send_at - now).total_seconds())))
                text += f" Due: {counted(due, 'event')}. Next try in {wait}."
        elif target.look_failed:
            text = "Events cannot be looked for. The worker's log says why."
        else:
            text = "The last message arrived." if target.sent_at else "Nothing was sent yet."
            text += f" Due: {counted(due, 'event')}." if due else ""
            text += "" if ruled else " No rule uses it."
        failing = target.error or target.look_failed
        return format_html("<strong>{}</strong>", text) if failing else text

    def log(self, target: Target) -> str:
        events = reverse("admin:notifications_event_changelist")
        return format_html('<a href="{}?target__id__exact={}">Events</a>', events, target.pk)

    def test(self, target: Target) -> str:
        # The list is one form, whose token this sends along.
        return format_html(
            '<input type="submit" value="Send a test" formaction="{}" aria-label="{}">',
            reverse("admin:notifications_target_test", args=[target.pk]),
            f"Send a test to {target.name}",
        )

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.test_view)
        test = path("<int:target_id>/test/", view, name="notifications_target_test")
        return [test, *super().get_urls()]

    def test_view(self, request: HttpRequest, target_id: int) -> HttpResponse:
        if not self.has_change_permission(request):
            raise PermissionDenied("Only an admin can test a target.")
        if request.method == "POST":
            ask_for_test(get_object_or_404(Target, pk=target_id))
        return redirect("admin:notifications_target_changelist")

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        response = super().changelist_view(request)
        # Until the outcome is there, or it is plain that no worker takes the test.
        if due_tests().filter(noticed_at__gt=timezone.now() - WORKER_LATE).exists():
            response["Refresh"] = "2"
        return response

    def save_model(self, request: HttpRequest, obj: Target, form: Any, change: bool) -> None:
        obj.site = request.build_absolute_uri("/").rstrip("/")
        # Not the worker's fields, which may have moved on since they were read.
        fields = ["name", "site"]
        if form.cleaned_data["password_url"]:
            obj.error, obj.failures, obj.told_until, obj.sent_at = "", 0, {}, None
            obj.next_send_at = timezone.now()
            fields += ["service", "sealed_url", "error", "failures", "told_until"]
            fields += ["sent_at", "next_send_at"]
        obj.save(update_fields=fields if change else None)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Its events go too, though they are too many to list and cannot be deleted alone."""
        rules = list(Rule.objects.filter(target__in=objs))
        counts = {"targets": len(objs), "rules": len(rules)}
        return [str(row) for row in (*objs, *rules)], counts, set(), []


@admin.register(Rule)
class RuleAdmin(WithoutPopUps):
    form = RuleForm
    fieldsets = [
        ("Tell", {"fields": ["target", "enabled"]}),
        ("For", {"fields": ["clusters", "queues", "namespaces"]}),
        ("When", {"fields": OCCASIONS}),
    ]
    list_display = ["__str__", "scope", "when", "enabled"]
    list_filter = ["target", "enabled"]

    @admin.display(description="for")
    def scope(self, rule: Rule) -> str:
        places = [f"queue {name}" for name in rule.queues]
        places += [f"namespace {name}" for name in rule.namespaces]
        return f"{listed(places) or 'everything'} on {listed(rule.clusters) or 'all clusters'}"

    def when(self, rule: Rule) -> str:
        occasions = (
            rule.waited_minutes and f"waited {duration(rule.waited_minutes * 60)}",
            rule.never_runs and "can never run",
            rule.evicted and "evicted",
            rule.findings and f"findings ({rule.get_findings_display().lower()})",
            rule.policy and "policy changes",
        )
        return ", ".join(str(occasion) for occasion in occasions if occasion)

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        if {"target", "enabled"} & set(form.changed_data):
            obj.since = timezone.now()
        with passing_over_old_findings(obj.target):
            obj.save()
        known = QueueAccount.objects.filter(key__in=obj.queues)
        known = known.filter(cluster__name__in=obj.clusters) if obj.clusters else known
        if unknown := sorted(set(obj.queues) - set(known.values_list("key", flat=True))):
            messages.warning(request, f"None of its clusters has a queue {listed(unknown)} now.")


@admin.register(Event)
class EventAdmin(StockAdmin):
    list_display = ["title", "cluster", "target", "noticed_at", "state", "told_at"]
    list_filter = ["state", "kind", "target"]
    list_select_related = ["cluster", "target"]
    fields = ["title", "text", "cluster", "target", "noticed_at", "state", "told_at"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
