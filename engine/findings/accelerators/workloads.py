"""Jobs whose devices are not what their owners, a cap or Ray take them for."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from engine.accelerators.caps import caps_over
from engine.accelerators.devices import by_kind, number
from engine.accelerators.eligibility import NodeChoice
from engine.accelerators.nodes import NodeClass
from engine.accelerators.ray.totals import ray_totals
from engine.accelerators.usage import DeviceUsage
from engine.model.pods import PodShape
from engine.model.policy import Policy, queues_under
from engine.model.results import Finding
from engine.model.snapshot import PodGroup
from engine.text import counted


def slices_for_cards(usage: DeviceUsage) -> Iterator[Finding]:
    """A container asks for more of a name than any node has cards, though one has the slices."""
    nodes = set(usage.classes.values())
    sliced = {name for node in nodes for name in node.capacity if _is_sliced(node, name)}
    if not sliced:
        return
    keys = {group.key for group in usage.snapshot.groups}
    waiting: dict[PodShape, set[str]] = defaultdict(set)
    for pod in usage.device_pods:
        if not pod.node and pod.phase == "Pending" and pod.job_key in keys:
            waiting[pod.shape].add(pod.job_key)
    for group in usage.snapshot.groups:
        if group.phase in ("", "Pending", "Inqueue") and not usage.pods_of(group):
            for template in usage.templates(group):
                waiting[template.pod.shape].add(group.key)
    asking: dict[tuple[str, int], set[str]] = defaultdict(set)
    for shape, jobs in waiting.items():
        for container in shape.containers:
            for name in sliced & container.requests.keys():
                asking[name, math.ceil(container.requests[name])] |= jobs
    for (name, count), jobs in sorted(asking.items()):
        offers = [(_cards(n, name), n.capacity[name]) for n in nodes if n.capacity.get(name)]
        cards = max(cards for cards, _ in offers)
        slices = max(slices for _, slices in offers)
        if 0 < cards < count <= slices:
            who = _who(group for group in usage.snapshot.groups if group.key in jobs)
            yield Finding(
                code="slices-for-cards",
                title="A pod asks for more cards than a node has",
                message=f"A container of {who} asks for {count} of {name}. A node offers "
                f"{slices}, but they are slices of cards, and no node has more than {cards} "
                f"cards. It can never have {count} cards: a plugin that puts each slice on a "
                "different card leaves it waiting.",
                remedy=f"Ask for at most {cards} of {name}. Memory and cores apply to each card.",
                jobs=tuple(sorted(jobs)),
                evidence={
                    "name": name,
                    "requested": count,
                    "cards": cards,
                    "slices": number(slices),
                },
            )


def _cards(node: NodeClass, name: str) -> int:
    families = node.uses({name: node.capacity[name]})
    return sum(math.ceil(node.owned[family].low) for family in families)


def _is_sliced(node: NodeClass, name: str) -> bool:
    counted = any(row.role == "count" for row in node.rows(name)[:1])
    return counted and _cards(node, name) < node.capacity[name]


def unknown_under_cap(usage: DeviceUsage, policy: Policy) -> Iterator[Finding]:
    if not any(override.accelerator_caps for override in policy.queues.values()):
        return
    caps = caps_over(policy, queues_under(usage.snapshot.queues, policy))
    amounts = [
        *((group, usage.sums[tuple(shares)]) for group, shares in usage.holders),
        *usage.reservations,
        *(
            (group, usage.unheld_minimum(group))
            for group in usage.snapshot.groups
            if group.awaits_admission and group.min_resources and caps.get(group.queue)
        ),
    ]
    unknown: dict[tuple[str, str], set[str]] = defaultdict(set)
    for group, devices in amounts:
        for queue, kind in caps.get(group.queue, ()):
            if any(family.kind == kind and not a.known for family, a in devices.items()):
                unknown[queue, kind].add(group.key)
    for (queue, kind), jobs in sorted(unknown.items()):
        who = _who(group for group in usage.snapshot.groups if group.key in jobs)
        yield Finding(
            code="unknown-amount-under-cap",
            title="A cap cannot count a job",
            message=f"The number of {kind} devices of {who} is unknown. The cap of queue {queue} "
            "does not hold such a job, and counts only the least that it can have.",
            remedy="Give the mapping rows a plain number of units per device, or ask for the "
            "devices under a name that has one.",
            jobs=tuple(sorted(jobs)),
            queues=(queue,),
            evidence={"kind": kind, "job_count": len(jobs)},
        )


def kind_left_open(usage: DeviceUsage, policy: Policy) -> Iterator[Finding]:
    """A cap on a kind that depends on the node cannot hold a job that may use other nodes too."""
    capped = {kind for override in policy.queues.values() for kind in override.accelerator_caps}
    if not capped:
        return
    table = usage.converter.table
    by_node = {
        row.kind
        for row in table.rows
        if row.when and row.kind in capped
        if any(other.kind != row.kind for other in table.matches(row.pattern) if other.kind)
    }
    caps = caps_over(policy, queues_under(usage.snapshot.queues, policy)) if by_node else {}
    open_jobs: dict[tuple[str, str], list[PodGroup]] = defaultdict(list)
    for group in usage.snapshot.groups:
        if caps.get(group.queue) and group.phase in ("", "Pending", "Inqueue"):
            uncounted = _possible_kinds(usage, group) - by_kind(usage.unheld_minimum(group)).keys()
            for queue, kind in caps[group.queue]:
                if kind in uncounted & by_node:
                    open_jobs[queue, kind].append(group)
    for (queue, kind), groups in sorted(open_jobs.items()):
        yield Finding(
            code="unknown-amount-under-cap",
            title="A cap cannot count a job",
            message=f"The cap of queue {queue} on {kind} does not hold {_who(groups)}. Whether a "
            f"device is of kind {kind} depends on the node, and such a job can use other nodes "
            "too. It counts once it is placed, and may then pass the cap.",
            remedy="Give the job a node selector that allows only nodes of one kind.",
            jobs=tuple(sorted(group.key for group in groups)),
            queues=(queue,),
            evidence={"kind": kind, "job_count": len(groups)},
        )


def _possible_kinds(usage: DeviceUsage, group: PodGroup) -> set[str]:
    minimum = group.min_resources or {}
    choices: set[NodeChoice | None] = set(map(NodeChoice.of, usage.device_shapes(group)))
    nodes = (
        node
        for choice in choices or [None]
        for node in usage.offers.possible_classes(minimum, choice)
    )
    return {family.kind for node in nodes for family in node.uses(minimum)}


def _who(groups: Iterable[PodGroup]) -> str:
    first, *others = sorted(group.known_key for group in groups)
    return f"{first} and {counted(len(others), 'other job')}" if others else first


def ray_parameters(usage: DeviceUsage) -> Iterator[Finding]:
    ended = {
        (w.kind, w.namespace, w.name) for w in usage.snapshot.workloads if w.state == "finished"
    }
    for ray in ray_totals(usage):
        if (ray.kind, ray.namespace, ray.name) in ended:
            continue
        workload = f"{ray.kind} {ray.namespace}/{ray.name}"
        jobs = (ray.job,) if ray.job else ()
        for group in ray.groups:
            evidence = {"workload": workload, "group": group.name}
            if group.error:
                yield Finding(
                    code="ray-parameters-malformed",
                    title="Ray's start parameters are malformed",
                    message=f"In the group {group.name} of {workload}, {group.error}.",
                    remedy="Use either the group's field resources, with quantities, or the start "
                    "parameter, written like '{\"TPU\":4}' with the quotes and no backslashes.",
                    jobs=jobs,
                    evidence=evidence,
                )
            if group.missed and not group.own_command:
                yield Finding(
                    code="ray-misses-accelerator",
                    title="Ray misses an accelerator",
                    message=f"The group {group.name} of {workload} asks for "
                    f"{', '.join(group.missed)}, which KubeRay misses or miscounts. Ray and its "
                    "autoscaler will not be told the devices that these pods have.",
                    remedy=f"Add this to the group:\n{group.paste}",
                    jobs=jobs,
                    evidence={**evidence, "names": list(group.missed), "paste": group.paste},
                )
