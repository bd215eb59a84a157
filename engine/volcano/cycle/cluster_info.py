"""A snapshot as a cycle opens it: numbered resources, nodes and jobs, and what they hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain
from operator import attrgetter

import numpy as np

from engine.model.owners import Owners
from engine.model.pods import Pod
from engine.model.snapshot import PodGroup, Queue, Snapshot
from engine.volcano.conf import Conf
from engine.volcano.cycle.demands import Demands, group_by_request, requested_names
from engine.volcano.cycle.hypernodes import HyperNodes
from engine.volcano.cycle.jobs import (
    BOUND,
    FAILED,
    NO_NODE,
    PENDING,
    RUNNING,
    SUCCEEDED,
    TERMINATING,
    Job,
    Status,
    Task,
)
from engine.volcano.cycle.node_use import NodeUse
from engine.volcano.cycle.nodes import Nodes
from engine.volcano.cycle.reservations import Reservations
from engine.volcano.cycle.subjobs import JobTopology
from engine.volcano.cycle.vectors import Dimensions, Indexes, Request, add_up, sum_rows
from engine.volcano.releases import release_for

_PHASES = {"Pending": BOUND, "Succeeded": SUCCEEDED, "Failed": FAILED}  # besides Running


class ClusterInfo:
    """Every change after the opening goes through the `Ledger`, which extends this."""

    def __init__(self, snapshot: Snapshot, queues: Mapping[str, Queue], conf: Conf) -> None:
        self.snapshot, self.queues, self.conf = snapshot, queues, conf
        self.release = release_for(snapshot.scheduler.version)
        templates = (t.pod for workload in snapshot.workloads for t in workload.templates)
        shapes = group_by_request({pod.shape for pod in chain(snapshot.pods, templates)})
        minimums = {id(g.min_resources): g.min_resources for g in snapshot.groups}
        self.dims = Dimensions(
            chain(
                *(requested_names(group[0]) for group in shapes),
                *(minimum for minimum in minimums.values() if minimum),
                *{id(node.allocatable): node.allocatable for node in snapshot.nodes}.values(),
                *(chain(q.capability, q.deserved, q.guarantee) for q in queues.values()),
            )
        )
        self.demands = Demands(shapes, self.dims, self.release)
        nodes = snapshot.nodes
        if self.release.drops_unready_nodes:
            nodes = tuple(node for node in nodes if node.ready)
        self.nodes = Nodes(nodes, self.dims)
        self.drops_nodes = len(nodes) < len(snapshot.nodes)
        jobs = self._open_jobs(
            {
                key: None if minimum is None else self.dims.request(self.dims.sparse(minimum))
                for key, minimum in minimums.items()
            }
        )
        self._open_tasks(jobs)
        self.reservations = Reservations(self.jobs, self.opening_allocated, self.dims, self.release)
        # Jobs that the actions have work for. All others only hold room.
        self.active = [job for job in self.jobs if job.pending or job.awaits_admission]
        self.topologies = {
            job: self._open_topology(job)
            for job in self.jobs_as_read
            if (job.group.network_topology or job.group.subgroups)
            and self.release.has_network_topology
        }

    @cached_property
    def hypernodes(self) -> HyperNodes:
        return HyperNodes(self.snapshot.hypernodes, self.nodes)

    def _open_topology(self, job: Job) -> JobTopology:
        policies = job.group.subgroups if self.release.has_subgroups else ()
        return JobTopology(job, policies, self.hypernodes)

    def topology_of(self, job: Job) -> JobTopology:
        """A job without a topology or subgroups is one subgroup that may go anywhere."""
        return self.topologies.get(job) or self._open_topology(job)

    def _open_jobs(self, minimums: dict[int, Request | None]) -> dict[tuple[str, str], Job]:
        """The jobs by namespace and name, as pods refer to them."""
        classes = self.snapshot.priority_classes
        self._priorities = {pc.name: pc.value for pc in classes}
        self._default_priority = min((pc.value for pc in classes if pc.global_default), default=0)
        jobs, heeds_gates = {}, not self.release.ignores_gates
        for group in self.snapshot.groups:
            if queue := self.queues.get(group.queue):
                priority = self.priority_of(group)
                minimum = minimums[id(group.min_resources)]
                job = Job(
                    0, group.key, group, queue, priority, minimum, group.phase or "Pending", []
                )
                job.heeds_gates = heeds_gates
                jobs[group.namespace, group.name] = job
        # This is their order in memory, so a pass that needs no order is much faster in it.
        self.jobs_as_read: list[Job] = list(jobs.values())
        self.jobs = sorted(self.jobs_as_read, key=attrgetter("key"))
        self.members: dict[str, list[int]] = {name: [] for name in self.queues}
        for index, job in enumerate(self.jobs):
            job.index = index
            self.members[job.queue.name].append(index)
        self.queue_of_job: Indexes = np.zeros(len(self.jobs), dtype=np.intp)
        for number, members in enumerate(self.members.values()):
            self.queue_of_job[members] = number
        return jobs

    def request_of(self, tasks: Iterable[Task]) -> Request:
        return self.dims.request(add_up(dict(task.demand.items) for task in tasks))

    def priority_of(self, group: PodGroup) -> int:
        return self._priorities.get(group.priority_class, self._default_priority)

    def _open_tasks(self, jobs: dict[tuple[str, str], Job]) -> None:
        """Runs once for every pod, so it only notes numbers; NumPy adds them up."""
        node_index, demand_of = self.nodes.index, self.demands.of
        ours = self.snapshot.scheduler.names
        nobody = len(self.jobs)
        rows: list[int] = []
        self.strays: list[Pod] = []  # pods that name a group whose job is not in the cycle
        self.outsiders: defaultdict[int, list[Pod]] = defaultdict(list)  # of no job, by node
        self.sent_elsewhere: set[Job] = set()  # jobs with pending pods for another scheduler
        job, namespace, group = jobs.get(("", "")), "", ""
        for pod in self.snapshot.pods:
            if pod.group != group or pod.namespace != namespace:  # a job's pods come in a row
                namespace, group = pod.namespace, pod.group
                job = jobs.get((namespace, group))
            if not pod.node and pod.scheduler not in ours:
                if job:
                    self.sent_elsewhere.add(job)
                continue
            status = RUNNING if pod.phase == "Running" else _PHASES.get(pod.phase, Status.UNKNOWN)
            if pod.deleting and status in (RUNNING, BOUND):
                status = TERMINATING
            elif status is BOUND and not pod.node:
                status = PENDING
            demand = demand_of[pod.shape]
            node = node_index.get(pod.node, NO_NODE)
            if job is None:
                rows += (status, demand.index, node, nobody)
                self.outsiders[node].append(pod)
                if pod.group:
                    self.strays.append(pod)
            else:
                rows += (status, demand.index, node, job.index)
                job.tasks.append(Task(pod, job, demand, status, node))
                if status is RUNNING or status is BOUND or status is SUCCEEDED:
                    job.ready += 1
                elif status is PENDING:
                    job.pending += 1
                    job.pending_best_effort += not demand.asked
            if pod.shape.host_ports and pod.holds_room:
                self.nodes.ports[node] += pod.shape.host_ports
        self._add_up(*np.fromiter(rows, np.intp, len(rows)).reshape(-1, 4).T)

    def _add_up(self, status: Indexes, demand: Indexes, node: Indexes, job: Indexes) -> None:
        requests, node_count, job_count = self.demands.requests, len(self.nodes), len(self.jobs)
        holds = (node != NO_NODE) & (status != SUCCEEDED) & (status != FAILED)
        leaves = holds & (status == TERMINATING)
        self.nodes.occupy(
            sum_rows(requests[demand[holds]], node[holds], node_count),
            sum_rows(requests[demand[leaves]], node[leaves], node_count),
            sum_rows(self.demands.footprints[demand[holds]], node[holds], node_count),
        )
        runs = ((status == RUNNING) | (status == BOUND)) & (job < job_count)
        self.node_use = NodeUse(node[runs], job[runs], demand[runs], requests, job_count)
        waits = (status == PENDING) & (job < job_count)
        self.opening_allocated = sum_rows(requests[demand[runs]], job[runs], job_count)
        self.opening_pending = sum_rows(requests[demand[waits]], job[waits], job_count)
        # By job, with what is pipelined, as the queue and drf accounts count it.
        self.allocated = self.opening_allocated.copy()

    @cached_property
    def owners(self) -> Owners:
        return Owners(self.snapshot)
