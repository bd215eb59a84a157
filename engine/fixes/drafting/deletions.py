"""Deleting a job. Only its top owner keeps it away: any other would be made again."""

from collections import Counter
from collections.abc import Sequence

from engine.fixes.changes import DeleteObject, Target, group_target, owner_target, pod_target
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import DeleteJob
from engine.fixes.jobs import pods_of
from engine.model.owners import Owner, Owners
from engine.model.snapshot import PodGroup, Snapshot
from engine.simulation.removal import with_refunds, without_jobs, without_owned
from engine.text.phrases import counted, listed


def delete_jobs(draft: Draft, edits: Sequence[DeleteJob]) -> None:
    snapshot, keys = draft.snapshot, {edit.job for edit in edits}
    owners = Owners(snapshot)
    groups = sorted((g for g in snapshot.groups if g.key in keys), key=lambda group: group.key)
    names, uids, tops = [], [], set()
    for group in groups:
        top = None if owners.state(group) == "gone" else owners.top(group)
        targets = _targets(snapshot, group, top)
        draft.changes += [c for c in map(DeleteObject, targets) if c not in draft.changes]
        names.append(f"{targets[0].kind} {group.namespace}/{targets[0].name}")
        if top:
            uids += [owner.ref.uid for owner in owners.chain(group)]
            tops.add((group.namespace, top.ref.kind, top.ref.name))
        if top and not top.read:
            draft.deletes_unread = True
            draft.doubts.append(
                f"{names[-1]} was not read. It may be in use, own more than this job, or be made "
                "again by an owner of its own: ask its user first."
            )
    siblings = {g.key for g in snapshot.groups if (g.namespace, g.known_kind, g.known_name) in tops}
    later = without_owned(without_jobs(snapshot, keys | siblings), uids)
    draft.snapshot = with_refunds(snapshot, later)
    left = {group.key for group in later.groups}
    draft.deleted += sorted(group.key for group in snapshot.groups if group.key not in left)
    draft.deletes_wanted = not all(edit.abandoned for edit in edits)
    stopped = (_at_work(snapshot) - _at_work(later)).keys()
    ended = {group.key for group in groups if owners.state(group) == "finished"}
    deadlocked = {edit.job for edit in edits if edit.deadlocked}
    if stopped - ended - deadlocked:
        raise RefusedError  # An owner of an idle job also has running pods, which would go with it.
    if stopped & ended:
        draft.note("The pods that a finished job has left running go too, with their logs.")
    if deadlocked:
        draft.note("The deleted job loses its work so far, and must be submitted again.")
    names = list(dict.fromkeys(names))
    named = listed(names) if len(names) <= 6 else f"{counted(len(names), 'job')}, as listed"
    draft.phrases.append(f"delete {named}")
    draft.express(None)


def _targets(snapshot: Snapshot, group: PodGroup, top: Owner | None) -> list[Target]:
    if top:
        return [owner_target(top.ref, group)]
    pods = pods_of(snapshot, group)
    return [group_target(group), *map(pod_target, pods)]


def _at_work(snapshot: Snapshot) -> Counter[str]:
    """The number of running pods, by job."""
    running = (pod for pod in snapshot.pods if pod.holds_room and not pod.deleting)
    return Counter(f"{pod.namespace}/{pod.group}" for pod in running)
