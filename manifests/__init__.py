"""Kubernetes objects and policy files as engine values."""

from manifests.dryrun import DryRun, dry_run
from manifests.dump import dump_lines
from manifests.errors import InputError
from manifests.files.loading import Sources, load, load_dump, read_manifests
from manifests.kinds import DUMP_COMMAND, KINDS
from manifests.objects import Objects
from manifests.schema.kind import Kind
from manifests.snapshot.building import build_snapshot
from manifests.snapshot.scheduler import conf_location
from manifests.stored import decode_objects, encode_objects
from manifests.syntax.documents import MAX_BYTES, Readable, too_large
from manifests.syntax.paths import open_paths, read_paths

__all__ = [
    "DUMP_COMMAND",
    "KINDS",
    "MAX_BYTES",
    "DryRun",
    "InputError",
    "Kind",
    "Objects",
    "Readable",
    "Sources",
    "build_snapshot",
    "conf_location",
    "decode_objects",
    "dry_run",
    "dump_lines",
    "encode_objects",
    "load",
    "load_dump",
    "open_paths",
    "read_manifests",
    "read_paths",
    "too_large",
]
