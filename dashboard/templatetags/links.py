"""Links to jobs and queues, by the names that people know, and to the admin's forms.

Every value stays text.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from urllib.parse import quote, urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from clusters.models import Job
from dashboard.amounts import Report, by_kind
from dashboard.names import MOST_LINKS, Named
from dashboard.rights import Rights
from policies import links

register = template.Library()

register.filter(Rights.edits_queue)
register.filter(Rights.flags_queue)
register.filter(Rights.saves)
register.simple_tag(links.fix_url)
register.simple_tag(links.flag_url)
register.simple_tag(links.mapping_url)
register.simple_tag(links.queue_url)


def _named(context: template.Context, key: str) -> Named | None:
    """The view's `job_names` has the name that people know, and says which jobs have no page."""
    names: dict[str, Named | None] = context.get("job_names") or {}
    return names.get(key, Named("", key.partition("/")[2]))


@register.simple_tag(takes_context=True)
def job_link(context: template.Context, key: str, name: str = "") -> SafeString:
    named = _named(context, key) or Named("")
    namespace, _, group = key.partition("/")
    label = f"{namespace}/{name or named.name or group}" if group else key
    return _link(label, "jobs", context["cluster"].name, namespace, named.url_name)


@register.simple_tag(takes_context=True)
def is_idle(context: template.Context, key: str) -> bool:
    named = _named(context, key)
    return bool(named and named.idle)


@register.simple_tag(takes_context=True)
def job_links(context: template.Context, keys: list[str], rest_url: str = "") -> SafeString:
    return _shortened(keys, partial(job_link, context), rest_url)


@register.simple_tag(takes_context=True)
def queue_links(context: template.Context, names: Sequence[str]) -> SafeString:
    return _shortened(names, partial(queue_link, context))


def _shortened(keys: Sequence[str], link: Callable[[str], str], rest_url: str = "") -> SafeString:
    """A long list gives its count, and opens to the rest or leads to `rest_url`."""

    def joined(some: Sequence[str]) -> SafeString:
        return format_html_join(", ", "{}", ([link(key)] for key in some))

    first, rest = joined(keys[:MOST_LINKS]), keys[MOST_LINKS:]
    if rest and rest_url:
        return format_html('{} and <a href="{}">{} more</a>', first, rest_url, len(rest))
    if rest:
        more = '{} <details class="more"><summary>and {} more</summary>{}</details>'
        return format_html(more, first, len(rest), joined(rest))
    return first


@register.simple_tag(takes_context=True)
def node_holders(context: template.Context, holders: list[Report]) -> SafeString:
    rows = (
        (
            job_link(context, holder["job"]) if holder["job"] else holder["name"],
            by_kind(holder["devices"]) or "unknown",
        )
        for holder in holders
    )
    items = format_html_join("", "<li><span>{}</span> <span>{}</span></li>", rows)
    return format_html('<ul class="holders" aria-label="Used by">{}</ul>', items)


@register.simple_tag(takes_context=True)
def job_name(context: template.Context, job: Job, *, by_group: bool = False) -> SafeString:
    """A row's own link. Namesakes are told apart by their PodGroups."""
    group = job.key.partition("/")[2]
    label = group if by_group else job.name
    return _link(label, "jobs", context["cluster"].name, job.namespace, job.url_name or group)


@register.simple_tag(takes_context=True)
def jobs_url(context: template.Context, **filters: str) -> str:
    query = urlencode({name: value for name, value in filters.items() if value})
    return f"{_list_url('jobs', context['cluster'].name)}?{query}"


@register.simple_tag(takes_context=True)
def holders_url(context: template.Context, reason: Report, namespace: str) -> str:
    """The list that has all the jobs of which a reason names the largest."""
    if node := reason.get("nearest_node"):
        return jobs_url(context, node=node)
    if reason["code"] == "namespace-quota":
        return jobs_url(context, namespace=namespace)
    queue = reason.get("queue", "")
    return jobs_url(context, queue=queue, children=queue and "on")


@register.simple_tag(takes_context=True)
def queue_link(context: template.Context, name: str) -> SafeString:
    return _link(name, "queues", context["cluster"].name, name)


@register.simple_tag(takes_context=True)
def queue_of(context: template.Context, job: Job) -> str:
    """A queue that does not exist has no page."""
    return job.queue if "queue-missing" in job.reason_codes else queue_link(context, job.queue)


@lru_cache(maxsize=256)
def _list_url(route: str, cluster: str) -> str:
    """A page has hundreds of links, and reversing each would be most of its time."""
    return reverse(f"dashboard:{route}", args=[cluster])


def _link(label: str, route: str, cluster: str, *names: str) -> SafeString:
    # A job without a page, or a name from a dump that no URL can hold.
    if any(not name or "/" in name for name in names):
        return format_html("{}", label)
    path = "".join(f"{quote(name)}/" for name in names)
    return format_html('<a href="{}{}">{}</a>', _list_url(route, cluster), path, label)
