"""Queue settings that cannot do what they promise."""

import math
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

from engine.findings.releases import stoppage_findings
from engine.model.policy import Policy, queues_under
from engine.model.queue_tree import ancestors, parent_of
from engine.model.reasons import QueueShare
from engine.model.results import Decisions, Finding, JobResult
from engine.model.snapshot import Node, Queue, Snapshot
from engine.text.amounts import amount_of, bare, humanise
from engine.text.phrases import counted, listed
from engine.volcano.conf import Conf
from engine.volcano.cycle.vectors import is_scheduled


def queue_findings(
    snapshot: Snapshot, policy: Policy, conf: Conf, decisions: Decisions
) -> Iterator[Finding]:
    yield from setting_findings(snapshot, policy, conf, decisions)
    waiting = [job for job in decisions.jobs.values() if job.verdict == "waits"]
    if conf.plugin("proportion"):
        yield from _small_shares(waiting)
    counting = [name for name in ("overcommit", "proportion") if conf.plugin(name)]
    if conf.plugin("capacity") and (conf.release.root_is_cluster or not conf.hierarchical):
        counting.append("capacity")
    if counting:
        nodes = [n for n in snapshot.nodes if n.ready or not conf.release.drops_unready_nodes]
        yield from _unusable_nodes(nodes, counting, hurts=bool(waiting))


def setting_findings(
    snapshot: Snapshot, policy: Policy, conf: Conf, decisions: Decisions
) -> Iterator[Finding]:
    """Those that need no job's reasons."""
    queues = queues_under(snapshot.queues, policy)
    if conf.hierarchical:
        yield from _broken_tree(queues, decisions)
    if conf.plugin("capacity") or conf.plugin("proportion"):
        yield from _guarantees(queues, snapshot.nodes, hierarchical=conf.hierarchical)
    yield from stoppage_findings(snapshot, queues, conf)
    yield from _ignored_names(queues)


def _ignored_names(queues: Mapping[str, Queue]) -> Iterator[Finding]:
    for queue in queues.values():
        typed = {*queue.capability, *queue.deserved, *queue.guarantee}
        if names := sorted(name for name in typed if not is_scheduled(name)):
            yield Finding(
                code="queue-name-ignored",
                title="A queue's limit is ignored",
                message=f"Volcano ignores {listed(names)} in the limits of queue {queue.name}.",
                remedy="Name each resource as pods request it: in full, and with no prefix.",
                queues=(queue.name,),
                evidence={"names": names},
            )


def _broken_tree(queues: Mapping[str, Queue], decisions: Decisions) -> Iterator[Finding]:
    parents = {parent_of(queue) for queue in queues.values() if queue.name != "root"}
    parents &= queues.keys()
    if inside := sorted(key for key, job in decisions.jobs.items() if job.queue in parents):
        names = sorted({decisions.jobs[key].queue for key in inside})
        yield Finding(
            code="job-in-parent-queue",
            title="A job in a parent queue stops scheduling",
            severity="error",
            message="Nothing is scheduled in any queue: hierarchical capacity gives up while a "
            f"queue with children holds a job, even a finished one. In {listed(names)}: "
            f"{listed([decisions.name_of(key) for key in inside], most=3)}.",
            remedy="Delete those jobs, and submit them again to a queue without children.",
            jobs=tuple(inside),
            queues=tuple(names),
            evidence={"jobs": len(inside)},
        )
    for queue in queues.values():
        if queue.parent not in ("", "root", *queues):
            problem = f"has the parent {queue.parent}, which does not exist"
        elif queue in (above := ancestors(queue, queues)) and queue.name == min(
            other.name for other in above
        ):
            problem = "is its own ancestor"
        else:
            continue
        yield Finding(
            code="queue-tree-broken",
            title="The queue tree is broken",
            severity="error",
            message=f"Nothing is scheduled in any queue: queue {queue.name} {problem}.",
            remedy="Give it a parent that leads to root.",
            queues=(queue.name,),
            evidence={"parent": queue.parent},
        )


