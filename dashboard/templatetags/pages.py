"""The small pieces that pages are made of. Every value goes through format_html, as text."""

from datetime import datetime
from typing import Any

import yaml
from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard import amounts
from dashboard.badges import BADGES, LIMITS
from engine.text import REASON_LABELS, humanise, number
from manifests.kinds import DUMP_COMMAND, KUBECTL_COMMAND
from policies import roles
from policies.models import Cluster

register = template.Library()

REFRESH_SECONDS = 5

register.filter(roles.may_view)
register.filter(roles.is_admin)
register.filter(amounts.duration)
register.filter(number)
register.filter(amounts.devices)
register.filter(amounts.device_count)
register.filter(amounts.by_kind)
register.filter(amounts.percent)
register.filter(amounts.share_changes)


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("dashboard/vendor/lucide-1.94.0/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def badge(state: str) -> SafeString:
    label, colour, symbol = BADGES[state]
    return format_html('<span class="badge {}">{}{}</span>', colour, icon(symbol), label)


@register.simple_tag
def verdict_badges(verdict: str, certain: object, missed: object = False) -> SafeString:
    """A doubt comes first, and takes the verdict's colour away."""
    if certain is not False and not missed:
        return badge(verdict)
    label = BADGES[verdict].label + ("" if verdict == "running" else "?")
    guess = format_html('<span class="badge plain">{}</span>', label)
    return format_html("{} {}", badge("uncertain"), guess)


@register.filter
def sentence(report: amounts.Report) -> str:
    """The leading one. A report from before an upgrade does not begin with its doubts."""
    summary: str = (report["live"] or report)["summary"]
    if report.get("doubts") and not summary.startswith("Uncertain"):
        return " ".join(["Uncertain.", *(doubt["message"] for doubt in report["doubts"]), summary])
    return summary


@register.filter
def limit_title(code: str) -> str:
    return LIMITS.get(code, "Limit")


@register.filter
def tone(state: str) -> str:
    return BADGES[state].tone


@register.filter
def reason_title(code: str) -> str:
    return REASON_LABELS[code]


@register.filter
def of(amount: float, resource: str | None) -> str:
    return amounts.beside_name(resource, amount) if resource else number(amount)


@register.filter
def asked(amount: float, reason: amounts.Report) -> str:
    """With its unit, unless that would call slices cards."""
    resource = reason.get("resource")
    if not resource or reason.get("slices"):
        return number(amount)
    return humanise(resource, amount).removesuffix(f" {resource}")


@register.filter
def as_yaml(data: Any) -> str:
    return yaml.safe_dump(data, allow_unicode=True, sort_keys=False, default_flow_style=None)


@register.filter
def lines(texts: list[str]) -> str:
    return "\n".join(texts)


@register.filter
def group_name(key: str) -> str:
    return key.partition("/")[2]


@register.simple_tag
def dump_command() -> str:
    return DUMP_COMMAND


@register.simple_tag
def kubectl_command() -> str:
    return KUBECTL_COMMAND


@register.filter
def ago(then: datetime) -> SafeString:
    return format_html(
        '<time datetime="{}" title="{}">{} ago</time>',
        then.isoformat(),
        f"{then:%Y-%m-%d %H:%M:%S} UTC",
        since(then),
    )


@register.filter
def since(moment: datetime, until: datetime | None = None) -> str:
    return amounts.duration(((until or timezone.now()) - moment).total_seconds())


@register.simple_tag(takes_context=True)
def cluster_names(context: template.Context) -> list[str]:
    user = context.get("user")  # The page for a server error has none.
    if user is None or not roles.may_view(user):
        return []
    return list(Cluster.objects.values_list("name", flat=True))


@register.simple_tag
def refresh(part: str, url: str = "", seconds: int = REFRESH_SECONDS) -> SafeString:
    """Attributes that keep the element `part` up to date from `url`, or from this page's own."""
    return format_html(
        'hx-get="{0}" hx-trigger="every {1}s" hx-select="{2}" hx-target="{2}" hx-swap="morph" '
        'hx-sync="this:drop"',
        url,
        seconds,
        part,
    )


@register.simple_tag(takes_context=True)
def tab(
    context: template.Context, route: str, label: str, symbol: str = "", *below: str
) -> SafeString:
    """A link to a page of this cluster, marked while that page or one `below` it is open."""
    current = context["request"].resolver_match.url_name in (route, *below)
    return format_html(
        '<a href="{}"{}>{}{}</a>',
        reverse(f"dashboard:{route}", args=[context["cluster"].name]),
        SafeString(' aria-current="page"' if current else ""),
        icon(symbol) if symbol else "",
        label,
    )
