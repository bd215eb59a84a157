"""Database and task queue: PostgreSQL and Redis where named, else files in the home."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

import environ
from django.core.exceptions import ImproperlyConfigured

from queuewarden.settings import environment

HOME = environment.home()

if environment.url("DATABASE_URL", ("postgres", "postgresql", "sqlite")):
    _database = environ.Env.db_url_config(environment.text("DATABASE_URL"))
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "queuewarden.sqlite3"}

if _database["ENGINE"] == "django.db.backends.sqlite3":
    _options = {
        # A transaction that begins by reading could not wait for the write lock later.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL",
    }
else:
    _options = {"connect_timeout": 5}

DATABASES = {
    "default": {
        **_database,
        "OPTIONS": _options | _database.get("OPTIONS", {}),
        "CONN_MAX_AGE": 300,
        "CONN_HEALTH_CHECKS": True,
    }
}

CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any]
if _redis := environment.url("REDIS_URL", ("redis", "rediss")):
    CELERY_BROKER_URL = environment.text("REDIS_URL")
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "max_retries": 0,
    }
    if _redis.scheme == "rediss":
        # Kombu checks no certificate unless it is told to.
        _tls = {"ssl_cert_reqs": "required"} | dict(parse_qsl(_redis.query))
        if not re.fullmatch(
            "required|optional|none|CERT_(REQUIRED|OPTIONAL|NONE)", _tls["ssl_cert_reqs"]
        ):
            raise ImproperlyConfigured("ssl_cert_reqs in REDIS_URL must be required or none.")
        _tls.setdefault("ssl_check_hostname", "true")
        CELERY_BROKER_URL = _redis._replace(query=urlencode(_tls)).geturl()
else:
    _messages = HOME / "broker" / "messages"
    _messages.mkdir(parents=True, exist_ok=True)
    CELERY_BROKER_URL = "filesystem://localhost"  # Kombu warns of a URL without a host.
    CELERY_BROKER_TRANSPORT = "queuewarden.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": str(_messages),
        "data_folder_out": str(_messages),
        "control_folder": str(HOME / "broker" / "control"),
        "polling_interval": 0.1,
    }

CELERY_BEAT_SCHEDULE = {
    # It expires, so that a worker which comes back does not run all that it missed.
    "dispatch": {"task": "clusters.tasks.dispatch", "schedule": 1.0, "options": {"expires": 10}},
}
CELERY_BEAT_SCHEDULER = "queuewarden.beat:Beat"
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
# Celery would connect anew for each task, every second. celery.py applies CONN_MAX_AGE instead.
CELERY_DB_REUSE_MAX = 10_000
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_EXPIRES = None  # Or beat would add an entry that cleans results up.
# What could not be sent is still due in the database, and the next dispatch finds it.
CELERY_TASK_PUBLISH_RETRY = False
# The first lets a task record why it ended; the second ends one that is stuck in a library.
CELERY_TASK_SOFT_TIME_LIMIT = 900
CELERY_TASK_TIME_LIMIT = CELERY_TASK_SOFT_TIME_LIMIT + 60
CELERY_WORKER_CONCURRENCY = environment.positive_int("QUEUEWARDEN_WORKER_PROCESSES", 4)
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
# In KiB. Python keeps most of what a large cluster took, and work goes to every process in turn.
CELERY_WORKER_MAX_MEMORY_PER_CHILD = 250 * 1024
CELERY_WORKER_PREFETCH_MULTIPLIER = 1  # A busy worker leaves tasks to the others.
