"""What a change does: two sides are evaluated at one moment, so each difference is the change's."""

from datetime import datetime

from engine.model.change import ClusterChange
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from engine.preview.compare import compare_sides
from engine.preview.remarks import Names, names_in, new_remarks, node_names, remarks_on
from engine.preview.report import Preview
from engine.preview.sides import Side
from engine.simulation.changes import apply_change

__all__ = [
    "Names",
    "Preview",
    "names_in",
    "new_remarks",
    "node_names",
    "preview",
    "remarks_on",
]


def preview(
    snapshot: Snapshot,
    before: Policy,
    after: Policy,
    now: datetime,
    change: ClusterChange | None = None,
) -> Preview:
    """Raises ChangeError if the change to the cluster names what it does not have."""
    new = apply_change(snapshot, after, change or ClusterChange(), now.timestamp())
    old = Side(snapshot, before, now, explain=())
    return compare_sides(old, Side(new.snapshot, new.policy, now), new.notes)
