"""Policy one row at a time. Every write goes through `policies.edits`, as the admin's do."""

from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema, extend_schema_field
from msgspec import structs
from rest_framework import serializers, status
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from api import editing
from engine.model.policy import GROUP_LISTS, Policy, QueueOverride
from manifests.policy_file import policy_to_data
from policies import edits, roles
from policies.changes import Change
from policies.documents import patched
from policies.models import AcceleratorMapping, Cluster, QueuePolicy, SharingFlag

PARAMETERS = [editing.IF_MATCH, editing.NOTE, editing.CONFIRM]


class ClusterField(serializers.SlugRelatedField[Cluster]):
    def __init__(self, **options: Any) -> None:
        super().__init__(slug_field="name", queryset=Cluster.objects.all(), **options)

    def to_internal_value(self, data: Any) -> Cluster:
        return super().to_internal_value(serializers.CharField().run_validation(data))


class _Row(editing.Strict, serializers.ModelSerializer[Any]):
    cluster = ClusterField()
    note = serializers.CharField(
        write_only=True, required=False, allow_blank=True, help_text="Why. Kept in the revision."
    )

    # Not read-only, which the schema would take to mean that every answer has it.
    warnings = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Only in the answer to a write that has some. It is ignored in a request.",
    )

    def store(self, old: Any, version: int | None, options: edits.Options) -> Change:
        """`old` is the row as it is stored at this moment. It leaves the new one in `instance`."""
        model: Any = self.Meta.model
        # PUT starts from the defaults, so that what it leaves out is reset.
        row = self.instance = old if self.partial else model(pk=getattr(old, "pk", None))
        assert isinstance(row, AcceleratorMapping | SharingFlag)
        row._state.adding = row.pk is None
        for name, value in self.validated_data.items():
            setattr(row, name, value)
        return edits.save(row, version=version, **options)


@extend_schema_field(
    {"type": "object", "additionalProperties": {"type": ["string", "number", "null"]}}
)
class _Amounts(serializers.JSONField):
    pass


@extend_schema_field(
    {
        "type": "object",
        "properties": {
            key: {"type": ["array", "null"], "items": {"type": "string"}} for key in GROUP_LISTS
        },
    }
)
class _Lists(serializers.JSONField):
    pass


class QueuePolicySerializer(_Row):
    """As in a policy file: what is absent follows the cluster, and a null name is removed."""

    capability = _Amounts(required=False, allow_null=True)
    deserved = _Amounts(required=False, allow_null=True)
    guarantee = _Amounts(required=False, allow_null=True)
    accelerator_caps = _Amounts(required=False, allow_null=True)
    model_caps = _Amounts(required=False, allow_null=True)
    node_groups = _Lists(required=False, allow_null=True)
    parent = serializers.CharField(required=False, allow_null=True)  # type: ignore[assignment]

    class Meta:
        model = QueuePolicy
        fields = [
            "id",
            "cluster",
            "name",
            *QueueOverride.__struct_fields__,
            "version",
            "note",
            "warnings",
        ]
        validators: list[Any] = []

    def to_representation(self, row: QueuePolicy) -> dict[str, Any]:
        document = policy_to_data(Policy(queues={row.name: row.override}))
        own = {"id": row.pk, "cluster": row.cluster.name, "name": row.name, "version": row.version}
        return {**own, **structs.asdict(QueueOverride()), **document["queues"][row.name]}

    def store(self, old: Any, version: int | None, options: edits.Options) -> Change:
        values = dict(self.validated_data)
        cluster, name = (values.pop(key, getattr(old, key, None)) for key in ("cluster", "name"))
        if old and (cluster, name) != (old.cluster, old.name):
            raise serializers.ValidationError(
                "Cluster and name are fixed. Add another queue policy."
            )
        if not old and (taken := cluster.queue_policies.filter(name=name).first()):
            problem = f"Queue {name} has a policy already. Change queue-policies/{taken.pk}/."
            raise serializers.ValidationError({"name": problem})
        start = old.override if old and self.partial else QueueOverride()
        override = patched(Policy(queues={name: start}), {"queues": {name: values}}).queues[name]
        change = edits.save_queue(cluster, name, override, version=version, **options)
        self.instance = cluster.queue_policies.filter(name=name).first()
        return change


