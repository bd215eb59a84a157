from django.http import HttpResponse
from django.shortcuts import render

from clusters.models import ObservedEviction, PredictedEviction
from dashboard.access import Request, page
from dashboard.names import job_names
from dashboard.paging import page_of
from policies.models import Cluster

SHOWN = 10


@page()
def evictions(request: Request, cluster: Cluster) -> HttpResponse:
    predicted = page_of(request, PredictedEviction.objects.filter(cluster=cluster), size=SHOWN)
    happened = ObservedEviction.objects.filter(cluster=cluster)
    observed = page_of(request, happened, "-id", size=SHOWN, parameter="before")
    rows: list[PredictedEviction | ObservedEviction] = [*predicted.rows, *observed.rows]
    context = {
        "cluster": cluster,
        "predicted": predicted,
        "observed": observed,
        "job_names": job_names(cluster, keys=(k for row in rows for k in (row.job, row.caused_by))),
    }
    return render(request, "dashboard/evictions.html", context)
