"""Find a job, and read its answer."""

from collections.abc import Iterator
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from clusters.models import Finding, Job, PredictedEviction, QueueAccount, Task, VerdictChange
from clusters.store.lookup import departed_key, jobs_called, why_no_job
from clusters.work.questions import start_fixes
from dashboard.access import ACTION, Request, page
from dashboard.forms.filters import JobFilter
from dashboard.losses import first_losses, totals
from dashboard.names import job_names
from dashboard.paging import page_of
from engine.model.queue_tree import lineage
from engine.model.snapshot import Queue
from engine.simulation import BLOCKED
from policies.accounts.throttle import spend_allowance
from policies.models import Cluster

SHOWN = 10


@page()
def search(request: Request, cluster: Cluster) -> HttpResponse:
    parents = dict(QueueAccount.objects.filter(cluster=cluster).values_list("key", "parent"))
    form = JobFilter(request.GET, counts=cluster.state.counts, queues=parents)
    criteria = form.criteria()
    context = {
        "cluster": cluster,
        "form": form,
        "criteria": criteria,
        "narrowed": list(_narrowed(criteria)),
        "page": page_of(request, _matching(cluster, parents, **criteria), "sort_key"),
    }
    return render(request, "dashboard/jobs.html", context)


def _matching(
    cluster: Cluster, parents: dict[str, str], q: str, children: bool, finding: str, **criteria: Any
) -> QuerySet[Job]:
    jobs = Job.objects.all()
    if children and (top := criteria.pop("queue")):
        tree = {name: Queue(name, parent=parent) for name, parent in parents.items()}
        jobs = jobs.filter(queue__in=[name for name in tree if top in lineage(name, tree)])
    starts = criteria.pop("starts")
    if finding:
        found = Finding.objects.filter(cluster=cluster, code=finding)
        lists = (
            r.report["evidence"].get("starts", ()) if starts else r.report["jobs"] for r in found
        )
        jobs = jobs.filter(key__in=[key for keys in lists for key in keys])
        criteria["finished"] = True
    return jobs.matching(cluster, search=q or "", **criteria)


def _narrowed(criteria: dict[str, Any]) -> Iterator[str]:
    """The filters that have no control of their own."""
    if criteria["children"] and criteria["queue"]:
        yield f"With the queues below {criteria['queue']}."
    if criteria["devices"] in ("used", "reserved"):
        yield f"Only jobs with {criteria['devices']} devices."
    if criteria["node"]:
        yield f"Only jobs with a pod on {criteria['node']}."
    if criteria["finding"] and criteria["starts"]:
        yield f"Only jobs that would start if {criteria['finding']} were mended."
    elif criteria["finding"]:
        yield f"Only jobs that the finding {criteria['finding']} names."
    if criteria["certain"] is not None:
        yield f"Only jobs whose verdict is {'certain' if criteria['certain'] else 'uncertain'}."


@page()
def job(request: Request, cluster: Cluster, namespace: str, name: str) -> HttpResponse:
    found = jobs_called(cluster, namespace, name)
    if len(found) > 1:
        namesakes = {"cluster": cluster, "namespace": namespace, "name": name, "jobs": found}
        return render(request, "dashboard/namesakes.html", namesakes)
    row = found[0] if found else None
    key = row.key if row else departed_key(cluster, namespace, name)
    if key is None:
        cause = why_no_job(cluster, namespace, name)
        return render(request, "404.html", {"cluster": cluster, "cause": cause}, status=404)
    changes = VerdictChange.objects.filter(cluster=cluster, job=key).select_related("revision")
    timeline = page_of(request, changes.defer("revision__document", "revision__settings"), "-id")
    predicted = PredictedEviction.objects.filter(cluster=cluster).order_by()
    predicted = predicted.filter(Q(job=key) | Q(caused_by=key))
    evictions = first_losses(predicted, SHOWN)
    search = _latest_search(cluster, key)
    mentioned = row and row.report, search and search.result, [e.rows[0].report for e in evictions]
    names = [row.name] if row else [change.job_name for change in timeline.rows]
    context = {
        "cluster": cluster,
        "key": key,
        "name": next(filter(None, names), name),
        "job": row,
        "fixable": row and _fixable(row),
        "search": search,
        "evictions": evictions,
        "evicted": totals(predicted, SHOWN),
        "page": timeline,
        "job_names": job_names(cluster, *mentioned),
    }
    return render(request, "dashboard/job.html", context)


def _fixable(job: Job) -> bool:
    """It waits, in the cluster or under the policy, or it runs and some of its pods wait."""
    blocked = job.verdict in BLOCKED or job.policy_verdict in BLOCKED
    return blocked or (job.verdict == "running" and bool(job.reason))


def _latest_search(cluster: Cluster, key: str) -> Task | None:
    """Fixes outlast their snapshot on the page, or each sync would take them from their reader.

    They do not outlast their policy: opened in the admin, they would undo the newer change.
    """
    searches = Task.objects.filter(cluster=cluster, job=key, kind=Task.Kind.FIXES)
    latest = searches.order_by("-created_at").first()
    outdated = latest and latest.result and latest.policy_serial != cluster.state.policy_serial
    return None if outdated else latest


@page(ACTION)
def find_fixes(request: Request, cluster: Cluster, namespace: str, name: str) -> HttpResponse:
    try:
        spend_allowance(request.user)
        found = jobs_called(cluster, namespace, name)
        start_fixes(
            cluster, request.user, found[0].key if len(found) == 1 else f"{namespace}/{name}"
        )
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
        return redirect("dashboard:job", cluster.name, namespace, name)
    job = [cluster.name, namespace, name]
    return redirect(reverse("dashboard:job", args=job, query=request.GET, fragment="fixes"))