class NodeConditionSerializer(editing.Strict):
    key = serializers.CharField()
    value = serializers.CharField(default="*", allow_blank=True)
    source = serializers.ChoiceField(["label", "annotation"], default="label")  # type: ignore[assignment]


class AcceleratorMappingSerializer(_Row):
    """With `cluster` null it holds for all clusters."""

    cluster = ClusterField(allow_null=True, required=False)
    when = NodeConditionSerializer(many=True, required=False)

    class Meta:
        model = AcceleratorMapping
        fields = "__all__"


class SharingFlagSerializer(_Row):
    """With no queue, namespace or workload it holds for the whole cluster."""

    class Meta:
        model = SharingFlag
        fields = "__all__"
        validators: list[Any] = []
        extra_kwargs = {
            **{scope: {"required": False} for scope in ("queue", "namespace", "workload")},
            "enable_share_gpu": {"required": True},
        }


class _Rows(GenericAPIView[Any]):
    writers = staticmethod(roles.may_edit)  # `policies.edits` holds a queue owner to their queues.

    def get_queryset(self) -> QuerySet[Any]:
        return super().get_queryset().select_related("cluster").order_by("id")

    def answer(self, row: Any, code: int = status.HTTP_200_OK, **more: Any) -> Response:
        body = {**self.get_serializer(row).data, **more}
        return Response(body, code, headers=editing.etag(row.version))

    def write(self, *, adds: bool = False, partial: bool = False) -> Response:
        def stored() -> Any:
            return None if adds else self.get_object()

        given = self.get_serializer(stored(), data=self.request.data, partial=partial)
        assert isinstance(given, _Row)
        given.is_valid(raise_exception=True)
        note, version = given.validated_data.pop("note", ""), editing.version_read(self.request)
        given.validated_data.pop("warnings", None)
        # The row is read again under the lock, so a merge keeps what another has just saved.
        change = editing.save(
            self.request, lambda options: given.store(stored(), version, options), note=note
        )
        code = status.HTTP_201_CREATED if adds else status.HTTP_200_OK
        return self.answer(given.instance, code, **editing.warned(change))


class _RowList(_Rows, ListAPIView[Any]):
    @extend_schema(parameters=PARAMETERS)
    def post(self, request: Request) -> Response:
        return self.write(adds=True)


class _OneRow(_Rows):
    filter_backends = []

    def get(self, request: Request, pk: int) -> Response:
        return self.answer(self.get_object())

    @extend_schema(parameters=PARAMETERS)
    def put(self, request: Request, pk: int) -> Response:
        return self.write()

    @extend_schema(parameters=PARAMETERS)
    def patch(self, request: Request, pk: int) -> Response:
        return self.write(partial=True)

    @extend_schema(parameters=PARAMETERS)
    def delete(self, request: Request, pk: int) -> Response:
        version = editing.version_read(request)
        editing.save(request, lambda how: edits.delete(self.get_object(), version=version, **how))
        return Response(status=status.HTTP_204_NO_CONTENT)


def filters_by_cluster(*names: str) -> type[filters.FilterSet]:
    declared = {name: filters.CharFilter() for name in names}
    cluster = filters.CharFilter("cluster__name")
    return type("ByCluster", (filters.FilterSet,), {"cluster": cluster, **declared})


class QueuePolicies(_RowList):
    queryset = QueuePolicy.objects.prefetch_related("resources", "caps")
    serializer_class = QueuePolicySerializer
    filterset_class = filters_by_cluster("name")


class OneQueuePolicy(_OneRow):
    queryset = QueuePolicies.queryset
    serializer_class = QueuePolicySerializer


class AcceleratorMappings(_RowList):
    queryset = AcceleratorMapping.objects.all()
    serializer_class = AcceleratorMappingSerializer
    filterset_class = filters_by_cluster("pattern", "kind")
    writers = staticmethod(roles.is_admin)


class OneAcceleratorMapping(_OneRow):
    queryset = AcceleratorMappings.queryset
    serializer_class = AcceleratorMappingSerializer
    writers = staticmethod(roles.is_admin)


class SharingFlags(_RowList):
    queryset = SharingFlag.objects.all()
    serializer_class = SharingFlagSerializer
    filterset_class = filters_by_cluster("queue", "namespace", "workload")


class OneSharingFlag(_OneRow):
    queryset = SharingFlags.queryset
    serializer_class = SharingFlagSerializer
