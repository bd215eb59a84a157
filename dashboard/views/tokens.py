"""A user's own API tokens."""

import shlex
from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from dashboard.access import ACTION, FORM, Request, page
from dashboard.forms.sending import form_of
from dashboard.forms.tokens import TokenForm
from policies.accounts.kept_forms import keep
from policies.accounts.models import Token, identity_of
from policies.accounts.tokens import issue_token


@page(FORM)
def tokens(request: Request) -> HttpResponse:
    form = form_of(request, TokenForm)
    if request.method == "POST":
        if form.is_valid():
            return keep(request, secret=issue_token(request.user, **form.cleaned_data)[1])
        return keep(request, form)
    secret = request.sent and request.sent.outcome.get("secret")
    url = shlex.quote(settings.PUBLIC_URL or request.build_absolute_uri("/").rstrip("/"))
    identity = identity_of(request.user)
    context = {
        "form": form,
        "secret": secret,
        "for_kubectl": f"export QUEUEWARDEN_URL={url}\nexport QUEUEWARDEN_TOKEN={secret}\n"
        "kubectl queuewarden jobs --mine",
        "login_expiry": identity and identity.expiry,
        "login_hours": settings.OIDC_LOGIN_LASTS // timedelta(hours=1),
        "tokens": Token.objects.filter(user=request.user),
        "now": timezone.now(),
    }
    return render(request, "dashboard/tokens.html", context)


@page(ACTION)
def revoke(request: Request, number: int) -> HttpResponse:
    token = get_object_or_404(Token, user=request.user, number=number)
    messages.success(request, f"Revoked “{token}”.")
    token.delete()
    return redirect("dashboard:tokens")
