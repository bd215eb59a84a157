"""What timed jobs would go through on a cluster, with and without a change."""

from collections.abc import Sequence

from msgspec import structs

from engine.model.change import ClusterChange
from engine.model.policy import Policy
from engine.model.replays import Replay
from engine.model.snapshot import Snapshot
from engine.model.timed_jobs import Progress, TimedJob
from engine.simulation.changes import apply_change
from engine.simulation.removal import with_refunds
from engine.simulation.replay.comparison import compare
from engine.simulation.replay.outcome import Replayed
from engine.simulation.replay.side import Side
from engine.text.phrases import counted
from engine.text.replays import summarise_replay

_NO_CHANGE = ClusterChange()


def replay(
    snapshot: Snapshot,
    jobs: Sequence[TimedJob],
    policy: Policy,
    *,
    after: Policy | None = None,
    change: ClusterChange = _NO_CHANGE,
    progress: Progress | None = None,
) -> Replay:
    """At least one job, each with a key of its own. With `after` or a change it has two sides.

    Raises ChangeError if the change does not fit the cluster.
    """
    tell = progress or (lambda _: None)
    notes = []
    if snapshot.groups:
        own = counted(len(snapshot.groups), "job")
        notes.append(f"The replay starts without the {own} that the cluster has now.")
    snapshot = _without_jobs(snapshot)
    if after is None and not change:
        side = Side(snapshot, policy, jobs).replay(tell)
        return _replay(side, None, notes)
    changed = apply_change(snapshot, after or policy, change, 0.0)
    before = Side(snapshot, policy, jobs).replay(lambda done: tell(done / 2))
    side = Side(changed.snapshot, changed.policy, jobs).replay(lambda done: tell(0.5 + done / 2))
    return _replay(side, before, [*notes, *changed.notes])


def _without_jobs(snapshot: Snapshot) -> Snapshot:
    """Nothing tells when they end, and the cluster's own log has them already."""
    pods = tuple(p for p in snapshot.pods if p.holds_room and not (p.group or p.deleting))
    empty = structs.replace(snapshot, groups=(), pods=pods, workloads=())
    return with_refunds(snapshot, empty)


def _replay(side: Replayed, before: Replayed | None, notes: list[str]) -> Replay:
    outcome, comparison = side.outcome, compare(before, side) if before else None
    return Replay(
        **structs.asdict(structs.replace(outcome, notes=(*notes, *outcome.notes))),
        summary=summarise_replay(outcome, comparison),
        before=before.outcome if before else None,
        comparison=comparison,
    )
