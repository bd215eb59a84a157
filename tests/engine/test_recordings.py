import json

import pytest

from tests.recordings import CASES, RELEASES, assert_agrees, decide_bytes, generated

RECORDED = sorted([*CASES.glob("named/*.expected.json"), *CASES.glob("reports/*.expected.json")])


def assert_explained(decisions):
    for job in decisions.jobs.values():
        assert job.not_modelled == (), job.key
        if job.verdict in ("held", "waits"):
            assert job.reasons, job.key


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("recording", RECORDED, ids=lambda path: path.name.partition(".")[0])
def test_named_case(recording, release):
    cluster = recording.with_name(recording.name.replace(".expected.json", ".yaml"))
    decisions = decide_bytes(cluster.read_bytes(), release)
    assert_agrees(decisions, json.loads(recording.read_text()))
    assert_explained(decisions)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("cluster", sorted(CASES.glob("versions/*.yaml")), ids=lambda p: p.stem)
def test_difference_between_releases(cluster, release):
    expected = json.loads(cluster.with_suffix(f".{release}.json").read_text())
    assert_agrees(decide_bytes(cluster.read_bytes(), release), expected)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", generated())
def test_generated_case(name, release):
    case = generated()[name]
    decisions = decide_bytes(json.dumps(case["cluster"]).encode(), release)
    assert_agrees(decisions, case["expected"])
    assert_explained(decisions)
