"""What policy writes to a cluster: the plan, the switch, the record, and drift."""

import json

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import content_disposition_header

from clusters.apply import drift, service
from clusters.apply.models import Write
from clusters.models import Task
from clusters.work import applying
from dashboard.access import ACTION, FORM, Request, page
from dashboard.paging import page_of
from policies.accounts.kept_forms import keep
from policies.accounts.throttle import spend_allowance
from policies.models import Cluster
from policies.previews import HarmError


@page(FORM)
def plan(request: Request, cluster: Cluster) -> HttpResponse:
    """A POST previews the writes. Only the page with that preview offers the switch."""
    planned = service.plan_for(cluster)
    if request.method == "POST":
        try:
            spend_allowance(request.user)
            task = applying.request_preview(cluster, request.user)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            return redirect("dashboard:apply", cluster.name)
        return keep(request, to=f"{request.path}#task", task=str(task.pk), digest=planned.digest)
    asked = request.sent.outcome if request.sent else {}
    # A preview of other writes than these must not stand beside the switch.
    current = asked.get("digest") == planned.digest
    tasks = Task.objects.filter(owner=request.user, cluster=cluster).defer("payload")
    context = {
        "cluster": cluster,
        "plan": planned,
        "writes": [(write, json.dumps(write.body, indent=2)) for write in planned.writes],
        "task": tasks.filter(pk=asked["task"]).first() if current else None,
        "outdated": "digest" in asked and not current,
        "drifted": drift.drift_in(cluster),
        "failures": service.failures(cluster),
    }
    return render(request, "dashboard/apply.html", context)


@page(ACTION, admin=True)
def switch(request: Request, cluster: Cluster) -> HttpResponse:
    mode = request.POST.get("mode")
    try:
        if mode == Cluster.Mode.APPLY:
            applying.switch_to_apply(cluster, request.POST.get("digest", ""), request.user)
            messages.info(request, "The cluster is in apply mode. Each write’s result shows below.")
        elif mode == Cluster.Mode.OBSERVE:
            applying.switch_to_observe(cluster, request.user)
            messages.success(request, "The cluster is read-only again. What was written stays.")
        else:
            return HttpResponseBadRequest("The mode must be apply or observe.")
    except service.Refused as refusal:
        messages.error(request, str(refusal))
        return redirect("dashboard:apply", cluster.name)
    return redirect("dashboard:writes", cluster.name)


@page()
def manifests(request: Request, cluster: Cluster) -> HttpResponse:
    disposition = content_disposition_header(True, f"{cluster.name}-policy.yaml")
    return HttpResponse(
        service.manifests_for(cluster),
        content_type="application/yaml",
        headers={"Content-Disposition": disposition},
    )


@page()
def writes(request: Request, cluster: Cluster) -> HttpResponse:
    drifted = drift.drift_in(cluster)
    asked = request.sent.outcome if request.sent else {}
    applies = cluster.mode == Cluster.Mode.APPLY
    context = {
        "cluster": cluster,
        "plan": service.plan_for(cluster) if applies else None,
        "to_confirm": next((row for row in drifted if row.id == asked.get("restore")), None),
        "preview": asked.get("preview"),
        "page": page_of(request, Write.objects.filter(cluster=cluster), "-id"),
        "drifted": drifted,
        "failures": service.failures(cluster),
    }
    return render(request, "dashboard/writes.html", context)


@page(ACTION, admin=True)
def settle_drift(request: Request, cluster: Cluster, number: int) -> HttpResponse:
    row, choice = drift.find_drift(cluster, number), request.POST.get("choice")
    try:
        if row is None:
            messages.warning(
                request,
                "Nothing was done: that field no longer differs from the policy, or its value has "
                "changed since it was shown.",
            )
        elif choice == "restore":
            applying.restore(cluster, row, request.user, confirmed="confirm" in request.POST)
            messages.info(request, f"The policy’s {row} will be written again.")
        elif choice == "adopt":
            drift.adopt(cluster, row, request.user)
            messages.success(
                request, f"The policy now has the cluster’s {row}: {row.found or 'not set'}."
            )
        else:
            return HttpResponseBadRequest("The choice must be adopt or restore.")
    except HarmError as harm:
        to = reverse("dashboard:writes", args=[cluster.name])
        return keep(request, to=to, restore=number, preview=harm.preview)
    except service.Refused as refusal:
        messages.error(request, str(refusal))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    return redirect("dashboard:writes", cluster.name)
