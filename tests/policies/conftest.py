import pytest

from clusters.work.evaluation import evaluate_cluster
from clusters.work.registry import add_cluster
from policies import roles
from policies.models import QueueOwner
from tests.support.admin_forms import Browser
from tests.support.api import member
from tests.support.devices import as_files
from tests.support.policy_cluster import objects


@pytest.fixture
def cluster(db):
    return add_cluster("prod", dump=as_files(objects()))


@pytest.fixture
def admin(db):
    return member(roles.ADMIN, "first-admin")


@pytest.fixture
def viewer(db):
    return member(roles.VIEWER)


@pytest.fixture
def owner(cluster):
    evaluate_cluster(cluster.pk)  # Its jobs tell which queue a workload is in.
    user = member(roles.QUEUE_OWNER, "owner")
    QueueOwner.objects.create(user=user, cluster=cluster, queue="research")
    return user


@pytest.fixture
def browser(admin):
    return Browser(admin)


@pytest.fixture
def second_browser(db):
    return Browser(member(roles.ADMIN, "second-admin"))
