"""All that Queuewarden says of a cluster under a policy."""

from datetime import datetime

from msgspec import Struct

from engine import findings
from engine.accelerators import findings as accelerator_findings
from engine.accelerators.convert import Converter
from engine.accelerators.inventory import take_inventory
from engine.accelerators.stock import Inventory
from engine.conf import parse_conf
from engine.decide import decide
from engine.policy import Policy
from engine.results import SEVERITIES, Decisions, Finding
from engine.snapshot import Snapshot
from engine.unmodelled.older import release_findings


class Evaluation(Struct, frozen=True):
    decisions: Decisions
    inventory: Inventory
    findings: tuple[Finding, ...]  # the most severe first


def evaluate(snapshot: Snapshot, policy: Policy, now: datetime) -> Evaluation:
    converter = Converter(policy.accelerator_mappings)
    decisions = decide(snapshot, policy, now, converter=converter)
    found = (
        *snapshot.findings,
        *release_findings(snapshot.scheduler.version, parse_conf(snapshot.scheduler.conf)),
        *findings.find(snapshot, policy, now, decisions),
        *accelerator_findings.find(snapshot, policy, converter),
    )
    return Evaluation(
        decisions,
        take_inventory(snapshot, policy, converter),
        tuple(sorted(found, key=lambda f: (SEVERITIES.index(f.severity), f.code, f.message))),
    )
