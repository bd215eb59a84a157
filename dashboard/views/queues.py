"""The tree of queues, and one queue."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from clusters.apply.drift import drift_in
from clusters.models import Job, QueueAccount
from clusters.store.samples import usage_series
from dashboard import bars
from dashboard.access import Request, page
from dashboard.charts import usage_charts
from dashboard.paging import PAGE_SIZE, linked, page_of
from policies.models import Cluster
from policies.observed import drift_by_queue

ACCOUNTS = (
    ("inqueue", "Reserved"),
    ("request", "Requested"),
    ("guarantee", "Guarantee"),
    ("deserved", "Deserved"),
    ("capability", "Capability"),
)
PERIODS = {
    "6h": timedelta(hours=6),
    "24h": timedelta(hours=24),
    "7d": timedelta(days=7),
    "14d": timedelta(days=14),
}


def depth_first(parents: Mapping[str, str]) -> Iterator[tuple[str, int]]:
    """Each queue with its depth, below its parent. In a cycle, the first by name is the top."""
    children = defaultdict(list)
    for name in sorted(parents, reverse=True):
        children[parents[name]].append(name)
    seen = set()
    for top in sorted(parents, key=lambda name: (parents[name] in parents, name != "root", name)):
        stack = [(top, 0)]
        while stack:
            name, depth = stack.pop()
            if name not in seen:
                seen.add(name)
                yield name, depth
                stack += [(child, depth + 1) for child in children[name]]


@page()
def tree(request: Request, cluster: Cluster) -> HttpResponse:
    accounts = QueueAccount.objects.filter(cluster=cluster)
    depths = dict(depth_first(dict(accounts.values_list("key", "parent"))))
    search = request.GET.get("q", "").strip().lower()
    names = [name for name in depths if search in name.lower()]
    after = request.GET.get("after")
    names = names[names.index(after) + 1 :] if after in names else names
    shown = names[:PAGE_SIZE]
    found = {account.key: account for account in accounts.filter(key__in=shown)}
    drift = drift_by_queue(cluster, shown)
    rows = [
        {
            "account": found[name],
            "indent": range(depths[name]),
            "meters": bars.meters(found[name].report),
            "drift": drift.get(name),
        }
        for name in shown
    ]
    listed = linked(request, rows, shown[-1] if len(names) > PAGE_SIZE else None)
    return render(request, "dashboard/queues.html", {"cluster": cluster, "page": listed})


def _model_uses(account: QueueAccount) -> list[tuple[str, dict[str, Any]]]:
    """Each with its kind. Rows that were stored before an upgrade have none."""
    uses = [(kind, use) for kind, held in account.devices.items() for use in held.get("models", ())]
    return uses if any(use["model"] for _, use in uses) else []


def _model_caps(
    accounts: QuerySet[QueueAccount], account: QueueAccount | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The queue's own, and those of the queues above it, which bind it too."""
    seen = set()
    while account and account.key not in seen:
        seen.add(account.key)
        for held in account.devices.values():
            yield from ((account.key, cap) for cap in held.get("model_caps", ()))
        account = (
            accounts.defer("report").filter(key=account.parent).first() if account.parent else None
        )


@page()
def queue(request: Request, cluster: Cluster, name: str) -> HttpResponse:
    accounts = QueueAccount.objects.filter(cluster=cluster)
    account = get_object_or_404(accounts, key=name)
    report, meters = bars.with_children(account.report), bars.meters(account.report)
    resources = [meter.resource for meter in meters]
    resource = request.GET.get("resource", "")
    resource = resource if resource in resources else next(iter(resources), "")
    period = request.GET.get("period", "")
    period = period if period in PERIODS else "24h"
    end = cluster.state.observed_at or timezone.now()
    start = end - PERIODS[period]
    samples = usage_series(cluster, name, start)
    context = {
        "cluster": cluster,
        "account": account,
        "limits": [
            {
                "meter": meter,
                "amounts": [(label, report[name].get(meter.resource)) for name, label in ACCOUNTS],
                "steps": report["derivation"].get(meter.resource, ()),
            }
            for meter in meters
        ],
        "model_caps": list(_model_caps(accounts, account)),
        "model_uses": _model_uses(account),
        "children": list(accounts.filter(parent=name).values_list("key", flat=True)),
        "has_policy": cluster.queue_policies.filter(name=name).exists(),
        "page": page_of(
            request, Job.objects.filter(cluster=cluster).waiting_order(name), "position"
        ),
        "drift": drift_by_queue(cluster, [name]).get(name),
        "drifted": drift_in(cluster, name),
        "charts": usage_charts(samples, resource, start, end),
        "resource": resource,
        "period": period,
        "periods": PERIODS,
    }
    return render(request, "dashboard/queue.html", context)
