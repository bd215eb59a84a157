"""Look for each target's events and deliver them, in a lane where a slow receiver harms no sync."""

import logging
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from clusters.notifications import delivery, watching
from clusters.notifications.models import Event, Rule, Target
from clusters.work import leases, schedule
from clusters.work.lanes import NOTIFICATIONS

logger = logging.getLogger(__name__)

LOOK_EVERY = timedelta(seconds=10)


def due_targets() -> QuerySet[Target]:
    ruled = Exists(Rule.objects.filter(target=OuterRef("pk"), enabled=True))
    untold = Exists(Event.objects.filter(target=OuterRef("pk"), state=Event.State.DUE))
    tested = Exists(delivery.due_tests().filter(target=OuterRef("pk")))
    return Target.objects.filter(tested | (Q(next_look_at__lte=timezone.now()) & (ruled | untold)))


def send_due() -> None:
    if not Target.objects.exists():  # It runs each second, and the next query is slow to build.
        return
    now = timezone.now()
    taken = Q(held_until__gt=now) | Q(queued_until__gt=now)
    due = list(due_targets().exclude(taken).order_by("next_look_at").values_list("pk", "error"))
    if not due:
        return
    busy = list(Target.objects.filter(taken).values_list("error", flat=True))
    for target_id, error in due:
        if len(busy) >= NOTIFICATIONS.slots:
            return
        # Those that failed last time take turns, so receivers that hang never hold every slot.
        if error and any(busy):
            continue
        target = Target.objects.filter(pk=target_id)
        if target.exclude(taken).update(queued_until=now + leases.TERM):
            busy.append(error)
            if not schedule.send_target(target_id):
                target.update(queued_until=now)
                return


def notify_target(target_id: int) -> None:
    """Safe to deliver twice."""
    row, now = Target.objects.filter(pk=target_id), timezone.now()
    with NOTIFICATIONS.slot() as free:
        unheld = row.filter(held_until__lte=now)
        if not free or not unheld.update(held_until=now + leases.TERM, queued_until=now):
            return
        try:
            with leases.renewing(lambda until: row.update(held_until=until)):
                if target := row.first():
                    row.update(look_failed=not _look(target))
                    delivery.deliver(target)
        finally:
            row.update(held_until=timezone.now(), next_look_at=timezone.now() + LOOK_EVERY)


def _look(target: Target) -> bool:
    try:
        watching.look(target)
    except Exception:  # What is due already can still be told.
        logger.exception("The events of target %s cannot be looked for.", target.name)
        return False
    return True
