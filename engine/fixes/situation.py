"""One job in one evaluated cluster: what the next step of a search is chosen from."""

from datetime import datetime
from functools import cached_property
from typing import TypeVar

from msgspec import structs

from engine.fixes.jobs import pods_of
from engine.model.owners import Owners
from engine.model.pods import Pod
from engine.model.policy import Policy, queues_under
from engine.model.results import Decisions
from engine.model.snapshot import PodGroup, Queue, Snapshot
from engine.simulation.assumed import assumed_pods
from engine.simulation.cycles import Cycles
from engine.simulation.effects import STARTING
from engine.volcano.conf import Conf
from engine.volcano.cycle.ledger import Ledger

R = TypeVar("R")


class Situation:
    """For a job that runs already, `stuck_pods` is how many more of its pods should get a node."""

    def __init__(
        self,
        policy: Policy,
        now: datetime,
        evaluated: tuple[Decisions, Cycles],
        key: str,
        stuck_pods: int = 0,
    ) -> None:
        self.policy, self.now, self.stuck_pods = policy, now, stuck_pods
        self.decisions, self.cycles = evaluated
        self.snapshot = self.cycles.session.ledger.snapshot
        self.job = self.decisions.jobs[key]

    @property
    def solved(self) -> bool:
        if self.stuck_pods:
            return self.job.verdict == "running" and self.job.placed >= self.stuck_pods
        return self.job.verdict in STARTING

    def reasons(self, kind: type[R]) -> list[R]:
        return [reason for reason in self.job.reasons if isinstance(reason, kind)]

    @property
    def conf(self) -> Conf:
        return self.cycles.session.ledger.conf

    @cached_property
    def queues(self) -> dict[str, Queue]:
        return queues_under(self.snapshot.queues, self.policy)

    @property
    def owners(self) -> Owners:
        return self.cycles.session.ledger.owners

    @cached_property
    def group(self) -> PodGroup:
        return self.group_of(self.job.key)

    def group_of(self, key: str) -> PodGroup:
        namespace, _, name = key.partition("/")
        return next(g for g in self.snapshot.groups if g.name == name and g.namespace == namespace)

    @cached_property
    def pods(self) -> list[Pod]:
        """Its pods or, if it has none yet, those that it is expected to get."""
        group = self.group
        if self.job.pods:
            return pods_of(self.snapshot, group)
        ledger = self.open_ledger(structs.replace(self.snapshot, pods=(), groups=(group,)))
        return list(assumed_pods(ledger, ledger.jobs[0]))

    @property
    def pods_guessed(self) -> bool:
        """Whether the job lacks pods, and no template says what they will be."""
        workload = self.owners.workload(self.group)
        return self.job.pods < max(1, self.group.min_member) and not (
            workload and workload.templates
        )

    @cached_property
    def missing_pods(self) -> list[Pod]:
        """The pods that still need a node."""
        pending = [pod for pod in self.pods if not pod.node and pod.phase == "Pending"]
        placed = [pod for pod in self.pods if pod.node and not pod.deleting]
        ready = sum(pod.phase != "Failed" for pod in placed)
        return pending[: self.stuck_pods or max(1, self.group.min_member - ready)]

    def open_ledger(self, snapshot: Snapshot) -> Ledger:
        """The books before a cycle, with the job in them even if its queue is missing."""
        queues = {self.job.queue: Queue(self.job.queue), **self.queues}
        return Ledger(snapshot, queues, self.conf, self.now.timestamp(), lambda _: False)
