"""What each job holds or is promised on which nodes, for the reasons that name holders."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.vectors import Floats, Indexes, Mask, RowsByKey


class NodeUse:
    def __init__(
        self, nodes: Indexes, jobs: Indexes, demands: Indexes, requests: Floats, job_count: int
    ) -> None:
        """The first three have an entry for each pod that runs. `requests` are by demand."""
        self._nodes, self._jobs, self._demands = nodes, jobs, demands
        self._requests, self._job_count = requests, job_count
        # By node, the tasks that have come (1) or gone (-1) since.
        self.moves: defaultdict[int, list[tuple[Task, int]]] = defaultdict(list)

    @cached_property
    def _by_node(self) -> RowsByKey:
        return RowsByKey(self._nodes)

    def on_node(self, node: int, dim: int) -> dict[int, float]:
        """By the index of each job that is there."""
        here = self._by_node.rows(node)
        use: defaultdict[int, float] = defaultdict(float)
        amounts = self._requests[self._demands[here], dim]
        for job, amount in zip(self._jobs[here].tolist(), amounts.tolist(), strict=True):
            use[job] += amount
        for task, sign in self.moves.get(node, ()):
            use[task.job.index] += sign * task.demand.dense[dim]
        return use

    def on_nodes(self, within: Mask, dim: int) -> Floats:
        """For some nodes together, with a number for every job."""
        nodes = np.flatnonzero(within)
        here = np.flatnonzero(np.isin(self._nodes, nodes))  # a pod's node may be missing
        use = np.zeros(self._job_count)
        np.add.at(use, self._jobs[here], self._requests[self._demands[here], dim])
        for node in nodes.tolist():
            for task, sign in self.moves.get(node, ()):
                use[task.job.index] += sign * task.demand.dense[dim]
        return use
