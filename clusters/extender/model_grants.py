"""Keeps the jobs admitted and the pods placed between two syncs within the caps per card model."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from django.db import connection

from clusters.extender.grants import patiently, standing, write_grant
from clusters.extender.judge import Judge
from clusters.extender.model_rules import as_rows
from clusters.extender.models import Stage
from clusters.extender.rules import decode_node, encode
from engine.accelerators import Claims
from engine.model.snapshot import Node


class _Row(NamedTuple):
    uid: str
    job: str
    queue: str
    stage: str
    claims: str


class JobClaim(NamedTuple):
    """A job that asks to be admitted. Its grant also says which queue its pods are in."""

    uid: str
    job: str
    queue: str
    claims: Claims
    stage: str = Stage.JOB

    def binds(self, judge: Judge) -> bool:
        capped = judge.models is not None and self.queue in judge.models.caps.over
        return capped and self.uid not in judge.rules.counted

    def look(self, judge: Judge) -> bool | None:
        if not (judge.models and self.binds(judge)):
            return True
        books = judge.models.books(self.queue, without=self.uid, guesses=True)
        if books.refusals(self.queue, self.claims):
            return False
        return standing(_renewed_at(judge, self._row), renews=not judge.rules.confirms)

    def write(self, judge: Judge, seconds: float | None) -> None:
        _write(judge, self._row, seconds)

    @property
    def _row(self) -> _Row:
        text = encode(as_rows(self.claims)).decode()
        return _Row(self.uid, self.job, self.queue, self.stage, text)


class PodClaim(NamedTuple):
    """A pod on one node."""

    uid: str
    job: str
    queue: str
    devices: Mapping[str, Fraction]  # by model

    def full(self, judge: Judge) -> list[tuple[str, str]]:
        """The caps that it does not fit under, each as a queue and a name."""
        if not (judge.models and self.binds(judge)):
            return []
        books = judge.models.books(self.queue, without=self.uid, guesses=False)
        return books.full(self.job, self.queue, self.devices)

    def binds(self, judge: Judge) -> bool:
        return bool(judge.models and judge.models.caps.charges(self.queue, self.devices))

    def look(self, judge: Judge) -> bool | None:
        if not self.binds(judge):
            return True
        if self.full(judge):
            return False
        # A pipelined pod is placed again in every cycle.
        return standing(_renewed_at(judge, self._row), renews=True)

    def write(self, judge: Judge, seconds: float | None) -> None:
        _write(judge, self._row, None)

    @property
    def _row(self) -> _Row:
        claims = {frozenset([model]): devices for model, devices in self.devices.items()}
        return _Row(self.uid, self.job, self.queue, Stage.POD, encode(as_rows(claims)).decode())


def release(judge: Judge, uid: str) -> None:
    """Volcano has taken the pod off its node again."""

    def delete() -> None:
        with connection.cursor() as cursor:
            cursor.execute(
                "DELETE FROM enforcement_modelgrant WHERE cluster_id = %s AND uid = %s",
                [judge.cluster_id, uid],
            )

    if _select(judge, "stage", "uid = %s AND stage = %s", uid, Stage.POD):
        patiently(judge, delete)


def queue_of(judge: Judge, job: str) -> str:
    """That of a job which was let through since the last sync, or else empty."""
    return str(_select(judge, "queue", "job = %s AND stage <> %s", job, Stage.POD) or "")


def note_node(judge: Judge, node: Node) -> None:
    """The report of a placement names only the node, and may reach another process."""
    row = _Row(f"node/{node.name}", "", "", Stage.NODE, encode(node).decode())
    patiently(judge, lambda: _write(judge, row, None))


def noted_node(judge: Judge, name: str) -> Node | None:
    text = _select(judge, "claims", "uid = %s", f"node/{name}")
    return decode_node(str(text)) if text else None


def _renewed_at(judge: Judge, row: _Row) -> float | None:
    same = " AND ".join(f"{column} = %s" for column in row._fields)
    found = _select(judge, "renewed_at", same, *row)
    return None if found is None else float(found)


def _select(judge: Judge, column: str, condition: str, *values: str) -> str | float | None:
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT {column} FROM enforcement_modelgrant WHERE cluster_id = %s "  # noqa: S608 (our own text)
            f"AND {condition} ORDER BY renewed_at DESC LIMIT 1",
            [judge.cluster_id, *map(str, values)],
        )
        row = cursor.fetchone()
    return row[0] if row else None


def _write(judge: Judge, row: _Row, seconds: float | None) -> None:
    columns = {column: str(value) for column, value in row._asdict().items()}
    write_grant(judge, "enforcement_modelgrant", columns, seconds)
