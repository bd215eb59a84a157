"""Totals that are worked out once for each result, so that no page has to count rows."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypedDict

from clusters.store.jobs import live_evictions, reason_codes
from clusters.store.waits import Waits
from engine.evaluation import Evaluation
from engine.model.inventory import Inventory
from engine.model.queue_tree import lineage
from engine.model.results import Decisions, Finding
from engine.model.snapshot import Queue, Snapshot


class Counts(TypedDict):
    jobs: int  # hidden ones apart, as in the next three
    verdicts: dict[str, int]  # the leading ones
    reasons: dict[str, int]  # the jobs that have each
    namespaces: list[str]
    uncertain: int
    hidden: int
    waits: Waits
    predictions_missed: int
    findings: dict[str, int]  # by severity
    evictions: int  # predicted for the cluster as it is set
    idle_devices: dict[str, float]  # by kind: reserved by admitted jobs, and held by no pod
    # By kind: pairs of a number of whole devices, and how many ready nodes have that many unused.
    free_blocks: dict[str, list[tuple[int, int]]]
    sharing: dict[str, float]  # summed over the nodes
    nodes: int
    pods: int
    queues: int


def count(
    snapshot: Snapshot,
    evaluation: Evaluation,
    findings: Sequence[Finding],
    missed: int,
    waits: Waits,
) -> Counts:
    decisions = evaluation.decisions
    shown = [job for job in decisions.jobs.values() if not job.hidden]
    return Counts(
        jobs=len(shown),
        verdicts=Counter(job.leading_verdict for job in shown),
        reasons=Counter(code for job in shown for code in reason_codes(job)),
        namespaces=sorted({job.key.partition("/")[0] for job in shown}),
        uncertain=sum(not job.certain for job in shown),
        hidden=len(decisions.jobs) - len(shown),
        waits=waits,
        predictions_missed=missed,
        findings=Counter(finding.severity for finding in findings),
        evictions=len(live_evictions(decisions)),
        idle_devices={kind: row.reserved for kind, row in evaluation.inventory.kinds.items()},
        free_blocks=_free_blocks(evaluation.inventory),
        sharing=_sharing(evaluation.inventory),
        nodes=len(snapshot.nodes),
        pods=len(snapshot.pods),
        queues=len(decisions.queues),
    )


def _free_blocks(inventory: Inventory) -> dict[str, list[tuple[int, int]]]:
    blocks: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for node in inventory.nodes:
        if node.state == "ready":
            for kind in {row.kind for row in node.devices}:
                free = sum(row.largest_free_block for row in node.devices if row.kind == kind)
                blocks[kind][int(free)] += 1
    return {kind: sorted(nodes.items()) for kind, nodes in sorted(blocks.items())}


def _sharing(inventory: Inventory) -> dict[str, float]:
    return {
        "nodes": len(inventory.sharing),
        **{
            name: sum(getattr(node, name) for node in inventory.sharing)
            for name in ("devices", "free", "shareable", "closed")
        },
    }


def verdicts_by_queue(decisions: Decisions) -> defaultdict[str, Counter[str]]:
    verdicts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for job in decisions.jobs.values():
        if not job.hidden:
            verdicts[job.queue][job.leading_verdict] += 1
    return verdicts


def verdicts_with_children(
    own: Mapping[str, Counter[str]], decisions: Decisions
) -> defaultdict[str, Counter[str]]:
    tree = {name: Queue(name, parent=queue.parent) for name, queue in decisions.queues.items()}
    verdicts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, counted in own.items():
        for above in lineage(name, tree):
            verdicts[above].update(counted)
    return verdicts
