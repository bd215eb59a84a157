"""The settings of tests on PostgreSQL and Redis, which tests/conftest.py starts."""

import os

import tests.environment  # noqa: F401
from tests.support.process import free_port

REDIS_PORT = free_port()
os.environ["REDIS_URL"] = f"redis://127.0.0.1:{REDIS_PORT}/0"
os.environ["DATABASE_URL"] = f"postgresql://queuewarden@127.0.0.1:{free_port()}/queuewarden"

from tests.settings import *  # noqa: E402, F403

# The processes that tests start choose their own storage.
del os.environ["REDIS_URL"], os.environ["DATABASE_URL"]
