"""The product's settings, on SQLite in a temporary home."""

import tests.environment  # noqa: F401

# isort: split
from queuewarden.settings import *  # noqa: F403
from queuewarden.settings import DATABASES, HOME

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file and not memory, so that threads meet the same locks as in production.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True
