"""The objects read from one cluster, trimmed to the fields that matter."""

import base64
import hashlib
from collections.abc import Collection, Iterable
from datetime import datetime
from sys import intern
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, structs

from engine.model.results import Finding
from engine.text import redact
from manifests.decoding import decode, display_name, identify
from manifests.errors import InputError
from manifests.interning import Interner
from manifests.kinds import JOB_KINDS, KINDS
from manifests.scheduler_pod import APP_LABEL, read_process
from manifests.schema.cluster import ConfigMapObject, NodeObject, QueueObject
from manifests.schema.common import (
    Fields,
    FrozenFields,
    Metadata,
    OwnerMetadata,
    Untrimmed,
    fingerprint,
)
from manifests.schema.kind import AnyObject, Kind
from manifests.schema.pods import PodObject
from manifests.values.cooldown import cooldown_of

ObjectType = TypeVar("ObjectType", bound=AnyObject)

CONF_MAP_SUFFIX = "scheduler-configmap"
DEVICE_CONFIG_MAP, DEVICE_CONFIG_KEY = "volcano-vgpu-device-config", "device-config.yaml"
DEVICE_CONFIG_FORBIDDEN = Finding(
    code="kind-forbidden",
    title="The vGPU device config may not be read",
    message=f"The account may not look for the ConfigMap {DEVICE_CONFIG_MAP}, which says what a "
    "pod asks of a card. Volcano's defaults are assumed, so jobs on shared cards are uncertain.",
    remedy="Give the account the permission to list configmaps of that name in all namespaces.",
    evidence={"resource": "configmaps", "verb": "list", "config_map": DEVICE_CONFIG_MAP},
)


class _PageMetadata(FrozenFields, frozen=True, rename={"next_page": "continue"}):
    next_page: str | None = None


class _Page(Fields):
    items: tuple[Raw, ...] | None
    metadata: _PageMetadata = _PageMetadata()


