"""Brings the extender's tables up to date with a result."""

import uuid
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from clusters.extender import status
from clusters.extender.derive import derive_rules, own_plugin
from clusters.extender.models import Extender, Grant, ModelGrant, Stage
from clusters.extender.rules import ExtenderRules, encode
from clusters.models import ClusterState
from clusters.models.state import STALE_SECONDS
from clusters.store.rows import batches
from engine.evaluation import Evaluation
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from engine.volcano import Conf, conf_of
from policies.models import Cluster

# No sync follows a dump, so it serves for trying the extender and not for running it.
DUMP_SECONDS = 3600


@dataclass(frozen=True)
class Refresh:
    rules: ExtenderRules
    payload: bytes
    phases: dict[str, str]  # by PodGroup UID
    conf: Conf
    configured: bool
    waiting: list[str]  # for `Extender.waiting`
    placed: dict[str, bool]  # by UID, whether each pod has a node; empty without caps on models


def prepare(
    cluster: Cluster, snapshot: Snapshot, policy: Policy, evaluation: Evaluation, at: datetime
) -> Refresh:
    state = ClusterState.objects.filter(cluster=cluster).first()
    if state and state.attempted_at is None:
        # The first sync records its time only after this, and the next one waits accordingly.
        state.sync_seconds = (timezone.now() - at).total_seconds()
    stale_after = state.stale_after_seconds if state else None
    rules = derive_rules(
        snapshot,
        policy,
        evaluation,
        observed_at=at.timestamp(),
        max_age_seconds=stale_after or DUMP_SECONDS,
        # By then a sync has shown the outcome, or the data is too old to judge by.
        grant_seconds=stale_after or STALE_SECONDS,
        syncs=bool(stale_after),
    )
    conf = conf_of(snapshot.scheduler)
    configured = own_plugin(conf) is not None
    asked_about = snapshot.groups if configured else ()
    return Refresh(
        rules,
        encode(rules),
        {group.uid: group.phase for group in snapshot.groups},
        conf,
        configured,
        [group.uid for group in asked_about if group.min_resources and group.awaits_admission],
        {pod.uid: bool(pod.node) for pod in (snapshot.pods if rules.models else ())},
    )


def store(cluster: Cluster, refresh: Refresh, observed_at: datetime) -> None:
    """Within one transaction, so that a job is always counted: by its grant, or by the rules."""
    extender, _ = Extender.objects.select_for_update().defer("rules").get_or_create(cluster=cluster)
    extender.edition = uuid.uuid4().hex
    extender.rules = refresh.payload
    extender.waiting = refresh.waiting
    if extender.configured_at and not refresh.configured:
        extender.asked_at, extender.trouble = None, ""  # Those calls say nothing of a later conf.
    extender.configured_at = (extender.configured_at or observed_at) if refresh.configured else None
    extender.save()
    status.publish(extender, refresh.conf)
    by_kind = Grant.objects.filter(cluster=cluster).values_list("pk", "uid", "renewed_at")
    for batch in batches([pk for pk, uid, at in by_kind if _has_ended(refresh, uid, at)]):
        Grant.objects.filter(pk__in=batch).delete()
    rows = ModelGrant.objects.filter(cluster=cluster)
    by_model = rows.values_list("pk", "stage", "uid", "renewed_at")
    counted = [pk for pk, stage, uid, at in by_model if _is_counted(refresh, stage, uid, at)]
    for batch in batches(counted):
        ModelGrant.objects.filter(pk__in=batch).delete()


def _is_counted(refresh: Refresh, stage: str, uid: str, renewed_at: float) -> bool:
    """Whether the rules now show what became of a grant under the caps on models."""
    if stage in (Stage.JOB, Stage.GUESS):
        return _has_ended(refresh, uid, renewed_at)
    since = refresh.rules.observed_at - renewed_at
    if uid in refresh.placed:
        return refresh.placed[uid] or since > refresh.rules.grant_seconds
    return since > status.LAG_SECONDS


def _has_ended(refresh: Refresh, uid: str, renewed_at: float) -> bool:
    since = refresh.rules.observed_at - renewed_at
    phase = refresh.phases.get(uid)
    if phase is None:
        return since > status.LAG_SECONDS
    if phase in ("", "Pending"):
        # Not yet an outcome: Volcano writes the phase only when its cycle ends.
        return since > refresh.rules.grant_seconds
    return True
