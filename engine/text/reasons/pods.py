"""The job's own pods are missing, or not ready to be placed."""

from engine.model import reasons as r
from engine.model.workloads import OwnerState
from engine.text.amounts import amount_of
from engine.text.phrases import counted, listed

_OWNERS: dict[OwnerState, str] = {
    "active": " Its owner has not created them.",
    "suspended": " Its owner is suspended.",
    "finished": " Its owner has finished.",
    "gone": " Its owner is gone.",
    "other-scheduler": " Their schedulerName is another scheduler's.",
    "unknown": "",
}


def no_pods(reason: r.NoPods) -> str:
    state = reason.owner_state
    if reason.ended:
        owner = "" if state == "active" else _OWNERS[state]
        return f"It has no pods but {reason.ended:,} failed or terminating.{owner}"
    which = {"other-scheduler": " for Volcano", "unknown": " to place"}.get(state, "")
    return f"It has no pods{which}.{_OWNERS[state]}"


def too_few_pods(reason: r.TooFewPods) -> str:
    role = f" of role {reason.role}" if reason.role else ""
    field = "minTaskMember" if reason.role else "minMember"
    ended = f", besides {reason.ended:,} failed, terminating or lost" if reason.ended else ""
    needs = f"{counted(reason.requested, 'pod')}{role} ({field})"
    return f"It needs {needs} and has {reason.available:,}{ended}."


def no_podgroup(reason: r.NoPodGroup) -> str:
    cause = (
        f"It names the PodGroup {reason.group}, which does not exist."
        if reason.group
        else "It has no PodGroup: the annotation scheduling.k8s.io/group-name is missing."
    )
    return f"{cause} Volcano ignores such a pod, so it waits until it has one."


def still_holds(reason: r.StillHolds) -> str:
    held = listed([amount_of(name, amount) for name, amount in reason.resources.items()])
    if reason.pods:
        return f"It still holds {held}, in {counted(reason.pods, 'running pod')}."
    return f"Its PodGroup still reserves {held}."


def pods_gated(reason: r.PodsGated) -> str:
    gates = listed(reason.gates)
    return f"It has {counted(reason.pods, 'pod')} with schedulingGates: {gates}."


def claim_unusable(reason: r.ClaimUnusable) -> str:
    state = {
        "missing": "does not exist",
        "unbound": "is not bound, and its class binds at once, not when a pod is placed",
        "deleting": "is being deleted",
        "lost": "has lost its volume",
    }[reason.cause]
    return f"The volume claim {reason.claim} {state}."


def back_to_pending(reason: r.BackToPending) -> str:
    return (
        f"It has {counted(reason.available, 'pod')} on nodes and needs {reason.requested}, "
        "so Volcano sets it back to Pending, and it must be admitted again."
    )


def next_cycle(reason: r.NextCycle) -> str:
    return "Its turn in this cycle passed before it could be placed; a later one decides."
