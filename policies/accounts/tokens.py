from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from knox.models import AuthToken

from policies.accounts.models import Token

MAX_DAYS = 3650


@transaction.atomic
def issue_token(
    user: User, name: str = "", read_only: bool = False, expires_in_days: int | None = None
) -> tuple[Token, str]:
    """The new token and its secret, which cannot be shown again."""
    lifetime = None if expires_in_days is None else timedelta(days=expires_in_days)
    credential, secret = AuthToken.objects.create(user, expiry=lifetime)
    token = Token.objects.create(
        user=user, credential=credential, name=name, read_only=read_only, expiry=credential.expiry
    )
    return token, secret
