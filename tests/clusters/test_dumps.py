"""What the server takes as a dump, and as its time."""

from datetime import UTC, datetime

import pytest
from django.core.exceptions import ValidationError

from clusters.work import evaluation
from clusters.work.registry import add_cluster, replace_dump
from manifests import dump_lines, load
from tests.support import scenario

pytestmark = pytest.mark.django_db


def test_a_wrong_file_leaves_the_dump_as_it_is():
    cluster = add_cluster("lab", dump=scenario.as_dump(scenario.over_capability()))
    before = scenario.state_of(cluster).snapshot_digest
    with pytest.raises(ValidationError, match="holds no nodes"):
        replace_dump(cluster, scenario.as_dump([scenario.queue()]))
    assert scenario.state_of(cluster).snapshot_digest == before


def test_our_own_dump_is_evaluated_at_its_time_even_after_a_newer_one(monkeypatch):
    times, evaluate = [], evaluation.evaluate

    def recording(snapshot, policy, now, *more, **options):
        times.append(now)
        return evaluate(snapshot, policy, now, *more, **options)

    monkeypatch.setattr(evaluation, "evaluate", recording)
    files = scenario.as_dump(scenario.over_capability())
    cluster, objects = add_cluster("lab", dump=files), load(files)
    objects.taken_at = datetime(2026, 1, 1, tzinfo=UTC)
    replace_dump(cluster, [("ours.json", b"".join(dump_lines(objects)))])
    evaluation.evaluate_cluster(cluster.pk)
    assert times[-1] == objects.taken_at
