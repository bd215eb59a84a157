"""Read all that an evaluation needs from an API server. Nothing here writes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import NamedTuple, TypeVar
from urllib.parse import quote

import msgspec

from clusters.kube.client import READ_SECONDS, KubeClient
from clusters.kube.errors import KubeError
from engine.model.results import Finding
from manifests import KINDS, InputError, Kind, Objects, conf_location
from manifests.kinds import LISTED_KINDS, REQUIRED_KINDS
from manifests.objects import CONF_MAP_SUFFIX, DEVICE_CONFIG_FORBIDDEN, DEVICE_CONFIG_MAP

T = TypeVar("T")

PAGE_SIZE = 500
RESTARTS = 3
# The first list is short, so a server that hangs on it need not hold a worker for a minute.
FIRST_ANSWER_SECONDS = 10.0

NAMES_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_CONFIG_MAP = KINDS["ConfigMap"]


class Listed(NamedTuple):
    api_version: str
    version: int | None  # the list's resourceVersion, if it is one that can be compared


class Head(NamedTuple):
    """Where a kind stands in etcd."""

    version: int
    size: int | None


def read_cluster(client: KubeClient, *, needs_conf: bool, user_key: str = "") -> Objects:
    objects = Objects(user_key)
    for kind in LISTED_KINDS:
        list_kind(client, objects, kind)
    complete(client, objects, needs_conf=needs_conf)
    return objects


def list_kind(client: KubeClient, objects: Objects, kind: Kind) -> Listed | None:
    """Replaces the objects of the kind. None if it is forbidden, or not installed."""
    for api_version in (kind.api_version, *kind.other_versions):
        try:
            return Listed(api_version, _read_kind(client, objects, kind, api_version))
        except KubeError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            objects.forget(kind.name)
            # Permission is checked first, so a kind that is not installed can be forbidden too.
            if error.status == HTTPStatus.FORBIDDEN and _is_served(client, kind, api_version):
                objects.findings[kind.name] = [_unread(kind)]
                return None
    _allow_absent(kind)
    return None


def complete(client: KubeClient, objects: Objects, *, needs_conf: bool) -> None:
    """Reads the scheduler's ConfigMaps, and names at once all that is needed and forbidden."""
    unread = REQUIRED_KINDS - objects.kinds_read
    forbidden = [kind.resource for kind in LISTED_KINDS if kind.name in unread]
    objects.forget(_CONFIG_MAP.name)
    objects.findings.pop(DEVICE_CONFIG_MAP, None)
    try:
        _read_conf(client, objects)
    except KubeError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        if needs_conf:
            forbidden.append("configmaps")
    if forbidden:
        raise KubeError(
            f"Forbidden: the account lacks the permission to list {', '.join(forbidden)}.",
            status=HTTPStatus.FORBIDDEN,
        )


def head_of(client: KubeClient, kind: Kind, api_version: str) -> Head | None:
    """By a list of one name. None if only a whole list can tell what is the matter."""
    try:
        page = _names(client, kind, api_version, {"limit": 1})
    except KubeError as error:
        if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise
        return None
    version = number_of(page.metadata.resource_version)
    rest = page.metadata.remaining_item_count if page.metadata.next_page else 0
    size = None if rest is None else len(page.items or ()) + rest
    return None if version is None else Head(version, size)


def cached_version(client: KubeClient, kind: Kind, api_version: str) -> int | None:
    """How far the server's watch cache has come. Version 0 asks it, for a name that none has.

    With a namespace too it looks up one key, and does not go through all objects.
    """
    query = {"resourceVersion": "0", "fieldSelector": "metadata.name=-"}
    page = _names(client, kind, api_version, query, "default")
    return number_of(page.metadata.resource_version)


def number_of(version: str) -> int | None:
    """Within one kind, resourceVersions are ordered as numbers."""
    return int(version) if version.isdecimal() else None


def _first_answer_seconds(kind: Kind) -> float:
    return FIRST_ANSWER_SECONDS if kind is LISTED_KINDS[0] else READ_SECONDS


