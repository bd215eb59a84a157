"""Mending what stops a job whatever the room: queues, the conf and sharing consent."""

from collections.abc import Iterator

from engine.accelerators.sharing.consent import Consents
from engine.fixes.drafting.conf_typos import conf_typos
from engine.fixes.edits import (
    CreateQueue,
    DeleteJob,
    MendActions,
    Move,
    MoveJob,
    OpenQueue,
    SetAction,
    SetFlag,
    ShareGpus,
)
from engine.fixes.jobs import is_ownerless, pods_of
from engine.fixes.moves.limits import lower_in_turn
from engine.fixes.moves.nodes import room_moves
from engine.fixes.situation import Situation
from engine.model.queue_tree import parent_of
from engine.model.reasons import (
    ActionMissing,
    HierarchyBroken,
    NoNodeFits,
    QueueCapability,
    QueueClosed,
    QueueMissing,
    SharingConsent,
)
from engine.model.reasons.releases import QueueExceedsParent, SchedulerCrashes
from engine.text.spelling import meant_by
from engine.volcano.webhook import Limit


def setup_moves(situation: Situation) -> Iterator[Move]:
    if situation.conf.refusal:
        yield [MendActions()]
    elif text := situation.policy.conf_text(situation.snapshot):
        yield list(conf_typos(text))
    for reason in situation.job.reasons:
        match reason:
            case QueueClosed():
                yield [OpenQueue(queue=reason.queue)]
            case QueueMissing():
                yield [CreateQueue(queue=reason.queue)]
                meant = meant_by(reason.queue, situation.queues)
                if meant and is_ownerless(situation.group):
                    yield [MoveJob(job=situation.job.key, value=meant)]
            case ActionMissing():
                yield [SetAction(action=reason.action, value=True)]
            case HierarchyBroken():
                yield from _mend_tree(situation, reason)
            case QueueCapability() if any(s.source == "root-omits" for s in reason.derivation):
                yield [SetFlag(plugin="capacity", flag="enableHierarchy", value=False)]
            case SchedulerCrashes():
                yield _lower_sum(situation, reason, "guarantee")
            case QueueExceedsParent():
                yield _lower_sum(situation, reason, reason.field)
            case SharingConsent():
                yield from _consent(situation, reason)
            case NoNodeFits():
                yield from room_moves(situation, reason)


def _mend_tree(situation: Situation, reason: HierarchyBroken) -> Iterator[Move]:
    tree = situation.queues
    if reason.cause == "parent-missing" and reason.queue in tree:
        yield [CreateQueue(queue=tree[reason.queue].parent)]
    if reason.cause == "job-in-parent":
        groups = [situation.group_of(key) for key in reason.jobs]
        parents = set(map(parent_of, tree.values()))
        leaves = [queue for queue in tree.values() if queue.name not in parents]
        leaves.sort(key=lambda queue: (parent_of(queue) != reason.queue, queue.state != "Open"))
        if leaves and all(map(is_ownerless, groups)):
            yield [MoveJob(job=group.key, value=leaves[0].name) for group in groups]
        pods = (pod for group in groups for pod in pods_of(situation.snapshot, group))
        if situation.job.key not in reason.jobs and not any(pod.holds_room for pod in pods):
            jobs = situation.decisions.jobs
            yield [DeleteJob(job=key, abandoned=jobs[key].hidden) for key in reason.jobs]
    yield [SetFlag(plugin="capacity", flag="enableHierarchy", value=False)]


def _lower_sum(
    situation: Situation, reason: SchedulerCrashes | QueueExceedsParent, field: Limit
) -> Move:
    """Takes what is too much from the largest of the queues."""
    queues, resource = situation.queues, reason.resource
    names = sorted(reason.queues, key=lambda name: -getattr(queues[name], field).get(resource, 0))
    return lower_in_turn(situation, names, field, resource, reason.requested - reason.available)


def _consent(situation: Situation, reason: SharingConsent) -> Iterator[Move]:
    """Asks the holders of one node at a time, beginning where fewest have to agree."""
    consents = Consents(situation.snapshot, situation.policy)
    named = {holder.job for holder in reason.holders}
    by_node: dict[str, set[tuple[str, str]]] = {}
    for pod in situation.snapshot.pods:
        is_named = pod.key in named or pod.job_key in named
        node = pod.node if pod.holds_room else situation.decisions.placements.get(pod.key)
        if is_named and node and not consents.of(pod).consents:
            by_node.setdefault(node, set()).add((pod.namespace, consents.workload(pod)))
    choices = sorted(
        {tuple(sorted(scopes)) for scopes in by_node.values()}, key=lambda s: (len(s), s)
    )
    for scopes in choices[:3]:
        yield [ShareGpus(namespace=namespace, workload=name) for namespace, name in scopes]
