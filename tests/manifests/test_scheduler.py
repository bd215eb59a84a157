"""Finding the scheduler's conf, name and version."""

import pytest

from engine.text import redact
from tests.support.manifests import CONF, config_map, messages, node, scheduler_pod, snapshot_of

OTHER = "actions: allocate"
CUSTOM = config_map("custom", data={"mine.yaml": OTHER})
MINE = ["--scheduler-conf", "/volcano.scheduler/mine.yaml"]
FROM_CUSTOM = {"name": "custom"}

CONFS = {
    "the chart's": ([scheduler_pod(), config_map()], CONF, None),
    "whatever the pod mounts": (
        [config_map(), CUSTOM, scheduler_pod(args=MINE, source=FROM_CUSTOM)],
        OTHER,
        None,
    ),
    "a key under another path": (
        [
            CUSTOM,
            scheduler_pod(
                source=FROM_CUSTOM
                | {"items": [{"key": "mine.yaml", "path": "volcano-scheduler.conf"}]}
            ),
        ],
        OTHER,
        None,
    ),
    "a single file mounted": (
        [
            CUSTOM,
            scheduler_pod(
                args=["-c", "exec vc-scheduler --scheduler-conf=/etc/c 2>&1"],
                mount={"mountPath": "/etc/c", "subPath": "mine.yaml"},
                source=FROM_CUSTOM,
            ),
        ],
        OTHER,
        None,
    ),
    "by its name, with no pod": (
        [config_map("prod-scheduler-configmap", "batch")],
        CONF,
        "batch/prod-scheduler-configmap, by its name",
    ),
    "not the agent scheduler's": (
        [
            config_map("prod-agent-scheduler-configmap", data={"volcano-scheduler.conf": OTHER}),
            config_map("prod-scheduler-configmap"),
        ],
        CONF,
        "by its name",
    ),
    "none": ([node()], None, "No ConfigMap"),
    "the mounted one is missing": (
        [scheduler_pod(source=FROM_CUSTOM), config_map()],
        None,
        "volcano-system/custom, which was not found",
    ),
    "no flag": ([scheduler_pod(args=["--v=3"]), config_map()], None, "without --scheduler-conf"),
}


@pytest.mark.parametrize(("items", "conf", "assumption"), CONFS.values(), ids=CONFS)
def test_conf(items, conf, assumption):
    snapshot = snapshot_of(*items)
    assert snapshot.scheduler.conf == conf
    said = messages(snapshot, "conf-assumed")
    assert [assumption in message for message in said] == ([True] if assumption else [])


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("registry.example:5000/vc-scheduler:v1.15.1", "v1.15.1"),
        ("vc-scheduler:v1.16.0@sha256:0123", "v1.16.0"),
        ("registry.example:5000/vc-scheduler", "latest"),
        ("vc-scheduler@sha256:0123", "sha256:0123"),
    ],
)
def test_version(image, version):
    assert snapshot_of(scheduler_pod(image=image)).scheduler.version == version


def test_the_pod_that_runs_counts_during_a_rollout():
    starting = scheduler_pod("z", "vc-scheduler:v1.17.0", status={"phase": "Pending"})
    assert snapshot_of(scheduler_pod(), starting).scheduler.version == "v1.16.0"


def test_flags_and_names():
    args = ["--scheduler-name=a", "--scheduler-name", "b", "--default-queue=q", "--x", "2>&1"]
    snapshot = snapshot_of(scheduler_pod(args=args))
    assert snapshot.scheduler.names == ("a", "b")
    assert snapshot.scheduler.flags[-1] == "--x=true"
    assert [queue.name for queue in snapshot.queues] == ["root", "q"]


def test_what_is_set_is_not_assumed():
    snapshot = snapshot_of(config_map(), version="1.16", conf=OTHER, scheduler_name="batch")
    scheduler = snapshot.scheduler
    assert (scheduler.version, scheduler.conf, scheduler.names) == ("1.16", OTHER, ("batch",))
    assert scheduler.conf_name == ""
    assert messages(snapshot, "scheduler-assumed") + messages(snapshot, "conf-assumed") == []


def test_without_the_pod_name_and_release_are_assumed():
    (message,) = messages(snapshot_of(config_map()), "scheduler-assumed")
    assert "the name volcano, release 1.15" in message


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("url: http://volcano:s3cret@qw/extender/a", "url: http://volcano:REDACTED@qw/extender/a"),
        ('"https://:p@ss/word@qw"', '"https://:REDACTED@qw"'),
        ("http://qw:8000/extender/a # ask ops@example.com", None),
    ],
)
def test_redact(text, expected):
    assert redact(text) == (expected or text)
