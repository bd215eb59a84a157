"""The stored snapshot: a cluster's objects as compressed bytes.

Format 1 is gzip around JSON, with the objects under Kubernetes' own field names. Every later
version must go on reading it.
"""

import io
from datetime import datetime
from operator import attrgetter

import msgspec
from isal import igzip, isal_zlib  # Every sync packs and unpacks, and zlib takes thrice as long.
from msgspec import Raw, Struct

from engine.model.results import Finding
from manifests.errors import InputError
from manifests.kinds import KINDS
from manifests.objects import Objects

FORMAT = 1

_BATCH = 200
_GZIP = 16 + isal_zlib.MAX_WBITS
_BY_MESSAGE = attrgetter("message")
_SOURCE = "the stored snapshot"
_ENCODER = msgspec.json.Encoder(enc_hook=str, order="deterministic")


class _Stored(Struct):
    format: int
    from_files: bool = False
    kinds_read: list[str] = []
    findings: dict[str, list[Finding]] = {}
    objects: dict[str, list[Raw]] = {}
    lacks_placement: bool = True  # as do all that were stored before this field
    taken_at: datetime | None = None


def encode_objects(objects: Objects) -> bytes:
    """On one kind of processor, equal objects give equal bytes, however they were read."""
    objects.sort()
    head = {
        "format": FORMAT,
        "from_files": objects.from_files,
        "kinds_read": sorted(objects.kinds_read),
        "findings": {
            key: sorted(found, key=_BY_MESSAGE) for key, found in objects.findings.items()
        },
        "lacks_placement": objects.lacks_placement,
        "taken_at": objects.taken_at,
    }
    packed = io.BytesIO()
    with igzip.IGzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file:
        file.write(_ENCODER.encode(head)[:-1] + b',"objects":{')
        kinds = [kind for kind in KINDS.values() if objects.of(kind.schema)]
        for kind in kinds:
            file.write(b'%b"%b":[' % (b"" if kind is kinds[0] else b",", kind.name.encode()))
            items = list(objects.of(kind.schema))
            # In batches, since all the JSON at once would double the memory.
            for start in range(0, len(items), _BATCH):
                batch = _ENCODER.encode(items[start : start + _BATCH])
                file.write((b"," if start else b"") + batch[1:-1])
            file.write(b"]")
        file.write(b"}}")
    return packed.getvalue()


def decode_objects(data: bytes) -> Objects:
    try:
        # Growing the buffer would copy it.
        text = isal_zlib.decompress(data, _GZIP, bufsize=10 * len(data))
        stored = msgspec.json.decode(text, type=_Stored)
    except (isal_zlib.error, msgspec.DecodeError) as error:
        raise InputError(f"damaged: {error}", _SOURCE) from None
    if stored.format > FORMAT:
        raise InputError("written by a later version of Queuewarden", _SOURCE)
    objects = Objects()
    objects.from_files, objects.findings = stored.from_files, stored.findings
    objects.kinds_read, objects.lacks_placement = set(stored.kinds_read), stored.lacks_placement
    objects.taken_at = stored.taken_at
    for name, raws in stored.objects.items():
        objects.restore(KINDS[name], raws)
    return objects
