"""Settings of the REST API's libraries. Django's settings import this, so it imports no model."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["api.access.BearerToken", "api.access.Session"],
    "DEFAULT_PERMISSION_CLASSES": ["api.access.ByRole"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "api.bodies.Negotiation",
    "DEFAULT_PARSER_CLASSES": ["api.bodies.DocumentParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "api.paging.Pages",
    "DEFAULT_METADATA_CLASS": None,
    "DEFAULT_SCHEMA_CLASS": "api.openapi.Schema",
    "EXCEPTION_HANDLER": "api.errors.answer_error",
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}

KNOX_TOKEN_MODEL = "knox.AuthToken"  # noqa: S105
REST_KNOX: dict[str, Any] = {"AUTH_HEADER_PREFIX": "Bearer"}

SPECTACULAR_SETTINGS: dict[str, Any] = {
    "TITLE": "Queuewarden",
    "DESCRIPTION": "Why a job waits on a Volcano cluster, and what would change that. "
    "Bodies may be JSON or YAML. Quantities in answers are cores, bytes and whole units.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": ["api.openapi.add_shapes"],
}
