"""Clearing nodes by moving a few small pods, which their owners make again."""

from collections.abc import Sequence

from msgspec import structs

from engine.fixes.changes import DeleteObject, PatchObject, node_target, pod_target
from engine.fixes.drafting.draft import Draft
from engine.fixes.edits import ClearNode
from engine.fixes.prover import Prover
from engine.model.pods import Pod
from engine.model.snapshot import Snapshot
from engine.simulation.step import made_again
from engine.text.phrases import counted, listed
from engine.volcano.cycle.jobs import Status


def relocate(prover: Prover, draft: Draft, edits: Sequence[ClearNode]) -> bool:
    """Adds the moves to the draft. False if a cycle does not bind every new pod elsewhere.

    The nodes are cordoned meanwhile, or the new pods would come straight back to them.
    """
    before, nodes = draft.snapshot, sorted(edit.node for edit in edits)
    keys = {key for edit in edits for key in edit.value}
    pods = [pod for pod in before.pods if pod.node in nodes and pod.key in keys]
    if len(pods) < len(keys):
        return False
    meanwhile = prover.evaluate(_drained(prover, before, nodes, pods), draft.policy)
    ledger = meanwhile.cycles.session.ledger
    bound = {
        task.pod.key: structs.replace(ledger.nodes.bound(task), phase="Running")
        for task in ledger.moved
        if task.status is Status.BINDING and task.pod.key in keys
    }
    if len(bound) < len(keys) or any(pod.node in nodes for pod in bound.values()):
        return False
    moved = {id(pod): bound[pod.key] for pod in pods}
    draft.update(pods=tuple(moved.get(id(pod), pod) for pod in before.pods))

    def cordons(value: bool | None) -> list[PatchObject]:
        patch = {"spec": {"unschedulable": value}}
        return [PatchObject(node_target(name), patch) for name in nodes]

    deletions = [DeleteObject(pod_target(pod)) for pod in pods]
    # First, so that the jobs which the other changes admit do not take the pods' new places.
    draft.changes[:0] = [*cordons(True), *deletions, *cordons(None)]
    draft.moved = sorted({pod.job_key for pod in pods})
    places = f"{'node' if len(nodes) == 1 else 'nodes'} {listed(nodes, most=3)}"
    draft.phrases.append(f"move {counted(len(pods), 'small pod')} off {places}")
    draft.note(
        "The moved pods restart and lose what they have not saved, so ask their users first.",
        "Uncordon the nodes only once the new pods run elsewhere.",
    )
    draft.express(None)
    return True


def _drained(prover: Prover, snapshot: Snapshot, nodes: list[str], pods: list[Pod]) -> Snapshot:
    now = prover.baseline.now.timestamp()
    again = {id(pod): made_again(pod, now) for pod in pods}
    return structs.replace(
        snapshot,
        nodes=tuple(
            structs.replace(node, cordoned=True) if node.name in nodes else node
            for node in snapshot.nodes
        ),
        pods=tuple(again.get(id(pod), pod) for pod in snapshot.pods),
    )
