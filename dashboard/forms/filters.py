"""The filters of lists. They live in the URL, so that a list can be bookmarked or sent."""

from collections.abc import Iterable, Mapping
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.badges import VERDICTS
from engine.text import REASON_LABELS


class _PlainSelect(forms.Select):
    """Django renders a template for each option, which with 200 queues is most of the page."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = ((key, " selected" if key == value else "", label) for key, label in self.choices)
        return format_html(
            '<select name="{}" id="{}">{}</select>',
            name,
            attrs["id"],
            format_html_join("", '<option value="{}"{}>{}</option>', options),
        )


class Filter(forms.Form):
    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.required = False

    def offer(
        self, name: str, values: Iterable[str], labels: Mapping[str, str] = {}, empty: str = "Any"
    ) -> None:
        """A value that no row has now stays chosen, so that a saved link says what it asks."""
        offered = filter(None, [*values, str(self.data.get(name, ""))])
        self.fields[name] = forms.ChoiceField(
            label=self.fields[name].label,
            choices={"": empty} | {value: labels.get(value, value) for value in offered},
            required=False,
            widget=_PlainSelect,
        )

    def criteria(self) -> dict[str, Any]:
        self.is_valid()
        return dict.fromkeys(self.fields) | self.cleaned_data


def _search(placeholder: str) -> forms.CharField:
    return forms.CharField(label="Search", widget=forms.SearchInput({"placeholder": placeholder}))


class JobFilter(Filter):
    q = _search("Name of a job, a pod or a user")
    queue = forms.ChoiceField()
    namespace = forms.ChoiceField()
    verdict = forms.ChoiceField()
    reason = forms.ChoiceField()
    finished = forms.BooleanField(label="With finished")
    # A total or a shortened list sets these, to lead to its rows.
    children = forms.BooleanField(widget=forms.HiddenInput)
    devices = forms.CharField(widget=forms.HiddenInput)
    node = forms.CharField(widget=forms.HiddenInput)
    finding = forms.CharField(widget=forms.HiddenInput)
    starts = forms.BooleanField(widget=forms.HiddenInput)  # those that its remedy would start
    certain = forms.NullBooleanField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, *, counts: dict[str, Any], queues: Iterable[str]) -> None:
        super().__init__(data)
        self.offer("queue", queues)
        self.offer("namespace", counts.get("namespaces", ()))
        self.offer("verdict", VERDICTS, {name: badge.label for name, badge in VERDICTS.items()})
        self.offer("reason", sorted(counts.get("reasons", ())), REASON_LABELS)


class NodeFilter(Filter):
    q = _search("Name of a node")
    model = forms.ChoiceField()
    unused = forms.FloatField(label="Unused, at least", min_value=0)
    sort = forms.ChoiceField(label="Sort by")

    def __init__(self, data: QueryDict, *, models: Iterable[str]) -> None:
        super().__init__(data)
        self.offer("model", models)
        sorts = {"unused": "Most unused", "model": "Model"}
        self.offer("sort", sorts, sorts, empty="Name")


class EvictionFilter(Filter):
    q = _search("Name of a job or a pod")
    queue = forms.ChoiceField()
    job = forms.CharField(widget=forms.HiddenInput)
    caused_by = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: QueryDict, *, queues: Iterable[str]) -> None:
        super().__init__(data)
        self.offer("queue", queues)
