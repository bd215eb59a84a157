"""A job's subgroups, and the HyperNodes that it and they are held to."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from engine.model.pods import Pod
from engine.model.selectors import selects
from engine.model.topology import NetworkTopology, SubGroupPolicy
from engine.volcano.cycle.hypernodes import NONE, HyperNodes
from engine.volcano.cycle.jobs import ON_NODE, Job, Status, Task


class SubJob(Struct, eq=False):
    """The pods that no policy selects form one too."""

    policy: SubGroupPolicy | None
    order: tuple[int, str]
    minimum: int
    has_topology: bool
    highest_tier: int | None  # None: it is held to no HyperNode
    tasks: list[Task]
    allocated: int = NONE  # the HyperNode around its pods
    ready: int = 0  # with the pending pods that ask for nothing
    pipelined: int = 0

    def pending(self) -> list[Task]:
        return [task for task in self.tasks if task.status is Status.PENDING]

    def pending_request(self) -> list[float]:
        nothing = [0.0] * len(self.tasks[0].demand.dense)
        amounts = (task.demand.dense for task in self.pending())
        return [sum(column) for column in zip(nothing, *amounts, strict=True)]

    @property
    def is_ready(self) -> bool:
        return self.ready >= self.minimum

    @property
    def is_pipelined(self) -> bool:
        return self.ready + self.pipelined >= self.minimum


class JobTopology:
    def __init__(self, job: Job, policies: tuple[SubGroupPolicy, ...], tree: HyperNodes) -> None:
        self.job, self.policies, self._tree = job, policies, tree
        topology = job.group.network_topology
        self.highest_tier = self._tier(topology, tree.tiers[tree.top])
        subjobs: dict[str, SubJob] = {}
        self.subjob_of: dict[Task, SubJob] = {}
        for task in job.tasks:
            policy, values = _policy_of(task.pod, policies)
            name = f"/{policy.name}-{'-'.join(values)}" if policy else ""
            if name not in subjobs:
                subjobs[name] = self._open(policy, name, values)
            subjob = self.subjob_of[task] = subjobs[name]
            subjob.tasks.append(task)
            subjob.ready += task.status in (Status.BOUND, Status.RUNNING, Status.SUCCEEDED) or (
                task.status is Status.PENDING and task.best_effort
            )
        self.subjobs = list(subjobs.values())
        self.allocated = NONE
        for subjob in self.subjobs:
            nodes = [t.node for t in subjob.tasks if t.status in ON_NODE]
            if subjob.has_topology:
                subjob.allocated = tree.around(nodes)
                self.allocated = tree.common(self.allocated, subjob.allocated)
        self.has_topology = topology is not None or any(s.has_topology for s in self.subjobs)
        self.is_hard = self.highest_tier is not None or any(
            subjob.highest_tier is not None for subjob in self.subjobs
        )

    def _tier(self, topology: NetworkTopology | None, if_soft: int) -> int | None:
        if topology is None:
            return None
        if topology.mode == "soft":
            return if_soft
        if topology.highest_tier is None:
            return self._tree.named_tiers.get(topology.tier_name)
        return topology.highest_tier

    def _open(self, policy: SubGroupPolicy | None, name: str, values: list[str]) -> SubJob:
        group, index = self.job.group, 0
        with suppress(ValueError, IndexError):
            index = int(values[0])
        topology = policy.network_topology if policy else group.network_topology
        top = self._tree.tiers[self._tree.top]
        tier = self._tier(topology, top if self.highest_tier is None else self.highest_tier)
        minimum = policy.size if policy else 1 if self.policies else group.min_member
        return SubJob(policy, (index, name), minimum, topology is not None, tier, [])

    def follow(self, task: Task, sign: int) -> None:
        subjob = self.subjob_of[task]
        evicted = task.status is Status.EVICTED or task.status is Status.RUNNING
        if task.status is Status.PIPELINED:
            subjob.pipelined += sign
        else:
            subjob.ready += sign
        if task.best_effort and not evicted:
            subjob.ready -= sign

    def short_policy(self, counts: Callable[[SubJob], bool]) -> tuple[SubGroupPolicy, int] | None:
        """The first policy with fewer such subgroups than its minimum, and their number."""
        found = Counter(s.policy.name for s in self.subjobs if s.policy and counts(s))
        return next(((p, found[p.name]) for p in self.policies if found[p.name] < p.minimum), None)


def _policy_of(
    pod: Pod, policies: tuple[SubGroupPolicy, ...]
) -> tuple[SubGroupPolicy | None, list[str]]:
    for policy in policies:
        values = [pod.labels.get(key, "") for key in policy.label_keys]
        if values and all(values) and selects(policy.selector, pod.labels):
            return policy, values
    return None, []
