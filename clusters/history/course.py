"""Follow one job from a look at the cluster to the next, by its objects' own timestamps.

Where they have none, only the time that the job was seen to hold a device is counted.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import msgspec
from msgspec import Struct

from clusters.history.models import LoggedJob, Span
from clusters.history.sightings import Part, Parts, Sighting, View, is_evicted, uid_of
from clusters.history.spans import span_row
from clusters.store.rows import Row
from engine.model.pods import ENDED, Pod

RESERVATION = "reservation"  # stands among the UIDs of pods
SAME_EVICTION_SECONDS = 60  # Volcano may take a job's pods over several cycles.
# An ended pod is remembered for this long, so that news of it that comes twice counts once.
REMEMBERED_SECONDS = 3600
# A first pod that is this much younger than its PodGroup has replaced another.
FIRST_POD_SECONDS = 300


class Moment(NamedTuple):
    now: float
    before: float | None  # the look before this one
    not_before: float


class _Hold(Struct, array_like=True):
    started: float
    since: float  # later than that if its devices or their price have changed
    parts: Parts
    leaves: float | None = None  # the end of its grace period
    lost: bool = False


class _State(Struct, omit_defaults=True):
    holds: dict[str, _Hold] = {}  # by the pod's UID, as is the next
    done: dict[str, float] = {}
    last_end: float | None = None


class Course:
    """Changes the entry in place. `changed_from` is the earliest time whose totals it alters."""

    def __init__(self, entry: LoggedJob, moment: Moment) -> None:
        self.entry, self.changed_from = entry, moment.now
        self._moment, self._is_new = moment, not entry.queue
        self._last_seen = moment.now if moment.before is None else moment.before
        self._state = msgspec.convert(entry.course, _State)
        # By state, model, start and end: the devices, and the seconds of them that were lost.
        self._closed: dict[tuple[str, Part, float, float], list[float]] = defaultdict(
            lambda: [0, 0]
        )

    def seen(self, job: Sighting, view: View) -> None:
        self._describe(job, view)
        done = self._state.done
        pods = [p for p in job.pods if p.node and (p.uid not in done or _runs_on(p, view))]
        for pod in pods:
            self._hold(pod, job, view)
        gone_at = view.deleted_at.get(job.group.uid)
        ends = {pod.uid: self._end_of(pod, view, gone_at) for pod in pods}
        self._note_start(job, view)
        self._note_devices(ends)
        for pod in sorted(filter(is_evicted, pods), key=lambda pod: pod.evicted_at or 0):
            self._evict(pod, ends, whole=view.loses_all(job, pod))
        self._note_start(job, view)
        self._note_admission(job, view)
        for uid in self._state.holds.keys() - {RESERVATION}:
            if (end := ends[uid] if uid in ends else self._vanished(uid)) is not None:
                self._end(uid, end)
        self._reserve(view.reserved_idle(job.group), gone_at)
        finished = (
            job.group.phase == "Completed"
            or view.owner_has_finished(job.group)
            or (job.pods and all(pod.phase in ENDED for pod in job.pods))
        )
        if self._state.holds.keys() - {RESERVATION} or not (finished or gone_at):
            self.entry.ended = None
        else:
            self._note_end(gone_at or self._moment.now, ran_to_it=bool(finished or pods))
        there = {pod.uid for pod in job.pods}
        recent = self._moment.now - REMEMBERED_SECONDS
        self._state.done = {u: t for u, t in self._state.done.items() if u in there or t > recent}

    def gone(self) -> None:
        ran_to_it = bool(self._state.holds)
        for uid in list(self._state.holds):
            self._end(uid, self._vanished(uid))
        self._note_end(self._last_seen, ran_to_it=ran_to_it)

    def spans(self) -> list[Row]:
        """Those that have just closed, and all that are open. Call it last."""
        self.entry.course = msgspec.to_builtins(self._state)
        held = defaultdict[tuple[str, Part, float], float](float)
        for uid, hold in self._state.holds.items():
            for part in hold.parts:
                held[_state_of(uid), part._replace(devices=0), hold.since] += part.devices
        return [
            span_row(self.entry, state, part._replace(devices=devices), start, end, lost)
            for (state, part, start, end), (devices, lost) in self._closed.items()
        ] + [
            span_row(self.entry, state, part._replace(devices=devices), start, None)
            for (state, part, start), devices in held.items()
        ]

    def _describe(self, job: Sighting, view: View) -> None:
        entry, group = self.entry, job.group
        if self._is_new:
            entry.uid, entry.key, entry.namespace = uid_of(group), group.key, group.namespace
            entry.submitted = min(job.submitted, self._moment.now)
        # An owner is deleted before its PodGroup, and takes the name and the user with it.
        if group.top_owner or not entry.name:
            entry.name = group.known_name
        if not self._state.holds or not entry.user:
            entry.user = group.user or entry.user
        if not self._state.holds:
            entry.queue = group.queue
        entry.priority, entry.priority_class = view.priority(group), group.priority_class
        shapes = view.shapes(job)
        if sum(pods for pods, *_ in shapes) >= sum(pods for pods, *_ in entry.shapes):
            entry.shapes = shapes

    def _hold(self, pod: Pod, job: Sighting, view: View) -> None:
        now, before, not_before = self._moment
        parts, runs_on = view.parts(pod), _runs_on(pod, view)
        if (hold := self._state.holds.get(pod.uid)) is None:
            started = min(now, pod.started or max(pod.created, job.submitted, before or 0))
            since = max(started, not_before)
            if before and pod.created < min(before, job.group.created - FIRST_POD_SECONDS):
                # It has outlived a PodGroup, under which its earlier time was counted.
                since = max(since, min(now, job.group.created))
            if self._state.done.pop(pod.uid, None):
                since = max(since, self._last_seen)
            hold = self._state.holds[pod.uid] = _Hold(started, since, parts)
            self.changed_from = min(self.changed_from, since)
        elif parts != hold.parts and runs_on and view.knows_node(pod):
            self._close(pod.uid, hold, now, lost=False)
            hold.since, hold.parts = now, parts
        hold.leaves = pod.ended

    def _end_of(self, pod: Pod, view: View, job_gone_at: float | None) -> float | None:
        deleted_at = view.deleted_at.get(pod.uid)
        if not pod.holds_room:
            finished = pod.ended or deleted_at or self._moment.before or 0
            return min(finished, deleted_at or self._moment.now)
        return deleted_at or (job_gone_at and self._moment.now)

    def _vanished(self, uid: str) -> float:
        return min(self._moment.now, max(self._state.holds[uid].leaves or 0, self._last_seen))

    def _end(self, uid: str, end: float) -> None:
        hold = self._state.holds.pop(uid)
        end = max(end, hold.started)
        self._close(uid, hold, end, lost=hold.lost)
        if uid != RESERVATION:
            self._state.done[uid] = self._moment.now
            self._state.last_end = max(end, self._state.last_end or 0)

    def _close(self, uid: str, hold: _Hold, end: float, *, lost: bool) -> None:
        end = max(end, hold.since)
        seconds = end - max(hold.started, self._moment.not_before) if lost else 0
        self.changed_from = min(self.changed_from, end)
        for part in hold.parts if end > hold.since or seconds else ():
            sums = self._closed[_state_of(uid), part._replace(devices=0), hold.since, end]
            sums[0] += part.devices
            sums[1] += part.devices * seconds

    def _evict(self, pod: Pod, ends: dict[str, float | None], *, whole: bool) -> None:
        victim, evicted = self._state.holds[pod.uid], self.entry.evicted
        if victim.lost:
            return
        at = min(self._moment.now, pod.evicted_at or ends[pod.uid] or self._moment.now)
        at = max(at, victim.started)
        if not evicted or victim.started >= evicted[-1] or at > evicted[-1] + SAME_EVICTION_SECONDS:
            evicted.append(at)
        victim.lost = True
        if whole:
            self.entry.last_started = None
            for uid, hold in self._state.holds.items():
                ran_then = hold.started < at <= (ends.get(uid) or at)
                hold.lost |= ran_then and uid != RESERVATION

    def _note_start(self, job: Sighting, view: View) -> None:
        entry, state = self.entry, self._state
        if entry.last_started is not None:
            return
        holds = [h for uid, h in state.holds.items() if uid != RESERVATION and not h.lost]
        # As for Volcano, a pod that has succeeded still counts towards the minimum.
        needed = max(1, job.group.min_member - (0 if entry.evicted else len(state.done)))
        if len(holds) < needed:
            return
        entry.last_started = sorted(hold.started for hold in holds)[needed - 1]
        if entry.started is not None:
            return
        entry.started = started = entry.last_started
        models = defaultdict[str, float](float)
        for part in (part for hold in holds for part in hold.parts):
            models[part.model] += part.devices
        entry.model = max(sorted(models), key=models.__getitem__, default="")
        if started >= self._moment.not_before and self._is_first_start(job, view):
            entry.wait_seconds = max(0, started - entry.submitted)
            self.changed_from = min(self.changed_from, started)

    def _note_devices(self, ends: dict[str, float | None]) -> None:
        steps = sorted(
            (at, sign * part.devices, part.model)
            for uid, end in ends.items()
            for hold in [self._state.holds[uid]]
            for part in hold.parts
            # One that took no time still held its devices.
            for at, sign in ((hold.started, 1), (max(end or math.inf, hold.started + 0.5), -1))
        )
        held, most = defaultdict[str, float](float), self.entry.devices
        for _, change, model in steps:
            held[model] += change
            most[model] = max(most.get(model, 0), round(held[model], 6))

    def _is_first_start(self, job: Sighting, view: View) -> bool:
        """A job that ran before the log began may have had other pods since."""
        if not self._is_new or self._moment.before is not None:
            return True
        if not any(pod.started for pod in job.pods):
            return False
        first_pod = min(pod.created for pod in job.pods)
        in_time = first_pod <= job.submitted + FIRST_POD_SECONDS
        return in_time or view.pods_follow_admission(job.group)

    def _note_admission(self, job: Sighting, view: View) -> None:
        """A PodGroup does not say when it was admitted, so this is the first sign of it."""
        signs = [hold.started for hold in self._state.holds.values()]
        if view.pods_follow_admission(job.group):
            signs += (pod.created for pod in job.pods)
        if not job.group.awaits_admission:
            signs.append(view.deleted_at.get(job.group.uid, self._moment.now))
        if signs and self.entry.admitted is None:
            self.entry.admitted = max(self.entry.submitted, min(signs))

    def _reserve(self, parts: Parts, gone_at: float | None) -> None:
        now, holds = self._moment.now, self._state.holds
        if RESERVATION in holds and holds[RESERVATION].parts != parts:
            self._end(RESERVATION, gone_at or self._last_seen)
        if parts:
            holds.setdefault(RESERVATION, _Hold(now, now, parts))

    def _note_end(self, otherwise: float, *, ran_to_it: bool) -> None:
        entry, last_end = self.entry, self._state.last_end
        # A job that had gone for a restart may be back, and done, at the next look.
        ended = entry.ended or (ran_to_it and last_end) or otherwise
        entry.ended = max(ended, last_end or 0)


def _state_of(uid: str) -> str:
    return Span.State.IDLE if uid == RESERVATION else Span.State.USED


def _runs_on(pod: Pod, view: View) -> bool:
    return pod.holds_room and not pod.deleting and pod.uid not in view.deleted_at
