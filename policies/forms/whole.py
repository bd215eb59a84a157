"""The forms that work on more than one row: delete, restore, undo, and the policy as YAML."""

from collections.abc import Sequence
from typing import Any, Unpack

from msgspec import structs

from manifests.policy_file import parse_policy_file
from policies import edits
from policies.changes import SCHEDULER_SETTINGS, Change, State, read_state
from policies.difference import Entry, Row, difference, outline
from policies.documents import as_validation_error, export_policy
from policies.dropping import say_what_returns
from policies.forms.base import ChangeForm, LinesField
from policies.merging import state_at
from policies.models import Cluster, QueuePolicy, Revision
from policies.reading import own_policy, own_revision


class DeleteForm(ChangeForm):
    save_label = "Delete"

    def __init__(self, data: Any, rows: Sequence[Row]) -> None:
        super().__init__(data)
        self.rows = rows
        self.open_at(max(row.version for row in rows))

    def dropped(self) -> list[Entry]:
        """The overrides that go and, in apply mode, what the cluster gets in their place."""
        queues = [row for row in self.rows if isinstance(row, QueuePolicy)]
        if len({row.cluster_id for row in queues}) != 1:  # Several clusters' rows are refused.
            return []
        before = own_policy(queues[0].cluster)
        gone = {row.name for row in queues}
        after = structs.replace(
            before, queues={n: q for n, q in before.queues.items() if n not in gone}
        )
        entries = difference(outline(before, {}), outline(after, {}))
        say_what_returns(queues[0].cluster, after, entries)
        return entries

    def without_revision(self) -> str:
        return f"Cluster {self.rows[0]} is deleted."

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        seen = self.cleaned_data["version"]
        # Versions rise with time, so the newest that was shown stands for all of them.
        rows = [(row, row.version if seen is None else min(seen, row.version)) for row in self.rows]
        return edits.delete_all(rows, **options)


class RestoreForm(ChangeForm):
    save_label = "Restore"
    always_asks = True

    def __init__(self, data: Any, revision: Revision) -> None:
        super().__init__(data)
        self.revision = revision
        self.open_at(own_revision(revision.cluster))

    def takes_back(self) -> list[Entry]:
        now, then = read_state(self.revision.cluster), state_at(self.revision)
        restored = {name: then.settings[name] for name in SCHEDULER_SETTINGS if now.settings}
        return difference(outline(*now), outline(*State(then.policy, now.settings | restored)))

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        if options.get("dry_run"):
            # Whoever may read a revision may see what restoring it would do.
            options["author"] = "preview"
        return edits.restore(self.revision, version=self.cleaned_data["version"], **options)


class UndoForm(ChangeForm):
    save_label = "Undo"

    def __init__(self, data: Any, revision: Revision) -> None:
        super().__init__(data)
        self.revision = revision
        self.open_at(own_revision(revision.cluster))

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        return edits.undo(self.revision, overrule=self.overrule, **options)


class DocumentForm(ChangeForm):
    document = LinesField(
        rows=24,
        label="Policy",
        help_text="This is the cluster's whole policy: what it leaves out follows the cluster. "
        "To import a file, paste it here. What others have saved since its revision is kept.",
    )

    sections = [(None, {"fields": ["document"]})]

    def __init__(self, data: Any, cluster: Cluster) -> None:
        super().__init__(data)
        self.cluster = cluster
        # The version first: a change in between must not be taken for one that was seen.
        version = own_revision(cluster)
        self.initial = {"document": export_policy(cluster)}
        self.open_at(version)

    def submit(self, **options: Unpack[edits.Options]) -> Change:
        with as_validation_error("document"):
            policy, revision = parse_policy_file("policy", self.cleaned_data["document"].encode())
        # Text that names no revision of this cluster stands for the policy as it was opened.
        if not self.cluster.revisions.filter(number=revision or 0).exists():
            revision = self.cleaned_data["version"]
        return edits.replace_policy(
            self.cluster, policy, exported_at=revision, overrule=self.overrule, **options
        )
