"""Fields in which the cluster differs from policy, and making the cluster's value the policy's."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from msgspec import structs

from clusters.apply import fields
from clusters.apply.contents import Contents, recall
from clusters.apply.descriptors import workload_of
from clusters.apply.fields import Target
from clusters.apply.managed_fields import ManagedFields
from clusters.apply.models import ManagedField
from clusters.apply.originals import as_applied, with_value
from clusters.apply.plan import survey
from clusters.apply.service import drifted
from engine.model.policy import Policy, SharingFlag
from policies import edits
from policies.changes import lock_policy
from policies.models import Cluster
from policies.models.revision import MAX_NOTE_LENGTH
from policies.reading import current_policy, own_policy


class Drift(NamedTuple):
    kind: str
    namespace: str
    name: str
    field: str
    wanted: str | None
    found: str | None

    @property
    def id(self) -> int:
        """It stands for both values too, so nobody settles a drift other than the one they saw."""
        return int(hashlib.sha256(json.dumps(self).encode()).hexdigest()[:13], 16)

    @property
    def target(self) -> Target:
        return Target(self.kind, self.namespace, self.name)

    def __str__(self) -> str:
        return f"{self.field} of {self.target}"


def drift_in(cluster: Cluster, queue: str = "") -> list[Drift]:
    """In apply mode, what others changed after we wrote it. Otherwise, each difference."""
    rows: Iterable[ManagedField] = (
        drifted(cluster) if cluster.mode == Cluster.Mode.APPLY else _differing(cluster, queue)
    )
    return [
        Drift(*row.target, row.field, row.wanted, row.found)
        for row in rows
        if not queue or row.target == (fields.QUEUE, "", queue)
    ]


def _differing(cluster: Cluster, queue: str) -> list[ManagedField]:
    if queue and not cluster.queue_policies.filter(name=queue).exists():
        return []
    if (known := recall(cluster)) is None:
        return []
    managed, policy = ManagedFields(cluster), own_policy(cluster)
    survey(*known, policy, managed)
    # A queue that the cluster lacks has no value to adopt.
    missing = {row.target for row in managed if row.field == fields.EXISTS and row.found is None}
    return [
        row
        for row in managed
        if row.found != row.wanted and row.overridden and row.target not in missing
    ]


def find_drift(cluster: Cluster, number: int) -> Drift | None:
    return next((drift for drift in drift_in(cluster) if drift.id == number), None)


def unchanged(cluster: Cluster, drift: Drift) -> list[ManagedField]:
    """Its row, if that still holds the value that was shown."""
    rows = ManagedField.objects.filter(cluster=cluster, **drift.target._asdict(), field=drift.field)
    return [row for row in rows if row.found == drift.found]


@transaction.atomic
def adopt(cluster: Cluster, drift: Drift, user: User) -> None:
    """Make the value that was shown the policy's."""
    lock_policy()
    policy = own_policy(cluster)
    if drift.kind == fields.DESCRIPTOR:
        policy = structs.replace(policy, sharing_flags=_with_workload_flag(cluster, policy, drift))
    elif drift.field == fields.EXISTS:
        queues = {name: queue for name, queue in policy.queues.items() if name != drift.name}
        policy = structs.replace(policy, queues=queues)
    else:
        policy = with_value(policy, drift.name, drift.field, drift.found)
    note = f"Adopted the cluster's {drift}"[:MAX_NOTE_LENGTH]
    edits.replace_policy(cluster, policy, author=user, note=note)
    for row in unchanged(cluster, drift):
        row.drifted, row.wanted, row.original = False, row.found, row.found
        row.save(update_fields=["drifted", "wanted", "original"])


def restore_sides(cluster: Cluster, drift: Drift) -> tuple[Policy, Policy] | None:
    """The cluster as it is, and with the policy's value. None if no job can be harmed by that."""
    if drift.kind != fields.QUEUE or drift.field == fields.EXISTS:
        return None
    policy = current_policy(cluster).policy
    before, _ = as_applied(cluster, policy, policy)
    return before, with_value(before, drift.name, drift.field, drift.wanted)


def _with_workload_flag(cluster: Cluster, policy: Policy, drift: Drift) -> tuple[SharingFlag, ...]:
    contents, _ = recall(cluster) or (Contents(), [])
    same = (d for d in contents.descriptors or () if (d.namespace, d.name) == drift.target[1:])
    scope = drift.namespace, next(map(workload_of, same), drift.name)
    kept = (flag for flag in policy.sharing_flags if (flag.namespace, flag.workload) != scope)
    consents = drift.found == "true"
    return (*kept, SharingFlag(enable_share_gpu=consents, namespace=scope[0], workload=scope[1]))
