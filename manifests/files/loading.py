"""Dumps and manifests, in whatever shape they were saved."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw

from manifests.decoding import identify
from manifests.dump import Origin
from manifests.errors import InputError
from manifests.files.intake import Intake
from manifests.kinds import (
    DUMP_COMMAND,
    JOB_KINDS,
    JOB_KINDS_IN_WORDS,
    KINDS,
    find_kind,
)
from manifests.objects import Objects
from manifests.schema.cluster import ConfigMapObject
from manifests.schema.common import Fields
from manifests.syntax.documents import Readable, streamed_documents
from manifests.syntax.json_stream import Listing

Sources = Iterable[tuple[str, bytes | Readable]]

MAX_LIST_DEPTH = 4


class _Header(Fields):
    api_version: str | None = None
    kind: str | None = None
    items: list[Raw] | None = None
    queuewarden: Origin | None = None


_HEADER: "msgspec.json.Decoder[_Header | list[Raw] | None]"
_HEADER = msgspec.json.Decoder(_Header | list[Raw] | None)
_UNTYPED = _Header()


def load(sources: Sources, user_key: str = "", *, onto: Objects | None = None) -> Objects:
    """The objects in these named files. The first thing that is wrong raises InputError.

    `onto` is a live cluster's objects, to which they are added.
    """
    reader = _Reader(sources, Objects(user_key, from_files=True) if onto is None else onto)
    if not len(reader.objects) and not reader.objects.kinds_read:
        raise reader.lacks("nothing that the scheduler reads, such as nodes, pods or queues")
    return reader.objects


def load_dump(sources: Sources, user_key: str = "") -> Objects:
    """As `load`, for files that are to stand for a whole cluster."""
    reader = _Reader(sources, Objects(user_key, from_files=True))
    objects = reader.objects
    lacking = [
        kind.plural
        for kind in (KINDS[name] for name in ("Node", "Queue", "PodGroup", "Pod"))
        if not objects.of(kind.schema)
    ]
    if objects.from_files and ("nodes" in lacking or {"queues", "podgroups"} <= {*lacking}):
        raise reader.lacks(
            f"no {', no '.join(lacking)}, so it is not a dump of a cluster; "
            f"write one with `{DUMP_COMMAND}`"
        )
    return objects


def read_manifests(sources: Sources) -> Objects:
    """What a dry run is to add. Even an object that was copied from a cluster counts as new."""
    reader = _Reader(sources, Objects(from_files=True), as_manifests=True)
    if not any(reader.objects.of(KINDS[name].schema) for name in (*JOB_KINDS, "PodGroup")):
        raise reader.lacks(f"no job; a dry run takes {JOB_KINDS_IN_WORDS}")
    return reader.objects


class _Reader:
    def __init__(self, sources: Sources, objects: Objects, *, as_manifests: bool = False) -> None:
        self.objects = objects
        self._as_manifests = as_manifests
        self._intake = Intake(objects, as_manifests=as_manifests)
        self._sources: list[str] = []
        self._config_maps: list[tuple[str, list[Raw]]] = []
        self._count = 0  # of the lists and objects in this file
        for source, data in sources:
            self._sources.append(source)
            self._config_maps.append((source, []))
            try:
                self._file(data)
            except InputError as error:
                raise error.within(source) from None
            except OSError as error:
                raise InputError(error.strerror or str(error), source) from None
            except RecursionError:
                raise InputError("nested deeper than the limit", source) from None
        # Which ConfigMap is the scheduler's is known only when all pods are.
        for source, config_maps in self._config_maps:
            try:
                for raw in self.objects.conf_maps_among(config_maps):
                    self._intake.keep(KINDS["ConfigMap"], raw)
            except InputError as error:
                raise error.within(source) from None

    def lacks(self, what: str) -> InputError:
        others = ", ".join(list(self._intake.other_kinds)[:5])
        found = f" (kinds that are not read: {others})" if others else ""
        return InputError(f"holds {what}{found}", ", ".join(self._sources))

    def _file(self, data: bytes | Readable) -> None:
        self._count, self._intake.listed = 0, set()
        for number, document in enumerate(streamed_documents(data), 1):
            whole = self._long_list(document) if isinstance(document, Listing) else document
            self._take([whole], _UNTYPED, 0, f"document {number}")
        if not self._count:
            raise InputError("empty")
        # One object alone does not show that its kind was listed.
        if self._count > 1 and not self._as_manifests:
            self.objects.kinds_read |= self._intake.listed

    def _long_list(self, listing: Listing) -> Raw:
        """Takes its items as they come, and returns the list without them.

        Items that name no kind stay in it if the list's own kind is written after them.
        """
        waiting: list[Raw] = []
        taken = 0
        for batch in listing.batches:
            head = _header(listing.with_items([]))
            if head.kind or (not waiting and (taken or _header(batch[0]).kind)):
                typed = _Header(head.api_version, (head.kind or "").removesuffix("List"))
                self._take(batch, typed if typed.kind else _UNTYPED, 1, before=taken)
            else:
                waiting += batch
            taken += len(batch)
        return listing.with_items(waiting)

    def _take(
        self, items: list[Raw], typed: _Header, depth: int, place: str = "", before: int = 0
    ) -> None:
        """`typed` is the kind of the items that name none, as in a PodList."""
        if depth > MAX_LIST_DEPTH:  # each level reads all that is in it again
            raise InputError(f"lists are nested deeper than the limit of {MAX_LIST_DEPTH}")
        self._count += len(items)
        for number, raw in enumerate(items, before + 1):
            try:
                header = _HEADER.decode(raw)
            except (msgspec.DecodeError, UnicodeError):
                raise _no_object(raw, place or f"item {number}") from None
            if type(header) is not _Header:
                self._take(header if isinstance(header, list) else [], _UNTYPED, depth + 1)
                continue
            api_kind = header.kind or typed.kind or ""
            api_version = header.api_version or typed.api_version or ""
            if kind := find_kind(api_version, api_kind):
                if kind.schema is ConfigMapObject:
                    if _may_hold_conf(raw):
                        self._config_maps[-1][1].append(raw.copy())
                    self._intake.listed.add(kind.name)
                else:
                    self._intake.keep(kind, raw)
            elif api_kind.endswith("List") or (not api_kind and header.items is not None):
                if header.queuewarden and not self._as_manifests:
                    self._note_origin(header.queuewarden)
                item_type = self._note_list(api_version, api_kind.removesuffix("List"))
                self._take(header.items or [], item_type, depth + 1)
            elif api_kind:
                self._intake.pass_over(api_version, api_kind, raw)
            else:
                subject = f"{place or f'item {number}'} {identify(raw).name}".strip()
                raise InputError("missing", subject=subject, field="kind")

    def _note_origin(self, origin: Origin) -> None:
        """Our own dump is as whole as a sync, and says itself what it lacks."""
        objects = self.objects
        objects.from_files, objects.taken_at = False, origin.taken_at
        objects.kinds_read |= KINDS.keys() & origin.kinds_read
        objects.findings |= origin.findings

    def _note_list(self, api_version: str, item_kind: str) -> _Header:
        if kind := find_kind(api_version, item_kind):
            self._intake.listed.add(kind.name)
            self._count += 1
        return _Header(api_version, item_kind) if item_kind else _UNTYPED


def _header(raw: Raw) -> _Header:
    """Empty if it is malformed, which is told when it is taken."""
    try:
        header = _HEADER.decode(raw)
    except (msgspec.DecodeError, UnicodeError):
        return _UNTYPED
    return header if isinstance(header, _Header) else _UNTYPED


def _may_hold_conf(raw: Raw) -> bool:
    """ConfigMaps wait for the last pod, and large ones such as dashboards would fill the memory."""
    return len(raw) < 2048 or re.search(rb"actions|tiers|volcano-", memoryview(raw)) is not None


def _no_object(raw: Raw, place: str) -> InputError:
    start = bytes(memoryview(raw)[:24]).decode(errors="ignore")
    problem = f"not a Kubernetes object with a kind and metadata; it begins {start}"
    return InputError(problem, subject=place)
