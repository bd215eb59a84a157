"""A caller of the API."""

from django.contrib.auth.models import Group, User
from django.test import Client

from policies.accounts.tokens import issue_token
from tests.support.scenario import GPU
from tests.support.tasks import answer

AS_CURL = "application/x-www-form-urlencoded"
LISTS = [
    *("jobs/", "queues/", "findings/", "evictions/", "evictions/observed/", "accelerators/"),
    *("accelerators/nodes/", "accelerators/sharing/", "accelerators/ray/"),
    *("apply/writes/", "apply/drift/"),
]
# Bodies that suit the cluster of tests.support.scenario.
POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "try", "annotations": {"scheduling.volcano.sh/queue-name": "research"}},
    "spec": {"containers": [{"name": "main", "resources": {"limits": {GPU: 2}}}]},
}
RAISED = {"queues": {"research": {"capability": {GPU: 8}}}}


def member(role, name=None):
    user = User.objects.create_user(name or role.replace(" ", "-"))
    user.groups.add(Group.objects.get(name=role))
    return user


class Api:
    """Calls with a token. A path is below /api/v1/ unless it is absolute."""

    def __init__(self, user, **terms):
        self.user = user
        self.token, self.secret = issue_token(user, **terms)
        self.client = Client(headers={"Authorization": f"Bearer {self.secret}"})

    def __call__(self, method, path, data=None, *, status=200, **options):
        path = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        if method != "GET":
            options.setdefault(
                "content_type", "application/json" if isinstance(data, dict) else AS_CURL
            )
        reply = getattr(self.client, method.lower())(path, data or "", **options)
        assert reply.status_code == status, reply.content
        return reply

    def get(self, path):
        return self("GET", path).json()

    def rows(self, path):
        return self.get(path)["results"]

    def ask(self, path, data=None, **options):
        """Start long work, do it as a worker would, and return its result."""
        reply = self("POST", path, data, status=202, **options)
        assert reply["Location"] == reply.json()["url"]
        answer(reply.json()["id"])
        task = self.get(reply["Location"])
        assert task["status"] == "done", task
        return task["result"]