def _small_shares(waiting: Sequence[JobResult]) -> Iterator[Finding]:
    by_queue: dict[str, list[JobResult]] = {}
    for job in waiting:
        if not job.can_never_run:
            by_queue.setdefault(job.queue, []).append(job)
    for queue, jobs in sorted(by_queue.items()):
        misses = []
        for job in jobs:
            shares = (reason for reason in job.reasons if isinstance(reason, QueueShare))
            miss = next((share for share in shares if share.requested > share.limit), None)
            if miss is None:
                break
            misses.append(miss)
        else:
            least = min(misses, key=lambda miss: (miss.resource, miss.requested))
            yield Finding(
                code="share-too-small",
                title="A queue's share is too small for its jobs",
                message=f"Queue {queue} has a deserved share of "
                f"{humanise(least.resource, least.limit)}, "
                f"and its smallest waiting job needs {humanise(least.resource, least.requested)}. "
                "Proportion places nothing beyond a share, even on free nodes.",
                remedy="Raise the queue's weight, guarantee or capability, or use the capacity "
                "plugin, which lets a queue borrow.",
                jobs=tuple(sorted(job.key for job in jobs)),
                queues=(queue,),
                evidence={
                    "resource": least.resource,
                    "share": least.limit,
                    "requested": least.requested,
                },
            )


def _usable(node: Node) -> bool:
    return node.ready and not node.cordoned


def _total(nodes: Sequence[Node], name: str) -> float:
    return math.fsum(node.allocatable.get(name, 0) for node in nodes)


def _guarantees(
    queues: Mapping[str, Queue], nodes: Sequence[Node], *, hierarchical: bool
) -> Iterator[Finding]:
    sums: dict[tuple[str, str], Fraction] = {}
    members: dict[tuple[str, str], list[str]] = {}
    for queue in queues.values():
        if hierarchical and queue.name == "root":
            continue
        parent = parent_of(queue) if hierarchical else "root"
        for name, amount in sorted(queue.guarantee.items()):
            if amount > 0:
                sums[parent, name] = sums.get((parent, name), 0) + amount
                members.setdefault((parent, name), []).append(queue.name)
            most = queue.capability.get(name, amount)
            if amount > most and (most > 0 or name not in ("cpu", "memory")):
                yield _unkeepable([queue.name], name, amount, float(most), "its capability is")
    usable = list(filter(_usable, nodes))
    for (parent, name), amount in sorted(sums.items()):
        names = members[parent, name]
        if parent == "root" and nodes and amount > (room := _total(usable, name)) * (1 + 1e-9):
            yield _unkeepable(names, name, amount, room, "the nodes that can take pods have")
        elif parent in queues and amount > (most := queues[parent].capability.get(name) or amount):
            yield _unkeepable(names, name, amount, float(most), f"the capability of {parent} is")


def _unkeepable(queues: list[str], name: str, amount: Fraction, room: float, whose: str) -> Finding:
    return Finding(
        code="guarantee-cannot-be-kept",
        title="Guarantees cannot be kept",
        message=f"The guarantees of {listed(queues, most=5)} come to "
        f"{amount_of(name, float(amount), slices=True)}, but {whose} {bare(name, room)}. "
        "Volcano still holds the whole amount back from the other queues.",
        remedy="Lower the guarantees, or provide what they promise.",
        queues=tuple(queues),
        evidence={"resource": name, "guaranteed": float(amount), "available": room},
    )


def _unusable_nodes(nodes: Sequence[Node], plugins: list[str], *, hurts: bool) -> Iterator[Finding]:
    unusable = sorted((node for node in nodes if not _usable(node)), key=lambda node: node.name)
    names = {name for node in unusable for name in node.allocatable}
    lost = {
        name: amount
        for name in sorted(names)
        if (name in ("cpu", "memory") or "/" in name) and (amount := _total(unusable, name))
    }
    if lost:
        yield Finding(
            code="unusable-nodes-counted",
            title="Limits count unusable nodes",
            severity="warning" if hurts else "info",
            message=f"The cluster's total, from which {listed(plugins)} set limits, includes "
            f"{listed([amount_of(name, amount, slices=True) for name, amount in lost.items()])} on "
            f"{counted(len(unusable), 'cordoned or not ready node')} "
            f"({listed([node.name for node in unusable], most=3)}). "
            "Jobs can be admitted for resources that no pod can use.",
            remedy="Bring the nodes back, or delete their Node objects.",
            evidence={"nodes": [node.name for node in unusable], "resources": lost},
        )
