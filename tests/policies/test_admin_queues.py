import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from policies import edits
from policies.links import fix_url, queue_url
from policies.models import Cluster, QueuePolicy
from tests.support.admin_forms import Browser, url
from tests.support.policy_cluster import GPU

GPUS = f"capability:{GPU}"


def stored(cluster):
    return cluster.revisions.first().document.get("queues", {})


def override(cluster, **queues):
    edits.patch_policy(cluster, {"queues": queues}, author="a test")


def test_each_value_follows_is_set_or_is_removed(cluster, browser):
    page = browser.open(queue_url(cluster, "serving"))
    assert "cluster: 64Gi" in page.text
    typed = {
        "capability:memory": "remove",
        "deserved:cpu": " 500m ",
        "new-1-resource": "amd.com/gpu",
        "new-1-capability": "3",
        "cap:GPU": "4",
        "new-model": "H100",
        "new-model-cap": "1.5",
        "required_groups": "a, b",
        "avoided_groups": "remove",
    }

    assert page.press("_save", typed, reclaimable="False", note="Launch").saved

    assert cluster.revisions.first().note == "Launch"
    assert stored(cluster)["serving"] == {
        "capability": {"memory": None, "amd.com/gpu": 3},
        "deserved": {"cpu": "500m"},
        "reclaimable": False,
        "accelerator_caps": {"GPU": 4},
        "model_caps": {"H100": 1.5},
        "node_groups": {"required": ["a", "b"], "avoided": []},
    }
    assert "no new revision" in browser.open(queue_url(cluster, "serving")).press().text


def test_a_new_queue_can_be_named(cluster, browser):
    refused = browser.open(url("queuepolicy_add")).press(name="New")
    assert "lower-case" in refused.errors["name"]
    assert refused.press(name="new").saved
    assert "exists only in policy" in browser.open(url("queuepolicy_changelist")).text


def test_emptying_the_form_drops_the_row(cluster, browser):
    override(cluster, vision={"weight": 2})
    assert browser.open(queue_url(cluster, "vision")).press(weight="").saved
    assert not QueuePolicy.objects.exists()


@pytest.mark.parametrize(
    ("typed", "field", "words"),
    [
        ({"capability:memory": "64GB"}, "capability:memory", "such as 2, 500m or 64Gi"),
        ({GPUS: "7"}, GPUS, "ancestor research"),
        ({"guarantee:cpu": "1"}, "deserved:cpu", "at least its guarantee"),
        ({"cap:GPU": "-1"}, "cap:GPU", "negative"),
        ({"new-model": "H100"}, "new-model-cap", "number of devices"),
        ({"required_groups": "a/b"}, "__all__", "label"),
        ({"weight": "70000"}, "weight", "from 1 to 65535"),
        ({"new-1-capability": "1"}, "new-1-resource", "Name the resource"),
        ({"new-1-resource": "a.io/b", "new-1-capability": "0.5"}, "new-1-capability", "whole"),
        ({"new-1-resource": GPU, "new-1-capability": "3", GPUS: "4"}, "new-1-capability", "twice"),
    ],
)
def test_an_error_stands_at_its_field_and_the_typing_stays(cluster, browser, typed, field, words):
    page = browser.open(queue_url(cluster, "vision")).press("_save", typed)
    assert words in page.errors[field]
    assert words in page.text
    assert page.values.items() >= typed.items()
    assert stored(cluster) == {}


def test_preview_shows_what_would_start_and_saves_nothing(cluster, browser):
    page = browser.open(queue_url(cluster, "vision")).press("_preview", {GPUS: "4"})
    [shown] = page.response.context["review"].previews
    assert [job["job"] for job in shown.preview["starts"]] == ["vision/train"]
    assert "train" in page.text
    assert stored(cluster) == {}
    assert page.press().saved
    assert stored(cluster) == {"vision": {"capability": {GPU: 4}}}


def test_a_save_that_stalls_a_job_waits_for_confirmation_of_that_very_change(cluster, browser):
    asked = browser.open(queue_url(cluster, "serving")).press("_save", {GPUS: "1"})
    assert "please confirm" in asked.text
    assert "rank" in asked.text
    asked_again = asked.press("_confirm", {GPUS: "1", "weight": "2"})
    assert (asked_again.saved, stored(cluster)) == (False, {})
    assert asked_again.press("_confirm").saved
    assert stored(cluster) == {"serving": {"capability": {GPU: 1}, "weight": 2}}


@pytest.mark.parametrize("at_first", [{}, {"vision": {"weight": 2}}], ids=["new", "existing"])
def test_the_second_editor_is_told_and_both_edits_survive(
    cluster, browser, second_browser, at_first
):
    override(cluster, **at_first)
    first, second = (each.open(queue_url(cluster, "vision")) for each in (browser, second_browser))
    first.press(
        "_save", {GPUS: "3", "new-1-resource": "amd.com/gpu", "new-1-capability": "1"}, weight="5"
    )

    told = second.press("_save", {GPUS: "4"}, note="Mine")

    assert "first-admin, in revision" in told.text
    assert "now “3”, yours “4”" in told.text
    assert f"capability of {GPU}: follows the cluster → 3" in told.text
    assert (told.values[GPUS], told.values["note"], told.values["weight"]) == ("4", "Mine", "5")
    assert told.press().saved
    assert stored(cluster) == {"vision": {"capability": {GPU: 4, "amd.com/gpu": 1}, "weight": 5}}


