"""Bars as SVG, whose attributes need no inline style."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard import bars
from dashboard.amounts import Report

register = template.Library()

_SEGMENT = '<rect class="{}" x="{}%" width="{}%" y="20%" height="60%"/>'
_CUT = '<line x1="{0}%" x2="{0}%" y1="10%" y2="90%"/>'
_LINE = '<line class="{0}" x1="{1}%" x2="{1}%" y2="100%"/>'
_DOT = '<circle class="{0}" cx="{1}%" cy="50%" r="3"/>'


def _mark(name: str, position: float) -> SafeString:
    return format_html(_DOT if name == "guarantee" else _LINE, name, position)


@register.simple_tag
def bar(shape: bars.Bar) -> SafeString:
    return format_html(
        '<svg class="bar" role="img"><title>{}</title>{}{}{}</svg>',
        shape.description,
        format_html_join("", _SEGMENT, [("track", 0, 100), *shape.segments]),
        format_html_join("", _CUT, ([cut] for cut in shape.cuts)),
        format_html_join("", "{}", ([_mark(*mark)] for mark in reversed(shape.marks.items()))),
    )


@register.simple_tag
def inventory_bar(row: Report) -> SafeString:
    return bar(bars.inventory_bar(row))


@register.simple_tag
def node_bar(row: Report) -> SafeString:
    return bar(bars.node_bar(row))


@register.simple_tag
def card_bar(card: Report) -> SafeString:
    return bar(bars.card_bar(card))


@register.simple_tag
def legend(*names: str) -> SafeString:
    def key(name: str) -> SafeString:
        if name in ("guarantee", "deserved", "limit"):
            return _mark(name, 50)
        return format_html(_SEGMENT, name, 0, 100)

    entry = '<span><svg aria-hidden="true">{}</svg>{}</span>'
    entries = ((key(name), "limit in force" if name == "limit" else name) for name in names)
    return format_html('<div class="legend">{}</div>', format_html_join("", entry, entries))
