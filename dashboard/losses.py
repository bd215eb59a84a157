"""Predicted evictions, grouped by the job that loses the pods."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Q, QuerySet

from clusters.models import PredictedEviction


@dataclass(frozen=True)
class Loss:
    """The pods that one job loses in the next cycle, for one job."""

    rows: list[PredictedEviction]

    def harms(self) -> dict[str, bool]:
        marks = ("assumed", "breaks_gang", "below_share", "below_guarantee")
        return {mark: any(row.report[mark] for row in self.rows) for mark in marks}


def losses(rows: Iterable[PredictedEviction]) -> list[Loss]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.job, row.caused_by, row.live, row.under_policy].append(row)
    return [Loss(groups[key]) for key in sorted(groups)]


def first_losses(rows: QuerySet[PredictedEviction], jobs: int) -> list[Loss]:
    return losses(rows.filter(job__in=rows.order_by("job").values("job").distinct()[:jobs]))


def totals(rows: QuerySet[Any], shown_jobs: int = 0) -> dict[str, int]:
    found = rows.aggregate(pods=Count("*"), jobs=Count("job", distinct=True, filter=~Q(job="")))
    return found | {"more_jobs": max(0, found["jobs"] - shown_jobs)}
