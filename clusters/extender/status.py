"""Whether the extender really enforces: the conf calls it, and the last call succeeded.

Volcano calls only while it has a job or a guest to ask about. So silence proves nothing, unless a
job is admitted during it.
"""

from datetime import datetime, timedelta

from django.db.models import F

from clusters.extender.models import Cause, Extender
from clusters.models import ClusterState
from engine.model.results import MAX_EXAMPLES
from engine.model.snapshot import Snapshot
from engine.volcano import Conf, conf_of, enforcement, parse_conf
from policies.models import Cluster

# How often a call that is no news is stored.
ASKED_EVERY = timedelta(seconds=5)
# Volcano writes a phase only when its cycle ends, and the API server has a clock of its own.
LAG_SECONDS = 10

UNCONFIRMED = "No call of the scheduler has arrived with the current secret."
CAUSES: dict[str, str] = {
    Cause.REFUSED: "The last call was refused (401): its URL lacks the current secret.",
    Cause.MALFORMED: "The last call was refused: its verb or its body is not one of Volcano's.",
    Cause.NOT_REACHED: "A job was admitted without a call arriving.",
    Cause.LATE: "The last call took longer than extender.httpTimeout, so Volcano gave up.",
    Cause.NO_DATA: "The last call came before the cluster had been read.",
    Cause.STALE: "At the last call, the cluster's data was too old to judge by.",
    Cause.BUSY: "At the last call, the database was too busy to answer in time.",
    Cause.TOO_LARGE: "The last call was too large to be read.",
    Cause.ERROR: "The last call failed on an error in Queuewarden. The web log has more.",
}


def extender_of(cluster: Cluster) -> Extender:
    """A blank one if it has none yet."""
    return Extender.objects.defer("rules", "waiting").filter(cluster=cluster).first() or Extender()


def change(extender: Extender, *, asked_at: datetime | None, trouble: str) -> None:
    """Within a transaction that holds its row. Pages follow at once, and results within seconds."""
    before = (extender.works, extender.trouble)
    extender.asked_at, extender.trouble = asked_at, trouble
    extender.save(update_fields=["asked_at", "trouble"])
    if (extender.works, trouble) != before and extender.configured_at:
        state = ClusterState.objects.filter(pk=extender.pk)
        text, version = state.values_list("scheduler_conf", "volcano_version").get()
        publish(extender, parse_conf(text or None, version))
        state.update(policy_serial=F("policy_serial") + 1)  # for `live` and the findings


def publish(extender: Extender, conf: Conf) -> None:
    """Set the cluster's flags, from which the pages, the admin and the API take the word."""
    enforced = enforcement(conf, works=extender.works)
    flags = {"caps_enforced": enforced.caps, "consent_enforced": enforced.consent}
    Cluster.objects.filter(pk=extender.pk).exclude(**flags).update(**flags)


def may_be_scheduler(extender: Extender, uids: frozenset[str]) -> bool:
    """Whether a call without the secret, whose body has these UIDs, counts as the scheduler's.

    Once the scheduler has got through, that takes the UID of a PodGroup that awaits admission,
    which nobody can guess. A scheduler that has lost the secret either goes on asking about such
    a job, or admits it unasked, which a sync shows.
    """
    if extender.asked_at is None or extender.trouble in (Cause.REFUSED, Cause.NOT_REACHED):
        return True  # Nothing is enforced either way, and this may tell why.
    return bool(uids) and not uids.isdisjoint(extender.waiting)


def review(cluster: Cluster, snapshot: Snapshot, observed_at: datetime) -> Extender:
    """Learn what a snapshot that was not yet evaluated says of the calls."""
    extender = extender_of(cluster)
    last = (
        ClusterState.objects.filter(cluster=cluster).values_list("observed_at", flat=True).first()
    )
    if last is not None and observed_at <= last:
        return extender
    # A call that was stored meanwhile knows better.
    row = Extender.objects.filter(
        pk=extender.pk, asked_at=extender.asked_at, trouble=extender.trouble
    )
    if last and (missed := _admitted_unasked(extender, snapshot, last)):
        row.update(trouble=Cause.NOT_REACHED, missed=missed[:MAX_EXAMPLES])
    elif extender.trouble in (Cause.NO_DATA, Cause.STALE):
        row.update(trouble="")
    return extender_of(cluster)


def _admitted_unasked(extender: Extender, snapshot: Snapshot, last_sync: datetime) -> list[str]:
    if (
        extender.configured_at is None
        or extender.trouble == Cause.REFUSED  # The call did arrive.
        or not enforcement(conf_of(snapshot.scheduler)).caps
    ):
        return []
    asked_at = extender.asked_at or extender.configured_at
    silent_since = (asked_at + ASKED_EVERY).timestamp() + LAG_SECONDS
    waited = set(extender.waiting if last_sync.timestamp() > silent_since else ())
    new_since = max(silent_since, extender.configured_at.timestamp())
    return sorted(
        group.key
        for group in snapshot.groups
        if group.min_resources and not group.awaits_admission
        if group.created > new_since or group.uid in waited
    )
