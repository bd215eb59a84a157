"""The cluster, the policy and the change that a command is given."""

from argparse import Namespace
from collections.abc import Iterable

from msgspec import structs

from engine.model.change import ClusterChange
from engine.model.policy import Policy
from manifests import InputError, Objects, load, open_paths, read_paths
from manifests.files.changes import read_change
from manifests.files.conf_file import conf_in
from manifests.policy_file import merge_policies, parse_policy, with_catalogue
from manifests.syntax.documents import as_utf8

_MAX_CONF_BYTES = 2**20  # what a ConfigMap can hold


def read_objects(paths: Iterable[str], context: str | None) -> Objects:
    """The files' objects, on top of the live cluster's if a context is given."""
    if context is None:
        return load(open_paths(paths))
    from queuewarden.offline.live import read_context  # The client takes long to import.

    return load(open_paths(paths), onto=read_context(context))


def read_policy(paths: Iterable[str]) -> Policy:
    return with_catalogue(merge_policies(parse_policy(*file) for file in read_paths(paths)))


def read_sides(arguments: Namespace) -> tuple[Policy, Policy, ClusterChange]:
    """The policy before and after, and the change to the cluster."""
    before = read_policy(arguments.current_policy)
    after = read_policy(arguments.policy) if arguments.policy else before
    change = read_change(
        read_paths(arguments.change),
        arguments.drain,
        arguments.add_nodes,
        arguments.to_version or "",
    )
    if arguments.conf:
        after = structs.replace(after, scheduler_conf=_read_conf(arguments.conf))
        change = structs.replace(change, conf=None)
    return before, after, change


def _read_conf(path: str) -> str:
    ((name, data),) = read_paths([path])
    if len(data) > _MAX_CONF_BYTES:
        raise InputError("larger than a ConfigMap's limit of 1 MiB", name)
    try:
        text = as_utf8(data).decode(errors="replace")
    except InputError as error:
        raise error.within(name) from None
    if not text.strip():
        raise InputError("holds no scheduler conf", name)
    return conf_in(text, name)
