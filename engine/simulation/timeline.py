"""Cycle after cycle, until nothing changes or a state repeats."""

from collections import Counter
from collections.abc import Hashable, Sequence

from msgspec import Struct

from engine.model.results import Eviction
from engine.model.snapshot import Snapshot
from engine.simulation.step import Controllers, advance, on_eviction
from engine.volcano.cycle.jobs import (
    BINDING,
    READY,
    RUNNING,
    Job,
)
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.phases import RUNS_ON, Ending, ending
from engine.volcano.cycle.session import Session
from engine.volcano.evictions import evictions_of
from engine.volcano.scheduler import CycleConfig, Scheduler

MOST_CYCLES = 30


class Cycle:
    """A cycle that has run, and how each job ended it."""

    def __init__(self, session: Session) -> None:
        self.session, self.ledger = session, session.ledger
        self.endings = _endings(session.ledger)
        self.evictions = evictions_of(session)


def _endings(ledger: Ledger) -> dict[Job, Ending]:
    owners = ledger.owners
    any_ended = any(workload.state == "finished" for workload in ledger.snapshot.workloads)
    moved = {task.job for task in ledger.moved}
    endings = {}
    for job in ledger.jobs_as_read:
        ended = any_ended and owners.finished(job.group)
        # Most jobs just run, and a look at their counts is enough.
        if (
            job.ready == len(job.tasks) >= job.group.min_member
            and job.phase == "Running"
            and job.ready
            and job.tasks[0].status is RUNNING
            and not (ended or job in moved or job.group.min_task_member)
        ):
            endings[job] = RUNS_ON
        else:
            endings[job] = ending(ledger, job, owner_ended=ended)
    return endings


class Record(Struct, frozen=True):
    """What is kept of a cycle."""

    running: frozenset[str]  # the jobs that end it with their minimum on nodes
    evictions: tuple[Eviction, ...]
    bound: dict[str, set[str]]  # the jobs that got pods, by node


class Timeline:
    """It starts with cycles that have run already, and goes on only as far as it is asked to."""

    def __init__(self, scheduler: Scheduler, config: CycleConfig, opening: Sequence[Cycle]) -> None:
        self._scheduler, self._config = scheduler, config
        self.last = opening[-1]
        self.records = [_record(cycle) for cycle in opening]
        self._seen = {_state(self.last.ledger.snapshot): len(opening) - 1}
        evicted = (eviction.pod for cycle in opening for eviction in cycle.evictions)
        self._controllers = Controllers(opening[0].ledger.snapshot.budgets, evicted)
        self._next: Snapshot | None = None
        # The cycles that would come round for ever; None until that is known.
        self.repeating: list[Record] | None = None

    @property
    def settled(self) -> bool:
        """Whether a further cycle would show nothing new."""
        if self.repeating is None and self._next is None:
            self._next = advance(self.last.ledger, self.last.endings, self._controllers)
            state = _state(self._next)
            if state in self._seen:
                self.repeating = self.records[self._seen[state] :]
            elif not self._waits(self._next):
                self.repeating = []
            self._seen[state] = len(self.records)
        return self.repeating is not None

    @staticmethod
    def _waits(snapshot: Snapshot) -> bool:
        return any(pod.group and not pod.node for pod in snapshot.pods) or any(
            group.awaits_admission for group in snapshot.groups
        )

    def run(self, cycles: int = MOST_CYCLES) -> None:
        """At most so many more."""
        for _ in range(cycles):
            if self.settled:
                return
            assert self._next is not None
            self.last, self._next = Cycle(self._scheduler.run(self._next, self._config)), None
            self.records.append(_record(self.last))

    def start_of(self, key: str) -> int | None:
        """The number of the first cycle that ends with the job's minimum on nodes."""
        return next((n for n, record in enumerate(self.records) if key in record.running), None)

    def keeps_running(self, key: str) -> bool:
        """Whether the job gets its minimum, and has it from then on."""
        start = self.start_of(key)
        return start is not None and all(key in record.running for record in self.records[start:])

    @property
    def loop(self) -> list[Eviction]:
        """The evictions that come round for ever."""
        return [eviction for record in self.repeating or () for eviction in record.evictions]


def _record(cycle: Cycle) -> Record:
    ledger = cycle.ledger
    restarting = {t.job for t in ledger.victims if on_eviction(ledger, t.job, t.pod) == "restarts"}
    running = frozenset(
        job.key
        for job, end in cycle.endings.items()
        if end.verdict in ("running", "starts")
        or (end.verdict == "evicted" and job not in restarting and _has_minimum(job))
    )
    bound: dict[str, set[str]] = {}
    for task in ledger.moved:
        if task.status is BINDING:
            bound.setdefault(ledger.nodes.nodes[task.node].name, set()).add(task.job.key)
    return Record(running, cycle.evictions, bound)


def _has_minimum(job: Job) -> bool:
    enough = job.ready >= max(1, job.group.min_member)
    return enough and job.short_role(READY, best_effort=False) is None


def _state(snapshot: Snapshot) -> Hashable:
    """Equal for two moments that differ only in which of a job's like pods is where."""
    pods = Counter(
        (p.namespace, p.group, p.shape, p.node or p.nominated_node, not p.node, p.deleting)
        for p in snapshot.pods
    )
    held = (group.key for group in snapshot.groups if group.awaits_admission)
    return frozenset(pods.items()), frozenset(held)
