"""A user's own API tokens."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from dashboard.access import ACTION, FORM, Request, page
from dashboard.forms import TokenForm, bound, status_of
from policies.accounts.models import Token
from policies.accounts.tokens import issue_token


@page(FORM)
def tokens(request: Request) -> HttpResponse:
    form, secret = TokenForm(*bound(request)), ""
    if form.is_valid():
        # No redirect: the secret would have to be stored to outlive this request.
        _, secret = issue_token(request.user, **form.cleaned_data)
        form = TokenForm()
    own = Token.objects.filter(user=request.user)
    context = {"form": form, "secret": secret, "tokens": own, "now": timezone.now()}
    return render(request, "dashboard/tokens.html", context, status=status_of(form))


@page(ACTION)
def revoke(request: Request, number: int) -> HttpResponse:
    token = get_object_or_404(Token, user=request.user, number=number)
    messages.success(request, f"Revoked “{token}”.")
    token.delete()
    return redirect("dashboard:tokens")
