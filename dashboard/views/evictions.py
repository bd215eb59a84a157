"""Evictions, predicted and observed, by the job that loses the pods."""

from typing import Any

from django.db.models import Count, Max, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.http import HttpResponse
from django.shortcuts import render

from clusters.models import ObservedEviction, PredictedEviction, QueueAccount
from clusters.store.lookup import naming
from dashboard.access import Request, page
from dashboard.forms.filters import EvictionFilter
from dashboard.losses import losses, totals
from dashboard.names import job_names
from dashboard.paging import Page, page_of
from policies.models import Cluster

SHOWN = 10


@page()
def evictions(request: Request, cluster: Cluster) -> HttpResponse:
    queues = QueueAccount.objects.filter(cluster=cluster).values_list("key", flat=True)
    form = EvictionFilter(request.GET, queues=queues)
    criteria = form.criteria()
    coming = _matching(PredictedEviction.objects.all(), cluster, criteria, pod="key")
    happened = _matching(ObservedEviction.objects.all(), cluster, criteria, pod="pod")
    by_job = page_of(request, coming.values("job").distinct(), "job", size=SHOWN)
    predicted = losses(coming.filter(job__in=[row["job"] for row in by_job.rows]))
    observed = _observed(request, happened, grouped=not criteria["job"])
    shown: list[Any] = [*(loss.rows[0] for loss in predicted), *(row for row, _ in observed.rows)]
    keys = [key for row in shown for key in (row.job, row.caused_by)]
    context = {
        "cluster": cluster,
        "form": form,
        "criteria": criteria,
        "predicted": Page(predicted, by_job.first_url, by_job.next_url),
        "live": totals(coming.filter(live=True)),
        "policy_only": totals(coming.filter(live=False)),
        "observed": observed,
        "happened": totals(happened),
        "job_names": job_names(cluster, keys=[*keys, criteria["job"], criteria["caused_by"]]),
    }
    return render(request, "dashboard/evictions.html", context)


def _matching(
    rows: QuerySet[Any], cluster: Cluster, criteria: dict[str, Any], *, pod: str
) -> QuerySet[Any]:
    rows = rows.filter(cluster=cluster)
    for column in ("job", "caused_by"):
        if criteria[column]:
            rows = rows.filter(naming(cluster, column, criteria[column]))
    if criteria["queue"]:
        rows = rows.filter(queue=criteria["queue"])
    if criteria["q"]:
        columns = (pod, "job", "job_name", "caused_by", "caused_by_name")
        parts = (part for column in columns for part in (column, Value(" ")))
        rows = rows.alias(names=Concat(*parts, output_field=TextField()))
        for part in criteria["q"].split("/")[:2]:
            rows = rows.filter(names__icontains=part)
    return rows


def _observed(
    request: Request, rows: QuerySet[ObservedEviction], *, grouped: bool
) -> Page[tuple[ObservedEviction, int]]:
    """Each job's latest eviction with the number that it has had, or else each eviction."""
    groups = rows.values("job" if grouped else "id").annotate(pods=Count("*"), last=Max("id"))
    found = page_of(request, groups, "-last", size=SHOWN, parameter="before")
    pods = {group["last"]: group["pods"] for group in found.rows}
    latest = ObservedEviction.objects.filter(pk__in=[0, *pods])
    return Page([(row, pods[row.pk]) for row in latest], found.first_url, found.next_url)
