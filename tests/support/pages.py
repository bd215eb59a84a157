"""A reader of the pages, without a browser."""

import html
import re
from urllib.parse import urljoin

from django.contrib.auth.models import Group, User
from django.test import Client
from django.utils.html import strip_tags

from clusters.models import Task
from clusters.work.evaluation import evaluate_cluster
from clusters.work.registry import add_cluster
from dashboard.urls import below_cluster
from tests.support import scenario
from tests.support.tasks import answer
from tests.support.tools import ROOT


def words(reply):
    return text_of(reply.content.decode())


def text_of(markup):
    """What a reader sees, on one line."""
    page = re.sub(r"<(/?(td|th|dt|dd|li|p|div|h\d|svg)\b|span|b>)", r" <\1", markup)
    return " ".join(html.unescape(strip_tags(page)).split())


class Reader:
    """A user at the pages. A path is below the cluster `prod` unless it is absolute."""

    def __init__(self, role, name=None):
        self.user = User.objects.create_user(name or role.replace(" ", "-"))
        self.user.groups.add(Group.objects.get(name=role))
        self.client = Client()
        self.client.force_login(self.user)

    def _send(self, method, path, data, status):
        path = path if path.startswith("/") else f"/clusters/prod/{path}"
        reply = method(path, data, follow=True)
        assert reply.status_code == status, words(reply)
        return reply

    def get(self, path, status=200):
        return self._send(self.client.get, path, None, status)

    def post(self, path, data=None, status=200):
        return self._send(self.client.post, path, data, status)

    def read(self, path):
        return words(self.get(path))

    def ask(self, path, data=None):
        """Send a form, do a worker's part, and read the answer that the page polls for."""
        task = self.post(path, data).context["task"]
        work()
        return self.read(f"/tasks/{task.pk}/")


def work():
    for task in Task.objects.filter(finished_at=None):
        answer(task.pk)


def dumped(items, name="prod"):
    cluster = add_cluster(name, dump=scenario.as_dump(items))
    evaluate_cluster(cluster.pk)
    return cluster


def manifest(gpus, to="research", extra=""):
    return f"""\
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {{name: trial, namespace: vision}}
spec:
  queue: {to}
  {extra}
  tasks:
  - name: main
    replicas: 1
    template:
      spec:
        containers:
        - name: main
          resources: {{requests: {{nvidia.com/gpu: {gpus}}}, limits: {{nvidia.com/gpu: {gpus}}}}}
"""


ACTIONS = {"sync", "replace-dump", "extender-secret", "switch-mode", "manifests"}
PAGES = [
    str(route.pattern)
    for route in below_cluster
    if not route.pattern.converters and route.name not in ACTIONS
]


def fault(name):
    """A file of cases/faults, as the cluster `prod`."""
    data = (ROOT / "tests/cases/faults" / name).read_bytes()
    cluster = add_cluster("prod", dump=[(name, data)])
    evaluate_cluster(cluster.pk)
    return cluster


def links(reply):
    """Where each link on the page leads, by its words."""
    found = re.findall(
        r'<a [^>]*href="([/?][^"#]*)[^>]*>(.*?)</a>', reply.content.decode(), re.DOTALL
    )
    here = reply.request["PATH_INFO"]
    return [(text_of(label), urljoin(here, html.unescape(url))) for url, label in found]
