"""What needs attention: in all clusters, and in one."""

from django.db.models import OuterRef, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clusters.models import Finding, Job, PredictedEviction
from dashboard.access import Request, page
from dashboard.badges import VERDICTS
from dashboard.losses import first_losses, totals
from dashboard.names import job_names
from dashboard.paging import page_of
from engine.simulation import BLOCKED
from policies.models import Cluster

SHOWN = 5
FINDINGS_SHOWN = 8


@page()
def home(request: Request) -> HttpResponse:
    oldest = Job.objects.filter(cluster=OuterRef("pk")).longest_waiting()
    clusters = list(
        Cluster.objects.select_related("state").annotate(
            waiting_since=Subquery(oldest.values("waiting_since")[:1])
        )
    )
    if len(clusters) == 1:
        return redirect("dashboard:overview", clusters[0].name)
    return render(request, "dashboard/home.html", {"clusters": sorted(clusters, key=_calm)})


def _calm(cluster: Cluster) -> tuple[bool, ...]:
    counts = cluster.state.counts
    findings = counts.get("findings", {})
    troubles = (
        cluster.state.stale,
        "error" in findings,
        counts.get("evictions"),
        "warning" in findings,
    )
    return tuple(not trouble for trouble in troubles)


@page()
def overview(request: Request, cluster: Cluster) -> HttpResponse:
    counts = cluster.state.counts
    jobs = Job.objects.filter(cluster=cluster)
    found = Finding.objects.filter(cluster=cluster)
    first = [row.titled for row in found[:FINDINGS_SHOWN]]
    titles = [finding["title"] for finding in first]
    idle = [row.titled for row in found.filter(code="idle-reservation")]
    coming = PredictedEviction.objects.filter(cluster=cluster, live=True)
    evictions = first_losses(coming, SHOWN)
    verdicts = counts.get("verdicts", {})
    reserving = jobs.filter(reserves=True)
    context = {
        "cluster": cluster,
        "verdicts": [
            (verdict, badge, verdicts.get(verdict, 0))
            for verdict, badge in VERDICTS.items()
            if verdict != "finished" or verdict in verdicts
        ],
        "waiting": sum(verdicts.get(verdict, 0) for verdict in BLOCKED),
        "findings": first,
        "repeated_titles": {title for title in titles if titles.count(title) > 1},
        "more_findings": sum(counts.get("findings", {}).values()) - len(first),
        "idle": idle,
        "reserving": reserving.defer("report")[:SHOWN],
        "more_reserving": reserving.count() - SHOWN,
        "longest": jobs.longest_waiting()[:SHOWN],
        "missed": jobs.filter(prediction_missed=True)[:SHOWN],
        "evictions": evictions,
        "evicted": totals(coming, SHOWN),
        "shown": SHOWN,
        "job_names": job_names(cluster, first, [loss.rows[0].report for loss in evictions]),
    }
    return render(request, "dashboard/overview.html", context)


@page()
def findings(request: Request, cluster: Cluster) -> HttpResponse:
    found = page_of(request, Finding.objects.filter(cluster=cluster))
    names = job_names(cluster, [row.report for row in found.rows])
    context = {"cluster": cluster, "page": found, "job_names": names}
    return render(request, "dashboard/findings.html", context)


@page()
def age(request: Request, cluster: Cluster) -> HttpResponse:
    return render(request, "dashboard/parts/age.html", {"cluster": cluster})
