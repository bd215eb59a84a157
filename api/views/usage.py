"""The job log, and the usage that it adds up to."""

from datetime import datetime
from typing import Any, TypeVar

from django.db.models import Q, QuerySet
from django.forms import Form
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Struct
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from api import shapes
from api.openapi import schema_of
from api.views.base import ClusterList, ClusterView, freshness
from clusters.history import timed
from clusters.history.models import LoggedJob
from clusters.history.periods import ExportForm, UsageForm
from clusters.history.totals import BY
from clusters.history.usage import Usage, as_time, usage
from clusters.history.usage_csv import usage_csv
from clusters.store.reading import consistent
from engine.report import plain
from manifests.files.jobs_csv import write_jobs_csv
from manifests.files.selectors import selectors_text

Checked = TypeVar("Checked", bound=Form)

PERIOD = [
    OpenApiParameter("from", str, description="A day or a time, in UTC unless it has an offset."),
    OpenApiParameter("to", str, description="The same. A day counts whole."),
]
_FORMAT = OpenApiParameter("format", str, enum=["json", "csv"])


class UsageReport(Usage, kw_only=True):
    """With gaps, the amounts are what the objects' timestamps prove, and so lower bounds."""

    freshness: shapes.Freshness


class PodShapes(Struct):
    pods: int
    requests: dict[str, str]
    node_selector: str


class LogEntry(Struct, kw_only=True):
    """`uid` is that of the PodGroup's owner, if it has one. `devices` is the most that it held."""

    uid: str
    key: str
    name: str
    namespace: str
    queue: str
    user: str
    priority: int
    priority_class: str
    shapes: list[PodShapes]
    devices: dict[str, float]
    submitted: datetime
    admitted: datetime | None
    started: datetime | None
    evicted: list[datetime]
    ended: datetime | None


def checked(form: Checked) -> Checked:
    if not form.is_valid():
        raise ValidationError(
            {name: list(map(str, errors)) for name, errors in form.errors.items()}
        )
    return form


def _download(text: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, name) or ""
    return HttpResponse(
        text, "text/csv; charset=utf-8", headers={"Content-Disposition": disposition}
    )


class ClusterUsage(ClusterView):
    @extend_schema(
        parameters=[*PERIOD, OpenApiParameter("by", str, enum=BY, default="queue"), _FORMAT],
        responses={
            (200, "application/json"): schema_of(UsageReport),
            (200, "text/csv"): OpenApiTypes.STR,
        },
    )
    @consistent()
    def get(self, request: Request, cluster: str) -> HttpResponse:
        """Device-hours, cost and waits. By default of the last 30 days."""
        form = checked(UsageForm(request.query_params))
        report = usage(self.cluster, form.cleaned_data["by"] or "queue", *form.period)
        if form.cleaned_data["format"] == "csv":
            return _download(usage_csv(report), f"{cluster}-usage-by-{report.by}.csv")
        return Response({**plain(report), "freshness": freshness(self.cluster.state)})


class JobLog(ClusterList):
    queryset: QuerySet[LoggedJob] = LoggedJob.objects.defer("course").order_by("-id")
    shape = LogEntry

    @extend_schema(parameters=[*PERIOD, _FORMAT])
    def get(self, request: Request, *args: Any, **kwargs: Any) -> Any:
        """The jobs that were there in a period, the last to change first.

        As CSV it has those that ran, by default in the last week, in the format of a replay.
        """
        form = checked(ExportForm(request.query_params))
        self._period = form.period
        if form.cleaned_data["format"] != "csv":
            return super().get(request, *args, **kwargs)
        with consistent():
            jobs = timed.jobs_of_period(
                self.cluster, *timed.or_last_week(self.cluster, *form.period)
            )
        return _download(write_jobs_csv(jobs), f"{self.cluster.name}-jobs.csv")

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        start, end = self._period
        if start:
            queryset = queryset.filter(Q(ended=None) | Q(ended__gt=start.timestamp()))
        return queryset.filter(submitted__lt=end.timestamp()) if end else queryset

    def present(self, rows: list[LoggedJob]) -> list[dict[str, Any]]:
        return [plain(_entry(row)) for row in rows]


def _entry(row: LoggedJob) -> LogEntry:
    def time(seconds: float | None) -> datetime | None:
        return None if seconds is None else as_time(seconds)

    fields = {name: getattr(row, name) for name in LogEntry.__struct_fields__}
    fields |= {name: time(fields[name]) for name in ("submitted", "admitted", "started", "ended")}
    fields["evicted"] = list(map(time, row.evicted))
    fields["shapes"] = [
        PodShapes(shape[0], shape[1], selectors_text(timed.selectors_of(shape)))
        for shape in row.shapes
    ]
    return LogEntry(**fields)
