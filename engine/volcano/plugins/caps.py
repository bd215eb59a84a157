"""Our extender: it rejects a job over a cap, and keeps pods off models whose cap is full."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from engine.accelerators.caps import CapAccounts
from engine.accelerators.convert import Share
from engine.accelerators.model_accounts import ModelAccounts
from engine.accelerators.model_books import Cap
from engine.model.pods import Pod
from engine.model.reach import Placement
from engine.model.reasons import Reason
from engine.model.snapshot import PodGroup
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.jobs import Job, Status, Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.plugin import ABSTAIN, REJECT, Plugin
from engine.volcano.cycle.predicates.plugin import Check, Constraints, FilterPlugin
from engine.volcano.cycle.vectors import Indexes, Mask, Request


class Caps(Plugin):
    """The vote on admission. It never permits."""

    def __init__(self, ledger: Ledger, kinds: CapAccounts, models: ModelAccounts) -> None:
        super().__init__(ledger, PluginConf("extender"))
        self._kinds, self._models = kinds, models

    def enqueueable(self, job: Job, minimum: Request) -> int:
        over = self._kinds.exceeded(job.group) or self._models.check(job.group)
        return REJECT if over else ABSTAIN

    def objections(self, job: Job, minimum: Request) -> list[Reason]:
        group, models = job.group, self._models
        return [
            *self._kinds.check(group),
            *(models.not_admitted(group, refusal) for refusal in models.check(group)),
        ]

    def record(self, job: Job) -> None:
        self._kinds.record(job.group)
        self._models.record(job.group)


class FullModels(FilterPlugin):
    """The answer on each node."""

    def __init__(self, ledger: Ledger, accounts: ModelAccounts, placement: Placement) -> None:
        self.accounts, self._placement = accounts, placement
        usage = accounts.usage
        self._converter, self._classes = usage.converter, list(usage.offers.nodes)
        numbers = {node_class: number for number, node_class in enumerate(self._classes)}
        self.class_of_node: Indexes = np.array(
            [numbers[usage.classes[node.name]] for node in ledger.nodes.nodes], dtype=np.intp
        )
        self._groups = {
            (job.group.namespace, job.group.name): job.group
            for job in ledger.active
            if job.queue.name in accounts.caps.over
        }
        self._constraints: dict[object, Constraints | None] = {}
        if placement.counted:
            ledger.listeners.append(self._follow)

    def _is_asked_about(self, pod: Pod) -> bool:
        converter = self._converter
        return converter.asks[pod.shape] and self._placement.covers(
            converter.device_names(pod.shape)
        )

    def _follow(self, task: Task, sign: int) -> None:
        # A victim has its devices until it has ended.
        if task.status in (Status.EVICTED, Status.RUNNING):
            return
        if task.job.queue.name in self.accounts.caps.over and self._is_asked_about(task.pod):
            node = self._classes[self.class_of_node[task.node]]
            share = self._converter.shares[task.pod.shape, node]
            self.accounts.place(task.job.group, share.models, sign)

    def constraints(self, pod: Pod) -> Constraints | None:
        group = self._groups.get((pod.namespace, pod.group))
        if group is None or not self._is_asked_about(pod):
            return None
        shares = tuple([self._converter.shares[pod.shape, node] for node in self._classes])
        if (key := (group.key, shares)) not in self._constraints:
            on = self.accounts.caps.on
            capped = any(on[group.queue, model] for share in shares for model in share.models)
            check = UnderCaps(self, group, shares)
            self._constraints[key] = Constraints((check,)) if capped else None
        return self._constraints[key]


class UnderCaps(Check):
    cause, curable = "model-cap", False

    def __init__(self, plugin: FullModels, group: PodGroup, shares: Sequence[Share]) -> None:
        """`shares` has the pod's devices on each class of node."""
        self._plugin, self._group, self._shares = plugin, group, shares
        self._books = plugin.accounts.books
        self._known: tuple[int, Mask] | None = None

    def _full(self, share: Share) -> list[Cap]:
        return self._books.full(self._group.key, self._group.queue, share.models)

    def passing(self) -> Mask:
        if self._known is None or self._known[0] != self._books.edition:
            passes = {share: not self._full(share) for share in set(self._shares)}
            by_class = np.array([passes[share] for share in self._shares], dtype=np.bool_)
            self._known = self._books.edition, by_class[self._plugin.class_of_node]
        return self._known[1]

    def explain(self, task: Task, refused: Mask) -> Reason:
        job, plugin = task.job, self._plugin
        alike = sum(other.demand is task.demand for other in job.schedulable_tasks())
        pods = max(1, min(alike, job.group.min_member - job.ready - job.pipelined))
        rest: dict[Cap, Fraction] = {}
        for number in np.unique(plugin.class_of_node[refused]).tolist():
            share = self._shares[number]
            charges = self._books.caps.charges(self._group.queue, share.models)
            for cap in self._full(share):
                rest[cap] = min(pods * charges[cap], rest.get(cap, pods * charges[cap]))
        return plugin.accounts.kept_off(self._group, rest, int(np.count_nonzero(refused)))
