"""Long work: it is answered with 202 and a task to poll."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.urls import reverse
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import status
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from api import editing, shapes
from api.access import LongWork, caller
from api.bodies import as_mapping, file_of, files_of
from api.openapi import schema_of
from api.views.base import FILES, ClusterView, freshness
from api.views.results import job_named
from clusters.models import Task
from clusters.work import questions
from engine.model.change import ClusterChange
from engine.model.policy import Policy
from manifests.files.changes import read_change
from policies.documents import patched
from policies.merging import as_imported
from policies.models import Cluster
from policies.reading import current_policy, in_force, own_policy

ACCEPTED = {202: schema_of(shapes.Task)}
CHANGE = [
    OpenApiParameter("drain", str, many=True, description="A label selector of nodes."),
    OpenApiParameter("add_nodes", str, many=True, description="NODE=COUNT."),
    OpenApiParameter("to_version", str, description="A release of Volcano, such as 1.16."),
]
_AS_CHANGE = "The body is Queues, Nodes, the scheduler's ConfigMap or Helm values, and no policy."


def _task_json(request: Request, task: Task) -> dict[str, Any]:
    age = freshness(task.cluster.state)
    if task.observed_at:  # Its result is as old as the snapshot that it was worked out on.
        seconds = round((timezone.now() - task.observed_at).total_seconds(), 1)
        age |= {"observed_at": task.observed_at, "age_seconds": seconds}
    plain = ("id", "kind", "status", "progress", "result", "error", "created_at", "finished_at")
    return {
        "url": request.build_absolute_uri(reverse("api:task", args=[task.pk])),
        "cluster": task.cluster.name,
        **{name: getattr(task, name) for name in plain},
        "freshness": age,
    }


def change_asked(request: Request, files: Iterable[tuple[str, bytes]]) -> ClusterChange:
    """The manifests in these files, and what the parameters in `CHANGE` say."""
    query = request.query_params
    return read_change(
        files, query.getlist("drain"), query.getlist("add_nodes"), query.get("to_version", "")
    )


def policy_asked(request: Request, cluster: Cluster, name: str, data: bytes) -> Policy:
    """What would be in force after an import of this file or, with `merge`, a patch."""
    if editing.switch(request, "merge"):
        own = patched(own_policy(cluster), as_mapping(data))
    else:
        own = as_imported(cluster, name, data)
    return in_force(own_policy(None), own)


class Question(APIView):
    only_asks = True  # Nothing is changed, so viewers and read-only tokens may ask.
    throttle_classes = [LongWork]
    parser_classes = [MultiPartParser]

    def accepted(self, task: Task) -> Response:
        body = _task_json(self.request, task)
        return Response(body, status.HTTP_202_ACCEPTED, headers={"Location": body["url"]})


class DryRun(Question, ClusterView):
    @extend_schema(request=FILES, responses=ACCEPTED)
    def post(self, request: Request, cluster: str) -> Response:
        """Would this RayJob, RayCluster, Volcano Job, Deployment or Pod start, wait or evict?"""
        files = files_of(request)
        return self.accepted(questions.start_dry_run(self.cluster, caller(request), files))


class Preview(Question, ClusterView):
    @extend_schema(
        request=FILES,
        responses=ACCEPTED,
        parameters=[
            OpenApiParameter("merge", bool, description="Lay it over the saved policy."),
            OpenApiParameter("change", bool, description=_AS_CHANGE),
            *CHANGE,
        ],
    )
    def post(self, request: Request, cluster: str) -> Response:
        """What this policy file, in place of the saved one, or a change to the cluster would do."""
        as_change = editing.switch(request, "change")
        change = change_asked(request, files_of(request) if as_change else ())
        if as_change or (change and not request.stream):
            after = current_policy(self.cluster).policy
        else:
            after = policy_asked(request, self.cluster, *file_of(request))
        task = questions.start_preview(self.cluster, caller(request), after, change=change)
        return self.accepted(task)


class Fixes(Question, ClusterView):
    @extend_schema(request=None, responses=ACCEPTED)
    def post(self, request: Request, cluster: str, namespace: str, name: str) -> Response:
        """Search for changes that let the job start. They are kept until the data changes."""
        job = job_named(self.cluster, namespace, name)
        return self.accepted(questions.start_fixes(self.cluster, caller(request), job.key))


class OneTask(APIView):
    @extend_schema(responses={200: schema_of(shapes.Task)})
    def get(self, request: Request, task: UUID) -> Response:
        """Poll until `status` is done or failed. Only who asked can see a task."""
        own = Task.objects.filter(owner=caller(request)).select_related("cluster__state")
        if found := own.defer("payload").filter(pk=task).first():
            return Response(_task_json(request, found))
        raise NotFound("You have no such task. It may have expired.")
