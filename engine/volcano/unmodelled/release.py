"""Releases that are not modelled, and the parts of modelled ones that are not."""

from collections.abc import Iterator

from engine.model.reasons import HierarchyBroken
from engine.model.snapshot import SchedulerSetup
from engine.volcano.cycle.jobs import UNBOUND, Job
from engine.volcano.cycle.session import Session
from engine.volcano.releases import is_modelled, parse_version, release_for
from engine.volcano.unmodelled.parts import PLACING


def unmodelled_release(scheduler: SchedulerSetup) -> str:
    """The phrase for every job that has not finished; empty if the release is a modelled one."""
    tag, answered = scheduler.version, release_for(scheduler.version).name
    if tag and parse_version(tag) is None:
        return f"the release behind the tag {tag}, which is answered as Volcano {answered}"
    if scheduler.vendor_image:
        return f"the build {scheduler.vendor_image}, which is assumed to be Volcano {answered}"
    if tag and not is_modelled(tag):
        return f"Volcano {tag}, which is answered as {answered}"
    return ""


class ReleaseGaps:
    def __init__(self, session: Session) -> None:
        self._session, self._release = session, session.ledger.release
        predicates = session.ledger.conf.plugin("predicates")
        self._proportional = predicates is not None and predicates.arguments.boolean(
            "predicate.ProportionalEnable", default=False
        )

    def of(self, job: Job, parts: int) -> Iterator[str]:
        session, release = self._session, self._release
        for reason in session.ledger.reasons.get(job, ()) if release.overlooks_queue_cycles else ():
            if isinstance(reason, HierarchyBroken) and reason.cause == "cycle":
                yield f"a cycle in the queue tree on Volcano {release.name}"
        if not parts & PLACING:
            return
        if self._proportional:
            yield "predicate.ProportionalEnable"
        if release.binds_volumes_late and any(
            session.filter.volumes.mounts(task.pod).affinities
            for task in job.tasks
            if task.pod.shape.claims and task.status in UNBOUND
        ):
            yield f"a volume's node affinity on Volcano {release.name}"
