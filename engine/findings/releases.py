"""A release that is not modelled, and a state in which a modelled one schedules nothing."""

from collections.abc import Iterator, Mapping
from functools import partial

from engine.model.reasons.releases import QueueExceedsParent, SchedulerCrashes
from engine.model.results import Finding
from engine.model.snapshot import Queue, SchedulerSetup, Snapshot
from engine.text.reasons import describe
from engine.volcano.conf import Conf
from engine.volcano.releases import LINES, is_modelled, parse_version, release_for
from engine.volcano.stoppage import stoppage

_SET_IT = "set the cluster's Volcano version, or pass --volcano-version."


def release_findings(scheduler: SchedulerSetup) -> Iterator[Finding]:
    tag = scheduler.version
    version, modelled = parse_version(tag), release_for(tag).name
    answers = f"Answers are those of {modelled}, and none is certain."
    evidence = {"tag": tag, "modelled": modelled}
    if tag and version is None:
        yield Finding(
            code="release-unknown",
            title="The release is unknown",
            message=f"The tag {tag} names no release of Volcano. {answers}",
            remedy=f"Look up the release, and {_SET_IT}",
            evidence=evidence,
        )
    elif scheduler.vendor_image:
        yield Finding(
            code="release-assumed",
            title="The release is assumed",
            message=f"The scheduler's image {scheduler.vendor_image} is not Volcano's own, and "
            f"vendors number their builds apart. {answers}",
            remedy=f"Look up the release that it is built from, and {_SET_IT}",
            evidence={**evidence, "image": scheduler.vendor_image},
        )
    elif version and version > LINES[-1] and not is_modelled(tag):
        yield Finding(
            code="release-newer",
            title="The release is newer than any modelled",
            message=f"Volcano {tag} is newer than any modelled. {answers}",
            remedy="Watch the share of predictions that come true, and upgrade Queuewarden.",
            evidence=evidence,
        )
    elif version and not is_modelled(tag):
        yield Finding(
            code="release-older",
            title="The release is older than any modelled",
            message=f"Volcano {tag} is older than any modelled. {answers}",
            remedy=f"Upgrade Volcano to {modelled} or later.",
            evidence=evidence,
        )


def stoppage_findings(
    snapshot: Snapshot, queues: Mapping[str, Queue], conf: Conf
) -> Iterator[Finding]:
    reason = stoppage(snapshot, queues, conf)
    if not isinstance(reason, SchedulerCrashes | QueueExceedsParent):
        return
    finding = partial(
        Finding,
        severity="error",
        message=describe(reason),
        queues=reason.queues,
        evidence={
            "behaviour": reason.behaviour,
            "resource": reason.resource,
            "requested": reason.requested,
            "available": reason.available,
        },
    )
    upgrade = f"or upgrade Volcano to {reason.until} or later."
    if isinstance(reason, SchedulerCrashes):
        yield finding(
            code="scheduler-crashes",
            title="Guarantees crash the scheduler",
            remedy=f"Lower the guarantees, {upgrade}",
        )
    else:
        yield finding(
            code="queue-exceeds-parent",
            title="A queue above its parent stops scheduling",
            remedy=f"Bring the {reason.field} within that of {reason.parent}, {upgrade}",
        )
