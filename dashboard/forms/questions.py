"""The forms of a dry run and a preview."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from msgspec import structs

from engine.model.change import ClusterChange
from engine.model.policy import Policy
from manifests import InputError
from manifests.files.changes import read_change
from manifests.files.conf_file import conf_in
from manifests.policy_file import dump_policy
from policies.documents import export_text
from policies.merging import as_imported
from policies.models import Cluster
from policies.models.cluster import MAX_CONF_LENGTH
from policies.reading import in_force, own_policy, own_revision


def _code_box(rows: int, placeholder: str = "") -> forms.Textarea:
    return forms.Textarea({"rows": rows, "spellcheck": "false", "placeholder": placeholder})


class DryRunForm(forms.Form):
    manifest = forms.CharField(
        strip=False,  # The first line's indentation counts.
        widget=_code_box(16, "apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n…"),
        help_text="A workload, such as a Volcano Job, RayJob, PyTorchJob or Pod, as YAML or JSON.",
    )

    def source(self) -> list[tuple[str, bytes]]:
        return [("manifest", self.cleaned_data["manifest"].encode())]


class ClusterChangeForm(forms.Form):
    drain = forms.CharField(
        label="Drain nodes",
        required=False,
        widget=_code_box(2, "pool=a100"),
        help_text="A label selector on each line. The pods of the nodes that match are made again.",
    )
    add_nodes = forms.CharField(
        required=False,
        widget=_code_box(2, "gpu-01=4"),
        help_text="On each line a node's name, and how many more like it.",
    )
    manifests = forms.CharField(
        required=False,
        strip=False,
        widget=_code_box(6, "apiVersion: scheduling.volcano.sh/v1beta1\nkind: Queue\n…"),
        help_text="Queues, Nodes, the scheduler's ConfigMap or the Helm chart's values.",
    )
    to_version = forms.CharField(
        label="Volcano release",
        required=False,
        max_length=40,
        widget=forms.TextInput({"placeholder": "1.16"}),
        help_text="Empty for the one that the cluster runs.",
    )

    def clean(self) -> None:
        for name in ClusterChangeForm.base_fields:
            try:
                _change({name: self.cleaned_data.get(name, "")})
            except InputError as error:
                self.add_error(name, str(error))

    def change(self) -> ClusterChange:
        return _change(self.cleaned_data)


def _change(typed: Mapping[str, Any]) -> ClusterChange:
    drain, add_nodes = (
        filter(str.strip, typed.get(name, "").splitlines()) for name in ("drain", "add_nodes")
    )
    manifests = typed.get("manifests", "")
    files = [("manifests", manifests.encode())] if manifests.strip() else []
    return read_change(files, drain, add_nodes, typed.get("to_version", ""))


class PreviewForm(ClusterChangeForm):
    """It starts from the saved policy and the conf in use."""

    policy = forms.CharField(
        required=False,
        strip=False,
        widget=_code_box(16, "queues:\n  research: {capability: {nvidia.com/gpu: 16}}"),
        help_text="The whole policy, as in a policy file, such as "
        "queues: {research: {capability: {nvidia.com/gpu: 16}}}",
    )
    conf = forms.CharField(
        label="Scheduler conf",
        required=False,
        strip=False,
        max_length=MAX_CONF_LENGTH,
        widget=_code_box(16),
        help_text="Bare, in its ConfigMap or in the Helm chart's values. "
        "Empty for the one that the cluster runs with.",
    )

    field_order = ("policy", "conf")

    def __init__(self, *data: Any, cluster: Cluster) -> None:
        super().__init__(*data)
        self._cluster, self._revision = cluster, own_revision(cluster)
        saved = structs.replace(own_policy(cluster), scheduler_conf=None)
        self._running = cluster.state.scheduler_conf
        self.initial = {
            "policy": dump_policy(saved, self._revision),
            "conf": cluster.trial_conf or self._running,
        }

    def clean_policy(self) -> Policy:
        text = self.cleaned_data["policy"]
        try:
            return as_imported(self._cluster, "policy", text.encode()) if text.strip() else Policy()
        except InputError as error:
            raise ValidationError(str(error)) from None

    def clean_conf(self) -> str:
        try:
            return conf_in(self.cleaned_data["conf"])
        except InputError as error:
            raise ValidationError(str(error)) from None

    def after(self) -> Policy:
        return in_force(own_policy(None), self._own())

    def document(self) -> str:
        """What is previewed, for the admin's editor."""
        return export_text(self._own(), self._revision)

    def _own(self) -> Policy:
        policy: Policy = self.cleaned_data["policy"]
        conf = self.cleaned_data["conf"]
        if conf.strip() and conf.rstrip().splitlines() != self._running.rstrip().splitlines():
            policy = structs.replace(policy, scheduler_conf=conf)
        return policy
