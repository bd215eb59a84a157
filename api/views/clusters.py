from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from api import editing, shapes
from api.access import caller
from api.bodies import DocumentParser, check_length, open_files
from api.openapi import schema_of
from api.views.base import FILES, ClusterView, cluster_named, freshness
from clusters.history.forecasts import record_of
from clusters.work import registry
from manifests import MAX_BYTES
from policies import edits
from policies.changes import Change
from policies.models import Cluster

NO_SOURCE = 'Name a context, send a dump, or give "source": "in-cluster".'


class ClusterSerializer(editing.Strict, serializers.ModelSerializer[Cluster]):
    shared_names = serializers.ListField(child=serializers.CharField(), required=False)
    status = serializers.SerializerMethodField()
    freshness = serializers.SerializerMethodField()

    class Meta:
        model = Cluster
        fields = [
            *("name", "source", "context", "mode", "sync_interval_seconds", "volcano_version"),
            *("scheduler_name", "scheduler_conf", "trial_conf", "shared_names", "user_key"),
            *("caps_enforced", "consent_enforced", "version", "status", "freshness"),
        ]
        extra_kwargs = {
            conf: {"trim_whitespace": False} for conf in ("scheduler_conf", "trial_conf")
        }

    @extend_schema_field(schema_of(shapes.ClusterStatus))
    def get_status(self, cluster: Cluster) -> dict[str, Any]:
        state = cluster.state
        plain = ("volcano_version", "release", "assumptions")
        times = ("interval_seconds", "sync_seconds", "cycle_seconds")
        return {
            **{name: getattr(state, name) for name in (*plain, *times)},
            **{name: state.counts.get(name, {}) for name in ("verdicts", "findings")},
            "forecasts": record_of(cluster),
            "predictions": {
                "made": state.predictions_made,
                "true": state.predictions_true,
                "share": state.prediction_share,
            },
        }

    @extend_schema_field(schema_of(shapes.Freshness))
    def get_freshness(self, cluster: Cluster) -> dict[str, Any]:
        return freshness(cluster.state)


class NewClusterSerializer(ClusterSerializer):
    dump = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True), write_only=True, required=False
    )

    class Meta(ClusterSerializer.Meta):
        fields = [*ClusterSerializer.Meta.fields, "dump"]


class SavedClusterSerializer(ClusterSerializer):
    warnings = serializers.ListField(child=serializers.CharField(), required=False)

    class Meta(ClusterSerializer.Meta):
        fields = [*ClusterSerializer.Meta.fields, "warnings"]


def _answer(name: str, code: int = status.HTTP_200_OK, **more: list[str]) -> Response:
    cluster = cluster_named(name)
    body = {**ClusterSerializer(cluster).data, **more}
    return Response(body, code, headers=editing.etag(cluster.version))


class Clusters(ListAPIView[Cluster]):
    queryset: QuerySet[Cluster] = Cluster.objects.select_related("state", "outlook")
    serializer_class = ClusterSerializer
    parser_classes = [DocumentParser, MultiPartParser]

    @extend_schema(request=NewClusterSerializer, responses={201: ClusterSerializer})
    def post(self, request: Request) -> Response:
        """Add a context of the server's kubeconfig or, as multipart, one or more `dump` files."""
        check_length(request, MAX_BYTES)
        given = NewClusterSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        fields = given.validated_data
        # A script that lost its file or its variable must not connect whichever context is current.
        source = fields.get("source", Cluster.Source.CONTEXT)
        if source == Cluster.Source.CONTEXT and not (fields.get("context") or fields.get("dump")):
            raise serializers.ValidationError({"context": NO_SOURCE})
        dump = [(upload.name, upload) for upload in fields.pop("dump", ())]
        cluster = registry.add_cluster(dump=dump or None, author=caller(request), **fields)
        return _answer(cluster.name, status.HTTP_201_CREATED)


class OneCluster(ClusterView):
    serializer_class = ClusterSerializer

    def get(self, request: Request, cluster: str) -> Response:
        return _answer(cluster)

    @extend_schema(
        parameters=[editing.IF_MATCH, editing.NOTE, editing.CONFIRM],
        request=ClusterSerializer,
        responses={200: SavedClusterSerializer, **editing.REFUSED},
    )
    def patch(self, request: Request, cluster: str) -> Response:
        """Change its settings. Its mode changes under `apply/`."""
        given = SavedClusterSerializer(self.cluster, request.data, partial=True)
        given.is_valid(raise_exception=True)
        given.validated_data.pop("warnings", None)  # An answer may be edited and sent back.
        if given.initial_data.get("mode", self.cluster.mode) != self.cluster.mode:
            raise serializers.ValidationError({"mode": "Switch the mode under apply/."})

        def write(options: edits.Options) -> Change:
            row = cluster_named(cluster)
            for name, value in given.validated_data.items():
                setattr(row, name, value)
            named = given.validated_data.keys() & {"source", "context"}
            if named and row.source == Cluster.Source.CONTEXT and not row.context:
                raise serializers.ValidationError({"context": "Name the context."})
            registry.prepare_source(row, None)
            return edits.save(row, version=editing.version_read(request), **options)

        change = editing.save(request, write)
        return _answer(cluster, status.HTTP_200_OK, **editing.warned(change))

    @extend_schema(parameters=[editing.IF_MATCH])
    def delete(self, request: Request, cluster: str) -> Response:
        """Forget the cluster with its policy and history. Nothing in the cluster is touched."""
        edits.delete(self.cluster, version=editing.version_read(request), author=caller(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class Dump(ClusterView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=FILES, responses=ClusterSerializer)
    def put(self, request: Request, cluster: str) -> Response:
        """Replace the dump. After a refusal the earlier one stays."""
        registry.replace_dump(self.cluster, open_files(request, MAX_BYTES))
        return _answer(cluster)
