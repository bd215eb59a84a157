"""The pages for apply, against a real API server."""

import re

import pytest
import yaml

from clusters.apply.drift import drift_in
from policies.links import queue_url
from policies.models import QueuePolicy
from tests.support import scenario
from tests.support.admin_forms import Browser, url
from tests.support.applied_site import deployed_token, site, webhook  # noqa: F401
from tests.support.pages import words
from tests.support.scenario import GPU


def policy(gpus):
    return {"queues": {"research": {"capability": {GPU: gpus}}}}


@pytest.fixture
def observed(site):  # noqa: F811
    site.start(scenario.over_capability(), policy(8), apply=False)
    return site


def test_an_admin_switches_to_apply_after_seeing_the_writes(observed, admin, viewer):
    text = admin.read("apply/")
    assert "1. Patch Queue research" in text
    assert "6 → 8" in text
    assert "Switch to apply" not in text
    assert "starts 1 job" in admin.ask("apply/")
    assert "Switch to apply" not in words(viewer.post("apply/"))
    [exported] = filter(None, yaml.safe_load_all(viewer.get("apply/manifests.yaml").content))
    assert exported["spec"]["capability"] == {GPU: "8"}

    def seen():
        return {"mode": "apply", "digest": admin.post("apply/").context["plan"].digest}

    earlier = seen()
    observed.set_policy(policy(7))
    assert "changed since they were shown" in words(admin.post("apply/switch/", earlier))
    assert observed.cluster.mode == "observe"

    assert "1 write is still to be made" in words(admin.post("apply/switch/", seen()))
    observed.run()
    assert observed.spec("research")["capability"] == {GPU: "7"}
    assert "Patch Queue research Written" in viewer.read("apply/writes/")
    assert "The cluster holds its policy" in viewer.read("apply/writes/")
    admin.post("apply/switch/", {"mode": "observe"})
    assert observed.cluster.mode == "observe"


@pytest.mark.parametrize(("choice", "gpus"), [("adopt", 5), ("restore", 8)])
def test_drift_is_settled_either_way(site, admin, choice, gpus):  # noqa: F811
    site.start(scenario.over_capability(), policy(8))
    site.run()
    site.change("research", {"capability": {GPU: "5"}})
    site.run()
    assert "8 5 Adopt the cluster’s Restore the policy’s" in admin.read("queues/research/")
    address = f"apply/drift/{drift_in(site.cluster)[0].id}/"

    admin.post(address, {"choice": choice})
    site.run()
    assert site.spec("research")["capability"] == {GPU: str(gpus)}
    assert QueuePolicy.objects.get().override.capability == {GPU: gpus}
    assert "no longer differs" in words(admin.post(address, {"choice": choice}))


def test_a_refused_write_is_never_called_written(observed, admin, webhook):  # noqa: F811
    webhook.judge = lambda name: {"code": 400, "message": "frozen"}
    shown = admin.post("apply/")
    assert shown.redirect_chain
    switched = admin.post(
        "apply/switch/", {"mode": "apply", "digest": shown.context["plan"].digest}
    )
    observed.run()
    later = admin.get("apply/writes/")
    assert "frozen" in words(later)
    assert all(b"notice good" not in page.content for page in (switched, later))


def test_a_preview_of_other_writes_offers_no_switch(observed, admin):
    address = admin.post("apply/").wsgi_request.get_full_path()
    assert "Switch to apply" in admin.read(address)
    observed.set_policy(policy(7))
    assert "Switch to apply" not in admin.read(address)


def test_drift_is_adopted_in_observe_mode(observed, admin):
    assert "8 6 Adopt the cluster’s" in admin.read("apply/")
    admin.post(f"apply/drift/{drift_in(observed.cluster)[0].id}/", {"choice": "adopt"})
    assert QueuePolicy.objects.get().override.capability == {GPU: 6}


def test_a_restore_that_harms_asks_and_dropping_shows_what_returns(site, admin):  # noqa: F811
    site.start(scenario.over_capability(), policy(5))
    site.run()
    site.change("research", {"capability": {GPU: "99"}})
    site.run()
    address = f"apply/drift/{drift_in(site.cluster)[0].id}/"
    asked = words(admin.post(address, {"choice": "restore"}))
    assert "Not restored yet" in asked
    assert "stalls 1 job" in asked
    assert site.run() == []
    admin.post(address, {"choice": "restore", "confirm": "yes"})
    assert site.run() == [("research", "written")]

    browser = Browser(site.admin)
    assert "if emptied: 6" in browser.open(queue_url(site.cluster, "research")).text
    deletion = browser.open(url("queuepolicy_delete", QueuePolicy.objects.get().pk))
    assert "5 → follows the cluster (the cluster then has 6)" in deletion.text


def test_the_overview_tells_findings_of_one_title_apart(site, viewer):  # noqa: F811
    limits = {"capability": {GPU: 8, "cpu": 8}}
    site.start(scenario.over_capability(), {"queues": {"research": limits}})
    site.run()
    site.change("research", {"capability": {GPU: "5", "cpu": "5"}})
    site.run()
    site.sync()
    folded = re.findall(r'<summary class="title">(.*?)</summary>', viewer.get("").content.decode())
    drifts = [line for line in folded if line.startswith("The cluster differs from policy")]
    assert len(set(drifts)) == len(drifts) == 2
