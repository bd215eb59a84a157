"""The tasks that could be evicted, as columns, so that a question about all of them is cheap."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from engine.volcano.cycle.jobs import NO_NODE, ON_NODE, Job, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import Floats, Indexes, Mask, RowsByKey


class VictimIndex:
    """One row for each task that was on a node when the index was made."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        # An attempt that is under way has no evictions yet, so these are all there will be.
        self.tasks = [
            task
            for job in ledger.jobs
            for task in job.tasks
            if task.status in ON_NODE and task.node != NO_NODE
        ]
        self._row = dict(zip(self.tasks, range(len(self.tasks)), strict=True))
        self.job: Indexes = np.array([t.job.index for t in self.tasks], dtype=np.intp)
        self.node: Indexes = np.array([t.node for t in self.tasks], dtype=np.intp)
        self.demand: Indexes = np.array([t.demand.index for t in self.tasks], dtype=np.intp)
        self.queue: Indexes = ledger.queue_of_job[self.job]
        self.status: Indexes = np.fromiter([t.status for t in self.tasks], np.intp)
        self.job_priority: Indexes = np.array([j.priority for j in ledger.jobs], dtype=np.intp)
        # How many tasks each job has above its minimum.
        self.spare: Indexes = np.array([_spare(job) for job in ledger.jobs], dtype=np.intp)
        self._moves_seen = len(ledger.moved)
        self._columns: dict[str, Mask] = {}
        self._by_node = RowsByKey(self.node)
        self._by_queue = RowsByKey(self.queue)
        self._named: dict[int, list[Task]] = {}

    def catch_up(self) -> None:
        for task in self.ledger.moved[self._moves_seen :]:
            self.spare[task.job.index] = _spare(task.job)
            if (row := self._row.get(task)) is not None:
                self.status[row] = int(task.status)  # NumPy is slow to take an enum
        self._moves_seen = len(self.ledger.moved)

    @cached_property
    def siblings(self) -> Indexes:
        """How many tasks of its job were on each task's node, itself included."""
        pairs = self.job * len(self.ledger.nodes) + self.node
        _, pair_of_row, counts = np.unique(pairs, return_inverse=True, return_counts=True)
        return counts[pair_of_row]

    @cached_property
    def reclaimable(self) -> Mask:
        queues = self.ledger.queues.values()
        return np.array([queue.reclaimable for queue in queues], dtype=np.bool_)[self.queue]

    def column(self, name: str, test: Callable[[Task], bool]) -> Mask:
        """A property of each task that does not change in a cycle."""
        if name not in self._columns:
            self._columns[name] = np.fromiter(map(test, self.tasks), np.bool_, len(self.tasks))
        return self._columns[name]

    def on_node(self, node: int) -> list[Task]:
        if node not in self._named:
            tasks = (self.tasks[row] for row in self._by_node.rows(node).tolist())
            self._named[node] = sorted(tasks, key=lambda task: task.pod.key)
        return self._named[node]

    def rows_of_queue(self, job: Job) -> Indexes:
        return self._by_queue.rows(int(self.ledger.queue_of_job[job.index]))

    def rows_of_job(self, job: Job) -> Indexes:
        first, end = self.job.searchsorted((job.index, job.index + 1)).tolist()
        return np.arange(first, end)


def _spare(job: Job) -> int:
    return job.ready - job.group.min_member


class Candidates:
    """Some rows of the index. `take` fetches them faster than brackets do."""

    def __init__(self, index: VictimIndex, rows: Indexes) -> None:
        self.index, self.rows = index, rows

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, mask: Mask) -> "Candidates":
        return Candidates(self.index, self.rows.compress(mask))

    def column(self, name: str, test: Callable[[Task], bool]) -> Mask:
        return self.index.column(name, test).take(self.rows)

    @cached_property
    def job(self) -> Indexes:
        return self.index.job.take(self.rows)

    @cached_property
    def queue(self) -> Indexes:
        return self.index.queue.take(self.rows)

    @cached_property
    def node(self) -> Indexes:
        return self.index.node.take(self.rows)

    @cached_property
    def demand(self) -> Indexes:
        return self.index.demand.take(self.rows)

    @cached_property
    def requests(self) -> Floats:
        return self.index.ledger.demands.requests.take(self.demand, axis=0)
