"""The nodegroup plugin: a queue may use only the groups of nodes that its affinity names."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from engine.model.node_groups import GROUP_LABEL, NodeGroups
from engine.model.pods import Pod
from engine.model.queue_tree import ROOT, lineage
from engine.model.reasons import Reason
from engine.model.reasons.placement import NodeGroupClosed
from engine.model.snapshot import PodGroup, Queue
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.node_labels import Domains
from engine.volcano.cycle.predicates.plugin import Check, Constraints, FilterPlugin
from engine.volcano.cycle.vectors import Mask
from engine.volcano.releases import Release


def names_queue(group: PodGroup) -> bool:
    """Whether the job's controller labels each pod with the queue, as Volcano's does."""
    return group.owner is not None and group.owner.api_version.startswith("batch.volcano.sh/")


class GroupSettings:
    def __init__(self, conf: PluginConf, release: Release) -> None:
        self.has_strict = release.groups_by_job
        self.strict = conf.arguments.boolean("strict", default=True)
        self.inherits = release.groups_by_job and conf.enabled("enableHierarchy")
        ordered = conf.arguments.boolean("enablePreferredOrder", default=False)
        self.ordered = release.orders_preferred_groups and ordered

    def affinity(self, queue: str, queues: Mapping[str, Queue]) -> tuple[str, NodeGroups | None]:
        """Whose affinity counts for the queue, and that affinity."""
        for name in [*lineage(queue, queues), ROOT] if self.inherits else [queue]:
            if name in queues and queues[name].node_groups is not None:
                return name, queues[name].node_groups
        return queue, None

    def open_to(self, groups: NodeGroups) -> Collection[str | None]:
        """The values of the label that a node may have. None stands for no label."""
        return {None} if groups.is_empty and not self.strict else groups.allowed


class NodeGroup(FilterPlugin):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        self._ledger, self._conf = ledger, conf
        self.settings = GroupSettings(conf, ledger.release)
        self.domains: Domains = ledger.nodes.labels.domains(GROUP_LABEL)
        self._by_queue: dict[str, Constraints | None] = {}

    @cached_property
    def _groups(self) -> dict[tuple[str, str], PodGroup]:
        return {(group.namespace, group.name): group for group in self._ledger.snapshot.groups}

    def constraints(self, pod: Pod) -> Constraints | None:
        queue = self.queue_of(pod)
        if queue not in self._by_queue:
            self._by_queue[queue] = self._work_out(queue) if queue else None
        return self._by_queue[queue]

    def queue_of(self, pod: Pod) -> str:
        """Empty if the plugin leaves the pod alone."""
        group = self._groups.get((pod.namespace, pod.group))
        by_job = self._ledger.release.groups_by_job
        if group and (by_job or (not pod.named_queue and names_queue(group))):
            return group.queue
        return "" if by_job else pod.named_queue

    def _work_out(self, queue: str) -> Constraints | None:
        source, groups = self.settings.affinity(queue, self._ledger.queues)
        if groups == NodeGroups() and self._ledger.snapshot.lacks_placement:
            return None
        groups = groups or NodeGroups()
        checks = (InGroup(self, queue, source, groups),) * self._conf.enabled("enablePredicate")
        by_group = np.array([*(self._score(groups, name) for name in self.domains.names), 0.0])
        scores = by_group[self.domains.of_node]
        scored = self._conf.enabled("enableNodeOrder") and scores.any()
        return Constraints(checks, (scores.take,) if scored else ())

    def _score(self, groups: NodeGroups, name: str) -> float:
        if name in groups.avoided:
            return -1.0
        places = {group: place for place, group in enumerate(groups.preferred)}
        preference = float(name in places)
        if self.settings.ordered and name in places:
            preference = (len(places) - places[name]) / len(places)
        return 100.0 * (name in groups.required) + 50 * preference


class InGroup(Check):
    cause, curable, fixed = "node-group", False, True

    def __init__(self, plugin: NodeGroup, queue: str, source: str, groups: NodeGroups) -> None:
        self._plugin, self._queue, self._source, self._groups = plugin, queue, source, groups
        allowed, domains = plugin.settings.open_to(groups), plugin.domains
        by_group = np.array([name in allowed for name in (*domains.names, None)])
        self._passing: Mask = by_group[domains.of_node]

    def passing(self) -> Mask:
        return self._passing

    def explain(self, task: Task, refused: Mask) -> Reason:
        groups, domains = self._groups, self._plugin.domains
        closed = np.unique(domains.of_node[refused & domains.labelled]).tolist()
        unlabelled = int(np.count_nonzero(refused & ~domains.labelled))
        has_strict = self._plugin.settings.has_strict
        return NodeGroupClosed(
            queue=self._queue,
            cause=_cause(groups),
            nodes=int(np.count_nonzero(refused)),
            allowed=tuple(sorted(groups.allowed)),
            inherited_from="" if self._source == self._queue else self._source,
            closed_groups=tuple(domains.names[number] for number in closed),
            unlabelled=unlabelled,
            can_be_lenient=groups.is_empty and bool(unlabelled) and has_strict,
        )


def _cause(groups: NodeGroups) -> Literal["no-affinity", "only-forbids", "other-groups"]:
    if groups.is_empty:
        return "no-affinity"
    return "other-groups" if groups.allowed else "only-forbids"
