"""Add a cluster, and see how it is read and how far policy is enforced on it."""

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from clusters.extender.secrets import rotate_url
from clusters.extender.setup import setup_for
from clusters.work import registry
from dashboard.access import ACTION, FORM, Request, page
from dashboard.forms.clusters import ClusterForm, DumpForm
from dashboard.forms.sending import form_of
from policies.accounts.kept_forms import keep
from policies.models import Cluster


@page(FORM, admin=True)
def add(request: Request) -> HttpResponse:
    form = form_of(request, ClusterForm)
    if request.method != "POST":
        return render(request, "dashboard/add_cluster.html", {"form": form})
    if form.is_valid():
        try:
            name = form.cleaned_data["name"]
            registry.add_cluster(name, **form.source(), author=request.user)
            return redirect("dashboard:overview", name)
        except ValidationError as error:
            form.add_error(None, error)
    if request.FILES and not form.has_error("dump"):
        form.add_error("dump", "Choose the file again: the browser does not keep it.")
    return keep(request, form)


@page()
def settings(request: Request, cluster: Cluster) -> HttpResponse:
    url = request.sent.outcome.get("secret", "") if request.sent else ""
    context = {
        "cluster": cluster,
        "form": form_of(request, DumpForm),
        "setup": setup_for(cluster, url, request.build_absolute_uri("/")),
        "rotated": bool(url),
    }
    return render(request, "dashboard/cluster.html", context)


@page(ACTION, admin=True)
def replace_dump(request: Request, cluster: Cluster) -> HttpResponse:
    form = form_of(request, DumpForm)
    if form.is_valid():
        try:
            registry.replace_dump(cluster, form.cleaned_data["dump"])
        except ValidationError as error:
            form.add_error(None, error)
        else:
            messages.success(request, "The dump was read. A worker now evaluates it.")
            return redirect("dashboard:overview", cluster.name)
    return keep(request, form, to=f"{reverse('dashboard:cluster', args=[cluster.name])}#dump")


@page(ACTION, admin=True)
def sync(request: Request, cluster: Cluster) -> HttpResponse:
    try:
        registry.sync_now(cluster)
        messages.success(request, "A worker is asked to read the cluster now.")
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect("dashboard:cluster", cluster.name)


@page(ACTION, admin=True)
def extender_secret(request: Request, cluster: Cluster) -> HttpResponse:
    # A page that was opened before someone made the first secret must not replace it.
    if "first" in request.POST and setup_for(cluster, "", "").has_secret:
        messages.warning(request, "A secret was made meanwhile, and it stays. You can rotate it.")
        return redirect("dashboard:cluster", cluster.name)
    url = rotate_url(cluster, request.build_absolute_uri("/"))
    to = f"{reverse('dashboard:cluster', args=[cluster.name])}#enforce"
    return keep(request, to=to, secret=url)
