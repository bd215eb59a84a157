"""What becomes of one object of a file: it is kept, left out with a finding, or bad input."""

from msgspec import Raw, structs

from engine.model.results import Finding
from manifests.decoding import display_name, identify
from manifests.errors import InputError
from manifests.files.keys import check_keys
from manifests.kinds import (
    JOB_KINDS_IN_WORDS,
    REQUIRED_KINDS,
)
from manifests.names import OBJECT_NAME
from manifests.objects import Objects
from manifests.schema.common import Identity
from manifests.schema.kind import AnyObject, Kind
from manifests.schema.pods import PodObject

_ALL_OR_NOTHING = {*REQUIRED_KINDS, "ConfigMap"}

# These come along with many a manifest, and nobody expects them to become a job.
_WITHOUT_PODS = frozenset(
    {
        *("Namespace", "Secret", "Service", "ServiceAccount", "Endpoints", "EndpointSlice"),
        *("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "Ingress", "NetworkPolicy"),
        *("Event", "Lease", "CustomResourceDefinition", "PodMonitor", "ServiceMonitor"),
    }
)


class Intake:
    def __init__(self, objects: Objects, *, as_manifests: bool) -> None:
        self._objects, self._as_manifests = objects, as_manifests
        self.listed: set[str] = set()  # the kinds of this file that come from a cluster
        self.other_kinds: dict[str, None] = {}

    def keep(self, kind: Kind, raw: Raw) -> None:
        try:
            item = self._read(kind, raw)
        except InputError as error:
            identity = identify(raw)
            if identity.uid and kind.name not in _ALL_OR_NOTHING and not self._as_manifests:
                # One team's odd object must not make the cluster's dump unreadable.
                self._objects.leave_out(kind, raw, error)
                return
            raise error.within(subject=display_name(kind.api_kind, identity)) from None
        if item.metadata.uid:
            self.listed.add(kind.name)
            if self._as_manifests:
                item = _as_new(item)
        elif not OBJECT_NAME.match(item.metadata.name or f"{item.metadata.generate_name}x"):
            self._objects.findings.setdefault("", []).append(_bad_name(kind, item))
        self._objects.put(kind, item)

    def _read(self, kind: Kind, raw: Raw) -> AnyObject:
        try:
            item = self._objects.read(kind, raw)
        except InputError:
            self._check_keys(kind, raw, identify(raw))  # A misspelt key may be why one is missing.
            raise
        self._check_keys(kind, raw, item.metadata)
        return item

    def _check_keys(self, kind: Kind, raw: Raw, identity: Identity) -> None:
        """What an API server has stored may have keys that are newer than those that we know."""
        if self._as_manifests or not identity.uid:
            check_keys(kind, raw)

    def pass_over(self, api_version: str, api_kind: str, raw: Raw) -> None:
        self.other_kinds[f"{api_kind} of {api_version}" if api_version else api_kind] = None
        if api_kind in _WITHOUT_PODS:
            return
        identity = identify(raw)
        if identity.uid and not self._as_manifests:
            return
        finding = Finding(
            code="unknown-kind",
            title="A manifest's kind is not known",
            message=f"{display_name(api_kind, identity)} ({api_version or 'no apiVersion'}) was "
            "not evaluated, because its kind is not one that Queuewarden reads.",
            remedy=f"If it runs pods, describe them as {JOB_KINDS_IN_WORDS}.",
            evidence={"apiVersion": api_version, "kind": api_kind, "name": identity.name},
        )
        self._objects.findings.setdefault("", []).append(finding)


def _bad_name(kind: Kind, item: AnyObject) -> Finding:
    return Finding(
        code="manifest-bad-name",
        title="A manifest's name is not valid",
        message=f"The API server would refuse {display_name(kind.api_kind, item.metadata)} for "
        "its name.",
        remedy="Use lower-case letters, digits, - and ., with a letter or digit at each end.",
        evidence={"kind": kind.api_kind, "name": item.metadata.name},
    )


def _as_new(item: AnyObject) -> AnyObject:
    """Without what its life in a cluster has added."""
    metadata = item.metadata
    metadata.uid, metadata.creation_timestamp, metadata.deletion_timestamp = "", None, None
    if isinstance(item, PodObject):
        item.spec.node_name, item.spec.priority = "", None
        item.metadata.annotations = structs.replace(item.metadata.annotations, group="")
    names = (name for name in item.__struct_fields__ if name != "status")
    return type(item)(**{name: getattr(item, name) for name in names})
