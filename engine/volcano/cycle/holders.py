"""The jobs that hold the most of a resource."""

from collections.abc import Iterable

import numpy as np

from engine.model.idle import is_idle
from engine.model.reasons import Holder
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import EPSILON, Floats, Indexes, Items

Holders = tuple[tuple[Holder, ...], int]  # the largest, and how many more there are


def _holder(ledger: Ledger, job: Job, amount: float, dim: int) -> Holder:
    group, natural = job.group, ledger.dims.natural
    if job.ready:
        idle = ledger.owners.finished(group)
    else:
        idle = is_idle(group, ledger.owners.state(group), ledger.snapshot, ledger.now)
    in_use = float(ledger.opening_allocated[job.index, dim])
    ahead = amount > in_use + EPSILON and (
        group.awaits_admission or ledger.allocated[job.index, dim] > in_use
    )
    # Admission leaves out what a job runs above its minimum.
    uncounted = job.minimum is not None and amount == job.minimum.dense[dim] < in_use
    in_all = natural(dim, in_use) if uncounted else None
    return Holder(job.key, group.known_name, natural(dim, amount), idle, bool(ahead), in_all)


def largest(ledger: Ledger, jobs: Indexes, amounts: Floats, dim: int) -> Holders:
    """`amounts` belong to `jobs`, which are in ascending order so that ties go by name."""
    places = (amounts > 0).nonzero()[0]
    more = max(0, len(places) - ledger.most_holders)
    if more:
        places = places[amounts[places] >= np.partition(amounts[places], more)[more]]
    places = places[(-amounts[places]).argsort(kind="stable")[: ledger.most_holders]]
    pairs: Iterable[tuple[int, float]] = zip(
        jobs[places].tolist(), amounts[places].tolist(), strict=True
    )
    return tuple([_holder(ledger, ledger.jobs[j], amount, dim) for j, amount in pairs]), more


class Holdings:
    """What each job counts for in an admission limit. Thousands of refusals share one answer."""

    def __init__(self, ledger: Ledger, amounts: Floats) -> None:
        self._ledger = ledger
        self._amounts = amounts.T.copy()
        self._answers: dict[tuple[str, int], Holders] = {}

    def add(self, job: Job, items: Items, scopes: Iterable[str]) -> None:
        for dim, amount in items:
            self._amounts[dim, job.index] += amount
            for scope in scopes:
                self._answers.pop((scope, dim), None)

    def largest(self, scope: str, jobs: Indexes, dim: int) -> Holders:
        if (scope, dim) not in self._answers:
            self._answers[scope, dim] = largest(self._ledger, jobs, self._amounts[dim, jobs], dim)
        return self._answers[scope, dim]
