"""Writing policy to a cluster: the plan, the switch, the record and drift."""

from typing import Any

import msgspec
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from api import editing, shapes
from api.access import caller
from api.openapi import json_field, schema_of
from api.paging import Pages
from api.views.base import ClusterList, ClusterView, freshness
from api.views.questions import ACCEPTED, Question
from clusters.apply import drift, service
from clusters.apply.fields import Change
from clusters.apply.models import ManagedField, Write
from clusters.store.reading import consistent
from clusters.work import applying
from policies.models import Cluster


class ModeSerializer(editing.Strict):
    mode = serializers.ChoiceField(Cluster.Mode.values)
    digest = serializers.CharField(required=False, help_text="Of the plan that you have seen.")

    def validate(self, attrs: dict[str, str]) -> dict[str, str]:
        if attrs["mode"] == Cluster.Mode.APPLY and "digest" not in attrs:
            problem = "Read the planned writes with GET first, and send their digest."
            raise serializers.ValidationError({"digest": problem})
        return attrs


class Apply(ClusterView):
    @extend_schema(responses={200: schema_of(shapes.Apply)})
    def get(self, request: Request, cluster: str) -> Response:
        """The mode, and the exact writes that would bring the cluster to its policy."""
        plan = service.plan_for(self.cluster)
        return Response(
            {
                "mode": self.cluster.mode,
                "digest": plan.digest,
                **msgspec.to_builtins(plan),
                "failures": service.failures(self.cluster),
                "freshness": freshness(self.cluster.state),
            }
        )

    @extend_schema(
        request=ModeSerializer,
        responses={200: schema_of(shapes.Apply), 409: schema_of(shapes.Error)},
    )
    def put(self, request: Request, cluster: str) -> Response:
        """Switch the mode. 409 means that the plan is no longer the one that you have seen."""
        given = ModeSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        if given.validated_data["mode"] == Cluster.Mode.APPLY:
            applying.switch_to_apply(self.cluster, given.validated_data["digest"], caller(request))
        else:
            applying.switch_to_observe(self.cluster, caller(request))
        return self.get(request, cluster)


class ApplyPreview(Question, ClusterView):
    @extend_schema(request=None, responses=ACCEPTED)
    def post(self, request: Request, cluster: str) -> Response:
        """What the planned writes would do to the jobs in the cluster."""
        return self.accepted(applying.request_preview(self.cluster, caller(request)))


class Manifests(ClusterView):
    @extend_schema(responses={(200, "application/yaml"): {}})
    def get(self, request: Request, cluster: str) -> HttpResponse:
        """The planned writes as Kubernetes manifests."""
        return HttpResponse(service.manifests_for(self.cluster), content_type="application/yaml")


class WriteSerializer(serializers.ModelSerializer[Write]):
    changes = json_field(list[Change])

    class Meta:
        model = Write
        exclude = ["cluster"]


class Writes(ClusterList):
    """Every write with its revision and result, newest first."""

    queryset = Write.objects.all()
    serializer_class = WriteSerializer
    filterset_fields = ["kind", "name", "result"]


class DriftSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(help_text="It changes with either value.")
    kind = serializers.CharField()
    namespace = serializers.CharField(allow_blank=True)
    name = serializers.CharField()
    field = serializers.CharField()
    wanted = serializers.CharField(allow_null=True)
    found = serializers.CharField(allow_null=True)


class Drift(ClusterList):
    """Where the cluster differs from policy: in apply mode, what others changed after a write."""

    queryset = ManagedField.objects.none()
    serializer_class = DriftSerializer

    @consistent()
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        # In observe mode the rows are worked out, and are in no table that could be paged.
        limit = Pages().get_page_size(request)
        after = editing.parameter(request, "after", serializers.IntegerField(default=-1))
        rows = sorted(drift.drift_in(self.cluster), key=lambda row: row.id)
        rows = [row for row in rows if row.id > after]
        following = None
        if len(rows) > limit:
            following = replace_query_param(
                request.build_absolute_uri(), "after", rows[limit - 1].id
            )
        results, age = self.present(rows[:limit]), freshness(self.cluster.state)
        return Response({"results": results, "next": following, "freshness": age})


def _drift(cluster: Cluster, pk: int) -> drift.Drift:
    if found := drift.find_drift(cluster, pk):
        return found
    raise NotFound("There is no such drift, or its values have changed. Read apply/drift/ again.")


class Adopt(ClusterView):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, cluster: str, pk: int) -> Response:
        """Make the cluster's value the policy's."""
        drift.adopt(self.cluster, _drift(self.cluster, pk), caller(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Restore(ClusterView):
    @extend_schema(
        request=None, responses={204: None, **editing.REFUSED}, parameters=[editing.CONFIRM]
    )
    def post(self, request: Request, cluster: str, pk: int) -> Response:
        """Have the policy's value written once more."""
        found, confirmed = _drift(self.cluster, pk), editing.switch(request, "confirm")
        applying.restore(self.cluster, found, caller(request), confirmed=confirmed)
        return Response(status=status.HTTP_204_NO_CONTENT)
