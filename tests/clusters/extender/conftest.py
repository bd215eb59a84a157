import time
from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from clusters.extender import calls
from clusters.extender.secrets import rotate_url
from policies import edits
from policies.models import Cluster
from tests.support.extender_calls import ExtenderCaller


@pytest.fixture
def cluster(db, monkeypatch):
    """A live cluster whose queue `team` has a cap of 4 GPUs."""
    monkeypatch.setattr(calls, "_next_write", {})
    monkeypatch.setattr(calls, "_counts", Counter())
    monkeypatch.setattr(calls, "_unchecked", {})
    added = Cluster(name="prod", context="test")
    edits.save(added, author="a test")
    patch = {"queues": {"team": {"accelerator_caps": {"GPU": 4}}}}
    edits.patch_policy(added, patch, author="a test")
    return added


@pytest.fixture
def volcano(cluster):
    return ExtenderCaller(rotate_url(cluster))


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, and moves it on by so many seconds."""
    # Ahead from the start, since the defaults of model fields keep to the real clock.
    start, ahead = timezone.now(), [timedelta(hours=1)]

    def now():
        ahead[0] += timedelta(microseconds=1)
        return start + ahead[0]

    def move_on(seconds):
        ahead[0] += timedelta(seconds=seconds)

    monkeypatch.setattr(timezone, "now", now)
    monkeypatch.setattr(time, "time", lambda: now().timestamp())
    return move_on
