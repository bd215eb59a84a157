"""Replay timed jobs, with and without a change."""

from contextlib import suppress
from uuid import UUID

from django.core.exceptions import ValidationError
from django.http import Http404, HttpResponse
from django.shortcuts import render

from clusters.history.usage import log_of
from clusters.models import Task
from clusters.work.questions import start_replay
from dashboard.access import FORM, Request, page
from dashboard.forms.replay import ReplayForm
from dashboard.forms.sending import form_of
from dashboard.replay_charts import replay_charts
from policies.accounts.kept_forms import keep
from policies.accounts.throttle import spend_allowance
from policies.models import Cluster


@page(FORM)
def replay(request: Request, cluster: Cluster) -> HttpResponse:
    form = form_of(request, ReplayForm, cluster=cluster)
    if request.method == "POST":
        if form.is_valid():
            try:
                spend_allowance(request.user)
                task = start_replay(cluster, request.user, form.question())
                return _kept(request, form, task=str(task.pk))
            except ValidationError as error:
                form.add_error(None, error)
        return _kept(request, form)
    if not form.is_bound:
        form.initial = {**form.initial, **{name: request.GET.get(name) for name in ("from", "to")}}
    row = _task(request, cluster)
    context = {"cluster": cluster, "form": form, "task": row, "log": log_of(cluster)}
    if row and row.result:
        context |= {"replay": row.result, **replay_charts(row.result)}
    return render(request, "dashboard/replay.html", context)


def _kept(request: Request, form: ReplayForm, **outcome: str) -> HttpResponse:
    if request.FILES:
        request.POST = request.POST.copy()  # type: ignore[assignment]
        request.POST["source"] = "csv"  # type: ignore[misc]
    return keep(request, form, to=request.path, **outcome)


def _task(request: Request, cluster: Cluster) -> Task | None:
    asked = request.GET.get("task") or (request.sent and request.sent.outcome.get("task"))
    if not asked:
        return None
    own = Task.objects.filter(owner=request.user, cluster=cluster, kind=Task.Kind.REPLAY)
    with suppress(ValueError, Task.DoesNotExist):
        return own.defer("payload").get(pk=UUID(asked))
    if request.sent:  # The form outlasts its task.
        return None
    raise Http404
