"""Opening node groups to a queue, in its Queue or, where that overrides them, in the policy."""

from collections.abc import Sequence

from msgspec import structs

from engine.fixes.changes import queue_target
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import AllowNodeGroup, Edit
from engine.model.node_groups import NodeGroups, affinity_patch
from engine.model.policy import GROUP_LISTS, QueueOverride, override_queue, queues_under
from engine.text.phrases import listed
from engine.volcano.releases import release_for
from engine.volcano.webhook import check_write


def edit_node_groups(draft: Draft, edits: Sequence[Edit]) -> None:
    allowing = [edit for edit in edits if isinstance(edit, AllowNodeGroup)]
    for queue in dict.fromkeys(edit.queue for edit in allowing):
        own = [edit for edit in allowing if edit.queue == queue]
        _allow(draft, queue, own[0].source, [edit.group for edit in own])


def _allow(draft: Draft, name: str, source: str, groups: list[str]) -> None:
    tree = queues_under(draft.snapshot.queues, draft.policy)
    if name not in tree or source not in tree:
        raise RefusedError
    # An affinity of its own ends the inheritance, so what it inherits is copied.
    now = tree[source].node_groups or NodeGroups()
    wanted = structs.replace(
        now,
        required=tuple(dict.fromkeys([*now.required, *groups])),
        forbidden=tuple(group for group in now.forbidden if group not in groups),
    )
    own = tree[name].node_groups or NodeGroups()
    lists = {
        key: getattr(wanted, key)
        for key in GROUP_LISTS
        if getattr(wanted, key) != getattr(own, key)
    }
    patch = {"queues": {name: {"node_groups": {key: list(each) for key, each in lists.items()}}}}

    override = draft.policy.queues.get(name, QueueOverride())
    cluster = {queue.name: queue for queue in draft.snapshot.queues}
    if name not in cluster or cluster[name].assumed or override.node_groups:
        override = structs.replace(override, node_groups={**override.node_groups, **lists})
        draft.patch_policy(patch, queues={**draft.policy.queues, name: override})
    else:
        written = override_queue(cluster[name], QueueOverride(node_groups=lists))
        if check_write(cluster, written, release_for(draft.snapshot.scheduler.version)):
            raise RefusedError
        draft.update(queues=tuple({**cluster, name: written}.values()))
        spec = {"affinity": affinity_patch(lists, written.node_groups)}
        draft.patch(queue_target(name), {"spec": spec})
    draft.express(patch)

    noun = "node group" if len(groups) == 1 else "node groups"
    draft.phrases.append(f"add {noun} {listed(groups)} to the affinity of queue {name}")
    if source != name:
        draft.note(f"Queue {name} then no longer inherits the node groups of {source}.")
    elif now.is_empty:
        draft.note(f"With an affinity, queue {name} uses no node that is in no group.")
    if others := [
        queue.name
        for queue in tree.values()
        if queue.name != name and queue.node_groups and queue.node_groups.allowed & set(groups)
    ]:
        draft.note(f"It then shares those nodes with {listed(others)}.")
