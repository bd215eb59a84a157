"""What is wrong with a cluster as a whole."""

from datetime import datetime

from engine.accelerators.usage import DeviceUsage
from engine.findings import accelerators
from engine.findings.conf.extender import extender_findings
from engine.findings.conf.file import conf_file_findings
from engine.findings.conf.tiers import tier_findings
from engine.findings.loops import EVICTION_LOOP, loop_findings, seen_loop
from engine.findings.placement import placement_findings
from engine.findings.queues import queue_findings
from engine.findings.releases import release_findings
from engine.findings.relevance import bearing_on
from engine.findings.reservations import reservation_findings
from engine.findings.scheduler import (
    ignored_pod_findings,
    ignored_pods,
    scheduler_findings,
)
from engine.findings.topology import topology_findings
from engine.model.policy import Policy
from engine.model.results import SEVERITIES, Decisions, Finding
from engine.model.snapshot import Snapshot
from engine.volcano.conf import Conf, parse_conf

__all__ = ["EVICTION_LOOP", "bearing_on", "find", "ignored_pods", "seen_loop"]


def find(
    usage: DeviceUsage, policy: Policy, now: datetime, decisions: Decisions
) -> tuple[Finding, ...]:
    """`decisions` must carry the reasons of all jobs. The most severe finding comes first."""
    snapshot = usage.snapshot
    conf = parse_conf(policy.conf_text(snapshot), snapshot.scheduler.version)
    found = (
        *snapshot.findings,
        *release_findings(snapshot.scheduler),
        *scheduler_findings(snapshot, conf, decisions),
        *ignored_pod_findings(snapshot, now.timestamp()),
        *setup_findings(snapshot, policy, conf, now, decisions),
        *loop_findings(decisions),
        *placement_findings(snapshot, policy, conf, decisions),
        *topology_findings(snapshot, conf, decisions),
        *accelerators.find(usage, policy),
    )
    return tuple(sorted(found, key=lambda f: (SEVERITIES.index(f.severity), f.code, f.message)))


def setup_findings(
    snapshot: Snapshot, policy: Policy, conf: Conf, now: datetime, decisions: Decisions
) -> tuple[Finding, ...]:
    """Those on the conf, the queues and idle reservations."""
    text = policy.conf_text(snapshot)
    return (
        *conf_file_findings(text, conf, snapshot.scheduler),
        *tier_findings(text, conf, decisions),
        *extender_findings(conf),
        *queue_findings(snapshot, policy, conf, decisions),
        *reservation_findings(snapshot, policy, now, decisions),
    )
