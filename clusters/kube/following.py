"""Bring a cluster's stored objects up to date: by watches where that is sure, else by lists."""

import logging
import random
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from itertools import compress
from typing import TypeVar

import msgspec

from clusters.kube import listing
from clusters.kube.client import KubeClient
from clusters.kube.position import WATCH_FORBIDDEN, Cursor, Position, unwatched
from clusters.kube.watching import Ending, Event, Watch, is_forbidden
from manifests import KINDS, InputError, Kind, Objects, decode_objects
from manifests.interning import marks_eviction
from manifests.kinds import LISTED_KINDS, find_kind
from manifests.schema.kind import AnyObject
from manifests.schema.pods import PodObject

logger = logging.getLogger(__name__)

T = TypeVar("T")
Result = TypeVar("Result")

# Spread, so that clusters which were added together are not listed together.
CHECK_SECONDS = (1800, 3600)
PROMPT_SECONDS = 0.7  # A watch that ends with an event is over by then.
# The log needs each of these, however short its life.
_ALWAYS_WATCHED = {"Pod", "PodGroup", "Node"}


@dataclass
class Passed:
    """What the events showed, and the objects no longer do."""

    deleted: list[tuple[Kind, AnyObject]] = field(default_factory=list)
    # By UID, as first marked: the kubelet soon overwrites Volcano's condition.
    evicted: dict[str, PodObject] = field(default_factory=dict)

    def owner_kinds(self) -> set[str]:
        owned = (getattr(item.metadata, "owner_references", ()) for _, item in self.deleted)
        kinds = (find_kind(ref.api_version, ref.kind) for refs in owned for ref in refs)
        return {kind.name for kind in kinds if kind}


