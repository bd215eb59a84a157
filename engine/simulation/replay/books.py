"""A ledger that is kept from one cycle to the next, and takes and drops jobs between them."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from engine.model.pods import Pod
from engine.model.snapshot import PodGroup, Queue, Snapshot
from engine.volcano.conf import Conf
from engine.volcano.cycle.jobs import NO_NODE, Job, Status, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.reservations import Reservations
from engine.volcano.cycle.vectors import Request

_PLACED = (Status.ALLOCATED, Status.BINDING, Status.PIPELINED)
_STATUS = {"Running": Status.RUNNING, "Succeeded": Status.SUCCEEDED, "Failed": Status.FAILED}
_BY_JOB = ("opening_allocated", "opening_pending", "allocated", "queue_of_job")


class KeptLedger(Ledger):
    """It explains nothing, and its jobs are numbered in no order.

    The first snapshot must have every shape of pod that is to come, and no terminating pod.
    """

    def __init__(
        self, snapshot: Snapshot, queues: Mapping[str, Queue], conf: Conf, now: float
    ) -> None:
        super().__init__(snapshot, queues, conf, now, lambda _: False)
        self.by_key = {job.key: job for job in self.jobs}
        self.jobs_as_read = self.jobs
        self._queue_numbers = {name: number for number, name in enumerate(self.members)}
        self._minimums = {id(j.group.min_resources): (j.minimum, j.group) for j in self.jobs}
        # Every array with a row for each job, and room to grow behind it.
        self._columns = [(self, name) for name in _BY_JOB]
        self._columns += [(self.reservations, name) for name in vars(self.reservations)]  # type: ignore[misc]
        self._rows = [getattr(owner, name) for owner, name in self._columns]

    def undo_cycle(self, shown: Collection[Job]) -> None:
        for task in dict.fromkeys(self.moved):
            if task.status in _PLACED:
                self.unplace(task)
            elif task.status is Status.EVICTED:
                self.unevict(task)
        for task in self._out_of_view:
            self._show(task, 1)
        for job in shown:
            job.phase, job.failed_roles = job.group.phase or "Pending", frozenset()
        nodes, moves = self.nodes, self.node_use.moves
        for kept in (self._out_of_view, moves, self.moved, self.listeners, self.reasons):
            kept.clear()
        nodes.watchers.clear()
        nodes.slices.clear()
        nodes.awaits_room, self.crash = False, None
        self.topologies = {job: self._open_topology(job) for job in self.topologies}

    @property
    def has_evicted(self) -> bool:
        """Also where that was undone, and the victim is left out of the plugins' view."""
        return bool(self.victims or self._out_of_view)

    def drop(self, key: str) -> Job | None:
        if (job := self.by_key.pop(key, None)) is None:
            return None
        for task in job.tasks:
            self._occupy(task, -1)
        self.topologies.pop(job, None)
        self.members[job.queue.name].remove(job.index)
        if (last := self.jobs.pop()) is not job:
            members = self.members[last.queue.name]
            members[members.index(last.index)] = job.index
            for rows in self._rows:
                rows[job.index] = rows[last.index]
            last.index, self.jobs[job.index] = job.index, last
        return job

    def take(self, group: PodGroup, pods: Sequence[Pod]) -> Job:
        queue, priority = self.queues[group.queue], self.priority_of(group)
        index, phase = len(self.jobs), group.phase or "Pending"
        job = Job(index, group.key, group, queue, priority, self._minimum(group), phase, [])
        job.heeds_gates = not self.release.ignores_gates
        for pod in pods:
            status = _STATUS.get(pod.phase, Status.UNKNOWN) if pod.node else Status.PENDING
            node = self.nodes.index.get(pod.node, NO_NODE)
            job.tasks.append(task := Task(pod, job, self.demands.of[pod.shape], status, node))
            job.ready += status in (Status.RUNNING, Status.SUCCEEDED)
            job.pending += status is Status.PENDING
            job.pending_best_effort += status is Status.PENDING and task.best_effort
            self._occupy(task, 1)
        if (group.network_topology or group.subgroups) and self.release.has_network_topology:
            self.topologies[job] = self._open_topology(job)
        self.jobs.append(job)
        self.members[queue.name].append(index)
        self.by_key[job.key] = job
        return job

    def reopen(self, snapshot: Snapshot, now: float, taken: list[Job]) -> None:
        """Once jobs have been dropped and then taken: as if it had been opened on the snapshot."""
        self.snapshot, self.now, size = snapshot, now, len(self.jobs)
        if size > len(self._rows[0]):
            self._rows = [np.resize(rows, (2 * size, *rows.shape[1:])) for rows in self._rows]
        if taken:
            allocated = np.array([self._sum(job, Status.RUNNING) for job in taken])
            pending = [self._sum(job, Status.PENDING) for job in taken]
            queues = [self._queue_numbers[job.queue.name] for job in taken]
            reserved = Reservations(taken, allocated, self.dims, self.release)
            values = (allocated, pending, allocated, queues, *vars(reserved).values())
            for rows, new in zip(self._rows, values, strict=True):
                rows[size - len(taken) : size] = new
        for (owner, name), rows in zip(self._columns, self._rows, strict=True):
            setattr(owner, name, rows[:size])

    def _minimum(self, group: PodGroup) -> Request | None:
        if (minimum := group.min_resources) is None:
            return None
        if id(minimum) not in self._minimums:  # the group keeps that id from being used again
            self._minimums[id(minimum)] = self.dims.request(self.dims.sparse(minimum)), group
        return self._minimums[id(minimum)][0]

    def _sum(self, job: Job, status: Status) -> list[float]:
        amounts = [task.demand.dense for task in job.tasks if task.status is status]
        return list(map(sum, zip(*amounts, strict=True))) or [0.0] * len(self.dims)

    def _occupy(self, task: Task, sign: int) -> None:
        if task.node != NO_NODE and task.pod.holds_room:
            self.nodes.take(task, sign, now=True)
            self.nodes.show(task, sign)
            for dim, amount in task.demand.items:
                self.nodes.used_total[dim] += sign * amount
