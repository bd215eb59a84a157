"""Why preempt and reclaim did not make room for a job."""

from collections.abc import Iterator

import numpy as np

from engine.model.reasons import EvictionObstacle, PreemptDidNotHelp, Reason, ReclaimDidNotHelp
from engine.volcano.cycle.jobs import Job, Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import PODS, devices_first
from engine.volcano.cycle.victim_search import VictimSearch

_REASONS: dict[str, type[PreemptDidNotHelp | ReclaimDidNotHelp]] = {
    "preempt": PreemptDidNotHelp,
    "reclaim": ReclaimDidNotHelp,
    "gangpreempt": PreemptDidNotHelp,
    "gangreclaim": ReclaimDidNotHelp,
}


def _reason(
    action: str, causes: tuple[EvictionObstacle, ...]
) -> PreemptDidNotHelp | ReclaimDidNotHelp:
    return _REASONS[action](causes=causes, by_gang=action.startswith("gang"))


def note_obstacle(session: Session, job: Job, action: str, *causes: EvictionObstacle) -> None:
    session.obstacles.setdefault((job, action), _reason(action, causes))


def note_search(session: Session, search: VictimSearch) -> None:
    """Say what spared the pods that hold what the preemptor asks for."""
    ledger, job = session.ledger, search.preemptor.job
    if not ledger.explains(job) or (job, search.action) in session.obstacles:
        return
    dims = devices_first(dim for dim, _ in search.preemptor.demand.asked) or [PODS]
    useful = ledger.demands.requests[search.in_scope.demand, dims[0]] > 0
    if not useful.any():
        useful = search.in_scope.requests[:, dims].sum(axis=1) > 0
    causes: list[EvictionObstacle] = []
    if (useful & ~search.willing).any():
        causes.append("not-preemptable")
    if (useful & ~search.reclaimable).any():
        causes.append("not-reclaimable")
    open_to_plugins = useful & search.willing & search.reclaimable
    offered = np.zeros_like(useful)
    for tier in session.tiers.victim_tiers[search.action]:
        agreed = open_to_plugins
        for plugin in tier:
            if (open_to_plugins & ~search.offers[plugin]).any():
                causes.append(plugin.obstacle)
            agreed = agreed & search.offers[plugin]
        offered |= agreed
    withheld = list(_withheld(search, dims[0]))
    causes += (cause for cause, _ in withheld)
    if not useful.any():
        causes = ["no-candidates"]
    elif not search.offers:
        causes = ["no-victim-plugin"]
    elif offered.any():
        causes.append("not-enough")
    spared = np.flatnonzero(np.bincount(search.in_scope.job[useful & ~offered]))
    most = ledger.most_holders
    shielded = {*spared.tolist(), *(task.job.index for _, task in withheld)}
    session.obstacles[job, search.action] = _REASONS[search.action](
        causes=tuple(dict.fromkeys(causes)),
        shielded=tuple(ledger.jobs[index].key for index in sorted(shielded)[:most]),
        more_shielded=max(0, len(shielded) - most),
    )


def _withheld(search: VictimSearch, dim: int) -> Iterator[tuple[EvictionObstacle, Task]]:
    """The pods of the near miss that a plugin could give up singly, but not with the others."""
    candidates = [] if search.near_miss is None else search.candidates(search.near_miss)
    for plugin in search.offers if candidates else ():
        ask = plugin.preemptable if search.action == "preempt" else plugin.reclaimable
        given = set(ask(search.preemptor, candidates))
        for task in candidates:
            if task.demand.dense[dim] and task not in given:
                yield plugin.obstacle, task


def eviction_obstacles(session: Session, job: Job, *, admitted: bool) -> list[Reason]:
    reasons: list[Reason] = []
    for plain in ("preempt", "reclaim"):
        actions = [name for name in (plain, f"gang{plain}") if name in session.ledger.conf.actions]
        if not actions:
            reasons.append(_reason(plain, ("not-configured",)))
        for action in actions:
            if noted := session.obstacles.get((job, action)):
                reasons.append(noted)
            elif not admitted:
                reasons.append(_reason(action, ("not-admitted",)))
            else:
                starving = session.tiers.starving(job)
                reasons.append(_reason(action, ("not-enough" if starving else "not-starving",)))
    return reasons
