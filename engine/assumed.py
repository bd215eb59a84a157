"""The second cycle's snapshot. Volcano's job controller creates pods only after admission."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, repeat

from msgspec import structs

from engine.cycle.jobs import Job, Status, Task
from engine.cycle.ledger import Ledger
from engine.cycle.phases import Ending
from engine.owners import Owners
from engine.pods import Container, Pod, PodShape
from engine.quantity import is_bytes
from engine.selectors import Toleration
from engine.snapshot import Snapshot

# No cluster holds more pods, so a larger job cannot start whatever the rest of them ask for.
_MAX_PODS = 150_000
_RESERVED_TAINTS = ("node.kubernetes.io/", "node-role.kubernetes.io/")
SPLIT_NOTE = "Its pods are not known, so minResources was split evenly among its members."


def awaiting_pods(ledger: Ledger, endings: Mapping[Job, Ending], owners: Owners) -> list[Job]:
    """The jobs that were admitted in this cycle, and whose owner will now create pods."""
    return [
        job
        for job in ledger.active
        if not job.tasks
        and endings[job].verdict == "waits"
        and owners.state(job.group) in ("active", "unknown")
    ]


def is_split(job: Job, owners: Owners) -> bool:
    workload = owners.workload(job.group)
    return not (workload and workload.templates)


def assumed_pods(ledger: Ledger, job: Job, owners: Owners) -> Iterator[Pod]:
    group, workload = job.group, owners.workload(job.group)
    if workload and workload.templates:
        prototypes = [(t.pod, range(min(t.replicas, _MAX_PODS))) for t in workload.templates]
        pods = ((pod, number) for pod, numbers in prototypes for number in numbers)
    else:
        pods = ((pod, number) for number, pod in enumerate(_split(ledger, job)))
    for pod, number in pods:
        name = f"{pod.name}-{number}"
        yield structs.replace(
            pod,
            namespace=group.namespace,
            name=name,
            uid=f"{group.uid}/{name}",
            group=group.name,
            created=group.created,
            scheduler=ledger.snapshot.scheduler.names[0],
        )


def _split(ledger: Ledger, job: Job) -> Iterator[Pod]:
    group = job.group
    members = min(max(1, group.min_member), _MAX_PODS)
    amounts = {
        name: amount
        for name, amount in (group.min_resources or {}).items()
        if name in ledger.dims.index and name != "pods" and amount > 0
    }
    devices = [name for name in amounts if name != "cpu" and not is_bytes(name)]
    # A job that asks for devices is written to run on the nodes that have them.
    tolerations = {
        Toleration(taint.key, "Exists")
        for node in ledger.nodes.nodes
        for taint in node.taints
        if not taint.key.startswith(_RESERVED_TAINTS) and any(map(node.allocatable.get, devices))
    }
    priority_class = next(
        (pc for pc in ledger.snapshot.priority_classes if pc.name == group.priority_class), None
    )
    base = PodShape(
        tolerations=tuple(sorted(tolerations, key=lambda toleration: toleration.key)),
        never_preempts=bool(priority_class and priority_class.never_preempts),
    )
    minimums = sorted(group.min_task_member.items()) if job.has_role_minimums else []
    roles = chain(*(repeat(role, count) for role, count in minimums), repeat(""))
    shapes: dict[tuple[Fraction, ...], PodShape] = {}
    for number, role in zip(range(members), roles, strict=False):
        requests = {
            name: _part(amount, members, number, per_unit=1000 if name == "cpu" else 1)
            for name, amount in amounts.items()
        }
        shape = structs.replace(base, containers=(Container("main", requests),))
        yield Pod(
            group.namespace,
            f"{group.known_name}-member",
            shapes.setdefault(tuple(requests.values()), shape),
            role=role,
            priority=job.priority,
            priority_class=group.priority_class,
        )


def _part(amount: Fraction, members: int, number: int, *, per_unit: int) -> Fraction:
    """One member's part in whole units. The first members take what is left over."""
    each, left_over = divmod(-(-amount * per_unit // 1), members)
    return Fraction(each + (number < left_over), per_unit)


def next_snapshot(ledger: Ledger, endings: Mapping[Job, Ending], pods: Sequence[Pod]) -> Snapshot:
    """The cluster once the cycle's phases, binds and evictions are written, with more pods."""
    snapshot = ledger.snapshot
    claimants = {victim.claimant for victim in ledger.victims.values()}
    after = {id(task.pod): _after(ledger, task, claimants) for task in set(ledger.moved)}
    phases = {
        id(job.group): ending.phase
        for job, ending in endings.items()
        if ending.phase != job.group.phase
    }
    return structs.replace(
        snapshot,
        pods=(*(after.get(id(pod), pod) for pod in snapshot.pods), *pods),
        groups=tuple(
            structs.replace(group, phase=phases[id(group)]) if id(group) in phases else group
            for group in snapshot.groups
        ),
    )


def _after(ledger: Ledger, task: Task, claimants: set[Task]) -> Pod:
    if task.status is Status.EVICTED:
        return structs.replace(task.pod, deleting=True, preempted=True)
    if task.status is Status.BINDING:
        return structs.replace(task.pod, node=ledger.nodes.nodes[task.node].name)
    if task in claimants:
        return structs.replace(task.pod, nominated_node=ledger.nodes.nodes[task.node].name)
    return task.pod
