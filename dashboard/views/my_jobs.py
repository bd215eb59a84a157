"""One user's jobs in all clusters, and their team's quota."""

from collections.abc import Iterable

from django.db.models import CharField, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.http import HttpResponse
from django.shortcuts import redirect, render

from clusters.history.forecasts import starts_of
from clusters.models import Job, QueueAccount
from dashboard import bars
from dashboard.access import Request, page
from dashboard.paging import page_of
from dashboard.views import overview
from policies import roles
from policies.accounts.identities import job_users, team_queues
from policies.accounts.models import identity_of
from policies.models import Cluster

MOST_QUEUES = 25


@page()
def first_page(request: Request) -> HttpResponse:
    """Who runs the clusters starts at them, and who uses them starts at their own jobs."""
    user = request.user
    if not roles.is_admin(user) and (identity_of(user) or _jobs_of(job_users(user)).exists()):
        return redirect("dashboard:my-jobs")
    return overview.home(request)


@page()
def my_jobs(request: Request) -> HttpResponse:
    other = request.GET.get("user", "").strip()
    names = list(dict.fromkeys([other, other.lower()])) if other else job_users(request.user)
    jobs = _jobs_of(names)
    # A sort key is unique only within its cluster.
    place = Concat("sort_key", Value(" "), Cast("cluster", CharField()), output_field=CharField())
    listed = page_of(request, jobs.annotate(place=place), "place")
    clusters = Cluster.objects.select_related("state").in_bulk()
    starts = {
        cluster: starts_of(job for job in listed.rows if job.cluster_id == cluster)
        for cluster in {job.cluster_id for job in listed.rows}
    }
    queues = set(jobs.order_by().values_list("cluster", "queue").distinct())
    queues |= set() if other else team_queues(request.user)
    context = {
        "other": other,
        "names": names,
        "page": listed,
        "rows": [
            (clusters[job.cluster_id], job, starts[job.cluster_id].get(job.key))
            for job in listed.rows
        ],
        "quotas": [
            (clusters[account.cluster_id], account, bars.meters(account.report))
            for account in _accounts(sorted(queues)[:MOST_QUEUES])
        ],
        "more_queues": len(queues) - MOST_QUEUES,
        # Also where they have no job: one that was submitted since would be missing.
        "stale": [cluster for cluster in clusters.values() if cluster.state.stale],
    }
    return render(request, "dashboard/my_jobs.html", context)


def _jobs_of(names: list[str]) -> QuerySet[Job]:
    # The second condition is that of the index, which SQLite does not infer from the first.
    return Job.objects.filter(user__in=names, user__gt="", hidden=False)


def _accounts(queues: Iterable[tuple[int, str]]) -> QuerySet[QueueAccount]:
    wanted = Q(pk=0)
    for cluster, queue in queues:
        wanted |= Q(cluster=cluster, key=queue)
    return QueueAccount.objects.filter(wanted).order_by("cluster__name", "key")
