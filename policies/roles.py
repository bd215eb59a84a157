"""The three roles, and the rules that pages, admin and API share."""

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User

VIEWER = "viewer"
QUEUE_OWNER = "queue owner"
ADMIN = "admin"
ROLES = (VIEWER, QUEUE_OWNER, ADMIN)  # each includes those before it

Somebody = AbstractBaseUser | AnonymousUser


def role_of(user: Somebody) -> str | None:
    """The user's highest role. It is kept on the object, which lasts for one request."""
    if not isinstance(user, User) or not user.is_active:
        return None
    if user.is_superuser:
        return ADMIN
    if "role" not in user.__dict__:
        groups = {group.name for group in user.groups.all()}
        user.__dict__["role"] = next((role for role in reversed(ROLES) if role in groups), None)
    role: str | None = user.__dict__["role"]
    return role


def may_view(user: Somebody) -> bool:
    """Read everything, and ask for dry runs, previews and fixes."""
    return role_of(user) is not None


def may_edit(user: Somebody) -> bool:
    """Change some policy. Which, `policies.ownership` decides when the change is made."""
    return role_of(user) in (QUEUE_OWNER, ADMIN)


def is_admin(user: Somebody) -> bool:
    return role_of(user) == ADMIN
