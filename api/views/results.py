"""The current result of a cluster, and its history."""

from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from api import shapes
from api.filters import EvictionFilter, JobFilter, PredictedEvictionFilter
from api.openapi import schema_of
from api.views.base import ClusterList, ClusterView, freshness
from clusters import models
from clusters.history.forecasts import starts_of
from clusters.store.lookup import jobs_called, why_no_job
from clusters.store.reading import consistent
from clusters.work.questions import kept_fixes
from engine.model import inventory, results
from policies.models import Cluster
from policies.observed import drift_by_queue


def job_named(cluster: Cluster, namespace: str, name: str) -> models.Job:
    found = jobs_called(cluster, namespace, name)
    if not found:
        raise NotFound(why_no_job(cluster, namespace, name))
    if len(found) > 1:
        keys = ", ".join(job.key for job in found)
        raise NotFound(f"Several jobs are called {namespace}/{name}. Ask for one of: {keys}.")
    return found[0]


def _jobs_json(jobs: list[models.Job]) -> list[dict[str, Any]]:
    starts = starts_of(jobs)
    return [
        {
            **job.answer,
            **starts.get(job.key, {}),
            "waiting_since": job.waiting_since,
            "prediction_missed": job.prediction_missed,
        }
        for job in jobs
    ]


class Jobs(ClusterList):
    """Jobs with their verdicts and reasons, those that need attention first."""

    queryset: QuerySet[models.Job] = models.Job.objects.all()
    filterset_class = JobFilter
    shape = shapes.Job

    def present(self, rows: list[models.Job]) -> list[dict[str, Any]]:
        return _jobs_json(rows)


class OneJob(ClusterView):
    """A job by the name that people know, or by its PodGroup's or a pod's."""

    @extend_schema(responses={200: schema_of(shapes.JobDetail)})
    @consistent()
    def get(self, request: Request, cluster: str, namespace: str, name: str) -> Response:
        job = job_named(self.cluster, namespace, name)
        fixes_url = reverse("api:fixes", args=[cluster, namespace, name])
        return Response(
            {
                **_jobs_json([job])[0],
                **(kept_fixes(self.cluster, job.key) or {}),
                "fixes_url": request.build_absolute_uri(fixes_url),
                "freshness": freshness(self.cluster.state),
            }
        )


class VerdictChangeSerializer(serializers.ModelSerializer[models.VerdictChange]):
    class Meta:
        model = models.VerdictChange
        fields = read_only_fields = ["at", "verdict", "policy_verdict", "summary", "revision"]


class JobHistory(ClusterList):
    """Each change of a job's verdict, newest first, with the revision that caused it."""

    queryset = models.VerdictChange.objects.all()
    serializer_class = VerdictChangeSerializer

    def get_queryset(self) -> QuerySet[models.VerdictChange]:
        job = job_named(self.cluster, self.kwargs["namespace"], self.kwargs["name"])
        return super().get_queryset().filter(job=job.key)


class Queues(ClusterList):
    """Queues with their use against their limits, and where the cluster differs from policy."""

    queryset = models.QueueAccount.objects.all()
    filterset_fields = ["parent"]
    shape = shapes.Queue

    def present(self, rows: list[models.QueueAccount]) -> list[dict[str, Any]]:
        drift = drift_by_queue(self.cluster, [queue.key for queue in rows])
        return [
            {
                **queue.report,
                "verdicts": queue.verdicts,
                "accelerators": queue.devices,
                "drift": [
                    {"field": field.replace(" of ", "."), "cluster": held, "policy": wanted}
                    for field, held, wanted in drift.get(queue.key, ())
                ],
            }
            for queue in rows
        ]


class Evictions(ClusterList):
    """The evictions of the next cycle: `live` in the cluster as it is set, or `under_policy`."""

    queryset = models.PredictedEviction.objects.all()
    filterset_class = PredictedEvictionFilter
    shape = shapes.PredictedEviction

    def present(self, rows: list[models.PredictedEviction]) -> list[dict[str, Any]]:
        columns = ("live", "under_policy", "job_name", "caused_by_name")
        return [row.report | {name: getattr(row, name) for name in columns} for row in rows]


class ObservedEvictionSerializer(serializers.ModelSerializer[models.ObservedEviction]):
    class Meta:
        model = models.ObservedEviction
        fields = read_only_fields = [
            *("at", "pod", "node", "job", "queue", "action", "caused_by", "inferred"),
            *("message", "volcano_message", "job_name", "caused_by_name"),
        ]


class ObservedEvictions(ClusterList):
    """The evictions that really happened, newest first."""

    queryset = models.ObservedEviction.objects.all()
    filterset_class = EvictionFilter
    serializer_class = ObservedEvictionSerializer


class Findings(ClusterList):
    """What is wrong with the cluster as a whole, errors first."""

    queryset = models.Finding.objects.all()
    filterset_fields = ["code", "severity"]
    shape = results.Finding

    def present(self, rows: list[models.Finding]) -> list[dict[str, Any]]:
        return [row.titled for row in rows]


class Accelerators(ClusterView):
    """The physical devices of the cluster."""

    @extend_schema(responses={200: schema_of(shapes.Accelerators)})
    def get(self, request: Request, cluster: str) -> Response:
        state = self.cluster.state
        return Response(
            {
                "accelerators": state.inventory.get("kinds", {}),
                "results": state.inventory.get("models", []),
                "next": None,
                "freshness": freshness(state),
            }
        )


class AcceleratorNodes(ClusterList):
    """The devices of each node that has any."""

    queryset = models.NodeDevices.objects.all()
    shape = shapes.Node

    def present(self, rows: list[models.NodeDevices]) -> list[dict[str, Any]]:
        return [row.report | {"holders": row.holders} for row in rows]


class Sharing(ClusterList):
    """By node, what its holders let guests use, and what decided that."""

    queryset = models.NodeSharing.objects.all()
    shape = inventory.NodeSharing


class RayWorkloads(ClusterList):
    """Each Ray workload's true device total, beside what KubeRay and Ray make of it."""

    queryset = models.RayWorkload.objects.all()
    shape = inventory.RayTotals
