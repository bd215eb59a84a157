"""Make a new or older database ready for use, and give its first user a password."""

import fcntl
import secrets

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

ADMIN = "admin"


def is_migrated() -> bool:
    executor = MigrationExecutor(connection)
    return not executor.migration_plan(executor.loader.graph.leaf_nodes())


def prepare_database(*, with_admin: bool = True) -> None:
    # Two commands may meet a new home at the same moment.
    with (settings.HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_migrated():
            call_command("migrate", interactive=False, verbosity=0)
        if with_admin and not User.objects.exists():
            # No password yet: it is made when `serve` can show it.
            User.objects.create_superuser(ADMIN)


def issue_first_password() -> str | None:
    """Return a new password for `admin`, unless some administrator can log in already."""
    administrators = User.objects.filter(is_superuser=True)
    admin = administrators.filter(username=ADMIN).first()
    if admin is None or any(user.has_usable_password() for user in administrators):
        return None
    password = secrets.token_hex(10)
    admin.set_password(password)
    admin.save(update_fields=["password"])
    return password
