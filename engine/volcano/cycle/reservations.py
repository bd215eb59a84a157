"""What admitted jobs reserve before they have pods."""

import numpy as np

from engine.volcano.cycle.jobs import ON_NODE, Job
from engine.volcano.cycle.vectors import EPSILON, PODS, Dimensions, Floats, Items, Mask
from engine.volcano.releases import Release


def reservation(job: Job) -> Items:
    """What a job reserves when it is admitted: minResources, less its gated pods' requests."""
    if job.minimum is None:
        return ()
    gated = _gated_requests(job)
    if not gated:
        return job.minimum.asked
    return tuple((dim, max(0.0, amount - gated[dim])) for dim, amount in job.minimum.asked)


def _gated_requests(job: Job) -> list[float]:
    gated = [task.demand.dense for task in job.tasks if task.pod.shape.gates and job.heeds_gates]
    return [sum(column) for column in zip(*gated, strict=True)]


class Reservations:
    """By job, at the start of the cycle."""

    def __init__(
        self, jobs: list[Job], allocated: Floats, dims: Dimensions, release: Release
    ) -> None:
        distinct = list({job.minimum for job in jobs})
        row = {minimum: number for number, minimum in enumerate(distinct)}
        nothing = [0.0] * len(dims)
        table = np.array([m.dense if m else nothing for m in distinct]).reshape(-1, len(nothing))
        minimum = table[np.array([row[job.minimum] for job in jobs], dtype=np.intp)]
        self.elastic: Floats = np.maximum(allocated - minimum, 0)
        if release.elastic_needs_every_resource:
            named = (allocated > 0) | (minimum > 0)
            named[:, :PODS] = True
            self.elastic[(named & (allocated - minimum < EPSILON)).any(axis=1)] = 0
        # What the job's pods do not cover yet.
        self.unmet: Floats = np.maximum(minimum - allocated, 0)
        if release.reserves_thousandths:
            self.unmet[:, PODS:] = np.maximum(np.ceil(minimum / 1000) - allocated, 0)[:, PODS:]
            self.unmet[:, PODS] = 0
        if (storage := dims.index.get("ephemeral-storage")) is not None:
            self.unmet[:, storage] = 0
        # The jobs that are counted twice: with their running pods, and with all their minResources.
        self.doubled: Mask = np.zeros(len(jobs), dtype=np.bool_)
        if release.inqueue_reserves_in_full:
            inqueue = np.array([job.phase == "Inqueue" for job in jobs], dtype=np.bool_)
            self.unmet[inqueue] = minimum[inqueue]
            self.doubled = inqueue & ((allocated > 0) & (minimum > 0)).any(axis=1)
        for index in np.flatnonzero(self.unmet.any(axis=1)).tolist():
            if not _still_reserves(jobs[index]):
                self.unmet[index] = 0
            elif gated := _gated_requests(jobs[index]):
                self.unmet[index] = np.maximum(self.unmet[index] - gated, 0)
        # As overcommit counts: an admitted job in full, even if part of it runs.
        self.in_full: Floats = self.unmet.copy()
        for index, job in enumerate(jobs):
            if job.phase == "Inqueue":
                for dim, amount in reservation(job):
                    self.in_full[index, dim] = amount


def _still_reserves(job: Job) -> bool:
    if job.phase == "Running":
        allocated = sum(task.status in ON_NODE for task in job.tasks)
        return allocated >= job.group.min_member
    return job.phase == "Inqueue"
