"""Why no HyperNode takes a job or its subgroups: what the best of them has free."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from engine.model.reasons import GangIncomplete
from engine.model.reasons.topology import NoHyperNodeFits, TopologyCause
from engine.volcano.cycle.holders import largest
from engine.volcano.cycle.hypernodes import NONE, slots_on
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.subjobs import JobTopology, SubJob
from engine.volcano.cycle.vectors import EPSILON, PODS, Floats, devices_first
from engine.volcano.explain.placement import node_trouble, shortfalls, still_needed


def note_topology(session: Session, topology: JobTopology) -> None:
    ledger, job = session.ledger, topology.job
    if not ledger.explains(job) or job in ledger.reasons:
        return
    waiting = [task for task in job.schedulable_tasks() if not task.best_effort]
    needed = [task for task in still_needed(session, job) if not task.best_effort] or waiting[:1]
    limits = shortfalls(session, job, needed)
    miss = _Misses(session, topology).first(needed, guess=not limits) if len(ledger.nodes) else None
    ledger.note(job, *limits, *filter(None, [miss]), *node_trouble(session, needed))
    of_pods = miss and not miss.subgroup and 0 < miss.fitting < miss.needed
    if miss and of_pods and (fitting := job.ready + miss.fitting) < job.group.min_member:
        ledger.note(job, GangIncomplete(requested=job.group.min_member, available=fitting))


class _Misses:
    def __init__(self, session: Session, topology: JobTopology) -> None:
        self._session, self._topology, self._tree = session, topology, session.ledger.hypernodes
        self._free = np.maximum(self._tree.sums(session.ledger.nodes.future_matrix.T), 0)

    def first(self, needed: list[Task], *, guess: bool) -> NoHyperNodeFits | None:
        """With `guess`, the best HyperNode is named even if its numbers show no lack."""
        topology, tiers = self._topology, self._session.tiers
        whole = None if topology.policies else topology.subjobs[0]
        if miss := self._miss(whole, needed):
            return miss
        required = tiers.required_subjobs(topology)
        subjobs = [s for s in topology.subjobs if s.policy and self._waiting(s)]
        subjobs = [subjob for subjob in subjobs if subjob in required] or subjobs[:1]
        for policy, count in Counter(subjob.policy for subjob in subjobs).items():
            subjob = next(subjob for subjob in subjobs if subjob.policy == policy)
            tasks = self._waiting(subjob)[: max(1, subjob.minimum - subjob.ready)]
            if miss := self._miss(subjob, tasks) or self._too_few(subjob, tasks, count):
                return miss
        return self._miss(whole, needed, anyway=True) if guess else None

    @staticmethod
    def _waiting(subjob: SubJob) -> list[Task]:
        return [task for task in subjob.pending() if not task.best_effort]

    def _open(self, subjob: SubJob | None) -> tuple[int | None, list[int]]:
        """The tier that it is held to, if any, and the HyperNodes with nodes that it may use."""
        network, tree, unit = self._session.network, self._tree, subjob or self._topology
        if unit.highest_tier is None or not network.enforces:
            return None, [tree.top]
        found = network.open_to(tree.top, unit.highest_tier, unit.allocated)
        if tree.top in found:
            return None, [tree.top]
        return unit.highest_tier, [index for index in found if network.allocatable[index].any()]

    def _fitting(self, tasks: Sequence[Task]) -> Floats:
        """At most how many of the tasks each HyperNode takes."""
        session, fitting = self._session, np.zeros(len(self._tree.names))
        for needs, count in Counter(session.filter.needs(task.pod) for task in tasks).items():
            slots = slots_on(session.ledger.nodes.future_matrix, needs.demand)
            fitting += np.minimum(self._tree.sums(slots * session.search.feasible(needs)), count)
        return fitting

    def _too_few(self, subjob: SubJob, tasks: list[Task], count: int) -> NoHyperNodeFits | None:
        """Each subgroup fits by itself, but not as many as the job needs."""
        tree, (tier, hypernodes) = self._tree, self._open(subjob)
        widest = [i for i in hypernodes if not set(tree.lineages[i][1:]) & set(hypernodes)]
        each = self._fitting(tasks * count) // len(tasks)
        fitting = max(
            (sum(each[i] for i in widest if outer in tree.lineages[i]) or each[outer])
            for outer in self._open(None)[1]
        )
        if fitting >= count or not subjob.policy:
            return None
        return NoHyperNodeFits(
            cause="subgroups",
            highest_tier=tier,
            subgroup=subjob.policy.name,
            tier_name=tree.tier_names[widest[0]],
            needed=count,
            fitting=int(fitting),
        )

    def _miss(
        self, subjob: SubJob | None, tasks: list[Task], *, anyway: bool = False
    ) -> NoHyperNodeFits | None:
        """Of the subgroup, or with None of the job as a whole."""
        tree, unit, (tier, hypernodes) = self._tree, subjob or self._topology, self._open(subjob)
        name = subjob.policy.name if subjob and subjob.policy else ""
        miss = partial(NoHyperNodeFits, highest_tier=tier, subgroup=name)
        if not hypernodes and unit.allocated == NONE:
            return miss(cause="no-hypernode")
        if not hypernodes:
            return miss(cause="spread", hypernode=tree.names[unit.allocated])
        fitting = self._fitting(tasks)
        need: Floats = np.sum([task.demand.dense for task in tasks], axis=0)
        cause: TopologyCause = "nodes"
        roomy = [index for index in hypernodes if fitting[index] == len(tasks)]
        for wider, amounts in self._conditions(subjob) if roomy else ():
            if not any(_fits_in(amounts, self._session.network.opening_free[i]) for i in roomy):
                cause, need, hypernodes = wider, amounts, roomy
                break
        else:
            if roomy and not anyway:
                return None
        dims = devices_first(d for d in np.flatnonzero(need).tolist() if d != PODS) or [PODS]
        best = max(
            hypernodes,
            key=lambda i: (
                fitting[i],
                min(self._free[i, dims] / need[dims]),
                self._free[i, dims[0]],
            ),
        )
        dim = next((d for d in dims if need[d] - self._free[best, d] >= EPSILON), dims[0])
        totals = self._session.network.allocatable[:, dim]
        if cause == "nodes" and need[dim] - totals[hypernodes].max() >= EPSILON:
            cause, best = "too-small", max(hypernodes, key=lambda index: totals[index])
        elif cause == "nodes" and need[dim] - self._free[best, dim] >= EPSILON:
            cause = "not-free"
        ledger = self._session.ledger
        use = ledger.node_use.on_nodes(tree.masks[best], dim)
        use[self._topology.job.index] = 0
        holders, more = largest(ledger, np.arange(len(use)), use, dim)
        return miss(
            cause=cause,
            hypernode=tree.names[best],
            tier_name=tree.tier_names[best],
            resource=ledger.dims.names[dim],
            requested=ledger.dims.natural(dim, float(need[dim])),
            available=ledger.dims.natural(dim, float(self._free[best, dim])),
            total=ledger.dims.natural(dim, float(totals[best])),
            needed=len(tasks),
            fitting=int(fitting[best]),
            holders=holders,
            more_holders=more,
        )

    def _conditions(self, subjob: SubJob | None) -> list[tuple[TopologyCause, Floats]]:
        """What must be free before Volcano tries a HyperNode for a gang that has not started."""
        unit, minimum = subjob or self._topology, self._topology.job.minimum
        is_held = unit.highest_tier is not None and self._session.network.enforces
        if not is_held or unit.allocated != NONE:
            return []
        found: list[tuple[TopologyCause, Floats]] = []
        if subjob:
            found.append(("all-pods", np.array(subjob.pending_request())))
        if minimum and not (subjob and subjob.policy):
            found.append(("min-resources", np.array(minimum.dense)))
        return found


def _fits_in(amounts: Floats, free: Floats) -> bool:
    return bool(((amounts - free < EPSILON) | (amounts == 0)).all())
