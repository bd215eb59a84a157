"""The inventory, the map of nodes, sharing, and Ray's view of the devices."""

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from clusters.models import Finding, NodeDevices, NodeSharing, QueueAccount, RayWorkload
from dashboard.access import Request, page
from dashboard.paging import PAGE_SIZE, Stored, page_of
from policies.models import Cluster

NODES_SHOWN = 48
DETAILS_SHOWN = 10


def _searched(request: Request, rows: QuerySet[Stored]) -> QuerySet[Stored]:
    text = request.GET.get("q", "").strip()
    return rows.filter(key__icontains=text) if text else rows


@page()
def inventory(request: Request, cluster: Cluster) -> HttpResponse:
    holding = QueueAccount.objects.filter(cluster=cluster).exclude(devices={}).defer("report")
    unmapped = Finding.objects.filter(cluster=cluster, code="unmapped-resource")
    context = {
        "cluster": cluster,
        "page": page_of(request, holding),
        "unmapped": [row.report for row in unmapped[:PAGE_SIZE]],
    }
    return render(request, "dashboard/inventory.html", context)


@page()
def nodes(request: Request, cluster: Cluster) -> HttpResponse:
    rows = _searched(request, NodeDevices.objects.filter(cluster=cluster))
    kinds = cluster.state.inventory.get("kinds", {})
    context = {
        "cluster": cluster,
        "page": page_of(request, rows, size=NODES_SHOWN),
        "blocks": [
            {"kind": kind, "stock": kinds[kind], "sizes": sizes}
            for kind, sizes in cluster.state.counts.get("free_blocks", {}).items()
        ],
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
