"""Whose task a lane runs next. Users take turns, however many tasks each has asked for."""

from uuid import UUID

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, Count, F, Max, Q, When
from django.utils import timezone

from clusters.models import Task
from clusters.work import leases
from clusters.work.lanes import Lane

_PENDING, _RUNNING = Q(status=Task.Status.PENDING), Q(status=Task.Status.RUNNING)
_WAITING = _PENDING & Q(resend_at__isnull=False)  # That is indexed, and set only until the end.


def kinds_waiting() -> set[str]:
    return set(Task.objects.filter(_WAITING).values_list("kind", flat=True))


def next_in_turn(lane: Lane) -> Task | None:
    """Of the user with the fewest running, and then the longest time without an answer."""
    tasks = Task.objects.filter(kind__in=lane.kinds)
    waiting = tasks.filter(_WAITING)
    users = (
        tasks.filter(owner__in=waiting.values("owner"))
        .values("owner")
        .annotate(running=Count("pk", filter=_RUNNING), served_at=Max("finished_at"))
        .filter(running__lt=lane.slots_per_user)
        .order_by("running", F("served_at").asc(nulls_first=True), "owner")
    )
    rank = Case(*(When(kind=kind, then=number) for number, kind in enumerate(lane.kinds)))
    for user in users[:1]:
        return (
            waiting.filter(owner=user["owner"]).only("owner").order_by(rank, "created_at").first()
        )
    return None


def claim_next(lane: Lane) -> UUID | None:
    while task := next_in_turn(lane):
        with transaction.atomic():
            # Or two workers could each start what they take to be the user's last allowed task.
            User.objects.select_for_update(no_key=True).filter(pk=task.owner_id).first()
            if next_in_turn(lane) == task and claim(task.pk):
                return task.pk
    return None


def claim(task_id: UUID | str) -> bool:
    """False if another worker has the task or had it."""
    return bool(
        Task.objects.filter(_PENDING, pk=task_id).update(
            status=Task.Status.RUNNING,
            attempts=F("attempts") + 1,
            resend_at=timezone.now() + leases.TERM,
        )
    )


def recover_lost() -> None:
    """A running task whose term was not renewed has lost its worker."""
    lost = Task.objects.filter(_RUNNING, resend_at__lte=timezone.now())
    if lost.exists():  # On SQLite even an update of nothing waits for the write lock.
        lost.update(status=Task.Status.PENDING)
