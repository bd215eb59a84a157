"""When a reservation without pods on nodes may be called idle."""

from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import OwnerState

# Pods follow admission within seconds. A PodGroup does not say when it was admitted, so only
# syncs can tell that it has been without them for so long.
IDLE_AFTER_SECONDS = 300


def is_idle(group: PodGroup, owner: OwnerState, snapshot: Snapshot, now: float) -> bool:
    """For a group with no pod on a node. One that can never run is idle too, but only a cycle
    shows that."""
    if group.awaits_admission or group.from_manifest:
        return False
    if owner in ("finished", "suspended", "other-scheduler") or group.uid in snapshot.idle_before:
        return True
    # The lists of one sync are not one instant, so a new group's owner may be missing from them.
    return owner == "gone" and now - group.created >= IDLE_AFTER_SECONDS
