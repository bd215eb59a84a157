"""Users, their roles and the queues that they own. Only an admin sees these pages."""

from typing import Any

from axes.admin import AccessAttemptAdmin
from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django import forms
from django.conf import settings
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.forms import AdminPasswordChangeForm, UserChangeForm
from django.contrib.auth.models import Group, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from engine.text import counted
from policies import roles
from policies.accounts.models import Identity, identity_of
from policies.admin.last_admin import REFUSAL, are_last_admins
from policies.admin.stock import StockAdmin, WithoutPopUps
from policies.models import QueueOwner

# The groups are the three roles, whose rules are fixed, and the two logs are switched off.
admin.site.unregister([User, Group, AccessAttempt, AccessFailureLog, AccessLog])

_FROM_PROVIDER = ["role", "provider_groups", "user_of_jobs", "email", "subject"]
_MAPPED = "These are read at each login. The role and owned queues follow from the group mappings."


class _UserForm(UserChangeForm):  # type: ignore[type-arg]
    def clean(self) -> None:
        super().clean()
        typed = self.cleaned_data
        groups = typed.get("groups", ()) if "groups" in self.fields else self.instance.groups.all()
        in_group = any(group.name == roles.ADMIN for group in groups)
        stays = typed.get("is_active") and (typed.get("is_superuser") or in_group)
        if not stays and are_last_admins([self.instance.pk]):
            raise ValidationError(REFUSAL)


class _PasswordForm(AdminPasswordChangeForm):  # type: ignore[type-arg]
    def clean(self) -> Any:
        if identity_of(self.user):
            raise ValidationError("This account logs in by single sign-on, and has no password.")
        if self.cleaned_data.get("usable_password") == "false" and are_last_admins([self.user.pk]):
            raise ValidationError(REFUSAL)
        return super().clean()


@admin.register(User)
class UserAdmin(StockAdmin, auth_admin.UserAdmin[User]):
    form = _UserForm
    change_password_form = _PasswordForm
    delete_confirmation_template = "admin/policies/delete_user.html"
    delete_selected_confirmation_template = "admin/policies/delete_users.html"
    fieldsets = [
        (None, {"fields": ["username", "password", "email", "is_active"]}),
        ("Role", {"fields": ["groups", "is_superuser"]}),
    ]
    add_fieldsets = [
        (None, {"fields": ["username", "usable_password", "password1", "password2", "groups"]})
    ]
    list_display = ["username", "role", "logs_in_by", "email", "is_active", "last_login"]
    list_filter = ["groups", "is_active"]
    filter_horizontal = []

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.select_related("identity").prefetch_related("groups")

    def get_fieldsets(self, request: HttpRequest, obj: User | None = None) -> Any:
        if obj is None or not identity_of(obj):
            return super().get_fieldsets(request, obj)
        return [
            (None, {"fields": ["username", "is_active"]}),
            ("From the provider", {"fields": _FROM_PROVIDER, "description": _MAPPED}),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> Any:
        return _FROM_PROVIDER if obj and identity_of(obj) else ()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        deleted, counts, lacking, protected = super().get_deleted_objects(objs, request)
        refused = [REFUSAL] if are_last_admins([user.pk for user in objs]) else []
        return deleted, counts, lacking, [*protected, *refused]

    # The check for the last admin holds a lock until the change is stored.
    @transaction.atomic
    def changeform_view(self, request: HttpRequest, *args: Any, **options: Any) -> HttpResponse:
        return away_if_demoted(request, super().changeform_view(request, *args, **options))

    @transaction.atomic
    def delete_view(self, *args: Any, **options: Any) -> HttpResponse:
        return super().delete_view(*args, **options)

    @transaction.atomic
    def changelist_view(self, *args: Any, **options: Any) -> HttpResponse:
        return super().changelist_view(*args, **options)

    @transaction.atomic
    def user_change_password(self, *args: Any, **options: Any) -> HttpResponse:
        return super().user_change_password(*args, **options)

    def role(self, user: User) -> str:
        return roles.role_of(user) or "none"

    def logs_in_by(self, user: User) -> str:
        return "single sign-on" if identity_of(user) else "password"

    def subject(self, user: User) -> Identity:
        return user.identity

    def provider_groups(self, user: User) -> str:
        return ", ".join(user.identity.groups) or "none"

    def user_of_jobs(self, user: User) -> str:
        return ", ".join(user.identity.job_users) or "none"

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        return forms.ModelMultipleChoiceField(
            Group.objects.filter(name__in=roles.ROLES).order_by("pk"),
            required=False,
            label="Roles",
            widget=forms.CheckboxSelectMultiple,
            help_text="A viewer reads and asks for dry runs. A queue owner also edits within the "
            "queues named under Queue owners. An admin does everything.",
        )


def away_if_demoted(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Who has given up their own role cannot go back to the list of users."""
    if request.method != "POST" or roles.is_admin(User.objects.get(pk=request.user.pk or 0)):
        return response
    return redirect("dashboard:home")


@admin.register(QueueOwner)
class QueueOwnerAdmin(WithoutPopUps):
    list_display = ["queue", "cluster", "user"]
    list_filter = ["cluster"]
    list_select_related = ["cluster", "user"]
    search_fields = ["queue", "user__username"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """The next login would undo a change to a row that a group mapping made."""
        return super().has_change_permission(request) and not (obj and identity_of(obj.user))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Django asks here too when the row would go with its user or its cluster.
        match = request.resolver_match
        directly = match and "queueowner" in (match.url_name or "")
        return self.has_change_permission(request, obj if directly else None)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        if db_field.name == "user":
            options["queryset"] = User.objects.filter(identity=None)
            options["help_text"] = "Accounts of single sign-on get their queues by group mappings."
        return super().formfield_for_dbfield(db_field, request, **options)

    def save_model(self, request: HttpRequest, obj: QueueOwner, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        obj.user.groups.add(Group.objects.get(name=roles.QUEUE_OWNER))


@admin.register(AccessAttempt)
class FailedLoginAdmin(StockAdmin, AccessAttemptAdmin):
    """Deleting a row lifts a lock-out."""

    list_display = ["username", "status", "ip_address", "attempt_time"]

    def status(self, attempt: AccessAttempt) -> str:
        left = settings.AXES_FAILURE_LIMIT - attempt.failures_since_start
        return f"{counted(left, 'attempt')} left" if left > 0 else "Locked out"

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False
