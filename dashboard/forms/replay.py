"""The form of a replay. It takes the Preview page's fields as they are, and more."""

from typing import Any

from django import forms

from clusters.history.periods import PeriodForm
from clusters.work.replays import ReplayQuestion
from dashboard.forms.questions import PreviewForm
from engine.model.timed_jobs import MAX_JOBS
from manifests.files.jobs_csv import MAX_CSV_BYTES
from policies.models import Cluster


class ReplayForm(PeriodForm, PreviewForm):
    source = forms.ChoiceField(
        label="Jobs",
        required=False,
        choices={"log": "A period of this cluster’s job log", "csv": "A CSV file"},
        help_text=f"At most {MAX_JOBS:,} jobs.",
    )
    jobs = forms.FileField(
        label="CSV file",
        required=False,
        allow_empty_file=True,
        help_text="With the columns of an export of the log.",
    )

    def __init__(self, *data: Any, cluster: Cluster) -> None:
        super().__init__(*data, cluster=cluster)
        self.fields["from"].help_text = "Empty for the log’s last week."
        self.fields["to"].help_text = "Days are in UTC, and this one counts whole."

    def change_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in PreviewForm.base_fields]

    def clean(self) -> None:
        super().clean()
        # A browser forgets a chosen file, and the log must not take its place unasked.
        if self.cleaned_data.get("source") == "csv" and not self.cleaned_data.get("jobs"):
            self.add_error("jobs", "Choose the file.")

    def question(self) -> ReplayQuestion:
        upload = self.cleaned_data["jobs"]
        start, end = self.period
        return ReplayQuestion(
            csv=(upload.name, upload.read(MAX_CSV_BYTES + 1)) if upload else None,
            start=start,
            end=end,
            after=self.after() if "policy" in self.data else None,
            change=self.change(),
        )
