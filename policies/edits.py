"""The changes that admin, API and commands offer. Each is one pass through `changing`.

`version` is that of the row as the editor read it, and 0 if there was no such row.
"""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NotRequired, TypedDict, Unpack

from django.core.exceptions import ValidationError
from django.db import transaction

from engine.model.policy import Policy, QueueOverride
from manifests.policy_file import PolicyFile
from policies import signals, storing
from policies.changes import (
    SCHEDULER_SETTINGS,
    Author,
    Change,
    State,
    changing,
    expect,
    lock_policy,
    read_state,
    require_admin,
)
from policies.difference import Row, queue_subject, subject_of
from policies.documents import as_validation_error, patched
from policies.merging import imported, merge, state_at
from policies.models import AcceleratorMapping, Cluster, QueuePolicy, Revision, SharingFlag
from policies.reading import own_policy, own_revision
from policies.validation import validate_row, validate_size


class Options(TypedDict):
    author: Author
    note: NotRequired[str]
    dry_run: NotRequired[bool]
    form_digest: NotRequired[str]


def save(
    row: Cluster | AcceleratorMapping | SharingFlag,
    *,
    version: int | None = None,
    **options: Unpack[Options],
) -> Change:
    """Add or change a row."""
    if not isinstance(row, SharingFlag):
        require_admin(options["author"], f"add or change {row._meta.verbose_name_plural}")
    added = row.pk is None
    # The caller's row gets an id only once the change is stored.
    written = copy(row)
    with changing(_scope(written), **options) as change:
        if not added:
            stored = _stored(row, version)
            _keep_fixed_fields(written, stored)
        storing.check_row(written)
        validate_row(written)
        if isinstance(written, Cluster):
            _save_cluster(written, added=added)
        else:
            written.save()
    if not options.get("dry_run"):
        row.pk, row._state = written.pk, written._state
        row.refresh_from_db()
    return change


def _save_cluster(cluster: Cluster, *, added: bool) -> None:
    fields = [f.name for f in Cluster._meta.concrete_fields if f.editable and not f.primary_key]
    storing.store_cluster(cluster, fields)
    if added:
        transaction.on_commit(lambda: signals.cluster_added.send_robust(Cluster, cluster=cluster))


def _keep_fixed_fields(row: Row, stored: Row) -> None:
    row.version = stored.version
    if isinstance(row, Cluster) and isinstance(stored, Cluster):
        row.mode = stored.mode
        if row.name != stored.name:
            raise ValidationError({"name": "A cluster cannot be renamed."})
        # Another API server would get writes that no admin has seen.
        for name in ("source", "context") if stored.mode == Cluster.Mode.APPLY else ():
            if getattr(row, name) != getattr(stored, name):
                raise ValidationError({name: "Switch the cluster back to observe first."})
    elif _scope(row) != _scope(stored):
        raise ValidationError({"cluster": "A row cannot move to another cluster. Add one there."})


def save_queue(
    cluster: Cluster,
    name: str,
    override: QueueOverride,
    *,
    version: int | None = None,
    **options: Unpack[Options],
) -> Change:
    """Create or replace all the overrides of one queue."""
    with changing(cluster, **options) as change:
        storing.check_row(QueuePolicy(name=name), only=["name"])
        stored = cluster.queue_policies.filter(name=name).first()
        current = stored.version if stored else 0
        expect(cluster, queue_subject(name), version=version, current=current)
        storing.store_queue(cluster, name, override)
    return change


def delete(row: Row, *, version: int | None = None, **options: Unpack[Options]) -> Change:
    return delete_all([(row, version)], **options)


