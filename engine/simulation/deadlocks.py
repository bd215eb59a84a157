"""Jobs that wait for pods which their controllers, or other stuck jobs, will never let come."""

from functools import cached_property

import numpy as np

from engine.model.reasons import NoNodeFits, TooFewPods
from engine.model.reasons.deadlocks import DependsOn, PoolDeadlock, RolloutStalled
from engine.volcano.cycle.holders import largest
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import EPSILON


class Deadlocks:
    def __init__(self, session: Session) -> None:
        self._session, self._ledger = session, session.ledger

    def own_pods(self, job: Job, short: TooFewPods) -> DependsOn | RolloutStalled | None:
        if short.ended or not self._session.tiers.invalid(job):
            return None
        return self._depends_on(job) or self._rollout(job)

    def _depends_on(self, job: Job) -> DependsOn | None:
        workload = self._ledger.owners.workload(job.group)
        templates = workload.templates if workload else ()
        later = [template for template in templates if template.depends_on and template.replicas]
        at_once = sum(template.replicas for template in templates if not template.depends_on)
        minimums = job.group.min_task_member if job.has_role_minimums else {}
        counted = at_once < job.group.min_member or any(minimums.get(t.pod.role) for t in later)
        if not later or job.ready or not counted:
            return None
        return DependsOn(
            requested=job.group.min_member,
            available=min(at_once, job.group.min_member - 1),
            roles=tuple(template.pod.role for template in later),
            depends_on=tuple(sorted({role for t in later for role in t.depends_on})),
        )

    @cached_property
    def _serving(self) -> dict[tuple[str, str], set[Job]]:
        """The jobs of each Deployment that have pods on nodes."""
        serving: dict[tuple[str, str], set[Job]] = {}
        for job in self._ledger.jobs_as_read:
            if job.ready and job.group.known_kind == "Deployment":
                serving.setdefault((job.group.namespace, job.group.known_name), set()).add(job)
        return serving

    def in_rollout(self, job: Job) -> bool:
        """Whether another ReplicaSet of the job's Deployment still runs."""
        group = job.group
        if group.known_kind != "Deployment" or job.ready:
            return False
        return (group.namespace, group.known_name) in self._serving

    def _rollout(self, job: Job) -> RolloutStalled | None:
        if not self.in_rollout(job):
            return None
        top, minimum = self._ledger.owners.top(job.group), job.group.min_member
        deployment = top.workload if top else None
        if deployment and (
            deployment.max_surge is None
            or deployment.max_surge + (deployment.max_unavailable or 0) >= minimum
            or sum(template.replicas for template in deployment.templates) < minimum
        ):
            return None
        return RolloutStalled(
            deployment=job.group.known_name,
            requested=minimum,
            available=len(job.tasks),
            max_surge=deployment.max_surge if deployment else None,
        )

    @cached_property
    def _half_started(self) -> set[int]:
        """The jobs that run, with less than their minResources, and have pods that wait."""
        return {
            job.index
            for job in self._ledger.active
            if job.ready
            and job.pending
            and job.minimum
            and any(
                self._ledger.allocated[job.index, dim] + EPSILON < amount
                for dim, amount in job.minimum.asked
            )
        }

    def pool(self, job: Job, miss: NoNodeFits) -> PoolDeadlock | None:
        """Whether the pod would find no node even once all jobs that can finish have done so."""
        ledger = self._ledger
        if not miss.resource or job.index not in self._half_started:
            return None
        task = next(task for task in job.tasks if task.pod.key == miss.pod)
        dim = ledger.dims.index[miss.resource]
        nodes = np.flatnonzero(self._session.filter.needs(task.pod).eligible).tolist()
        held = np.zeros(len(ledger.jobs))
        for node in nodes:
            free = ledger.nodes.future[node][dim]
            for index, amount in ledger.node_use.on_node(node, dim).items():
                if index in self._half_started:
                    held[index] += amount
                else:
                    free += amount
            if free + EPSILON > task.demand.dense[dim]:
                return None
        held[job.index] = 0
        holders, more = largest(ledger, np.arange(len(held)), held, dim)
        if not holders:
            return None
        pool = sum(ledger.nodes.allocatable[node][dim] for node in nodes)
        return PoolDeadlock(
            queue=job.queue.name,
            resource=miss.resource,
            nodes=len(nodes),
            pool=ledger.dims.natural(dim, pool),
            holders=holders,
            more_holders=more,
        )
