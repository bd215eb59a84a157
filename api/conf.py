"""Settings of the REST API's libraries. Django's settings import this, so it imports no model."""

from typing import Any

REST_FRAMEWORK: dict[str, Any] = {"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"}
KNOX_TOKEN_MODEL = "knox.AuthToken"  # noqa: S105
REST_KNOX: dict[str, Any] = {"AUTH_HEADER_PREFIX": "Bearer"}
SPECTACULAR_SETTINGS: dict[str, Any] = {"TITLE": "Queuewarden"}
