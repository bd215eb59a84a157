"""The page of group mappings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import knox.admin  # noqa: F401 (importing it registers its page)
from django.conf import settings
from django.contrib import admin, messages
from django.db import transaction
from django.db.models.signals import post_delete
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from knox.models import AuthToken

from policies.accounts.identities import follow_mappings
from policies.accounts.models import GroupMapping
from policies.admin.last_admin import REFUSAL, active_admins
from policies.admin.people import away_if_demoted
from policies.admin.stock import WithoutPopUps
from policies.changes import lock_policy
from policies.models import Cluster
from policies.observed import observed_queues

# That page would make tokens for any user, and without their terms.
admin.site.unregister(AuthToken)


@receiver(post_delete, sender=GroupMapping)
def _after_its_cluster(origin: object, **details: Any) -> None:
    if getattr(origin, "model", type(origin)) is Cluster:
        follow_mappings()


class _NoAdminLeftError(Exception):
    pass


@admin.register(GroupMapping)
class GroupMappingAdmin(WithoutPopUps):
    list_display = ["group", "role", "cluster", "queue"]
    list_filter = ["role", "cluster"]
    list_select_related = ["cluster"]
    search_fields = ["group", "queue"]

    def save_model(self, request: HttpRequest, obj: GroupMapping, form: Any, change: bool) -> None:
        with _in_force_at_once():
            super().save_model(request, obj, form, change)
        if not settings.OIDC_ISSUER:
            messages.warning(request, "Single sign-on is off: QUEUEWARDEN_OIDC_ISSUER is not set.")
        if obj.cluster and obj.queue not in observed_queues(obj.cluster):
            messages.warning(request, f"Cluster {obj.cluster} has no queue {obj.queue} now.")

    def delete_model(self, request: HttpRequest, obj: GroupMapping) -> None:
        with _in_force_at_once():
            super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        with _in_force_at_once():
            super().delete_queryset(request, queryset)

    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return _guarded(request, partial(super().changeform_view, request, *args, **options))

    def delete_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return _guarded(request, partial(super().delete_view, request, *args, **options))

    def changelist_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return _guarded(request, partial(super().changelist_view, request, *args, **options))


@contextmanager
def _in_force_at_once() -> Iterator[None]:
    lock_policy()
    yield
    follow_mappings()
    if not active_admins().exists():
        raise _NoAdminLeftError


def _guarded(request: HttpRequest, view: Callable[[], HttpResponse]) -> HttpResponse:
    try:
        with transaction.atomic():
            return away_if_demoted(request, view())
    except _NoAdminLeftError:
        messages.error(request, REFUSAL)
        return redirect("admin:accounts_groupmapping_changelist")
