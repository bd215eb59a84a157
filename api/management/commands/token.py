from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import BaseCommand, CommandError, CommandParser

from policies import roles
from policies.accounts.models import Token
from policies.accounts.tokens import MAX_DAYS, issue_token


class Command(BaseCommand):
    help = "Print a new API token, to be sent as `Authorization: Bearer TOKEN`."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", metavar="USER")
        parser.add_argument("--name", default="", help="what it is for, to tell it from others")
        parser.add_argument("--read-only", action="store_true", help="it can only read and ask")
        parser.add_argument("--expires-in-days", type=int, metavar="N", help="default: never")

    def handle(self, *args: Any, **options: Any) -> None:
        name, days = options["name"], options["expires_in_days"]
        user = User.objects.filter(username=options["user"], is_active=True).first()
        if user is None:
            raise CommandError(f"There is no active user {options['user']!r}.", returncode=2)
        if days is not None and not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--expires-in-days must be from 1 to {MAX_DAYS}.", returncode=2)
        if len(name) > (most := Token._meta.get_field("name").max_length or 0):
            raise CommandError(f"--name must have at most {most} characters.", returncode=2)
        if not roles.may_view(user):
            self.stderr.write(f"{user} has no role, so the token opens nothing until they get one.")
        self.stdout.write(issue_token(user, name, options["read_only"], days)[1])
