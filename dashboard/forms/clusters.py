"""Add a cluster, or replace its dump."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile

from clusters.kube import credentials
from clusters.kube.errors import KubeError
from manifests import MAX_BYTES, Sources, too_large
from policies.models import Cluster

IN_CLUSTER = "(in the cluster)"  # in place of a context's name
_DUMP_HELP = "One file or several, as YAML or JSON."


class _FilesInput(forms.FileInput):
    allow_multiple_selected = True


class _DumpField(forms.Field):
    """An empty or cut-off file is left for the reader of dumps to name."""

    widget = _FilesInput

    def to_python(self, value: Iterable["UploadedFile[bytes]"] | None) -> Sources | None:
        files = list(value or ())
        if sum(file.size or 0 for file in files) > MAX_BYTES:
            raise ValidationError(f"The dump is {too_large()}.")
        return [(file.name or "dump", file) for file in files] or None


class DumpForm(forms.Form):
    dump = _DumpField(label="Newer dump", help_text=_DUMP_HELP)


class ClusterForm(forms.Form):
    """No source is assumed: a browser forgets the chosen file when the form comes back."""

    name = forms.CharField(help_text="Lower-case letters, digits, - and _. It is part of each URL.")
    dump = _DumpField(required=False, help_text=_DUMP_HELP)
    context = forms.ChoiceField(
        required=False, help_text="From the kubeconfig of the server that Queuewarden runs on."
    )

    def __init__(self, *data: Any) -> None:
        super().__init__(*data)
        field = self.fields["context"]
        assert isinstance(field, forms.ChoiceField)
        try:
            names = credentials.contexts()[0]
        except KubeError as error:
            names, field.help_text = [], str(error)
        own = [(IN_CLUSTER, Cluster.Source.IN_CLUSTER.label)] if credentials.in_a_pod() else []
        field.choices = [("", "None: I upload a dump"), *own, *zip(names, names, strict=True)]

    def clean(self) -> None:
        if not self.data.get("context") and not self.files:
            self.add_error("dump", "Choose the dump’s file, or a context to read live.")
        elif self.data.get("context") and self.files:
            self.add_error("dump", "Give a context or a dump, not both.")

    def source(self) -> dict[str, Any]:
        if self.cleaned_data["context"] == IN_CLUSTER:
            return {"source": Cluster.Source.IN_CLUSTER}
        return {name: self.cleaned_data[name] for name in ("context", "dump")}
