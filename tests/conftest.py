import signal

import pytest
from django.conf import settings

from queuewarden.celery import app
from tests.support.fixtures import *  # noqa: F403
from tests.support.servers import Redis

SQLITE, POSTGRESQL = "tests.settings", "tests.settings_postgresql"


def _databases_of(test):
    """Those on which `make test` runs it, each named by its settings."""
    marker, fixtures = test.get_closest_marker("django_db"), test.fixturenames
    if not (marker or "django_db_setup" in fixtures) or test.get_closest_marker("sqlite_only"):
        return {SQLITE}
    # The two differ in their transactions, and in the SQL that results and usage take.
    commits = "transactional_db" in fixtures or (marker and marker.kwargs.get("transaction"))
    of_storage = test.nodeid.startswith("tests/clusters/") and "kube" not in fixtures
    return {SQLITE, POSTGRESQL} if commits or of_storage else {POSTGRESQL}


def pytest_addoption(parser):
    parser.addoption("--after-postgresql", action="store_true", help="repeat only what differs")
    parser.addoption("--fail-on-skip", action="store_true", help="count a skipped test as failed")


def pytest_configure():
    # A run that is ended from outside still stops the servers that it started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("fail_on_skip") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_collection_modifyitems(config, items):
    """Plain `pytest` runs every test, on SQLite."""
    database = settings.SETTINGS_MODULE
    if database == POSTGRESQL or config.getoption("after_postgresql"):
        config.hook.pytest_deselected(items=[t for t in items if database not in _databases_of(t)])
        items[:] = [test for test in items if database in _databases_of(test)]


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request, tmp_path_factory):
    """Each pytest process has a home, or servers, of its own."""
    if settings.SETTINGS_MODULE != POSTGRESQL:
        yield
        return
    settings.DATABASES["default"]["PORT"] = request.getfixturevalue("postgresql").port
    redis = Redis(tmp_path_factory.mktemp("redis"), settings.REDIS_PORT).start()
    yield
    redis.kill()


@pytest.fixture
def eager_tasks():
    """Tasks run at once in this process, in place of being sent to a worker."""
    app.conf.update(CELERY_TASK_ALWAYS_EAGER=True, CELERY_TASK_EAGER_PROPAGATES=True)
    yield
    app.conf.update(CELERY_TASK_ALWAYS_EAGER=False, CELERY_TASK_EAGER_PROPAGATES=False)
