"""The job's own pods are missing, or not ready to be placed."""

from collections.abc import Mapping
from typing import Literal

from engine.model.reasons.base import Reason
from engine.model.workloads import OwnerState


class NoPods(Reason, frozen=True, kw_only=True, tag="no-pods"):
    owner_state: OwnerState
    ended: int = 0  # pods that have failed or are terminating


class TooFewPods(Reason, frozen=True, kw_only=True, tag="too-few-pods"):
    requested: int
    available: int
    role: str = ""
    ended: int = 0  # more pods, which have failed, are terminating or are in an unknown state


class PodsGated(Reason, frozen=True, kw_only=True, tag="pods-gated"):
    pods: int
    gates: tuple[str, ...]


class ClaimUnusable(Reason, frozen=True, kw_only=True, tag="volume-claim"):
    claim: str
    cause: Literal["missing", "unbound", "deleting", "lost"]


class BackToPending(Reason, frozen=True, kw_only=True, tag="back-to-pending"):
    """A job that had started has fewer pods on nodes than its minimum, and loses its admission."""

    requested: int
    available: int


class NextCycle(Reason, frozen=True, kw_only=True, tag="next-cycle"):
    """Nothing is in the way at the end of the cycle, but the job's turn has passed."""


class NoPodGroup(Reason, frozen=True, kw_only=True, tag="no-podgroup"):
    """A pod for Volcano that belongs to no job."""

    group: str  # the one that it names, if any


class StillHolds(Reason, frozen=True, kw_only=True, tag="still-holds"):
    """A job has finished, and Volcano goes on counting it."""

    pods: int  # that still run; without any, it is a reservation
    resources: Mapping[str, float]
