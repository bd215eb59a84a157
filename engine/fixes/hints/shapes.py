"""What the hints share: the cluster with other pods for the job."""

from collections.abc import Mapping

from msgspec import structs

from engine.fixes.jobs import with_group
from engine.fixes.situation import Situation
from engine.model.pods import PodShape
from engine.model.quantity import Resources
from engine.model.snapshot import Snapshot


def would_go(baseline: Situation) -> str:
    return "It would get more pods placed now" if baseline.stuck_pods else "It would start now"


def changed_snapshot(
    baseline: Situation, shapes: Mapping[PodShape, PodShape], minimum: Resources | None = None
) -> Snapshot:
    """With other shapes for the job's waiting pods."""
    group = baseline.group
    snapshot = with_group(baseline.snapshot, group, min_resources=minimum or group.min_resources)
    waiting = [pod for pod in baseline.pods if not pod.node]
    replaced = set(map(id, waiting))
    pods = (
        *(pod for pod in snapshot.pods if id(pod) not in replaced),
        *(structs.replace(pod, shape=shapes[pod.shape]) for pod in waiting),
    )
    return structs.replace(snapshot, pods=pods)
