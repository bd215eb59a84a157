"""Our extender's vote: it rejects a job that is over an accelerator cap, and never permits."""

from engine.accelerators.caps import CapAccounts
from engine.conf import PluginConf
from engine.cycle.jobs import Job
from engine.cycle.ledger import Ledger
from engine.cycle.plugin import ABSTAIN, REJECT, Plugin
from engine.cycle.vectors import Request
from engine.reasons import Reason


class Caps(Plugin):
    def __init__(self, ledger: Ledger, accounts: CapAccounts) -> None:
        super().__init__(ledger, PluginConf("extender"))
        self._accounts = accounts

    def enqueueable(self, job: Job, minimum: Request) -> int:
        return REJECT if self._accounts.check(job.group) else ABSTAIN

    def objections(self, job: Job, minimum: Request) -> list[Reason]:
        return list(self._accounts.check(job.group))

    def record(self, job: Job) -> None:
        self._accounts.record(job.group)
