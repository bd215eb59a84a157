"""The policy document as engine values."""

import json
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import structs

import engine
from engine.accelerators import RowError, check_rows
from engine.model.policy import (
    CAPS,
    MappingRow,
    Policy,
    QueueOverride,
    SharingFlag,
)
from engine.model.quantity import parse_quantity
from engine.volcano import LIMITS
from manifests.decoding import convert
from manifests.errors import InputError
from manifests.files.conf_file import conf_in
from manifests.names import OBJECT_NAME
from manifests.policy_file.checks import check_names, prices_problem
from manifests.policy_file.merging import merge_policies, scope_of
from manifests.policy_file.schema import (
    Document,
    Flag,
    NodeGroupLists,
    QueueFields,
)
from manifests.schema.common import Quantity
from manifests.syntax.documents import as_utf8, is_json
from manifests.syntax.yaml_events import yaml_documents

MAX_POLICY_BYTES = 16 * 2**20
MAX_MAPPING_ROWS = 500  # each pair is checked for a tie

# The one escape of JSON's that YAML lacks.
_SURROGATES = re.compile(rb"(?<!\\)(?:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})+", re.IGNORECASE)
_SCOPE_FIELDS = ("queue", "namespace", "workload")


class PolicyFile(NamedTuple):
    policy: Policy
    revision: int | None = None  # the one that it was exported at


def parse_policy(source: str, data: bytes) -> Policy:
    return parse_policy_file(source, data).policy


def parse_policy_file(source: str, data: bytes) -> PolicyFile:
    """A policy file, in YAML or JSON. It holds only the file's own mapping rows."""
    try:
        if len(data) > MAX_POLICY_BYTES:
            raise InputError(f"larger than the limit of {MAX_POLICY_BYTES // 2**20} MiB")
        data = as_utf8(data)
        # JSON is read as YAML too, which refuses a key that is given twice.
        if is_json(data):
            data = _SURROGATES.sub(lambda pair: json.loads(b'"%s"' % pair[0]).encode(), data)
        documents = [document for document in yaml_documents(data) if document is not None]
    except InputError as error:
        raise error.within(source) from None
    if not documents:
        raise InputError("empty; a policy that sets nothing is written {}", source)
    policy = merge_policies(policy_from_data(document, source) for document in documents)
    check_names(policy, source)
    revisions = {convert(document, Document).revision for document in documents} - {None}
    if len(revisions) > 1:
        raise InputError("its documents name different ones", source, field="revision")
    return PolicyFile(policy, *revisions)


def policy_from_data(data: Any, source: str = "policy") -> Policy:
    try:
        document = convert(data, Document)
        return Policy(
            queues={
                name: _override(queue or QueueFields()) for name, queue in document.queues.items()
            },
            accelerator_mappings=_checked(_rows(document)),
            sharing_flags=_flags(document.sharing_flags, data.get("sharing_flags") or ()),
            shared_names=document.shared_names,
            prices=_prices(document.prices),
            scheduler_conf=_conf(document.scheduler_conf),
        )
    except InputError as error:
        raise error.within(source) from None


@cache
def catalogue() -> tuple[MappingRow, ...]:
    path = Path(engine.__file__).with_name("accelerators") / "catalogue.yaml"
    # Checking every pair of its rows for ties is left to the tests: it would slow each command.
    (document,) = yaml_documents(path.read_bytes())
    return _rows(convert(document, Document))


def with_catalogue(policy: Policy) -> Policy:
    return structs.replace(policy, accelerator_mappings=catalogue() + policy.accelerator_mappings)


def _prices(written: Mapping[str, Quantity | None]) -> dict[str, Fraction]:
    prices = {name: parse_quantity(text) for name, text in written.items() if text}
    if problem := prices_problem(prices):
        raise InputError(problem, field="prices")
    return prices


def _conf(text: str | None) -> str | None:
    try:
        return text and conf_in(text)
    except InputError as error:
        raise InputError(error.problem, field="scheduler_conf") from None


def _override(queue: QueueFields) -> QueueOverride:
    fields = structs.asdict(queue)
    for limit in LIMITS:
        fields[limit] = {
            name: text and parse_quantity(text) for name, text in fields[limit].items()
        }
    for field in CAPS:
        fields[field] = {name: parse_quantity(text) for name, text in fields[field].items() if text}
    lists = structs.asdict(queue.node_groups or NodeGroupLists())
    fields["node_groups"] = {key: groups for key, groups in lists.items() if groups is not None}
    return QueueOverride(**fields)


def _rows(document: Document) -> tuple[MappingRow, ...]:
    return msgspec.convert(
        msgspec.to_builtins(document.accelerator_mappings), tuple[MappingRow, ...]
    )


def _checked(rows: tuple[MappingRow, ...]) -> tuple[MappingRow, ...]:
    distinct = tuple(dict.fromkeys(rows))
    if len(distinct) > MAX_MAPPING_ROWS:
        raise InputError(
            f"more than the limit of {MAX_MAPPING_ROWS} rows", field="accelerator_mappings"
        )
    try:
        check_rows(distinct)
    except RowError as error:
        place = f"accelerator_mappings[{rows.index(distinct[error.index])}].{error.field}"
        raise InputError(error.message, field=place) from None
    return distinct


def _flags(rows: tuple[Flag, ...], written: Sequence[dict[str, Any]]) -> tuple[SharingFlag, ...]:
    flags: dict[tuple[str, str, str], SharingFlag] = {}
    for index, row in enumerate(rows):
        flag, place = SharingFlag(**structs.asdict(row)), f"sharing_flags[{index}]"
        for field in _SCOPE_FIELDS:  # one that was left empty would widen the flag unnoticed
            if field in written[index] and not OBJECT_NAME.match(name := getattr(flag, field)):
                problem = f"{name!r} is not a name in Kubernetes" if name else "empty"
                raise InputError(problem, field=f"{place}.{field}")
        if flag.workload and not flag.namespace:
            raise InputError("a workload needs its namespace", field=f"{place}.namespace")
        if flag.queue and flag.namespace:
            raise InputError("name a queue or a namespace, not both", field=f"{place}.queue")
        if flags.setdefault(scope_of(flag), flag) != flag:
            problem = "an earlier flag for the same scope says the opposite"
            raise InputError(problem, field=f"{place}.enable_share_gpu")
    return tuple(flags.values())
