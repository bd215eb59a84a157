"""What the views do with any form."""

from typing import Any, TypeVar

from django import forms

from dashboard.access import Request

Form = TypeVar("Form", bound=forms.Form)


def form_of(request: Request, kind: type[Form], **arguments: Any) -> Form:
    """The form as it is being posted, as it was last sent, or else empty."""
    if request.method == "POST":
        return kind(request.POST, request.FILES, **arguments)
    if request.sent and "secret" not in request.sent.outcome:
        return request.sent.restore(kind(request.sent.data, **arguments))
    return kind(**arguments)
