"""A job's reasons at the end of the cycle: those noted on the way, and why it had no turn."""

from msgspec import structs

from engine.model.reasons import (
    ActionMissing,
    BackToPending,
    HierarchyBroken,
    NamespaceQuota,
    NextCycle,
    NoNodeFits,
    NoPods,
    Reason,
    Shortfall,
    StillHolds,
)
from engine.model.reasons.topology import NoHyperNodeFits
from engine.volcano.cycle.jobs import FAILED, ON_NODE, PENDING, TERMINATING, Job
from engine.volcano.cycle.phases import Ending
from engine.volcano.cycle.session import Session
from engine.volcano.explain.never import EmptyCluster
from engine.volcano.explain.obstacles import eviction_obstacles
from engine.volcano.explain.placement import pods_gated
from engine.volcano.plugins.gang import too_few_pods


class Explainer:
    def __init__(self, session: Session) -> None:
        self._session, self._owners = session, session.ledger.owners
        self._empty_cluster = EmptyCluster(session)

    def reasons(self, job: Job, ending: Ending) -> tuple[Reason, ...]:
        session = self._session
        stuck = ending.verdict in ("held", "waits")
        if not session.ledger.explains(job) or ending.verdict == "preempts":
            return ()
        if ending.verdict == "finished":
            return self._still_holds(job)
        if not stuck and not job.pending:
            return ()
        noted = session.ledger.reasons.get(job, [])
        reasons = [*map(self._named, noted), *self._passed_over(job)]
        if outage := session.ledger.snapshot.scheduler.outage:
            reasons.insert(0, outage)
        if not stuck:
            return tuple(reasons)
        if not ending.admitted and not job.awaits_admission:
            reasons.append(BackToPending(requested=job.group.min_member, available=ending.on_nodes))
        if never := self._empty_cluster.refuses(job, self._owners.workload(job.group)):
            return (*reasons, never)
        if any(isinstance(reason, Shortfall | NoNodeFits | NoHyperNodeFits) for reason in noted):
            reasons += eviction_obstacles(session, job, admitted=not job.awaits_admission)
        return tuple(reasons) or (NextCycle(),)

    def _still_holds(self, job: Job) -> tuple[Reason, ...]:
        ledger = self._session.ledger
        held = ledger.opening_allocated[job.index] + ledger.reservations.unmet[job.index]
        if not (resources := held.any() and ledger.dims.named(held.tolist())):
            return ()
        pods = sum(task.status in ON_NODE for task in job.tasks)
        return (StillHolds(pods=pods, resources=resources),)

    def _named(self, reason: Reason) -> Reason:
        if not isinstance(reason, HierarchyBroken) or not reason.jobs:
            return reason
        ledger = self._session.ledger
        members = ledger.members[reason.queue]
        names = tuple(ledger.jobs[index].group.known_key for index in members[: len(reason.jobs)])
        return structs.replace(reason, names=names, more_jobs=len(members) - len(names))

    def _passed_over(self, job: Job) -> list[Reason]:
        actions = self._session.ledger.conf.actions
        if job.awaits_admission:
            noted = job in self._session.ledger.reasons
            return [] if noted or "enqueue" in actions else [ActionMissing(action="allocate")]
        invalid = self._session.tiers.invalid(job)
        if all(task.status in (TERMINATING, FAILED) for task in job.tasks):
            elsewhere = job in self._session.ledger.sent_elsewhere
            state = "other-scheduler" if elsewhere else self._owners.state(job.group)
            cause = [invalid] if isinstance(invalid, NamespaceQuota) else []
            return [*cause, NoPods(owner_state=state, ended=len(job.tasks))]
        if invalid:
            return [invalid]
        reasons: list[Reason] = []
        pending = [task for task in job.tasks if task.status is PENDING]
        if gated := [task for task in pending if task.pod.shape.gates]:
            reasons.append(pods_gated(gated))
        wanted = {"backfill" if task.best_effort else "allocate" for task in pending}
        reasons += [ActionMissing(action=a) for a in sorted(wanted) if a not in actions]
        if not pending and job.ready + job.pipelined < job.group.min_member:
            reasons.append(too_few_pods(job))
        return reasons
