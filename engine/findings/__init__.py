"""What is wrong with a cluster as a whole."""

from datetime import datetime

from engine.conf import parse_conf
from engine.findings.arguments import conf_file_findings
from engine.findings.queues import queue_findings
from engine.findings.reservations import reservation_findings
from engine.findings.tiers import tier_findings
from engine.policy import Policy
from engine.results import Decisions, Finding
from engine.snapshot import Snapshot


def find(
    snapshot: Snapshot, policy: Policy, now: datetime, decisions: Decisions
) -> tuple[Finding, ...]:
    """`decisions` must carry the reasons of all jobs."""
    text = policy.conf_text(snapshot)
    conf = parse_conf(text)
    return (
        *conf_file_findings(text, conf),
        *tier_findings(text, conf, decisions),
        *queue_findings(snapshot, policy, conf, decisions),
        *reservation_findings(snapshot, policy, now, decisions),
    )
