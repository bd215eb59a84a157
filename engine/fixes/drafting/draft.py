"""A fix in the making: the cluster as it would be, beside the changes that get it there."""

from typing import Any

from msgspec import structs

from engine.fixes.changes import Change, Patch, PatchObject, PatchPolicy, Target, combined
from engine.model.policy import Policy
from engine.model.snapshot import PodGroup, Snapshot


class RefusedError(Exception):
    """The cluster would not accept the edits, or they cannot be written as changes."""


class Draft:
    def __init__(self, snapshot: Snapshot, policy: Policy) -> None:
        self.snapshot = snapshot
        self.policy = policy
        self.changes: list[Change] = []
        self.phrases: list[str] = []
        self.notes: list[str] = []
        self.doubts: list[str] = []  # each makes the fix uncertain
        self.deleted: list[str] = []  # job keys
        self.moved: list[str] = []
        self.deletes_wanted = False  # a job whose owner has not finished
        self.deletes_unread = False
        # The whole fix as a patch of the policy document, for as long as policy can express it.
        self.as_policy: Patch | None = {}

    def update(self, **fields: Any) -> None:
        self.snapshot = structs.replace(self.snapshot, **fields)

    def group(self, key: str) -> PodGroup:
        """An earlier step of the plan may have deleted it."""
        for group in self.snapshot.groups:
            if group.key == key:
                return group
        raise RefusedError

    def patch(self, target: Target, patch: Patch) -> None:
        # A patch of the status goes to a subresource, so it cannot share a write with the spec's.
        for index, change in enumerate(self.changes):
            if not isinstance(change, PatchObject):
                continue
            if change.target == target and change.patch.keys() == patch.keys():
                self.changes[index] = PatchObject(target, combined(change.patch, patch))
                return
        self.changes.append(PatchObject(target, patch))

    def patch_policy(self, patch: Patch, **fields: Any) -> None:
        self.policy = structs.replace(self.policy, **fields)
        for index, change in enumerate(self.changes):
            if isinstance(change, PatchPolicy):
                self.changes[index] = PatchPolicy(combined(change.patch, patch))
                return
        self.changes.append(PatchPolicy(patch))

    def express(self, patch: Patch | None) -> None:
        """Records how policy would say a step, or with None that it cannot."""
        known = patch is not None and self.as_policy is not None
        self.as_policy = combined(self.as_policy or {}, patch or {}) if known else None

    def note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]
