"""Edits to a job's own networkTopology."""

from collections.abc import Sequence

from msgspec import structs

from engine.fixes.changes import Patch, group_target, owner_target
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import Edit, SetTopology
from engine.fixes.jobs import volcano_job, with_group
from engine.model.owners import Owners
from engine.model.topology import NetworkTopology

_SLOWER = "Its pods may then be farther apart on the network, and run more slowly."
_FIXED = "Volcano refuses this change to an existing Job, so make it in the Job's manifest too."


def edit_topologies(draft: Draft, edits: Sequence[Edit]) -> None:
    for edit in edits:
        if isinstance(edit, SetTopology):
            _edit(draft, edit)


def _edit(draft: Draft, edit: SetTopology) -> None:
    group = draft.group(edit.job)
    if group.network_topology is None:
        raise RefusedError
    name = group.known_key
    wish: NetworkTopology | None = None
    written: Patch | None = None
    if edit.value is None:
        draft.phrases.append(f"drop the networkTopology of {name}")
    elif edit.value == "soft":
        wish, written = structs.replace(group.network_topology, mode="soft"), {"mode": "soft"}
        draft.phrases.append(f"set mode: soft in the networkTopology of {name}")
    else:
        wish, written = NetworkTopology("hard", edit.value), {"highestTierAllowed": edit.value}
        written |= {"highestTierName": None} if group.network_topology.tier_name else {}
        draft.phrases.append(f"raise the highestTierAllowed of {name} to {edit.value}")
    target = group_target(group)
    workload = volcano_job(Owners(draft.snapshot), group)
    if workload and group.from_manifest:
        target = owner_target(workload, group)
    # The job controller leaves this field of an existing PodGroup alone.
    draft.patch(target, {"spec": {"networkTopology": written}})
    draft.note(_SLOWER)
    if workload and not group.from_manifest:
        draft.note(_FIXED)
    draft.snapshot = with_group(draft.snapshot, group, network_topology=wish)
    draft.express(None)
