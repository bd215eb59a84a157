"""Probes. They need no login, so they tell nothing but yes or no."""

import logging

from django.contrib.auth.models import User
from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

logger = logging.getLogger(__name__)


@require_safe
def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


@require_safe
def readyz(request: HttpRequest) -> JsonResponse:
    """The broker is left out: without it, pages still answer and policy can still be saved."""
    try:
        User.objects.exists()
    except Error as error:
        logger.warning("Not ready: %s", error)
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
