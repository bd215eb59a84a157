"""Write many rows in a short transaction, and of a result only those that differ."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Protocol

import msgspec
from django.db import connection, models

from clusters.models import ResultRow
from clusters.store.snapshots import RELEASE, digest_of
from policies.models import Cluster

Row = dict[str, Any]  # by column

BATCH = 500
_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


def _json(value: Any) -> str:
    """As PostgreSQL takes it: that refuses the character NUL, and infinite numbers."""
    text = msgspec.json.encode(value).decode()
    return _NUL.sub(r"\1\\ufffd", text) if "\\u0000" in text else text


def storable(value: Any) -> Any:
    return msgspec.json.decode(_json(value))


def batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _adapter(field: object) -> Callable[[Any], Any]:
    if isinstance(field, models.JSONField):
        return _json
    if isinstance(field, models.DateTimeField):
        return connection.ops.adapt_datetimefield_value
    if isinstance(field, models.TextField):
        return lambda text: text.replace("\0", "\ufffd")
    return lambda value: value


class Insert:
    """Rows of a cluster, made ready before the transaction. Each names every other column.

    `bulk_create` does most of its work inside the transaction, where on SQLite it holds up every
    other writer, and takes five times as long.
    """

    def __init__(self, model: type[models.Model], cluster: Cluster, rows: Iterable[Row]) -> None:
        fields = [f for f in model._meta.concrete_fields if f.name not in ("id", "cluster")]
        adapters = [(field.attname, _adapter(field)) for field in fields]
        self._values = [
            (cluster.pk, *[adapt(row[name]) for name, adapt in adapters]) for row in rows
        ]
        columns = [connection.ops.quote_name(field.attname) for field in fields]
        self._sql = (
            f"INSERT INTO {model._meta.db_table} (cluster_id, {', '.join(columns)}) "  # noqa: S608
            f"VALUES (%s{', %s' * len(columns)}) ON CONFLICT "
        )
        if issubclass(model, ResultRow):
            updates = ", ".join(f"{column} = excluded.{column}" for column in columns)
            self._sql += f'(cluster_id, "key") DO UPDATE SET {updates}'
        else:
            self._sql += "DO NOTHING"

    def write(self) -> None:
        with connection.cursor() as cursor:
            for values in batches(self._values):
                cursor.executemany(self._sql, values)


class Draft(Protocol):
    """All that a row is made from, as a struct. Few rows change, so this is what is compared."""

    @property
    def key(self) -> str: ...

    def row(self) -> Row: ...


class Rewrite:
    """What it takes to make a table of the result hold exactly these rows."""

    def __init__(
        self, model: type[ResultRow], cluster: Cluster, rows: Iterable[Row | Draft]
    ) -> None:
        self._table = model._default_manager.filter(cluster=cluster).order_by()
        self._unmatched = dict(self._table.values_list("key", "digest"))
        self._insert = Insert(model, cluster, self._changed(rows))

    def _changed(self, rows: Iterable[Row | Draft]) -> Iterator[Row]:
        for row in rows:
            # Another release may make another row of the same draft.
            digest = digest_of(msgspec.json.encode((RELEASE, row)))
            if self._unmatched.pop(row["key"] if isinstance(row, dict) else row.key, "") != digest:
                yield (row if isinstance(row, dict) else row.row()) | {"digest": digest}

    def write(self) -> None:
        for keys in batches(self._unmatched):
            self._table.filter(key__in=keys).delete()
        self._insert.write()
