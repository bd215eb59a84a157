"""One budget per user for dry runs, previews and fix searches, which each occupy a worker."""

import math
from datetime import timedelta

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from policies.accounts.models import Allowance

PER_MINUTE = 30


@transaction.atomic
def seconds_to_wait(user: User) -> int | None:
    """Count one request. None lets it go ahead; a refused one is not counted."""
    now = timezone.now()
    # A locked row, because the embedded cache cannot count across processes.
    allowance, _ = Allowance.objects.select_for_update().get_or_create(
        user=user, defaults={"renewed_at": now}
    )
    if allowance.renewed_at <= now:
        allowance.renewed_at, allowance.used = now + timedelta(minutes=1), 0
    if allowance.used >= PER_MINUTE:
        return math.ceil((allowance.renewed_at - now).total_seconds())
    allowance.used += 1
    allowance.save()
    return None


def spend_allowance(user: User) -> None:
    if seconds := seconds_to_wait(user):
        message = f"You have asked for a lot in the last minute. Try again in {seconds} s."
        raise ValidationError(message)