class Objects:
    def __init__(self, user_key: str = "", *, from_files: bool = False) -> None:
        self.user_key = user_key  # the label or annotation that the admin names for a job's user
        self.kinds_read: set[str] = set()
        self.from_files = from_files  # other than our own dump, so a kind may have been left out
        self.taken_at: datetime | None = None  # of our own dump
        self.lacks_placement = False  # see Snapshot
        # By kind. Those under a kind that is read tell of objects that were left out.
        self.findings: dict[str, list[Finding]] = {}
        self._held: dict[type, dict[tuple[str, str], Any]] = {k.schema: {} for k in KINDS.values()}
        self._unsorted: set[type] = set()
        self._interner = Interner()
        self._mounted_confs: set[tuple[str, str, str]] = set()  # namespace, ConfigMap and key

    def of(self, schema: type[ObjectType]) -> Collection[ObjectType]:
        return self._held[schema].values()

    def get(self, schema: type[ObjectType], namespace: str, name: str) -> ObjectType | None:
        return self._held[schema].get((namespace, name))

    def __len__(self) -> int:
        return sum(map(len, self._held.values()))

    def copy(self) -> "Objects":
        other = Objects(self.user_key)
        other.kinds_read, other.from_files = set(self.kinds_read), self.from_files
        other.lacks_placement, other.taken_at = self.lacks_placement, self.taken_at
        other.findings = {kind: list(found) for kind, found in self.findings.items()}
        other._held = {schema: dict(held) for schema, held in self._held.items()}
        other._unsorted = set(self._unsorted)
        return other

    def add_page(self, kind_name: str, reply: bytes) -> str:
        """Takes a page of an API server's list, and returns the token for the next, if any."""
        kind = KINDS[kind_name]
        try:
            page = msgspec.json.decode(reply, type=_Page)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not a list: {error}", f"the reply for {kind.plural}") from None
        items = page.items or ()
        if kind.schema is ConfigMapObject:
            items = self.conf_maps_among(items)
        for raw in items:
            try:
                self.put(kind, self.read(kind, raw))
            except InputError as error:
                self.leave_out(kind, raw, error)
        self.kinds_read.add(kind_name)
        return page.metadata.next_page or ""

    def leave_out(self, kind: Kind, raw: Raw, error: InputError) -> None:
        self.findings.setdefault(kind.name, []).append(_malformed(kind, raw, error))

    def forget(self, kind_name: str) -> None:
        self._held[KINDS[kind_name].schema].clear()
        self.findings.pop(kind_name, None)
        self.kinds_read.discard(kind_name)
        if KINDS[kind_name].schema is ConfigMapObject:  # A pod that mounted one may have gone.
            self._find_mounts()

    def remove(self, kind: Kind, namespace: str, name: str) -> None:
        """The object, or the finding that tells of it."""
        self._held[kind.schema].pop((namespace, name), None)
        self.drop_finding(kind, namespace, name)

    def drop_finding(self, kind: Kind, namespace: str, name: str) -> None:
        if others := [
            finding
            for finding in self.findings.pop(kind.name, ())
            if (finding.evidence["namespace"], finding.evidence["name"]) != (namespace, name)
        ]:
            self.findings[kind.name] = others

    def count(self, kind: Kind) -> int:
        """With those that were left out."""
        return len(self._held[kind.schema]) + len(self.findings.get(kind.name, ()))

    def sort(self) -> None:
        """By name, as they are stored. Among a job's unequal pods, the order can break a tie."""
        for schema in self._unsorted:
            held = self._held[schema]
            self._held[schema] = {key: held[key] for key in sorted(held)}
        self._unsorted.clear()

    def read(self, kind: Kind, raw: Raw) -> AnyObject:
        """The object, with nothing in it that must not be kept."""
        item = decode(raw, kind.schema)
        if not (item.metadata.name or item.metadata.generate_name):
            raise InputError("missing", field="metadata.name")
        if self.user_key and isinstance(item.metadata, Metadata | OwnerMetadata):
            user = decode(raw, Untrimmed).metadata.annotations.get(self.user_key)
            item.metadata.user_annotation = ((self.user_key, redact(user)),) if user else ()
        if type(item) is PodObject:
            if item.metadata.labels.get("app") == APP_LABEL:
                item.process = item.process or read_process(raw)  # Our own dump has it.
            if cooldown_of(item.metadata):
                item.scheduled = item.scheduled or item.status.bound_at
        elif type(item) is ConfigMapObject:
            keys = {DEVICE_CONFIG_KEY, *(key for _, _, key in self._mounted_confs)}
            item.data = {
                key: redact(text)
                for key, text in item.data.items()
                if key in keys or (key.startswith("volcano") and key.endswith(".conf"))
            }
        return item

    def put(self, kind: Kind, item: AnyObject) -> None:
        """Of two objects with one name the later counts, unless just one of them is a manifest."""
        held, metadata = self._held[kind.schema], item.metadata
        metadata.namespace = intern(metadata.namespace or "default") if kind.namespaced else ""
        if type(item) is PodObject:
            self._interner.share(item)
            if item.process:
                self._mounted_confs.add(_mount(item))
        elif type(item) is NodeObject:
            self._interner.share_node(item)
        if not metadata.name:
            metadata.name = _generated_name(item, held)
        key = metadata.namespace, metadata.name
        other = held.setdefault(key, item)
        if other is item:
            self._unsorted.add(kind.schema)
            return
        if bool(other.metadata.uid) == bool(metadata.uid):
            held[key] = item
        else:
            existing, manifest = (item, other) if metadata.uid else (other, item)
            held[key] = self._applied(kind, existing, manifest)

    def restore(self, kind: Kind, raws: Iterable[Raw]) -> None:
        """Objects that were put before, and then sorted and stored."""
        if kind.schema is not PodObject:
            for raw in raws:
                self.put(kind, decode(raw, kind.schema))
            self._unsorted.discard(kind.schema)
            return
        pods = self._interner.share_stored(raws)
        self._held[PodObject] = {(pod.metadata.namespace, pod.metadata.name): pod for pod in pods}
        self._find_mounts()

    def _find_mounts(self) -> None:
        self._mounted_confs = {_mount(pod) for pod in self.of(PodObject) if pod.process}

    def conf_maps_among(self, config_maps: Collection[Raw]) -> tuple[Raw, ...]:
        """Those that may hold the scheduler's conf or deviceshare's. No other is even decoded."""
        mounted = {(namespace, name) for namespace, name, _ in self._mounted_confs}
        return tuple(
            raw
            for raw in config_maps
            if (identity := identify(raw)).name.endswith((CONF_MAP_SUFFIX, DEVICE_CONFIG_MAP))
            or (identity.namespace, identity.name) in mounted
        )

    def _applied(self, kind: Kind, existing: Any, manifest: Any) -> Any:
        """A job that exists stays as it is. Anything else is changed, as by `kubectl apply`."""
        if kind.name in JOB_KINDS:
            namespace, name = existing.metadata.namespace, existing.metadata.name
            self.findings.setdefault("", []).append(exists_finding(kind.api_kind, namespace, name))
            return existing
        metadata = structs.replace(
            manifest.metadata,
            uid=existing.metadata.uid,
            creation_timestamp=existing.metadata.creation_timestamp,
        )
        kept = {"status": existing.status} if hasattr(existing, "status") else {}
        if type(manifest) is QueueObject and not manifest.spec.parent:
            kept["spec"] = structs.replace(manifest.spec, parent=existing.spec.parent)
        return structs.replace(manifest, metadata=metadata, **kept)


def _mount(pod: PodObject) -> tuple[str, str, str]:
    assert pod.process
    return pod.metadata.namespace, pod.process.config_map, pod.process.conf_key


def _generated_name(item: AnyObject, taken: Collection[tuple[str, str]]) -> str:
    """Five more characters, as the API server adds; but the same on every run."""
    digest = fingerprint(item)
    while True:
        digest = hashlib.sha256(digest).digest()
        name = item.metadata.generate_name + base64.b32encode(digest).decode()[:5].lower()
        if (item.metadata.namespace, name) not in taken:
            return name
        digest += str(len(taken)).encode()


def _malformed(kind: Kind, raw: Raw, error: InputError) -> Finding:
    identity = identify(raw)
    return Finding(
        code="malformed-object",
        title="An object was left out",
        message=f"{display_name(kind.api_kind, identity)} was left out: {error}.",
        remedy="Correct or delete it. Until then, verdicts that depend on it may be wrong.",
        evidence={
            "kind": kind.api_kind,
            "namespace": identity.namespace,
            "name": identity.name,
            "field": error.field,
        },
    )


def exists_finding(kind: str, namespace: str, name: str, jobs: tuple[str, ...] = ()) -> Finding:
    return Finding(
        code="manifest-exists",
        title="The job already exists",
        message=f"{kind} {namespace}/{name} is already in the cluster. The answer is for the job "
        "that exists, not for a new one.",
        remedy="Give the manifest another name to try it as a new job.",
        jobs=jobs,
        evidence={"kind": kind, "namespace": namespace, "name": name},
    )
