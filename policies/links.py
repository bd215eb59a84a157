"""URLs that open a form of the admin, filled in."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from django.core.exceptions import ValidationError
from django.urls import reverse
from msgspec import structs

from policies.documents import patched
from policies.models import Cluster
from policies.reading import own_policy


def queue_url(cluster: Cluster, name: str, **query: str) -> str:
    """The queue's form, whether or not it has overrides yet."""
    return _add_url("queuepolicy", cluster=cluster.pk, name=name, **query)


def flag_url(cluster: Cluster, **fields: str | bool) -> str:
    """The form of the flag for a `queue`, `namespace` or `workload`, be it new or not."""
    return _add_url("sharingflag", cluster=cluster.pk, **fields)


def mapping_url(pattern: str, cluster: Cluster | None = None) -> str:
    return _add_url("acceleratormapping", pattern=pattern, cluster=cluster.pk if cluster else "")


def fix_url(cluster: Cluster, patch: Mapping[str, Any]) -> str:
    """The simplest form that holds the whole patch: a queue's, a flag's, or the policy as YAML."""
    if patch.keys() == {"queues"} and len(patch["queues"]) == 1:
        [(name, override)] = patch["queues"].items()
        return queue_url(cluster, name, patch=_compact(override))
    if patch.keys() == {"sharing_flags"} and (fields := _only_flag(cluster, patch)):
        return flag_url(cluster, **fields)
    editor = reverse("admin:policies_cluster_document", args=[cluster.pk])
    return f"{editor}?{urlencode({'patch': _compact(patch)})}"


def _only_flag(cluster: Cluster, patch: Mapping[str, Any]) -> dict[str, str | bool] | None:
    """A patch has the whole list of flags, of which a fix mostly sets one."""
    before = own_policy(cluster)
    try:
        old, new = set(before.sharing_flags), set(patched(before, patch).sharing_flags)
    except ValidationError:
        return None
    scopes = {(flag.queue, flag.namespace, flag.workload) for flag in old ^ new}
    return structs.asdict((new - old).pop()) if len(scopes) == 1 and new - old else None


def _compact(patch: object) -> str:
    return json.dumps(patch, separators=(",", ":"))


def _add_url(model: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value != ""}
    return f"{reverse(f'admin:policies_{model}_add')}?{urlencode(given)}"
