"""What a replay is asked, checked in the request and run by a worker."""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Any

import msgspec
from django.core.exceptions import ValidationError
from msgspec import Struct

from clusters.apply.originals import with_originals
from clusters.history import timed
from clusters.history.usage import gaps_in, log_of
from clusters.store.snapshots import Inputs
from clusters.work.answers import UnanswerableError
from engine.model.change import ChangeError, ClusterChange
from engine.model.policy import Policy
from engine.model.quantity import decode_fraction
from engine.replay import replay
from engine.report import plain
from engine.text import number
from manifests import InputError
from manifests.files.jobs_csv import read_jobs_csv
from policies.models import Cluster

PROGRESS_EVERY_SECONDS = 0.5

File = tuple[str, bytes]


class ReplayQuestion(Struct, kw_only=True):
    csv: File | None = None  # without it, a period of the log; by default its last week
    start: datetime | None = None
    end: datetime | None = None
    before: Policy | None = None  # in place of the saved policy
    after: Policy | None = None
    change: ClusterChange = ClusterChange()

    def checked(self, cluster: Cluster) -> bytes:
        """As a task's payload. Raises ValidationError for all that can be refused at once."""
        try:
            if self.csv:
                read_jobs_csv(self.csv[1], self.csv[0])
        except InputError as error:
            raise ValidationError(str(error)) from None
        if not self.csv:
            self.start, self.end = timed.or_last_week(cluster, self.start, self.end)
            if not timed.in_period(cluster, self.start, self.end).exists():
                raise ValidationError(
                    "The job log has no job that ran in this period. Choose another, or give a CSV."
                )
        return msgspec.msgpack.encode(self, enc_hook=str)


def answer(
    inputs: Inputs, payload: bytes, note_progress: Callable[[float], object]
) -> dict[str, Any]:
    question = msgspec.msgpack.decode(payload, type=ReplayQuestion, dec_hook=decode_fraction)
    cluster, noted_at = inputs.cluster, 0.0

    def progress(share: float) -> None:
        nonlocal noted_at
        if time.monotonic() - noted_at > PROGRESS_EVERY_SECONDS:
            note_progress(share)
            noted_at = time.monotonic()

    before = with_originals(cluster, question.before) if question.before else inputs.policy
    after = question.after and with_originals(cluster, question.after)
    try:
        if question.csv:
            jobs, notes = read_jobs_csv(question.csv[1], question.csv[0]), []
        else:
            assert question.start
            assert question.end
            jobs = timed.jobs_of_period(cluster, question.start, question.end)
            notes = _notes_on_log(cluster, question.start, question.end)
        result = replay(
            inputs.snapshot(),
            jobs,
            before,
            after=None if after == before else after,
            change=question.change,
            progress=progress,
        )
    except ChangeError as error:
        raise UnanswerableError(str(error)) from None
    except ValidationError as error:
        raise UnanswerableError(error.messages[0]) from None
    return plain(msgspec.structs.replace(result, notes=(*notes, *result.notes)))


def _notes_on_log(cluster: Cluster, start: datetime, end: datetime) -> list[str]:
    log = log_of(cluster)
    notes = [
        f"The jobs are those that ran from {start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M} UTC.",
        "They keep their requests, and not their node selectors or affinity.",
    ]
    if start.timestamp() < (log.made_up_until or 0):
        notes.append("The demo's history is made up.")
    gaps = gaps_in(cluster, log, start.timestamp(), end.timestamp())
    if hours := round(sum(until - since for since, until in gaps) / 3600, 2):
        notes.append(
            f"The cluster was not seen for {number(hours)} h of it, so jobs may be missing."
        )
    return notes
