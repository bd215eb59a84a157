"""Bring a table of result rows up to date, writing only the rows that differ."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from clusters.models import ResultRow
from clusters.snapshots import digest_of
from policies.models import Cluster

Row = dict[str, Any]  # by column; `key` is one of them

BATCH = 500
_NUL = re.compile(rb"(?<!\\)((?:\\\\)*)\\u0000")


def storable(value: Any) -> Any:
    """As JSON that PostgreSQL takes: it refuses the character NUL, and infinite numbers."""
    return _decode(msgspec.json.encode(value))


def _decode(encoded: bytes) -> Any:
    if b"\\u0000" in encoded:
        encoded = _NUL.sub(rb"\1\\ufffd", encoded)
    return msgspec.json.decode(encoded)


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


@dataclass(frozen=True)
class Rewrite:
    """Worked out before the transaction, so that the transaction is short."""

    model: type[ResultRow]
    cluster: Cluster
    changed: list[bytes]  # encoded, since 45,000 model instances would take much more memory
    gone: list[str]

    @classmethod
    def to(cls, model: type[ResultRow], cluster: Cluster, rows: Iterable[Row]) -> "Rewrite":
        table = model._default_manager.filter(cluster=cluster).order_by()
        stored = dict(table.values_list("key", "digest"))
        changed = []
        for row in rows:
            encoded = msgspec.json.encode(row)
            if stored.pop(row["key"], None) != digest_of(encoded):
                changed.append(encoded)
        return cls(model, cluster, changed, list(stored))

    def write(self) -> None:
        table = self.model._default_manager
        for keys in batches(self.gone):
            table.filter(cluster=self.cluster, key__in=keys).delete()
        for batch in batches(self.changed):
            rows = [{**_decode(encoded), "digest": digest_of(encoded)} for encoded in batch]
            table.bulk_create(
                [self.model(cluster=self.cluster, **row) for row in rows],
                update_conflicts=True,
                unique_fields=["cluster", "key"],
                update_fields=[column for column in rows[0] if column != "key"],
            )
