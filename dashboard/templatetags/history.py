"""The pieces of pages that come from the job log."""

from collections.abc import Iterable, Mapping

from django import template

from clusters.history.forecasts import record_of, starts_of
from clusters.history.usage import log_of
from clusters.models import Job
from dashboard.amounts import Report
from engine.text import duration
from policies.models import Cluster

register = template.Library()


@register.simple_tag
def has_made_up_history(cluster: Cluster) -> bool:
    return log_of(cluster).made_up_until is not None


@register.simple_tag
def expected_starts(jobs: Job | Iterable[Job]) -> Mapping[str, Report]:
    return starts_of([jobs] if isinstance(jobs, Job) else jobs)


@register.filter
def of_job(starts: Mapping[str, Report], job: Job) -> Report | None:
    return starts.get(job.key)


@register.simple_tag
def forecast_record(cluster: Cluster) -> Report | None:
    return record_of(cluster)


@register.filter
def lasting(seconds: float | None) -> str:
    return "–" if seconds is None else duration(seconds)


@register.filter
def hours(amount: float) -> str:
    if 0 < amount < 0.01:
        return "< 0.01"
    return f"{amount:,.0f}" if amount >= 100 else f"{round(amount, 1 if amount >= 1 else 2):g}"


@register.filter
def money(amount: float | None) -> str:
    return "–" if amount is None else f"{amount:,.2f}"


@register.filter
def share(part: float | None) -> str:
    return "–" if part is None else f"{part:.1%}"
