"""A fix's changes, as JSON and as kubectl commands."""

import json
import shlex
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from engine.model.pods import OwnerRef, Pod
from engine.model.snapshot import PodGroup
from engine.model.workloads import Workload

_VOLCANO_SCHEDULING = "scheduling.volcano.sh/v1beta1"

Patch = dict[str, Any]


class Target(Struct, frozen=True):
    api_version: str
    kind: str
    name: str
    namespace: str = ""


def queue_target(name: str) -> Target:
    return Target(_VOLCANO_SCHEDULING, "Queue", name)


def node_target(name: str) -> Target:
    return Target("v1", "Node", name)


def group_target(group: PodGroup) -> Target:
    return Target(_VOLCANO_SCHEDULING, "PodGroup", group.name, group.namespace)


def pod_target(pod: Pod) -> Target:
    return Target("v1", "Pod", pod.name, pod.namespace)


def owner_target(owner: OwnerRef | Workload, group: PodGroup) -> Target:
    return Target(owner.api_version, owner.kind, owner.name, group.namespace)


class PatchObject(Struct, frozen=True):
    target: Target
    patch: Patch


class DeleteObject(Struct, frozen=True):
    target: Target


class PatchPolicy(Struct, frozen=True):
    patch: Patch


class UpgradeVolcano(Struct, frozen=True):
    version: str


Change = PatchObject | DeleteObject | PatchPolicy | UpgradeVolcano


class FixChange(Struct, frozen=True):
    """A JSON merge patch of an object or of the policy document, a deletion, or an upgrade."""

    op: Literal["patch", "delete", "policy", "upgrade"]
    apiVersion: str | UnsetType = UNSET  # noqa: N815
    kind: str | UnsetType = UNSET
    name: str | UnsetType = UNSET
    namespace: str | UnsetType = UNSET
    patch: Patch | UnsetType = UNSET
    version: str | UnsetType = UNSET


def combined(first: Patch, second: Patch) -> Patch:
    """One merge patch that does what both do."""
    result = dict(first)
    for key, value in second.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = combined(result[key], value) if both else value
    return result


def fix_change(change: Change) -> FixChange:
    if isinstance(change, PatchPolicy):
        return FixChange("policy", patch=change.patch)
    if isinstance(change, UpgradeVolcano):
        return FixChange("upgrade", version=change.version)
    target = change.target
    named = target.api_version, target.kind, target.name, target.namespace or UNSET
    if isinstance(change, DeleteObject):
        return FixChange("delete", *named)
    return FixChange("patch", *named, patch=change.patch)


def command(change: PatchObject | DeleteObject) -> str:
    target = change.target
    # With the API group, Volcano's Job is not taken for that of batch/v1. No word that comes
    # from the cluster stands before `--`, unless it is the value of an option.
    group = target.api_version.rpartition("/")[0]
    resource = f"{target.kind.lower()}.{group}".removesuffix(".")
    options = [f"--namespace={target.namespace}"] if target.namespace else []
    if isinstance(change, PatchObject):
        if change.patch.keys() == {"status"}:
            options.append("--subresource=status")
        options += ["--type=merge", "--patch", json.dumps(change.patch, separators=(",", ":"))]
    verb = "patch" if isinstance(change, PatchObject) else "delete"
    subject = [resource, target.name]
    if any(word.startswith("-") for word in subject):
        return shlex.join(["kubectl", verb, *options, "--", *subject])
    return shlex.join(["kubectl", verb, *subject, *options])