class Follower:
    """One sync's reading. It changes `objects` and `position`, which are stored together.

    `on_wait` is called when the server keeps it waiting, as it does for a bookmark.
    """

    def __init__(
        self,
        client: KubeClient,
        origin: str,
        user_key: str,
        now: float,
        on_wait: Callable[[], None],
    ) -> None:
        self.objects, self.passed = Objects(user_key), Passed()
        self.position = Position(origin, now + random.uniform(*CHECK_SECONDS))  # noqa: S311
        self._client, self._now, self._on_wait = client, now, on_wait
        self._doubted = set(KINDS)  # to be listed
        self._listed: set[str] = set()
        self._unbroken: set[str] = set()  # no event of these is lost
        self._new: set[str] = set()
        self._listed_before = False

    def resume(self, position: object, payload: bytes, *, check: bool) -> None:
        """From what an earlier sync stored, if that is of use. With `check` all is listed too."""
        try:
            stored = msgspec.convert(position, Position)
        except msgspec.ValidationError:
            return
        if stored.origin != self.position.origin:
            return
        self.position.cursors, self.position.forbidden = stored.cursors, stored.forbidden
        self._unbroken = stored.cursors.keys() - stored.forbidden
        self._listed_before = stored.just_listed
        if check or self._now >= stored.check_at:
            return
        try:
            objects = decode_objects(payload)
        except InputError:
            return
        objects.user_key = self.objects.user_key
        self.objects, self.position.check_at = objects, stored.check_at
        self._doubted = KINDS.keys() - self._unbroken

    @property
    def missed_nothing(self) -> bool:
        """Of jobs and their pods."""
        return {"Pod", "PodGroup"} <= self._unbroken

    @property
    def needs_rest(self) -> bool:
        """Events would expire during a rest, so after one list a watch gets its turn first."""
        return "Pod" in self._listed and (self._listed_before or "Pod" in self.position.forbidden)

    def catch_up(self, *, needs_conf: bool) -> None:
        self._round()
        # All kinds are read on, or those that are listed now would be ahead of the others.
        while {kind.name for kind in LISTED_KINDS} & self._doubted - self._listed:
            self._round()
        listing.complete(self._client, self.objects, needs_conf=needs_conf)
        self._try_permissions()
        self.position.just_listed = "Pod" in self._listed and not self.needs_rest

    def _round(self) -> None:
        heads = {kind.name: head for kind in LISTED_KINDS if (head := self._head(kind))}
        # A kind that had no objects and has none needs no watch, unless one came and went as the
        # owner of something that the log must name.
        empty = {name for name, head in heads.items() if self._stays_empty(KINDS[name], head)}
        wanted = heads.keys() - empty
        while wanted:
            self._watch({name: head for name, head in heads.items() if name in wanted})
            wanted = empty & self.passed.owner_kinds()
            empty -= wanted
        for name, head in heads.items():
            if name in empty:
                cursor = self.position.cursors[name]
                cursor.seen = cursor.held = head.version
            # A cache that lags, or an etcd that was swapped, mostly shows in the count.
            elif head.size not in (None, self.objects.count(KINDS[name])):
                self._doubt(name, "the server counts other objects")

    def _stays_empty(self, kind: Kind, head: listing.Head) -> bool:
        unbroken = kind.name in self._unbroken - _ALWAYS_WATCHED
        return unbroken and head.size == self.objects.count(kind) == 0

    def _watch(self, heads: dict[str, listing.Head]) -> None:
        cursors = self.position.cursors
        watches = [
            Watch(KINDS[name], cursors[name].api_version, cursors[name].seen, head.version)
            for name, head in heads.items()
            if self._has_news(KINDS[name], head)
        ]
        endings = self._at_once(lambda watch: watch.run(self._client, self.objects), watches)
        for watch, ending in zip(watches, endings, strict=True):
            self._apply(watch, ending)

    def _head(self, kind: Kind) -> listing.Head | None:
        """Up to where the kind is to be watched. One that is in doubt is listed first."""
        if kind.name in self._listed and kind.name not in self._unbroken:
            return None
        cursor = self.position.cursors.get(kind.name)
        if cursor and kind.name not in self._doubted - self._listed:
            head = listing.head_of(self._client, kind, cursor.api_version)
            if head and head.version >= cursor.held:
                return head
            if head:
                self._went_back()
        return self._list(kind)

    def _list(self, kind: Kind) -> listing.Head | None:
        self._listed.add(kind.name)
        listed = listing.list_kind(self._client, self.objects, kind)
        old = self.position.cursors.pop(kind.name, None)
        if listed is None or listed.version is None:
            self._unbroken.discard(kind.name)
            return None
        cursor = Cursor(listed.api_version, listed.version, listed.version)
        self.position.cursors[kind.name] = cursor
        if old is None:
            self._new.add(kind.name)
        elif old.held > cursor.held:
            self._went_back()
        elif kind.name not in self.position.forbidden and old.seen:
            cursor.seen = old.seen
        return listing.Head(cursor.held, None) if kind.name in self._unbroken else None

    def _went_back(self) -> None:
        """etcd was restored, so the versions of no kind mean what they did."""
        for name, cursor in self.position.cursors.items():
            if name not in self._listed:
                cursor.seen = 0
                self._doubt(name, "etcd has gone back")
        self._unbroken.clear()

    def _has_news(self, kind: Kind, head: listing.Head) -> bool:
        """Spares a quiet kind a connection."""
        cursor = self.position.cursors[kind.name]
        if kind.name not in self._unbroken or head.version <= cursor.seen:
            return False
        cached = listing.cached_version(self._client, kind, cursor.api_version)
        return cached is None or cached > cursor.seen

    def _apply(self, watch: Watch, ending: Ending) -> None:
        kind = watch.kind
        cursor = self.position.cursors[kind.name]
        for event in watch.events:
            self._note(kind, event)
            if event.version > cursor.held:
                self._change(kind, event)
        cursor.seen, cursor.held = watch.reached, max(cursor.held, watch.reached)
        if ending is Ending.CAUGHT_UP:
            return
        self._unbroken.discard(kind.name)
        self._doubt(kind.name, f"the watch is {ending.name.lower()}")
        if ending is Ending.FORBIDDEN:
            self.position.forbidden.append(kind.name)
        elif ending is Ending.EXPIRED:
            cursor.seen = cursor.held if kind.name in self._listed else 0

    def _change(self, kind: Kind, event: Event) -> None:
        objects, name = self.objects, (event.namespace, event.name)
        if event.deleted:
            objects.remove(kind, *name)
        elif isinstance(event.item, tuple):
            objects.remove(kind, *name)
            objects.leave_out(kind, *event.item)
        else:
            objects.drop_finding(kind, *name)  # It may have been malformed until now.
            objects.put(kind, event.item)

    def _note(self, kind: Kind, event: Event) -> None:
        item = event.item
        if isinstance(item, tuple):
            return
        if event.deleted:
            self.passed.deleted.append((kind, item))
        if isinstance(item, PodObject) and any(map(marks_eviction, item.status.conditions)):
            self.passed.evicted.setdefault(item.metadata.uid, item)

    def _doubt(self, name: str, cause: str) -> None:
        if name not in self._doubted | self._listed:
            logger.info("%s are listed again: %s.", KINDS[name].resource, cause)
        self._doubted.add(name)

    def _try_permissions(self) -> None:
        """Each kind when it is first read. Of the forbidden ones one a sync, until one is not."""
        cursors = self.position.cursors

        def refused(name: str) -> bool:
            cursor = cursors[name]
            return is_forbidden(self._client, KINDS[name], cursor.api_version, cursor.held)

        known = [name for name in self.position.forbidden if name in cursors]
        untried = self._new.difference(known)
        if known and refused(known[0]):
            known = [*known[1:], known[0]]
        else:
            untried, known = untried.union(known[1:]), []
        names = sorted(untried)
        self.position.forbidden = known + list(compress(names, self._at_once(refused, names)))
        self.objects.findings.pop(WATCH_FORBIDDEN, None)
        if self.position.forbidden:
            self.objects.findings[WATCH_FORBIDDEN] = [unwatched(self.position.forbidden)]

    def _at_once(self, work: Callable[[T], Result], items: Collection[T]) -> list[Result]:
        """A watch may wait two seconds for its bookmark, so all wait together."""
        with ThreadPoolExecutor(len(KINDS)) as pool:
            futures = [pool.submit(work, item) for item in items]
            if wait(futures, PROMPT_SECONDS).not_done:
                self._on_wait()
            return [future.result() for future in futures]
