"""Live pages, the stored snapshot, and what must never be in it."""

import gzip
import json
from itertools import permutations
from pathlib import Path

import pytest

from manifests import (
    KINDS,
    InputError,
    Objects,
    build_snapshot,
    conf_location,
    decode_objects,
    encode_objects,
)
from manifests.kinds import find_kind
from tests.support.manifests import (
    CLUSTER,
    GPU,
    config_map,
    container,
    deployment,
    listed,
    manifest,
    messages,
    node,
    objects_of,
    pod,
    ray_cluster,
    scheduler_pod,
    task,
    volcano_job,
)

SECRET = "hunter2"
LEAKY = container(
    env=[{"name": "KEY", "value": SECRET}], command=["ray start", SECRET], args=[SECRET]
)
APPLIED = {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET}}
LEAKY_TEMPLATE = {"metadata": APPLIED, "spec": {"containers": [LEAKY], "initContainers": [LEAKY]}}
ENDED = {"containerStatuses": [{"name": "main", "state": {"terminated": {"message": SECRET}}}]}
WITH_SECRETS = (
    pod("leaky", APPLIED, ENDED, containers=[LEAKY]),
    pod("impostor", {"labels": {"app": "web"}}, containers=[container(args=[f"--key={SECRET}"])]),
    node(metadata=APPLIED),
    listed(manifest("v1", "Secret", "token", stringData={"key": SECRET})),
    config_map("settings", data={"volcano-scheduler.conf": SECRET}),
    config_map(data={"volcano-scheduler.conf": f"u: http://v:{SECRET}@qw", "other": SECRET}),
    scheduler_pod(args=[f"--master=https://v:{SECRET}@api"]),
    ray_cluster(head={"template": LEAKY_TEMPLATE, "rayStartParams": {"redis-password": SECRET}}),
    volcano_job(task(1, template=LEAKY_TEMPLATE), metadata=APPLIED),
    deployment(LEAKY_TEMPLATE, APPLIED),
)


def page(*items, token=None):
    return json.dumps({"metadata": {"continue": token}, "items": items}).encode()


def from_pages(*items):
    objects = Objects()
    for name, kind in KINDS.items():
        objects.add_page(
            name,
            page(*(item for item in items if find_kind(item["apiVersion"], item["kind"]) is kind)),
        )
    return objects


@pytest.mark.parametrize("read", [objects_of, from_pages])
def test_no_secret_is_kept(read):
    objects = read(*WITH_SECRETS)
    stored = gzip.decompress(encode_objects(objects)).decode()
    assert SECRET not in stored
    assert SECRET not in repr(build_snapshot(objects))
    assert "http://v:REDACTED@qw" in stored


def test_a_stored_snapshot_gives_the_same_snapshot():
    resizing = {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "3"}}}]}
    objects = objects_of(*WITH_SECRETS, *CLUSTER, pod("resizing", status=resizing))
    restored = decode_objects(encode_objects(objects))
    before, after = build_snapshot(objects), build_snapshot(restored)
    assert sorted(map(repr, after.pods)) == sorted(map(repr, before.pods))
    assert repr(after.workloads) == repr(before.workloads)
    assert (after.scheduler, after.findings) == (before.scheduler, before.findings)
    assert encode_objects(restored) == encode_objects(objects)


def test_what_is_added_to_a_stored_snapshot_takes_its_place_by_name():
    objects = decode_objects(encode_objects(from_pages(node("d"), node("b"))))
    objects.add_page("Node", page(node("c"), node("a")))
    assert encode_objects(objects) == encode_objects(from_pages(*map(node, "abcd")))


@pytest.mark.parametrize("names", list(permutations("abc")), ids="".join)
def test_the_order_of_reading_leaves_no_trace(names):
    pods = {
        "a": pod("a"),
        "b": pod("b", {"annotations": {"cni.projectcalico.org/podIP": "10.0.0.1/32"}}),
        "c": pod("c", {"annotations": {"owner": "ada"}}),
    }
    stored = encode_objects(objects_of(*map(pods.get, names)))
    assert stored == encode_objects(objects_of(*pods.values()))
    assert stored == encode_objects(decode_objects(stored))


def test_format_1_stays_readable():
    stored = gzip.compress(Path(__file__).with_name("snapshot-format-1.json").read_bytes())
    snapshot = build_snapshot(decode_objects(stored))
    assert (snapshot.scheduler.version, snapshot.scheduler.conf_name) == (
        "v1.16.0",
        "volcano-scheduler-configmap",
    )
    assert {pod.key: pod.node for pod in snapshot.pods}["default/worker"] == "node-1"
    assert snapshot.groups[0].min_resources[GPU] == 2
    assert snapshot.workloads[0].ray_groups[0].own_command
    assert "Node" in snapshot.kinds_read


@pytest.mark.parametrize(
    ("data", "expected"),
    [(b"\x1f\x8b", "damaged"), (gzip.compress(b'{"format": 2}'), "a later version")],
    ids=["damaged", "later"],
)
def test_an_unreadable_snapshot_says_why(data, expected):
    with pytest.raises(InputError, match=expected):
        decode_objects(data)


def test_pages_add_up_and_can_start_over():
    objects = Objects()
    assert objects.add_page("Node", page(node("stale"), token="next")) == "next"
    objects.forget("Node")
    assert objects.kinds_read == set()
    objects.add_page("Node", page(node("a"), token="next"))
    assert objects.add_page("Node", page(node("b"))) == ""
    assert [item.name for item in build_snapshot(objects).nodes] == ["a", "b"]


def test_a_reply_that_is_no_list_is_refused():
    with pytest.raises(InputError, match="the reply for nodes: not a list"):
        Objects().add_page("Node", b'{"kind": "Status"}')


def test_a_malformed_object_is_a_finding_and_is_not_taken_for_gone():
    snapshot = build_snapshot(from_pages(*CLUSTER, listed(volcano_job(task(1, {"cpu": "x"})))))
    (message,) = messages(snapshot, "malformed-object")
    assert message.startswith("Job mpi was left out: spec.tasks[0].template.spec.containers[0]")
    assert snapshot.kinds_read == KINDS.keys() - {"VolcanoJob"}
    assert len(snapshot.pods) == 2


def test_conf_location():
    assert conf_location(from_pages(*CLUSTER)) == ("volcano-system", "volcano-scheduler-configmap")
    assert conf_location(from_pages(pod())) is None