def _read_kind(client: KubeClient, objects: Objects, kind: Kind, version: str) -> int | None:
    read_seconds = _first_answer_seconds(kind)
    for _ in range(1 + RESTARTS):
        objects.forget(kind.name)
        try:
            token = None
            while token != "":
                query = {"limit": str(PAGE_SIZE), "continue": token or ""}
                page = client.request(
                    "GET", kind.path_in(version), query=query, read_seconds=read_seconds
                )
                token = _add_page(objects, kind, page)
        except KubeError as error:
            # With 410 the continue token has expired, and with it the list's instant.
            if error.status != HTTPStatus.GONE:
                raise
        else:
            return number_of(_decode(page, _Named, kind).metadata.resource_version)
    raise KubeError(
        f"The list of {kind.resource} expired {1 + RESTARTS} times before it was read (410).",
        status=HTTPStatus.GONE,
    )


def _add_page(objects: Objects, kind: Kind, page: bytes) -> str:
    try:
        return objects.add_page(kind.name, page)
    except InputError:
        raise _not_a_list(kind) from None


def _not_a_list(kind: Kind) -> KubeError:
    return KubeError(
        f"The answer to a request for {kind.resource} is not a Kubernetes list. "
        "Check the server's address."
    )


def _is_served(client: KubeClient, kind: Kind, version: str) -> bool:
    """Asks discovery, which is open to every account."""
    if not kind.custom:
        return True
    try:
        resources = client.request("GET", f"/apis/{version}")
    except KubeError as error:
        return error.status != HTTPStatus.NOT_FOUND
    return f'"{kind.plural}"'.encode() in resources


def _allow_absent(kind: Kind) -> None:
    if kind.name in REQUIRED_KINDS and kind.custom:
        raise KubeError(f"Volcano is not installed: the cluster has no {kind.resource}.")
    if kind.name in REQUIRED_KINDS:
        problem = f"The API server does not serve {kind.resource}."
        raise KubeError(problem, status=HTTPStatus.NOT_FOUND)


def _unread(kind: Kind) -> Finding:
    return Finding(
        code="kind-forbidden",
        title="A kind may not be listed",
        message=f"The cluster has {kind.resource}, but the account may not list them, so "
        "answers leave them out.",
        remedy=f"Give the account the permission to list {kind.resource}.",
        evidence={"resource": kind.resource, "verb": "list"},
    )


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    namespace: str = ""
    resource_version: str = ""
    remaining_item_count: int | None = None
    next_page: str = msgspec.field(default="", name="continue")


class _Named(msgspec.Struct):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Names(msgspec.Struct):
    metadata: _Metadata
    items: list[_Named] | None = None


def _names(
    client: KubeClient,
    kind: Kind,
    api_version: str,
    query: Mapping[str, str | int],
    namespace: str = "",
) -> _Names:
    path, seconds = kind.path_in(api_version, namespace), _first_answer_seconds(kind)
    reply = client.request("GET", path, query=query, accept=NAMES_ONLY, read_seconds=seconds)
    return _decode(reply, _Names, kind)


def _decode(reply: bytes, schema: type[T], kind: Kind) -> T:
    try:
        return msgspec.json.decode(reply, type=schema)
    except msgspec.DecodeError:
        raise _not_a_list(kind) from None


def _read_conf(client: KubeClient, objects: Objects) -> None:
    """Other ConfigMaps are none of our business, so at most their names are read."""
    location = conf_location(objects)
    for namespace, name in [location] if location else list(_likely_confs(client)):
        path = _CONFIG_MAP.path_in(_CONFIG_MAP.api_version, quote(namespace, safe=""))
        page = client.request("GET", path, query={"fieldSelector": f"metadata.name={name}"})
        _add_page(objects, _CONFIG_MAP, page)
    # A role may allow only the scheduler's own namespace.
    objects.findings[DEVICE_CONFIG_MAP] = [DEVICE_CONFIG_FORBIDDEN]
    with _unless_forbidden():
        query = {"fieldSelector": f"metadata.name={DEVICE_CONFIG_MAP}"}
        _add_page(objects, _CONFIG_MAP, client.request("GET", _CONFIG_MAP.path, query=query))
        del objects.findings[DEVICE_CONFIG_MAP]


@contextmanager
def _unless_forbidden() -> Iterator[None]:
    try:
        yield
    except KubeError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise


def _likely_confs(client: KubeClient) -> Iterator[tuple[str, str]]:
    token = None
    while token != "":
        query = {"limit": str(PAGE_SIZE), "continue": token or ""}
        page = _names(client, _CONFIG_MAP, _CONFIG_MAP.api_version, query)
        for item in page.items or ():
            if item.metadata.name.endswith(CONF_MAP_SUFFIX):
                yield item.metadata.namespace, item.metadata.name
        token = page.metadata.next_page
