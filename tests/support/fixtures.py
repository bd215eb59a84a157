"""Fixtures for the real parts. tests/conftest.py offers them to every test."""

import shutil

import pytest

from tests.support import kube_objects
from tests.support.kube import Kube
from tests.support.servers import Redis, running_postgresql
from tests.support.stack import Stack


@pytest.fixture(scope="session")
def kube_server(tmp_path_factory):
    with Kube(tmp_path_factory.mktemp("kube")) as server:
        yield server


@pytest.fixture
def kube(kube_server):
    """The API server, emptied after the test."""
    yield kube_server
    kube_objects.clear(kube_server)


@pytest.fixture(scope="session")
def postgresql():
    """Shared by all tests: one that stops it must start it again."""
    with running_postgresql() as server:
        yield server


@pytest.fixture
def redis(tmp_path):
    server = Redis(tmp_path).start()
    yield server
    server.kill()


@pytest.fixture(scope="session")
def migrated_home(tmp_path_factory):
    template = Stack(tmp_path_factory.mktemp("template"))
    template.migrate()
    return template.home


@pytest.fixture(scope="session")
def migrated_database(tmp_path_factory, postgresql):
    name = postgresql.create_database()
    Stack(tmp_path_factory.mktemp("template"), DATABASE_URL=postgresql.url(name)).migrate()
    return name


def _until_done(stack):
    yield stack
    stack.close()
    print(stack.logs())  # pytest shows this beside a failure.


@pytest.fixture
def new_stack(tmp_path_factory):
    """An installation on which no command has run yet."""
    stack = Stack(tmp_path_factory.mktemp("stack"))
    yield from _until_done(stack)


@pytest.fixture
def sqlite_stack(tmp_path_factory, migrated_home):
    stack = Stack(tmp_path_factory.mktemp("stack"))
    shutil.copytree(migrated_home, stack.home)
    yield from _until_done(stack)


@pytest.fixture
def postgresql_stack(tmp_path_factory, postgresql, migrated_database, redis):
    database_url = postgresql.url(postgresql.create_database(template=migrated_database))
    stack = Stack(tmp_path_factory.mktemp("stack"), DATABASE_URL=database_url, REDIS_URL=redis.url)
    yield from _until_done(stack)


@pytest.fixture(params=["sqlite", "postgresql"])
def stack(request):
    """A migrated installation with the user `admin`, once on each kind of storage."""
    return request.getfixturevalue(f"{request.param}_stack")
