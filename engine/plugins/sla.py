"""A job that has waited its time goes first, and passes the later tiers."""

import math
import re

from engine.conf import PluginConf
from engine.cycle.jobs import Job
from engine.cycle.ledger import Ledger
from engine.cycle.plugin import ABSTAIN, PERMIT, Plugin
from engine.cycle.vectors import Request

_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_DURATION = re.compile(rf"\+?(?:{_PART.pattern})+")


def duration_seconds(text: str) -> float:
    """A Go duration such as `1h30m`; 0 if it is none, or not positive."""
    if not _DURATION.fullmatch(text):
        return 0.0
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))


class Sla(Plugin):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        super().__init__(ledger, conf)
        self._default = duration_seconds(conf.arguments.text("sla-waiting-time")) or math.inf

    def job_rank(self, job: Job) -> float:
        """When the job is due."""
        own = filter(None, map(duration_seconds, job.group.sla_waiting_times))
        return job.group.created + next(own, self._default)

    def pipelined(self, job: Job) -> int:
        return PERMIT if self.ledger.now >= self.job_rank(job) else ABSTAIN

    def enqueueable(self, job: Job, minimum: Request) -> int:
        return self.pipelined(job)
