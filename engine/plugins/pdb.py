"""Pod disruption budgets limit the victims."""

from collections import defaultdict
from collections.abc import Sequence

from engine.conf import PluginConf
from engine.cycle.candidates import Candidates
from engine.cycle.jobs import Task
from engine.cycle.ledger import Ledger
from engine.cycle.plugin import Plugin
from engine.cycle.vectors import Mask
from engine.pods import Pod
from engine.selectors import selects
from engine.snapshot import Budget


class Pdb(Plugin):
    obstacle = "pdb"

    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        super().__init__(ledger, conf)
        self._budgets: defaultdict[str, list[Budget]] = defaultdict(list)
        for budget in ledger.snapshot.budgets:
            if budget.selector:
                self._budgets[budget.namespace].append(budget)

    def _covering(self, pod: Pod) -> list[Budget]:
        return [
            budget
            for budget in self._budgets.get(pod.namespace, ())
            if selects(budget.selector, pod.labels) and pod.name not in budget.disrupted_pods
        ]

    def preemptable(self, claimant: Task, candidates: Sequence[Task]) -> list[Task]:
        left: dict[Budget, int] = {}
        victims = []
        for task in candidates:
            if not task.pod.labels:  # Volcano passes over such a pod, and so never takes it
                continue
            budgets = self._covering(task.pod)
            for budget in budgets:
                left[budget] = left.get(budget, budget.disruptions_allowed) - 1
            if all(left[budget] >= 0 for budget in budgets):
                victims.append(task)
        return victims

    reclaimable = preemptable

    def may_give_up(self, claimant: Task, candidates: Candidates) -> Mask:
        return candidates.column("within-budget", lambda t: bool(self.preemptable(claimant, [t])))
