"""The forms that work on more than one row: delete, restore, and the policy as YAML."""

from collections.abc import Sequence
from typing import Any, Unpack

from manifests.policy_file import parse_policy
from policies import edits
from policies.changes import Change
from policies.difference import Row
from policies.documents import as_validation_error, export_policy
from policies.forms.base import ChangeForm, LinesField
from policies.models import Cluster, Revision
from policies.reading import own_revision


class DeleteForm(ChangeForm):
    save_label = "Delete"

    def __init__(self, data: Any, rows: Sequence[Row]) -> None:
        super().__init__(data)
        self.rows = rows
        self.open_at(max(row.version for row in rows))

    def without_revision(self) -> str:
        return f"Cluster {self.rows[0]} is deleted."

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        seen = self.cleaned_data["version"]
        # Versions rise with time, so the newest that was shown stands for all of them.
        rows = [(row, row.version if seen is None else min(seen, row.version)) for row in self.rows]
        return edits.delete_all(rows, **options)


class RestoreForm(ChangeForm):
    save_label = "Restore"

    def __init__(self, data: Any, revision: Revision) -> None:
        super().__init__(data)
        self.revision = revision
        self.open_at(own_revision(revision.cluster))

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        if options.get("dry_run"):
            # Whoever may read a revision may see what restoring it would do.
            options["author"] = "preview"
        return edits.restore(self.revision, version=self.cleaned_data["version"], **options)


class DocumentForm(ChangeForm):
    document = LinesField(
        rows=24,
        label="Policy",
        help_text="This is the cluster's whole policy: what it leaves out follows the cluster. "
        "To import a file, paste it here.",
    )

    sections = [(None, {"fields": ["document"]})]

    def __init__(self, data: Any, cluster: Cluster) -> None:
        super().__init__(data)
        self.cluster = cluster
        # The version first: a change in between must make a conflict, and not be lost.
        version = own_revision(cluster)
        self.initial = {"document": export_policy(cluster)}
        self.open_at(version)

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        with as_validation_error("document"):
            policy = parse_policy("policy", self.cleaned_data["document"].encode())
        version = self.cleaned_data["version"]
        return edits.replace_policy(self.cluster, policy, version=version, **options)
