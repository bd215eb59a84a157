"""Dry runs and previews. The form stays with its answer, so it can be changed and sent again."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import Form
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from clusters.models import Task
from clusters.work.questions import start_dry_run, start_preview
from dashboard.access import FORM, Request, page
from dashboard.forms.questions import DryRunForm, PreviewForm
from dashboard.forms.sending import form_of
from dashboard.names import Named, job_names
from dashboard.rights import Rights
from policies.accounts.kept_forms import keep
from policies.accounts.throttle import spend_allowance
from policies.models import Cluster


@page(FORM)
def dry_run(request: Request, cluster: Cluster) -> HttpResponse:
    form = form_of(request, DryRunForm)
    return _ask(
        request,
        cluster,
        form,
        "dashboard/dry_run.html",
        lambda: start_dry_run(cluster, request.user, form.source()),
    )


@page(FORM)
def preview(request: Request, cluster: Cluster) -> HttpResponse:
    form = form_of(request, PreviewForm, cluster=cluster)
    return _ask(
        request,
        cluster,
        form,
        "dashboard/preview.html",
        lambda: start_preview(cluster, request.user, form.after(), change=form.change()),
    )


def _ask(
    request: Request, cluster: Cluster, form: Form, template: str, start: Callable[[], Task]
) -> HttpResponse:
    if request.method != "POST":
        asked = request.sent and request.sent.outcome.get("task")
        row = _own_tasks(request).filter(pk=asked).first() if asked else None
        context = {"cluster": cluster, "form": form, **(_answer(row) if row else {})}
        return render(request, template, context)
    if form.is_valid():
        try:
            spend_allowance(request.user)
            document = form.document() if isinstance(form, PreviewForm) else ""
            return keep(request, form, task=str(start().pk), document=document)
        except ValidationError as error:
            form.add_error(None, error)
    return keep(request, form)


@page()
def task(request: Request, task_id: UUID) -> HttpResponse:
    row = get_object_or_404(_own_tasks(request), pk=task_id)
    if row.kind == Task.Kind.REPLAY:
        return redirect(
            reverse("dashboard:replay", args=[row.cluster.name], query={"task": row.pk})
        )
    request.rights = Rights(request.user, row.cluster)
    return render(request, "dashboard/task.html", {"cluster": row.cluster, **_answer(row)})


def _own_tasks(request: Request) -> QuerySet[Task]:
    return Task.objects.filter(owner=request.user).select_related("cluster__state").defer("payload")


def _answer(row: Task) -> dict[str, Any]:
    # A preview names its jobs itself, and may have thousands.
    result = {} if row.kind == Task.Kind.PREVIEW else row.result or {}
    names = job_names(row.cluster, result, result.get("jobs"), keys=[row.job])
    if row.kind == Task.Kind.DRY_RUN:
        names |= {job["key"]: Named(job["name"]) for job in result.get("jobs", ())}
    return {"task": row, "job_names": names}
