"""What pages and API do about apply. Nothing here calls a cluster, and callers check the role."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from msgspec import structs

from clusters.models import Task
from clusters.questions import start_preview
from clusters.schedule import request_evaluation
from clusters.writeback import fields
from clusters.writeback.contents import Contents, recall
from clusters.writeback.export import as_manifests
from clusters.writeback.ledger import Ledger
from clusters.writeback.models import ApplyState, ManagedField
from clusters.writeback.plan import Plan, make_plan
from clusters.writeback.tasks import request_apply
from engine.policy import Policy, QueueOverride, SharingFlag
from policies import edits
from policies.changes import changing
from policies.models import Cluster
from policies.reading import current_policy, own_policy


class Refused(Exception):  # noqa: N818
    """The message says why, and what to do."""


def plan_for(cluster: Cluster) -> Plan:
    return _plan(cluster)[0]


def manifests_for(cluster: Cluster) -> str:
    plan, contents = _plan(cluster)
    return as_manifests(plan, contents.queues)


def _plan(cluster: Cluster) -> tuple[Plan, Contents]:
    if (known := recall(cluster)) is None:
        return Plan(), Contents()
    return make_plan(*known, current_policy(cluster).policy, Ledger(cluster)), known[0]


def request_preview(cluster: Cluster, user: User) -> Task:
    """The cluster as it is set now, against the same after the plan's writes and nothing else."""
    policy = current_policy(cluster).policy
    changes = [
        (w.name, c) for w in plan_for(cluster).writes if w.kind == fields.QUEUE for c in w.changes
    ]

    def side(values: list[tuple[str, str, str | None]]) -> Policy:
        queues = {}
        for name in {name for name, _, _ in values}:
            queues[name] = fields.as_override({f: text for q, f, text in values if q == name})
        for name, override in policy.queues.items():
            if cluster.caps_enforced and override.accelerator_caps:
                plain = queues.get(name, QueueOverride())
                queues[name] = structs.replace(plain, accelerator_caps=override.accelerator_caps)
        shared_names = policy.shared_names if cluster.consent_enforced else ()
        return structs.replace(
            policy, queues=queues, shared_names=shared_names, scheduler_conf=None
        )

    after = side([(name, change.field, change.after) for name, change in changes])
    return start_preview(cluster, user, after, before=side([]))


def switch_to_apply(cluster: Cluster, digest: str, author: User | str) -> None:
    """`digest` is that of the plan which the admin has seen."""
    if cluster.source == Cluster.Source.DUMP:
        raise Refused("A dump has no API server to write to. Export the manifests instead.")
    # Under the policy's lock, so that no change slips in between the check and the switch.
    with changing(cluster, author=author, note="Switched to apply"):
        if recall(cluster) is None:
            raise Refused("The cluster has not been read yet. Wait for its first sync.")
        if plan_for(cluster).digest != digest:
            raise Refused("The writes have changed since they were shown. Look at them again.")
        _set_mode(cluster, Cluster.Mode.APPLY)
        transaction.on_commit(lambda: request_apply(cluster))


def switch_to_observe(cluster: Cluster, author: User | str) -> None:
    """What was written stays, and so does the memory of what it replaced."""
    with changing(cluster, author=author, note="Switched to observe"):
        _set_mode(cluster, Cluster.Mode.OBSERVE)


def _set_mode(cluster: Cluster, mode: Cluster.Mode) -> None:
    cluster.mode = mode
    cluster.save(update_fields=["mode"])
    ApplyState.objects.filter(cluster=cluster).update(failures=[])
    request_evaluation(cluster.pk)


def failures(cluster: Cluster) -> list[str]:
    """What kept the last run from writing its plan."""
    state = ApplyState.objects.filter(cluster=cluster, cluster__mode=Cluster.Mode.APPLY)
    return state.values_list("failures", flat=True).first() or []


def drifted(cluster: Cluster) -> QuerySet[ManagedField]:
    return ManagedField.objects.filter(
        cluster=cluster, cluster__mode=Cluster.Mode.APPLY, drifted=True
    )


def restore(row: ManagedField) -> None:
    """Write the policy's value once more."""
    ManagedField.objects.filter(pk=row.pk).update(drifted=False)
    request_apply(row.cluster)


def adopt(row: ManagedField, user: User) -> None:
    """Make the cluster's value the policy's."""
    policy = own_policy(row.cluster)
    if row.kind == fields.DESCRIPTOR:
        policy = structs.replace(policy, sharing_flags=_with_workload_flag(policy, row))
    else:
        queues = dict(policy.queues)
        override = queues.pop(row.name, QueueOverride())
        if row.field != fields.EXISTS:
            adopted = fields.as_override(fields.values_of(override) | {row.field: row.found})
            queues[row.name] = structs.replace(adopted, accelerator_caps=override.accelerator_caps)
        policy = structs.replace(policy, queues=queues)
    with transaction.atomic():
        edits.replace_policy(
            row.cluster, policy, author=user, note=f"Adopted the cluster's {row}"[:500]
        )
        ManagedField.objects.filter(pk=row.pk).update(drifted=False, wanted=row.found)


def _with_workload_flag(policy: Policy, row: ManagedField) -> tuple[SharingFlag, ...]:
    contents, holders = recall(row.cluster) or (Contents(), [])
    names = {
        h.workload for h in holders if (h.namespace, h.descriptor) == (row.namespace, row.name)
    }
    names = names or {
        d.target.name if d.target else d.name
        for d in contents.descriptors or ()
        if (d.namespace, d.name) == (row.namespace, row.name)
    }
    kept = (
        f for f in policy.sharing_flags if f.namespace != row.namespace or f.workload not in names
    )
    consents = row.found == "true"
    adopted = (
        SharingFlag(enable_share_gpu=consents, namespace=row.namespace, workload=n)
        for n in sorted(names)
    )
    return (*kept, *adopted)
