"""Jobs and their tasks while a cycle runs."""

import re
from collections import defaultdict
from collections.abc import Container
from enum import IntEnum
from functools import lru_cache

from msgspec import Struct

from engine.model.pods import Pod
from engine.model.snapshot import PodGroup, Queue
from engine.volcano.cycle.demands import Demand
from engine.volcano.cycle.vectors import Request


class Status(IntEnum):
    PENDING = 0
    ALLOCATED = 1  # placed in this cycle, and not committed
    BINDING = 2  # placed in this cycle
    BOUND = 3
    RUNNING = 4
    SUCCEEDED = 5
    PIPELINED = 6
    EVICTED = 7  # in this cycle
    TERMINATING = 8
    FAILED = 9
    UNKNOWN = 10


# For the loops over pods: a member takes five times as long to fetch from its class.
PENDING, ALLOCATED, BINDING = Status.PENDING, Status.ALLOCATED, Status.BINDING
BOUND, RUNNING, SUCCEEDED = Status.BOUND, Status.RUNNING, Status.SUCCEEDED
PIPELINED, EVICTED = Status.PIPELINED, Status.EVICTED
TERMINATING, FAILED = Status.TERMINATING, Status.FAILED

ON_NODE = frozenset({BOUND, RUNNING})  # since before the cycle
UNBOUND = frozenset({PENDING, ALLOCATED, BINDING, PIPELINED})  # when the cycle opened
READY = frozenset({ALLOCATED, BINDING, BOUND, RUNNING, SUCCEEDED})
PROMISED = READY | {PIPELINED}
NO_NODE = -1

_INDEX = re.compile(r"\+?[0-9]{1,18}")


@lru_cache(maxsize=1024)  # the pods of all jobs end in the same few numbers
def _as_index(ending: str) -> int | None:
    return int(ending) if _INDEX.fullmatch(ending) else None


class Task(Struct, eq=False):
    pod: Pod
    job: "Job"
    demand: Demand
    status: Status
    node: int

    @property
    def priority(self) -> int:
        pod = self.pod
        if pod.task_priority is not None:
            return pod.task_priority
        return 1 if pod.priority is None else pod.priority

    @property
    def index(self) -> int | None:
        """The number that ends a name such as `train-worker-3`."""
        stem, _, ending = self.pod.name.rpartition("-")
        return _as_index(ending) if "-" in stem else None

    @property
    def best_effort(self) -> bool:
        return not self.demand.asked


class Job(Struct, eq=False):
    index: int  # jobs are numbered in the order of their keys
    key: str
    group: PodGroup
    queue: Queue
    priority: int
    minimum: Request | None  # minResources
    phase: str
    tasks: list[Task]
    ready: int = 0
    pipelined: int = 0
    pending: int = 0
    pending_best_effort: int = 0
    heeds_gates: bool = True
    failed_roles: frozenset[str] = frozenset()  # those with a task that found no node
    # Tasks by role, status and whether they ask for nothing. A job is asked about its roles after
    # each placement, so they are counted once and then kept up to date.
    role_counts: defaultdict[tuple[str, Status, bool], int] | None = None

    @property
    def awaits_admission(self) -> bool:
        return self.phase == "Pending"

    @property
    def has_role_minimums(self) -> bool:
        minimums = self.group.min_task_member
        return bool(minimums) and self.group.min_member >= sum(minimums.values())

    def set_status(self, task: Task, status: Status) -> None:
        if (role_counts := self.role_counts) is not None:
            role, best_effort = task.pod.role, task.best_effort
            role_counts[role, task.status, best_effort] -= 1
            role_counts[role, status, best_effort] += 1
        task.status = status

    def count_roles(self, statuses: Container[Status], *, best_effort: bool) -> dict[str, int]:
        """Tasks by role. With `best_effort`, pending tasks that ask for nothing count too."""
        if self.role_counts is None:
            self.role_counts = defaultdict(int)
            for task in self.tasks:
                self.role_counts[task.pod.role, task.status, not task.demand.asked] += 1
        counts: defaultdict[str, int] = defaultdict(int)
        for (role, status, asks_nothing), count in self.role_counts.items():
            if status in statuses or (best_effort and asks_nothing and status is PENDING):
                counts[role] += count
        return counts

    def short_role(self, statuses: Container[Status], *, best_effort: bool) -> str | None:
        """The first role that is below its minimum."""
        if not self.has_role_minimums:
            return None
        counts = self.count_roles(statuses, best_effort=best_effort)
        minimums = self.group.min_task_member
        return min((role for role in minimums if counts[role] < minimums[role]), default=None)

    def schedulable_tasks(self) -> list[Task]:
        heeds = self.heeds_gates
        return [t for t in self.tasks if t.status is PENDING and not (t.pod.shape.gates and heeds)]
