"""All that Queuewarden says of a cluster under a policy."""

from datetime import datetime

from msgspec import Struct, structs

from engine.accelerators.convert import Converter
from engine.accelerators.inventory import take_inventory
from engine.accelerators.jobs import JobDevices
from engine.accelerators.usage import DeviceUsage
from engine.findings import find
from engine.model.inventory import Inventory
from engine.model.pods import Pod
from engine.model.policy import Policy
from engine.model.reasons import NoPodGroup
from engine.model.results import Decisions, Finding, JobResult
from engine.model.snapshot import Snapshot
from engine.simulation.preemptors import is_small
from engine.simulation.verdicts import decide, decide_with_cycles
from engine.volcano.doubts.conditions import add_contradictions
from engine.volcano.extender import reach_of


class Evaluation(Struct, frozen=True):
    decisions: Decisions
    inventory: Inventory
    findings: tuple[Finding, ...]  # the most severe first


def evaluate(
    snapshot: Snapshot,
    policy: Policy,
    now: datetime,
    usage: DeviceUsage | None = None,
    *,
    lives_on: bool = False,
) -> Evaluation:
    """The way into the engine. Each step reads what those before it worked out.

    A process that `lives_on` has the cycles' memory freed at once. A command leaves it to its exit.
    """
    usage = usage or DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    decisions, cycles = decide_with_cycles(snapshot, policy, now, usage=usage)
    if lives_on:
        cycles.close()
    add_contradictions(snapshot, decisions)
    JobDevices(usage).add_models(decisions.jobs)
    inventory = take_inventory(usage, policy, reach_of(snapshot.scheduler))
    findings = find(usage, policy, now, decisions)
    return Evaluation(decisions, inventory, findings)


def in_full(
    snapshot: Snapshot, policy: Policy, now: datetime, decisions: Decisions, job: str | Pod
) -> JobResult:
    """One job, by its key, with no short cut; or the answer for a pod that Volcano ignores."""
    if isinstance(job, Pod):
        return _without_podgroup(job)
    result = decisions.jobs[job]
    reasons = (*result.reasons, *(result.live.reasons if result.live else ()))
    cut = any(getattr(r, "more_holders", 0) or getattr(r, "more_shielded", 0) for r in reasons)
    preempts = "preempts" in (result.verdict, result.leading_verdict)
    # On a small cluster every preemptor has been followed.
    if not cut and (not preempts or is_small(snapshot)):
        return result
    full = decide(snapshot, policy, now, explain={job}, in_full=True).jobs[job]
    left = (doubt for doubt in result.doubts if doubt.cause != "contested")
    doubts = (*left, *full.doubts) if full.verdict != result.verdict else left
    return structs.replace(
        result,
        verdict=full.verdict,
        reasons=full.reasons,
        live=full.live,
        doubts=tuple(dict.fromkeys(doubts)),
    )


def _without_podgroup(pod: Pod) -> JobResult:
    return JobResult(
        key=pod.key,
        uid=pod.uid,
        name=pod.name,
        owner_kind="Pod",
        queue="",
        created=pod.created,
        priority=pod.priority or 0,
        min_member=1,
        pods=1,
        verdict="held",
        hidden=False,
        admitted=False,
        reasons=(NoPodGroup(group=pod.group),),
        volcano_message=pod.message,
    )
