"""Volcano asked again about a job that we let through, so it had refused the job itself."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from django.db.models import F

from clusters.extender.grants import RENEW_SECONDS
from clusters.extender.models import Grant, ModelGrant, Stage
from clusters.extender.refresh import Refresh
from clusters.extender.rules import ExtenderRules, decode_amounts, decode_claims
from engine.accelerators import matches_model, number
from engine.evaluation import Evaluation
from engine.model.results import MAX_EXAMPLES, Finding
from engine.model.snapshot import Snapshot
from policies.models import Cluster


class _TiedUp(NamedTuple):
    name: str  # a kind, or a name of a model
    devices: Fraction
    queues: frozenset[str]
    kind: str  # what a job must ask for to be a rival. Empty: any device.


def starving(
    cluster: Cluster, snapshot: Snapshot, evaluation: Evaluation, refresh: Refresh
) -> Iterator[Finding]:
    tied: dict[str, list[_TiedUp]] = {}
    for uid, part in _tied_up(cluster, refresh.rules):
        if refresh.phases.get(uid) in ("", "Pending"):
            tied.setdefault(uid, []).append(part)
    if not tied:
        return
    waiting = sorted(
        (g for g in snapshot.groups if g.awaits_admission), key=lambda group: group.key
    )
    for group in (group for group in waiting if group.uid in tied):
        rivals = [
            other.key
            for other in waiting
            if other.uid not in tied
            for asked in [evaluation.decisions.jobs[other.key].accelerators]
            if any(
                other.queue in part.queues and (asked.get(part.kind) if part.kind else asked)
                for part in tied[group.uid]
            )
        ]
        amounts = {part.name: number(part.devices) for part in tied[group.uid]}
        held = ", ".join(f"{amount:g} {name}" for name, amount in amounts.items())
        yield Finding(
            code="grant-starves-cap",
            title="A refused job ties up a cap",
            severity="warning" if rivals else "info",
            message=f"Queuewarden lets {group.known_key} through and Volcano "
            f"keeps refusing it. Volcano does not say which jobs it admits, so {held} of the cap "
            "stay set aside for it, which can starve other jobs under that cap.",
            remedy="Fix or delete that job, or put the extender last in its tier, where Volcano "
            "asks it only about jobs that the other plugins permit.",
            jobs=(group.key, *rivals[:MAX_EXAMPLES]),
            queues=(group.queue,),
            evidence={"devices": amounts, "others_waiting": len(rivals)},
        )


def _tied_up(cluster: Cluster, rules: ExtenderRules) -> Iterator[tuple[str, _TiedUp]]:
    renewed = {
        "cluster": cluster,
        "expires_at__gt": rules.observed_at,
        "granted_at__lt": rules.observed_at,
        "renewed_at__gte": F("granted_at") + RENEW_SECONDS,
    }
    for grant in Grant.objects.filter(**renewed):
        devices = decode_amounts(grant.devices)
        for cap in rules.caps:
            if grant.queue in cap.queues and cap.kind in devices:
                yield grant.uid, _TiedUp(cap.kind, devices[cap.kind], cap.queues, cap.kind)
    if rules.models is None:
        return
    for row in ModelGrant.objects.filter(stage=Stage.JOB, **renewed):
        for limit in (limit for limit in rules.models.limits if row.queue in limit.queues):
            if pinned := [
                claim.devices
                for claim in decode_claims(row.claims)
                if all(matches_model(limit.name, model) for model in claim.models)
            ]:
                yield row.uid, _TiedUp(limit.name, sum(pinned, Fraction()), limit.queues, "")
