"""The inventory, the map of nodes, sharing, and Ray's view of the devices."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from clusters.models import Finding, NodeDevices, NodeSharing, QueueAccount, RayWorkload
from dashboard.access import Request, page
from dashboard.forms.filters import NodeFilter
from dashboard.names import job_names
from dashboard.paging import PAGE_SIZE, Stored, page_of
from policies.models import Cluster

NODES_SHOWN = 48
DETAILS_SHOWN = 10


def _searched(request: Request, rows: QuerySet[Stored]) -> QuerySet[Stored]:
    text = request.GET.get("q", "").strip()
    return rows.filter(key__icontains=text) if text else rows


def _by_model(account: QueueAccount) -> Iterator[tuple[str, Any, list[Any]]]:
    """The queue's use of each model that it uses or has a cap on, with those caps."""
    for held in account.devices.values():
        caps = held.get("model_caps", ())
        uses = {model: {"model": model} for cap in caps for model in cap["models"]}
        uses |= {use["model"]: use for use in held.get("models", ()) if use["model"]}
        for model, use in sorted(uses.items()):
            yield account.key, use, [cap for cap in caps if model in cap["models"]]


@page()
def inventory(request: Request, cluster: Cluster) -> HttpResponse:
    holding = QueueAccount.objects.filter(cluster=cluster).exclude(devices={}).defer("report")
    found = Finding.objects.filter(cluster=cluster, code="unmapped-resource")
    unmapped = [row.titled for row in found[:PAGE_SIZE]]
    listed = page_of(request, holding)
    context = {
        "cluster": cluster,
        "page": listed,
        "by_model": [row for account in listed.rows for row in _by_model(account)],
        "unmapped": unmapped,
        "job_names": job_names(cluster, unmapped),
    }
    return render(request, "dashboard/inventory.html", context)


@page()
def nodes(request: Request, cluster: Cluster) -> HttpResponse:
    inventory = cluster.state.inventory
    models = sorted({row["model"] or row["kind"] for row in inventory.get("models", ())})
    form = NodeFilter(request.GET, models=models)
    criteria = form.criteria()
    rows = _searched(request, NodeDevices.objects.filter(cluster=cluster))
    if criteria["model"]:
        rows = rows.filter(card_models__contains=f"|{criteria['model']}|")
    if criteria["unused"]:
        rows = rows.filter(unused__gte=criteria["unused"])
    order = {"unused": "by_unused", "model": "by_model"}.get(criteria["sort"], "key")
    listed = page_of(request, rows, order, size=NODES_SHOWN)
    context = {
        "cluster": cluster,
        "form": form,
        "page": listed,
        "blocks": [
            {"kind": kind, "row": inventory["kinds"][kind], "sizes": sizes}
            for kind, sizes in cluster.state.counts.get("free_blocks", {}).items()
        ],
        "job_names": job_names(cluster, [node.holders for node in listed.rows]),
    }
    return render(request, "dashboard/nodes.html", context)


@page()
def sharing(request: Request, cluster: Cluster) -> HttpResponse:
    rows = _searched(request, NodeSharing.objects.filter(cluster=cluster))
    context = {
        "cluster": cluster,
        "page": page_of(request, rows, size=DETAILS_SHOWN),
        "flags": cluster.sharing_flags.all(),
    }
    return render(request, "dashboard/sharing.html", context)


@page()
def ray(request: Request, cluster: Cluster) -> HttpResponse:
    rows = _searched(request, RayWorkload.objects.filter(cluster=cluster))
    context = {"cluster": cluster, "page": page_of(request, rows, size=DETAILS_SHOWN)}
    return render(request, "dashboard/ray.html", context)
