import pytest
from django.core.cache import cache


@pytest.fixture(autouse=True)
def _forget_throttles(request):
    if "django_db_setup" in request.fixturenames or request.node.get_closest_marker("django_db"):
        cache.clear()


@pytest.fixture
def eager_tasks():
    """Tasks run at once in this process, in place of being sent to a worker."""
    from queuewarden.celery import app

    app.conf.update(CELERY_TASK_ALWAYS_EAGER=True, CELERY_TASK_EAGER_PROPAGATES=True)
    yield
    app.conf.update(CELERY_TASK_ALWAYS_EAGER=False, CELERY_TASK_EAGER_PROPAGATES=False)
