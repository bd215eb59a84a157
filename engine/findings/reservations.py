"""Admitted jobs that reserve resources and will not use them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal

from msgspec import Struct

from engine.model.idle import is_idle
from engine.model.owners import Owners
from engine.model.pods import Pod
from engine.model.policy import Policy
from engine.model.quantity import Resources
from engine.model.reasons import NoPods
from engine.model.requests import total_request
from engine.model.results import Decisions, Finding, JobResult
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import OwnerState
from engine.simulation.effects import BLOCKED, STARTING
from engine.simulation.removal import after_end_of
from engine.simulation.verdicts import decide
from engine.text.amounts import amount_of
from engine.text.phrases import counted, listed
from engine.volcano.cycle.vectors import Dimensions

Cause = Literal[
    "finished", "pods-left", "suspended", "gone", "other-scheduler", "never-fits", "stuck"
]

# For one job, and for several.
_CAUSES: dict[Cause, tuple[str, str]] = {
    "finished": ("has finished", "have finished"),
    "pods-left": ("has finished and left pods running", "have finished and left pods running"),
    "suspended": ("is suspended", "are suspended"),
    "gone": ("has lost its owner", "have lost their owners"),
    "other-scheduler": ("sends its pods to another scheduler", "use another scheduler"),
    "never-fits": ("can never run", "can never run"),
    "stuck": ("has had no pods for five minutes", "have had no pods for five minutes"),
}
_NAMED = 3  # jobs in a sentence; the finding's `jobs` and evidence have them all


class IdleReservation(Struct, frozen=True):
    group: PodGroup
    cause: Cause
    resources: Resources


def idle_reservations(
    snapshot: Snapshot, now: datetime, decisions: Decisions
) -> list[IdleReservation]:
    owners = Owners(snapshot)
    found = [*_without_pods(snapshot, owners, now, decisions), *_left_running(snapshot, owners)]
    return sorted(found, key=lambda reservation: reservation.group.key)


def _without_pods(
    snapshot: Snapshot, owners: Owners, now: datetime, decisions: Decisions
) -> list[IdleReservation]:
    idle = [
        IdleReservation(group, cause, group.min_resources)
        for group in snapshot.groups
        if group.phase == "Inqueue"
        and group.min_resources
        and (cause := _cause(decisions.jobs[group.key], group, owners.state(group), snapshot, now))
    ]
    if not idle:
        return []
    names = {reservation.group.name for reservation in idle}
    placed = {(p.namespace, p.group) for p in snapshot.pods if p.group in names and p.holds_room}
    return [r for r in idle if (r.group.namespace, r.group.name) not in placed]


def _left_running(snapshot: Snapshot, owners: Owners) -> list[IdleReservation]:
    """A RayJob keeps its cluster when it ends, unless it sets shutdownAfterJobFinishes."""
    if not any(workload.state == "finished" for workload in snapshot.workloads):
        return []
    ended = {(g.namespace, g.name): g for g in snapshot.groups if owners.finished(g)}
    held: defaultdict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in snapshot.pods:
        if (key := (pod.namespace, pod.group)) in ended and pod.holds_room and not pod.deleting:
            held[key].append(pod)
    return [
        IdleReservation(ended[key], "pods-left", total_request(pods)) for key, pods in held.items()
    ]


def _cause(
    job: JobResult, group: PodGroup, owner: OwnerState, snapshot: Snapshot, now: datetime
) -> Cause | None:
    if any(isinstance(r, NoPods) and r.owner_state == "other-scheduler" for r in job.reasons):
        return "other-scheduler"
    if is_idle(group, owner, snapshot, now.timestamp()):
        return "stuck" if owner in ("active", "unknown") else owner
    return "never-fits" if job.can_never_run and not group.from_manifest else None


def reservation_findings(
    snapshot: Snapshot, policy: Policy, now: datetime, decisions: Decisions
) -> Iterator[Finding]:
    idle = idle_reservations(snapshot, now, decisions)
    if not idle:
        return
    keys = tuple(reservation.group.key for reservation in idle)
    starts = _started_by_release(snapshot, policy, now, decisions, set(keys))
    total: dict[str, float] = {}
    for reservation in idle:
        for name, amount in _reserved(reservation).items():
            total[name] = total.get(name, 0) + amount

    def names(keys: Iterable[str]) -> str:
        return listed([decisions.name_of(key) for key in keys], _NAMED)

    amounts = listed([amount_of(name, amount) for name, amount in sorted(total.items())])
    verb = "reserves" if len(idle) == 1 else "reserve"
    sentences = [f"{counted(len(idle), 'idle job')} {verb} {amounts or 'resources'}."]
    for cause, wording in _CAUSES.items():
        if jobs := [r.group.key for r in idle if r.cause == cause]:
            sentences.append(f"{names(jobs)} {wording[len(jobs) > 1]}.")
    sentences.append(f"Releasing that starts {names(starts) or 'no other job now'}.")
    yield Finding(
        code="idle-reservation",
        title="Reserved and not used",
        message=" ".join(sentences),
        remedy="Delete each job's top owner, or the PodGroup and its pods if it has none. Ask its "
        "user first unless it has finished. Suspending the owner may leave the reservation.",
        jobs=keys,
        queues=tuple(sorted({reservation.group.queue for reservation in idle})),
        evidence={
            "reservations": [
                {"job": r.group.key, "cause": r.cause, "resources": _reserved(r)} for r in idle
            ],
            "starts": starts,
        },
    )


def _started_by_release(
    snapshot: Snapshot, policy: Policy, now: datetime, decisions: Decisions, keys: set[str]
) -> list[str]:
    """In the cluster as it is set, whatever a policy that is not applied would allow."""
    blocked = [
        key
        for key, job in decisions.jobs.items()
        if job.leading_verdict in BLOCKED and key not in keys
    ]
    if not blocked:
        return []
    jobs = decide(after_end_of(snapshot, keys), policy, now, explain=()).jobs
    return [key for key in blocked if jobs[key].leading_verdict in STARTING]


def _reserved(reservation: IdleReservation) -> dict[str, float]:
    dims = Dimensions(reservation.resources)
    return dims.named(dims.dense(dims.sparse(reservation.resources)))