def test_typing_survives_the_rows_deletion_and_brings_nothing_back(cluster, browser):
    override(cluster, vision={"weight": 2})
    page = browser.open(queue_url(cluster, "vision"))
    override(cluster, vision=None)
    told = page.press(priority="7")
    assert "weight: 2 → follows the cluster" in told.text
    assert told.press().saved
    assert stored(cluster) == {"vision": {"priority": 7}}


def test_a_fix_opens_on_top_of_the_overrides(cluster, browser):
    override(cluster, vision={"weight": 2})
    page = browser.open(
        fix_url(cluster, {"queues": {"vision": {"capability": {GPU: "4", "cpu": None}}}})
    )
    assert [page.values[name] for name in (GPUS, "capability:cpu", "weight")] == [
        "4",
        "remove",
        "2",
    ]
    assert page.press().saved


@pytest.mark.parametrize("patch", ["{", "[1]", '{"weight":"heavy"}'])
def test_a_broken_link_says_so(cluster, browser, patch):
    assert "cannot be shown" in browser.open(queue_url(cluster, "vision", patch=patch)).text


def test_an_owner_gets_a_form_only_for_what_is_theirs(cluster, owner):
    browser, beyond = Browser(owner), queue_url(cluster, "research")
    assert browser.open(beyond).buttons == {}
    posted = {"cluster": cluster.pk, "name": "research", GPUS: "8"}
    assert browser.client.post(beyond, posted).status_code == 403

    override(cluster, vision={"weight": 2, "node_groups": {"required": ["a"]}})
    page = browser.open(queue_url(cluster, "vision"))
    assert page.names.isdisjoint({"weight", "required_groups"})
    refused = page.press("_save", {GPUS: "remove"})
    assert (refused.status, "only an admin can lift" in refused.text) == (200, True)
    assert refused.press("_save", {GPUS: "4", "model:A100": "8"}).saved
    assert stored(cluster)["vision"].keys() == {"capability", "weight", "node_groups", "model_caps"}


def test_the_clusters_models_are_offered_and_a_cap_on_none_is_warned_of(cluster, browser):
    page = browser.open(queue_url(cluster, "vision"))
    assert "NVIDIA-A100-SXM4-80GB" in page.text
    saved = page.press("_save", {"model:A100": "32", "new-model": "A10", "new-model-cap": "1"})
    assert "on A10 matches no model" in saved.text
    assert "on A100 matches no model" not in saved.text
    assert stored(cluster) == {"vision": {"model_caps": {"A10": 1, "A100": 32}}}


def test_the_list_has_every_queue_with_drift_and_enforcement(cluster, browser):
    override(cluster, vision={"capability": {GPU: 4}, "accelerator_caps": {"GPU": 5}})
    text = browser.open(url("queuepolicy_changelist")).text
    assert f"capability of {GPU}: 4 ≠ drift, the cluster has 2" in text
    assert "GPU 5 (advice only)" in text
    assert all(name in text for name in ("research", "speech", "serving", "memory 64Gi"))
    Cluster.objects.update(caps_enforced=True)
    assert "GPU 5 (enforced at admission)" in browser.open(url("queuepolicy_changelist")).text
    assert "enforced at admission" in browser.open(queue_url(cluster, "vision")).text


@pytest.mark.parametrize("at_admission", [False, True])
def test_a_cap_per_model_does_not_take_its_word_from_admission(cluster, browser, at_admission):
    override(cluster, vision={"model_caps": {"H100": 16, "A100": 32}})
    Cluster.objects.update(caps_enforced=at_admission)
    page = browser.open(url("queuepolicy_changelist"))
    assert "A100 32, H100 16 (see how far enforced)" in page.text
    assert f"/clusters/{cluster.name}/settings/#enforce" in page.html
    assert "at admission" not in page.text
    assert "advice only" not in page.text


def test_the_list_takes_as_many_queries_for_more_queues(cluster, browser):
    counts = []
    for names in (["a"], ["b", "c", "vision"]):
        override(cluster, **{name: {"weight": 2} for name in names})
        with CaptureQueriesContext(connection) as queries:
            browser.open(url("queuepolicy_changelist"))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_deleting_several_is_one_revision_and_is_confirmed_where_it_harms(cluster, browser):
    override(cluster, vision={"capability": {GPU: 4}}, speech={"weight": 2})
    chosen = {
        "action": "delete_selected",
        "_selected_action": [row.pk for row in QueuePolicy.objects.all()],
    }
    page = browser.open(browser.client.post(url("queuepolicy_changelist"), chosen).url)
    asked = page.press()
    assert QueuePolicy.objects.count() == 2
    assert asked.press("_confirm").saved
    assert (stored(cluster), cluster.revisions.count()) == ({}, 3)


def test_deleting_across_clusters_lists_no_override_that_was_not_chosen(cluster, browser):
    other = Cluster(name="test", source=Cluster.Source.IN_CLUSTER)
    edits.save(other, author="a test")
    override(cluster, vision={"weight": 2}, speech={"weight": 7})
    override(other, speech={"weight": 3})
    rows = [cluster.queue_policies.get(name="vision"), other.queue_policies.get()]
    page = browser.open(url("queuepolicy_delete", ",".join(str(row.pk) for row in rows)))
    assert "weight: 7" not in page.text
    assert "A change is to one cluster" in page.press().text


def test_deleting_what_has_changed_since_is_a_conflict(cluster, browser):
    override(cluster, speech={"weight": 2})
    page = browser.open(url("queuepolicy_delete", QueuePolicy.objects.get().pk))
    override(cluster, speech={"weight": 3})
    told = page.press()
    assert "weight: 2 → 3" in told.text
    assert told.press().saved
