"""The forms of a cluster, a mapping and a flag."""

import re
from typing import Any, Unpack, cast

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import capfirst
from msgspec import structs

from engine.model.policy import MappingRow, NodeCondition
from policies import edits
from policies.backend import cluster_backend
from policies.changes import Change
from policies.difference import condition_text
from policies.forms.base import LinesField, RowForm
from policies.forms.prices import prices_text, read_prices
from policies.forms.trial import TrialFields, Tried, rows_in_force
from policies.models import AcceleratorMapping, Cluster, SharingFlag
from policies.validation import validate_mappings


def _lines_field(name: str, rows: int) -> LinesField:
    field: Any = Cluster._meta.get_field(name)
    return LinesField(rows=rows, label=capfirst(field.verbose_name), help_text=field.help_text)


class ClusterForm(RowForm):
    context = forms.ChoiceField(required=False, help_text="From the server's kubeconfig.")
    dump = forms.FileField(
        required=False,
        help_text="From queuewarden dump or kubectl get. It replaces the earlier dump.",
    )
    scheduler_conf = _lines_field("scheduler_conf", rows=6)
    trial_conf = _lines_field("trial_conf", rows=6)
    shared_names = _lines_field("shared_names", rows=3)
    prices = _lines_field("prices", rows=6)

    sections = [
        (None, {"fields": ["name", "source", "context", "dump", "sync_interval_seconds"]}),
        ("Policy", {"fields": ["trial_conf", "shared_names"]}),
        ("Usage", {"fields": ["user_key", "prices"]}),
        (
            "Scheduler, where it cannot be detected",
            {"fields": ["volcano_version", "scheduler_name", "scheduler_conf"]},
        ),
    ]

    class Meta:
        model = Cluster
        fields = [
            "name",
            "source",
            "context",
            "sync_interval_seconds",
            "volcano_version",
            "scheduler_name",
            "scheduler_conf",
            "trial_conf",
            "shared_names",
            "user_key",
            "prices",
        ]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["name"].disabled = self.instance.pk is not None
        source, context = (cast(forms.ChoiceField, self.fields[n]) for n in ("source", "context"))
        names = sorted({*cluster_backend().contexts(), self.instance.context} - {""})
        context.choices = [
            ("", "None" if names else "None was found"),
            *zip(names, names, strict=True),
        ]
        if self.instance.pk is None:
            # With a default, a form that has lost its file would connect a live cluster.
            source.choices = [("", "Choose one"), *Cluster.Source.choices]
            self.fill({"source": ""})

    def without_revision(self) -> str:
        return (
            "The new dump is stored." if self.cleaned_data["dump"] else super().without_revision()
        )

    def stored_texts(self) -> dict[str, str]:
        return {
            "shared_names": "\n".join(self.instance.shared_names),
            "prices": prices_text(self.instance.prices),
        }

    def clean_prices(self) -> dict[str, str]:
        return read_prices(self.cleaned_data["prices"])

    def clean_shared_names(self) -> list[str]:
        return list(dict.fromkeys(self.cleaned_data["shared_names"].replace(",", " ").split()))

    def clean(self) -> None:
        super().clean()
        is_dump = self.cleaned_data.get("source") == Cluster.Source.DUMP
        if {"dump", "source", "context"} & self.errors.keys():
            return
        if self.cleaned_data["dump"] and not is_dump:
            raise ValidationError({"source": "Choose “An uploaded dump” to use this file."})
        if is_dump and not self.cleaned_data["dump"] and self.instance.source != "dump":
            raise ValidationError({"dump": "Choose the dump’s file."})
        if (
            self.cleaned_data["source"] == Cluster.Source.CONTEXT
            and not self.cleaned_data["context"]
        ):
            raise ValidationError({"context": "Choose the context, by its name."})

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        if options.get("dry_run"):
            return super().submit(**options)
        upload = self.cleaned_data["dump"]
        files = [(upload.name or "dump", upload)] if upload else []
        store = cluster_backend().prepare_source(self.instance, files)
        with transaction.atomic():
            change = super().submit(**options)
            if store:
                store()
        return change


class MappingForm(RowForm, TrialFields):
    when = LinesField(
        rows=2,
        help_text="Only on nodes that meet every line: “label KEY”, “label KEY=GLOB”, or the "
        "same with “annotation”. Of the rows that apply, the one with most conditions wins, "
        "then the longest pattern.",
    )

    sections = [
        (None, {"fields": ["cluster", "pattern", "kind", "role", "units_per_device", "family"]}),
        ("Where nodes differ", {"fields": ["when", "replicas_label", "whole_if_missing"]}),
        ("For reports", {"fields": ["vendor", "model_label", "ray_name"]}),
    ]

    class Meta:
        model = AcceleratorMapping
        fields = ["cluster", *MappingRow.__struct_fields__]
        help_texts = {
            "replicas_label": "Node labels, with commas between them. The quantity is first "
            "divided by the largest of their values. {name} stands for the resource name.",
            "model_label": "Node labels that name the device's model, with commas between them. "
            "The first that a node has counts.",
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        cluster: Any = self.fields["cluster"]
        cluster.empty_label = cluster.empty_label and "All clusters"
        self.stored_row = self.instance.value
        self.trial: Tried | None = None

    def show_again(self) -> None:
        if "_try" in self.data:
            self.try_row()

    def try_row(self) -> None:
        """Convert the pasted resources as if the row were saved as it is typed."""
        if not self.is_valid():
            return
        row = self.instance.value
        try:
            validate_mappings([], [row])
        except ValidationError as error:
            self.show(error)
            return
        others = [each for each in rows_in_force(self.instance.cluster) if each != self.stored_row]
        self.trial = self.try_rows([*others, row])

    def stored_texts(self) -> dict[str, str]:
        return {"when": "\n".join(map(condition_text, self.instance.value.when))}

    def clean_when(self) -> list[dict[str, str]]:
        lines = filter(str.strip, self.cleaned_data["when"].splitlines())
        return [structs.asdict(_condition(line)) for line in lines]


def _condition(line: str) -> NodeCondition:
    match = re.fullmatch(r"(?:(label|annotation)\s+)?([^\s=]+)(?:\s*=\s*(.*))?", line.strip())
    if match is None:
        raise ValidationError(f"Write “{line[:80]}” as “label KEY” or “label KEY=VALUE”.")
    source, key, value = match.groups()
    is_annotation = source == "annotation"
    return NodeCondition(
        key, "*" if value is None else value, "annotation" if is_annotation else "label"
    )


class FlagForm(RowForm):
    sections = [
        (None, {"fields": ["cluster", "enable_share_gpu"]}),
        (
            "Whose devices",
            {
                "fields": ["queue", "namespace", "workload"],
                "description": "Leave all three empty for the whole cluster. The most specific "
                "flag wins: workload, then namespace, then queue, then cluster.",
            },
        ),
    ]

    class Meta:
        model = SharingFlag
        fields = ["cluster", "enable_share_gpu", "queue", "namespace", "workload"]
