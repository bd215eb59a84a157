"""A cluster's policy as one document, and the revisions that it has been through."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from django.http import HttpResponse
from django_filters import rest_framework as filters
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.generics import GenericAPIView, ListAPIView, RetrieveAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from api import editing, shapes
from api.access import caller
from api.bodies import as_mapping, file_of
from api.openapi import json_field, schema_of
from api.views.base import FILES, ClusterView
from api.views.policy_rows import ClusterField
from api.views.questions import ACCEPTED, Question
from clusters.store.reading import consistent
from clusters.work.questions import start_preview
from manifests.policy_file import parse_policy_file, policy_from_data
from policies import edits, roles
from policies.changes import Change, expect
from policies.difference import changed_queue
from policies.documents import export_policy
from policies.models import Cluster, Revision
from policies.reading import in_force, own_policy, own_revision

CHANGED = {200: schema_of(shapes.PolicyChange), **editing.REFUSED}
DRY_RUN = OpenApiParameter("dry_run", bool, description="Check it, and only show the difference.")
PARAMETERS = [editing.IF_MATCH, editing.NOTE, editing.CONFIRM, DRY_RUN]


def _change(
    request: Request, cluster: Cluster | None, write: Callable[[edits.Options], Change]
) -> Response:
    change = editing.save(request, write, dry_run=editing.switch(request, "dry_run"))
    number = change.revision.number if change.revision else None
    body = {"revision": number, "difference": change.difference, **editing.warned(change)}
    return Response(body, headers=editing.etag(number or own_revision(cluster)))


class PolicyDocument(ClusterView):
    parser_classes = [MultiPartParser]
    writers = staticmethod(roles.may_edit)

    @extend_schema(responses={(200, "application/yaml"): {}})
    @consistent()
    def get(self, request: Request, cluster: str) -> HttpResponse:
        """Export the policy as a policy file."""
        headers = editing.etag(own_revision(self.cluster))
        text = export_policy(self.cluster)
        return HttpResponse(text, content_type="application/yaml", headers=headers)

    @extend_schema(request=FILES, responses=CHANGED, parameters=PARAMETERS)
    def put(self, request: Request, cluster: str) -> Response:
        """Import the edits in an export, or another policy file in place of the whole policy."""
        policy, revision = parse_policy_file(*file_of(request))
        version = editing.version_read(request)

        def write(options: edits.Options) -> Change:
            return edits.replace_policy(
                self.cluster, policy, version=version, exported_at=revision, **options
            )

        return _change(request, self.cluster, write)

    @extend_schema(request=FILES, responses=CHANGED, parameters=PARAMETERS)
    def patch(self, request: Request, cluster: str) -> Response:
        """Merge a part of a policy file, such as a fix's `policy`, into the policy."""
        patch, version = as_mapping(file_of(request)[1]), editing.version_read(request)

        def write(options: edits.Options) -> Change:
            expect(self.cluster, None, version=version, current=own_revision(self.cluster))
            return edits.patch_policy(self.cluster, patch, **options)

        return _change(request, self.cluster, write)


class RevisionSerializer(serializers.ModelSerializer[Revision]):
    """`cluster` is null for a change of the mappings for all clusters."""

    cluster = ClusterField(allow_null=True)
    difference = json_field(list[shapes.Difference])

    class Meta:
        model = Revision
        fields = [
            "number",
            "cluster",
            "created",
            "author",
            "note",
            "restores",
            "undoes",
            "difference",
        ]


class WholeRevisionSerializer(RevisionSerializer):
    document = serializers.DictField(help_text="The whole policy after the change.")

    class Meta(RevisionSerializer.Meta):
        fields = [*RevisionSerializer.Meta.fields, "document"]


class RevisionFilters(filters.FilterSet):  # type: ignore[misc]
    cluster = filters.CharFilter("cluster__name")
    author = filters.CharFilter()
    queue = filters.CharFilter(method=lambda rows, _, name: rows.filter(changed_queue(name)))


class Revisions(ListAPIView[Revision]):
    """Every change of policy, newest first."""

    queryset = Revision.objects.select_related("cluster").defer("document")
    serializer_class = RevisionSerializer
    filterset_class = RevisionFilters


class _OfRevision(GenericAPIView[Any]):
    queryset = Revision.objects.all()
    lookup_field = "number"
    filter_backends = []

    @cached_property
    def revision(self) -> Revision:
        revision: Revision = self.get_object()
        return revision


class OneRevision(_OfRevision, RetrieveAPIView[Revision]):
    serializer_class = WholeRevisionSerializer


class RevisionPreview(Question, _OfRevision):
    @extend_schema(
        request=None,
        responses=ACCEPTED,
        parameters=[OpenApiParameter("cluster", description="Needed if it is for all clusters.")],
    )
    def post(self, request: Request, number: int) -> Response:
        """What restoring this revision would change."""
        policy = policy_from_data(self.revision.document, str(self.revision))
        if cluster := self.revision.cluster:
            after = in_force(own_policy(None), policy)
        else:
            cluster = editing.parameter(request, "cluster", ClusterField())
            after = in_force(policy, own_policy(cluster))
        return self.accepted(start_preview(cluster, caller(request), after))


class RevisionRestore(_OfRevision):
    @extend_schema(request=None, responses=CHANGED, parameters=PARAMETERS)
    def post(self, request: Request, number: int) -> Response:
        """Bring the policy back to this revision, as a new one. That takes back all later ones."""
        restore = partial(edits.restore, self.revision, version=editing.version_read(request))
        return _change(request, self.revision.cluster, lambda options: restore(**options))


class RevisionUndo(_OfRevision):
    @extend_schema(request=None, responses=CHANGED, parameters=PARAMETERS)
    def post(self, request: Request, number: int) -> Response:
        """Take back what this revision changed, as a new one. Later changes stay."""
        undo = partial(edits.undo, self.revision, version=editing.version_read(request))
        return _change(request, self.revision.cluster, lambda options: undo(**options))
