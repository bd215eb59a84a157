"""The cluster between cycles: controllers and kubelets answer each cycle, after their delays."""

import heapq
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from msgspec import structs

from engine.model.pods import Pod
from engine.model.quotas import charge
from engine.model.snapshot import PodGroup, Snapshot
from engine.simulation.replay.runs import Run, Span
from engine.simulation.step import made_again, on_eviction, restarted, spent
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.phases import ending

# Medians of Volcano v1.15.1 on a real API server. With a cycle each second they give 2.2 s from
# submission to start, and 0.8 s from one job's end to the next one's start.
CONTROLLER_SECONDS = 0.4  # from a change to what the job controller does about it
START_SECONDS = 0.3  # from the cycle that binds a pod until it runs


class Event(NamedTuple):
    time: float
    number: int  # keeps the order of events at one time
    happen: Callable[[Run, float], None]
    run: Run
    attempt: int


class World:
    def __init__(self, snapshot: Snapshot, present: Sequence[Run], coming: Iterable[Run]) -> None:
        """`present` are the snapshot's jobs. What else it holds stays as it is."""
        self._base, self._quotas = snapshot, snapshot.quotas
        self.runs = {run.group.key: run for run in present}  # those that have not ended
        self._groups: dict[object, PodGroup] = {g.key: g for g in snapshot.groups}
        self._pods = {id(pod): pod for pod in snapshot.pods}
        self._down: dict[str, Pod] = {}  # evicted pods whose replacement does not run yet
        self.arrivals = deque(sorted(coming, key=attrgetter("submitted")))
        self.events: list[Event] = []
        self._numbers = count()
        self.changed: dict[Run, None] = {}  # since the last cycle
        self.turnover = 0  # submissions and ends so far

    def snapshot(self) -> Snapshot:
        return structs.replace(
            self._base,
            groups=tuple(self._groups.values()),
            pods=tuple(self._pods.values()),
            quotas=self._quotas,
            budgets=tuple(spent(budget, self._down.values()) for budget in self._base.budgets),
        )

    def plan(self, time: float, happen: Callable[[Run, float], None], run: Run) -> None:
        if time < math.inf:
            heapq.heappush(self.events, Event(time, next(self._numbers), happen, run, run.attempt))

    def next_arrival(self) -> float:
        return self.arrivals[0].submitted + CONTROLLER_SECONDS if self.arrivals else math.inf

    def next_event(self) -> float:
        events = self.events
        while events and events[0].attempt != events[0].run.attempt:
            heapq.heappop(events)
        return min(events[0].time if events else math.inf, self.next_arrival())

    def catch_up(self, now: float, ahead: float = 0.0) -> None:
        """What is due within `ahead` seconds happens now."""
        while (time := self.next_event()) <= now + ahead:
            if time == self.next_arrival():
                run = self.arrivals.popleft()
                self.runs[run.group.key] = run
                self.turnover += 1
                self._set_group(run, run.group)
            else:
                event = heapq.heappop(self.events)
                event.happen(event.run, min(time, now))

    def follow(self, ledger: Ledger, jobs: Iterable[Job]) -> bool:
        """Writes what the cycle decided for these jobs, and says whether it evicted any pod."""
        nominated = {victim.preemptor for victim in ledger.victims.values()}
        moved = {task.job for task in ledger.moved}
        for job in sorted(jobs, key=attrgetter("key")):
            run, end = self.runs[job.key], ending(ledger, job, owner_ended=False)
            if end.phase != run.group.phase:
                if run.group.awaits_admission and not run.pods:
                    self.plan(ledger.now + CONTROLLER_SECONDS, self._make_pods, run)
                self._set_group(run, structs.replace(run.group, phase=end.phase))
            if job in moved:
                self._write_pods(ledger, job, run, nominated)
            if end.evicted:
                self._evict(ledger, job, run)
            elif end.placed and end.verdict == "starts" and run.since is None:
                run.since = ledger.now + START_SECONDS
                run.started = run.since if run.started is None else run.started
                self.plan(run.since + run.duration, self.end, run)
        return bool(ledger.victims)

    def _write_pods(self, ledger: Ledger, job: Job, run: Run, nominated: set[Task]) -> None:
        written = {}
        for task in job.tasks:
            if task.status is Status.BINDING:
                bound = ledger.nodes.bound(task)
                written[id(task.pod)] = structs.replace(
                    bound, phase="Running", started=ledger.now + START_SECONDS, from_template=False
                )
                self._down.pop(bound.key, None)
            elif task in nominated:
                node = ledger.nodes.nodes[task.node].name
                written[id(task.pod)] = structs.replace(task.pod, nominated_node=node)
        if written:
            self._set_pods(run, [written.get(id(pod), pod) for pod in run.pods])

    def _evict(self, ledger: Ledger, job: Job, run: Run) -> None:
        victims = {id(t.pod): t.pod for t in job.tasks if t.status is Status.EVICTED}
        outcomes = {
            key: "restarts" if run.prototype else on_eviction(ledger, job, pod)
            for key, pod in victims.items()
        }
        self._down.update((pod.key, pod) for pod in victims.values())
        now, pods = ledger.now, run.pods
        run.evictions += 1
        if "restarts" in outcomes.values():
            self._stop(run, now, lost=True)
            run.coming = () if run.prototype else [made_again(pod, now) for pod in pods]
            self._set_pods(run, [pod for pod in pods if id(pod) not in victims])
            self.plan(now + CONTROLLER_SECONDS, self._clear, run)
            return
        left = (pod for pod in pods if outcomes.get(id(pod)) != "fails")
        self._set_pods(run, [made_again(pod, now) if id(pod) in victims else pod for pod in left])
        if not run.pods:
            self.end(run, now)

    def _make_pods(self, run: Run, now: float) -> None:
        self._set_pods(run, run.new_pods(now))

    def _clear(self, run: Run, now: float) -> None:
        self._set_pods(run, [])
        self._set_group(run, None)
        self.plan(now + CONTROLLER_SECONDS, self._restart, run)

    def _restart(self, run: Run, now: float) -> None:
        self._set_group(run, restarted(run.group, math.floor(now)))
        if run.group.phase != "Pending":  # its controller does not wait for an admission
            self._make_pods(run, now)

    def end(self, run: Run, now: float) -> None:
        self._stop(run, now, lost=False)
        self._set_pods(run, [])
        self._set_group(run, None)
        run.ended = now
        del self.runs[run.group.key]
        self.turnover += 1

    def _stop(self, run: Run, now: float, *, lost: bool) -> None:
        if run.since is not None:
            pods = tuple([(pod.shape, pod.node) for pod in run.pods if pod.node])
            run.spans.append(Span(run.since, max(now, run.since), pods, lost))
        run.since, run.attempt = None, run.attempt + 1

    def _set_group(self, run: Run, group: PodGroup | None) -> None:
        if group is None:
            self._groups.pop(run.group.key, None)
        else:
            run.group = self._groups[group.key] = group
        run.exists, self.changed[run] = group is not None, None

    def _set_pods(self, run: Run, pods: list[Pod]) -> None:
        for pod in run.pods:
            del self._pods[id(pod)]
        self._pods.update((id(pod), pod) for pod in pods)
        if self._quotas:
            self._charge(run.pods, pods)
        run.pods, self.changed[run] = pods, None

    def _charge(self, old: list[Pod], new: list[Pod]) -> None:
        """The cycle itself checks the pods that no quota counts yet."""
        quotas = list(self._quotas)
        for number, quota in enumerate(quotas):
            if any(pod.namespace == quota.namespace for pod in (*old[:1], *new[:1])):
                used = defaultdict(Fraction, quota.used)
                for sign, pods in ((-1, old), (1, new)):
                    for pod in pods:
                        if pod.phase in ("Pending", "Running") and not pod.from_template:
                            for name, amount in charge(quota, pod).items():
                                used[name] += sign * amount
                quotas[number] = structs.replace(quota, used=dict(used))
        self._quotas = tuple(quotas)
