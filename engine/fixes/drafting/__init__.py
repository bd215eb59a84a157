"""Turning a plan into the cluster that it would make, and the changes that make it."""

from collections.abc import Sequence

from msgspec import structs

from engine.fixes.changes import Target, UpgradeVolcano
from engine.fixes.drafting.conf import edit_conf
from engine.fixes.drafting.deletions import delete_jobs
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.drafting.jobs import edit_jobs
from engine.fixes.drafting.node_groups import edit_node_groups
from engine.fixes.drafting.nodes import edit_node
from engine.fixes.drafting.queues import edit_queues
from engine.fixes.drafting.topology import edit_topologies
from engine.fixes.edits import (
    ClearNode,
    DeleteJob,
    Edits,
    LabelNode,
    SetQuota,
    ShareGpus,
    Uncordon,
    Upgrade,
)
from engine.model.policy import Policy, SharingFlag
from engine.model.quantity import format_quantity
from engine.model.snapshot import Snapshot
from engine.text.phrases import listed
from engine.volcano.releases import release_for


def draft_fix(snapshot: Snapshot, policy: Policy, plan: Edits) -> Draft | None:
    """None if the cluster would refuse the plan. Moving pods takes a cycle, and comes later."""
    draft = Draft(snapshot, policy)
    try:
        if deletions := [edit for edit in plan if isinstance(edit, DeleteJob)]:
            delete_jobs(draft, deletions)
        edit_jobs(draft, plan)
        edit_topologies(draft, plan)
        edit_queues(draft, plan)
        edit_node_groups(draft, plan)
        edit_conf(draft, plan)
    except RefusedError:
        return None
    for edit in plan:
        if isinstance(edit, SetQuota):
            _set_quota(draft, edit)
        elif isinstance(edit, Uncordon | LabelNode):
            edit_node(draft, edit)
        elif isinstance(edit, Upgrade):
            _upgrade(draft, edit.value)
    if shared := [edit for edit in plan if isinstance(edit, ShareGpus)]:
        _share(draft, shared)
    return draft if draft.changes or all(isinstance(e, ClearNode) for e in plan) else None


def _upgrade(draft: Draft, tag: str) -> None:
    draft.update(scheduler=structs.replace(draft.snapshot.scheduler, version=tag))
    draft.changes.append(UpgradeVolcano(tag))
    draft.phrases.append(f"upgrade to Volcano {release_for(tag).name} ({tag})")
    draft.note(f"`queuewarden preview --to-version {tag}` shows what that does to every job.")
    draft.express(None)


def _set_quota(draft: Draft, edit: SetQuota) -> None:
    quotas = draft.snapshot.quotas
    old = next(q for q in quotas if (q.namespace, q.name) == (edit.namespace, edit.quota))
    new = structs.replace(old, hard={**old.hard, edit.resource: edit.value})
    draft.update(quotas=tuple(new if quota is old else quota for quota in quotas))
    before, after = (format_quantity(edit.resource, q.hard[edit.resource]) for q in (old, new))
    # Volcano reads the status. The API server drops that half of the patch and the quota
    # controller then writes the same; in a dump there is no controller to do it.
    hard = {"hard": {edit.resource: after}}
    target = Target("v1", "ResourceQuota", edit.quota, edit.namespace)
    draft.patch(target, {"spec": hard, "status": hard})
    draft.phrases.append(
        f"raise {edit.resource} in ResourceQuota {edit.namespace}/{edit.quota} "
        f"from {before} to {after}"
    )
    draft.express(None)


def _share(draft: Draft, edits: Sequence[ShareGpus]) -> None:
    scopes = [(edit.namespace, edit.workload) for edit in edits]
    flags = (
        *(f for f in draft.policy.sharing_flags if (f.namespace, f.workload) not in scopes),
        *(SharingFlag(enable_share_gpu=True, namespace=n, workload=w) for n, w in scopes),
    )
    rows = [{key: v for key, v in structs.asdict(flag).items() if v != ""} for flag in flags]
    draft.patch_policy({"sharing_flags": rows}, sharing_flags=flags)
    draft.express({"sharing_flags": rows})
    draft.phrases.append(f"set enable_share_gpu for {listed([f'{n}/{w}' for n, w in scopes])}")
    draft.note("Guests then use the same devices, so ask the workloads' owners first.")