def delete_all(rows: Sequence[tuple[Row, int | None]], **options: Unpack[Options]) -> Change:
    """Delete rows of one cluster, each given with its version, as one change."""
    first = rows[0][0]
    if len({_scope(row) for row, _ in rows}) > 1:
        raise ValidationError("A change is to one cluster. Choose the rows of one at a time.")
    if isinstance(first, Cluster):
        # Its revisions go with it, so there is nowhere to record this.
        require_admin(options["author"], "delete a cluster")
        with transaction.atomic():
            lock_policy()
            stored = _stored(*rows[0])
            if isinstance(stored, Cluster) and stored.mode == Cluster.Mode.APPLY:
                raise ValidationError(
                    f"Cluster {stored} is in apply mode. Deleting it would leave the written "
                    "values in Kubernetes and forget what they replaced. To put those back, drop "
                    "its overrides and flags first. Then switch it to observe."
                )
            if not options.get("dry_run"):
                stored.delete()
        return Change()
    with changing(_scope(first), **options) as change:
        for row, version in rows:
            _stored(row, version).delete()
    return change


def replace_policy(
    cluster: Cluster,
    policy: Policy,
    *,
    version: int | None = None,
    exported_at: int | None = None,
    overrule: bool = False,
    **options: Unpack[Options],
) -> Change:
    """Import a policy file. `version` is `own_revision(cluster)`.

    Of a file that names its revision, only what was edited since is applied.
    """
    require_admin(options["author"], "import policy")
    with changing(cluster, **options) as change, as_validation_error():
        expect(cluster, None, version=version, current=own_revision(cluster))
        validate_size(policy)
        after, change.remarks = imported(
            cluster, PolicyFile(policy, exported_at), overrule=overrule
        )
        storing.store_policy(copy(cluster), own_policy(cluster), after)
    return change


def patch_policy(cluster: Cluster, patch: Mapping[str, Any], **options: Unpack[Options]) -> Change:
    with changing(cluster, **options) as change:
        before = own_policy(cluster)
        storing.store_policy(copy(cluster), before, patched(before, patch))
    return change


def restore(
    revision: Revision, *, version: int | None = None, **options: Unpack[Options]
) -> Change:
    """Bring back the policy as a revision left it. How the cluster is reached stays as it is."""
    require_admin(options["author"], "restore a revision")
    options["note"] = options.get("note") or f"Restore revision {revision.number}"
    cluster = copy(revision.cluster)
    with changing(cluster, restores=revision.number, **options) as change, as_validation_error():
        expect(cluster, None, version=version, current=own_revision(cluster))
        _store(cluster, state_at(revision), SCHEDULER_SETTINGS)
    return change


def undo(
    revision: Revision,
    *,
    version: int | None = None,
    overrule: bool = False,
    **options: Unpack[Options],
) -> Change:
    """Take back what one revision changed, and keep all that came after it."""
    require_admin(options["author"], "undo a revision")
    options["note"] = options.get("note") or f"Undo revision {revision.number}"
    cluster = copy(revision.cluster)
    previous = Revision.objects.filter(cluster=cluster, number__lt=revision.number).first()
    if previous is None:
        raise ValidationError(f"{revision} is the first, so there is nothing to go back to.")
    settings = (*SCHEDULER_SETTINGS, "sync_interval_seconds", "user_key") if cluster else ()
    with changing(cluster, undoes=revision.number, **options) as change, as_validation_error():
        expect(cluster, None, version=version, current=own_revision(cluster))
        sides = (
            State(side.policy, {name: side.settings.get(name, "") for name in settings})
            for side in (state_at(revision), state_at(previous), read_state(cluster))
        )
        _store(cluster, merge(*sides, overrule=overrule), settings)
    return change


def _store(cluster: Cluster | None, state: State, settings: Sequence[str]) -> None:
    if cluster is None:
        storing.store_mappings(None, state.policy.accelerator_mappings)
        return
    storing.store_policy(cluster, own_policy(cluster), state.policy)
    for name in settings:
        setattr(cluster, name, state.settings[name])
    storing.store_cluster(cluster, list(settings))


def _scope(row: Row) -> Cluster | None:
    return row if isinstance(row, Cluster) else row.cluster


def _stored(row: Row, version: int | None) -> Row:
    """The row as it is now, unless somebody has changed or deleted it since `version`."""
    stored = type(row).objects.filter(pk=row.pk).first()
    if stored is None:
        expect(_scope(row), subject_of(row), version=version or row.version, current=0)
        raise ValidationError(f"{row} has been deleted.")
    expect(_scope(stored), subject_of(stored), version=version, current=stored.version)
    return stored
