"""Users, their roles and the queues that they own. Only an admin sees these pages."""

from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest

from policies import roles
from policies.admin.base import AdminsOnly
from policies.models import QueueOwner

# The groups are the three roles, whose rules are fixed, and the two logs are switched off.
admin.site.unregister([User, Group, AccessAttempt, AccessFailureLog, AccessLog])


@admin.register(User)
class UserAdmin(AdminsOnly, auth_admin.UserAdmin[User]):
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "is_active"]}),
        ("Role", {"fields": ["groups", "is_superuser"]}),
    ]
    add_fieldsets = [
        (None, {"fields": ["username", "usable_password", "password1", "password2", "groups"]})
    ]
    list_display = ["username", "role", "email", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]
    filter_horizontal = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related("groups")

    def role(self, user: User) -> str:
        return roles.role_of(user) or "none"

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return forms.ModelMultipleChoiceField(
            Group.objects.filter(name__in=roles.ROLES).order_by("pk"),
            required=False,
            label="Roles",
            widget=forms.CheckboxSelectMultiple,
            help_text="A viewer reads and asks for dry runs. A queue owner also edits within the "
            "queues named under Queue owners. An admin does everything.",
        )


@admin.register(QueueOwner)
class QueueOwnerAdmin(AdminsOnly):
    list_display = ["queue", "cluster", "user"]
    list_filter = ["cluster"]
    list_select_related = ["cluster", "user"]
    search_fields = ["queue", "user__username"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        """Without the buttons that would add a cluster in a pop-up."""
        return db_field.formfield(**options)

    def save_model(self, request: HttpRequest, obj: QueueOwner, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        obj.user.groups.add(Group.objects.get(name=roles.QUEUE_OWNER))


@admin.register(AccessAttempt)
class FailedLoginAdmin(AdminsOnly, AccessAttemptAdmin):
    """Deleting a row lifts a lock-out."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
