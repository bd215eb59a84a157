"""All that an action works with."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from functools import cached_property

from engine.model.reasons import PreemptDidNotHelp, ReclaimDidNotHelp
from engine.model.snapshot import Queue
from engine.volcano.cycle.candidates import VictimIndex
from engine.volcano.cycle.filters import NodeFilter
from engine.volcano.cycle.heap import LiveHeap
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.network import Network
from engine.volcano.cycle.search import NodeSearch
from engine.volcano.cycle.tiers import Tiers

# On a larger cluster Volcano tries a random sample, so undone evictions are not worth following.
ALL_NODES_TRIED = 100


class Session:
    def __init__(self, ledger: Ledger, tiers: Tiers, node_filter: NodeFilter) -> None:
        self.ledger, self.tiers, self.filter = ledger, tiers, node_filter
        self.search = NodeSearch(ledger.nodes, node_filter, tiers)
        # What the first failed attempt of each job ran into, by action.
        self.obstacles: dict[tuple[Job, str], PreemptDidNotHelp | ReclaimDidNotHelp] = {}

    def close(self) -> None:
        """Its parts refer to one another, and the collector takes thrice as long to free them."""
        for job in self.ledger.jobs:
            job.tasks = []
        vars(self.ledger).clear()
        vars(self).clear()

    @cached_property
    def network(self) -> Network:
        plugins = (plugin for plugin in self.filter.plugins if isinstance(plugin, Network))
        return next(plugins, None) or Network(self.ledger)

    @cached_property
    def victim_index(self) -> VictimIndex:
        return VictimIndex(self.ledger)

    def starving_jobs(self) -> list[Job]:
        jobs = self.tiers.schedulable(job for job in self.ledger.active if job.pending)
        return [job for job in jobs if self.tiers.starving(job)]

    def never_preempts(self, task: Task) -> bool:
        return task.pod.shape.never_preempts and not self.ledger.release.ignores_preemption_policy

    def kind_of(self, task: Task) -> Hashable:
        """Tasks of one job and kind fail alike, as long as nothing changes."""
        pod = task.pod
        needs, given_up = self.filter.needs(pod), task in self.filter.given_up
        return pod.shape, needs, given_up, pod.role, pod.nominated_node, task.priority

    def line_up(self, jobs: Iterable[Job]) -> tuple[LiveHeap[Queue], dict[str, list[Job]]]:
        """The jobs' queues in a heap, and each queue's jobs in job order."""
        by_queue: defaultdict[str, list[Job]] = defaultdict(list)
        for job in sorted(jobs, key=self.tiers.job_rank):
            by_queue[job.queue.name].append(job)
        queues = (self.ledger.queues[name] for name in sorted(by_queue))
        return LiveHeap(self.tiers.queue_before, queues), by_queue
