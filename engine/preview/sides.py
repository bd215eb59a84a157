"""One side of a preview, and what is worked out about it."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from datetime import datetime
from functools import cached_property

from msgspec import structs

from engine.accelerators.convert import Converter
from engine.accelerators.inventory import take_inventory
from engine.accelerators.usage import DeviceUsage
from engine.findings.conf.file import conf_file_findings
from engine.findings.queues import setting_findings
from engine.findings.topology import topology_findings
from engine.model.inventory import Inventory
from engine.model.policy import Policy, queues_under
from engine.model.queue_tree import lineage
from engine.model.results import Finding
from engine.model.snapshot import PodGroup, Snapshot
from engine.preview.remarks import Remark, names_in, remarks_on
from engine.simulation.effects import BLOCKED
from engine.simulation.verdicts import decide
from engine.volcano.conf import parse_conf


class Side:
    def __init__(
        self,
        snapshot: Snapshot,
        policy: Policy,
        now: datetime,
        explain: Collection[str] | None = None,
    ) -> None:
        # While the scheduler is down nothing starts on either side, which would hide every effect.
        self.outage = snapshot.scheduler.outage
        running = structs.replace(snapshot.scheduler, outage=None)
        snapshot = structs.replace(snapshot, scheduler=running)
        self.snapshot, self.policy = snapshot, policy
        self.usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
        self.decisions = decide(
            snapshot, policy, now, explain=explain, live=False, usage=self.usage
        )
        self.queues = queues_under(snapshot.queues, policy)
        self.conf = parse_conf(policy.conf_text(snapshot), snapshot.scheduler.version)

    @cached_property
    def inventory(self) -> Inventory:
        return take_inventory(self.usage, self.policy)

    @cached_property
    def waiting(self) -> Mapping[str, list[PodGroup]]:
        """For each queue, the jobs that wait in it or below it."""
        groups = defaultdict(list)
        for group in self.snapshot.groups:
            if self.decisions.jobs[group.key].verdict in BLOCKED:
                for name in lineage(group.queue, self.queues):
                    groups[name].append(group)
        return groups

    def faults(self) -> list[Finding]:
        text = self.policy.conf_text(self.snapshot)
        return [
            *conf_file_findings(text, self.conf, self.snapshot.scheduler),
            *setting_findings(self.snapshot, self.policy, self.conf, self.decisions),
            *topology_findings(self.snapshot, self.conf, self.decisions),
        ]

    def remarks(self) -> list[Remark]:
        names = names_in(self.snapshot, self.policy)
        return remarks_on(self.policy, self.snapshot.queues, names, self.conf)
