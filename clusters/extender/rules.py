"""The little that the extender needs of an evaluation, small enough to keep in every process."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

import msgspec
from msgspec import Struct

from clusters.extender.model_rules import Claim, ModelRules
from engine.accelerators import Devices, by_kind
from engine.model.policy import MappingRow
from engine.model.quantity import Resources, decode_fraction
from engine.model.snapshot import Node

Amounts = Mapping[str, Fraction]  # devices by kind


class Cap(Struct, frozen=True):
    kind: str
    room: Fraction  # the cap, less what the last sync showed as held and reserved
    queues: frozenset[str]  # the one that has the cap, and those below it


class PlannedDevices(Struct, frozen=True):
    """A job that has no pods yet, as its owner's templates describe it."""

    min_resources: Resources  # if these have changed since, so have the templates
    devices: Amounts


class ExtenderRules(Struct, frozen=True, kw_only=True):
    observed_at: float
    max_age_seconds: float  # older data is not judged by
    grant_seconds: float
    timeout_seconds: float  # after which Volcano gives up on a call
    confirms: bool  # Volcano says which jobs it admits
    mappings: tuple[MappingRow, ...]
    caps: tuple[Cap, ...]
    counted: frozenset[str]  # UIDs of the PodGroups whose reservation is in the caps' room
    planned: Mapping[str, PlannedDevices]  # by UID
    shared_names: tuple[str, ...]
    consenting: frozenset[str]  # holders, as namespace/name. One that is newer does not consent.
    offers_shared: bool = True  # some node has a shared name
    syncs: bool = False  # the cluster is live, so newer rules will follow
    models: ModelRules | None = None


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=str, order="sorted")


decode_rules = msgspec.json.Decoder(ExtenderRules, dec_hook=decode_fraction).decode
decode_node = msgspec.json.Decoder(Node, dec_hook=decode_fraction).decode
# Grants repeat a few texts, and every call reads them.
decode_amounts = lru_cache(1024)(msgspec.json.Decoder(Amounts, dec_hook=decode_fraction).decode)
decode_claims = lru_cache(1024)(
    msgspec.json.Decoder(tuple[Claim, ...], dec_hook=decode_fraction).decode
)


def known_amounts(devices: Devices) -> Amounts:
    """A cap does not hold a job for a kind whose amount is unknown."""
    return {kind: a.low for kind, a in by_kind(devices).items() if a.known and a.low}
