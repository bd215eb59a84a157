"""The writes to Queue objects that Volcano's webhook, or the Queue's schema, would refuse."""

import re
from collections.abc import Iterator

from engine.model.queue_tree import ROOT, Queues, ancestors, children, parent_of
from engine.model.snapshot import Queue
from engine.volcano.releases import Release
from engine.volcano.webhook.amounts import is_whole, own_amounts, tree_amounts
from engine.volcano.webhook.refusal import LIMITS, TOP, Field, Limit, Refusal, refuse

__all__ = ["LIMITS", "Limit", "Refusal", "check_queues", "check_write", "is_whole"]

MAX_DEPTH = 5
MAX_WEIGHT = 65535
MAX_PRIORITY = 2**31 - 1
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


def check_write(current: Queues, queue: Queue, release: Release) -> tuple[Refusal, ...]:
    """Why one create or update would be refused. Like the webhook, this lets a cycle through."""
    return tuple(_refusals(queue, current, {**current, queue.name: queue}, release))


def check_queues(current: Queues, intended: Queues, release: Release) -> tuple[Refusal, ...]:
    """Why the cluster's queues cannot become the intended ones. Only changed queues are blamed."""
    tree = {**current, **intended}
    refusals: list[Refusal] = []
    for name, queue in sorted(intended.items()):
        old = current.get(name)
        if queue == old:
            continue
        moved = old is None or old.parent != queue.parent
        misplaced = list(_misplaced(queue, tree, release)) if moved else []
        refusals += misplaced or _refusals(queue, current, tree, release)
    return tuple(refusals)


def _refusals(queue: Queue, current: Queues, tree: Queues, release: Release) -> Iterator[Refusal]:
    # The scheduler creates root, so no write of ours does.
    old = current.get(queue.name, Queue(ROOT) if queue.name == ROOT else None)
    yield from _schema(queue, release)
    yield from own_amounts(queue, release)
    if queue.state not in ("", "Open", "Closed"):
        yield refuse(queue, "state", f"is {queue.state}, and such a queue cannot be edited")
    if problem := _annotation_problem(queue, tree, release, creating=old is None):
        yield refuse(queue, "annotations", problem)
    moved = old is None or old.parent != queue.parent
    if moved and (problem := _parent_problem(queue, current, tree, release)):
        yield refuse(queue, "parent", problem)
        return
    changed = [f for f in LIMITS if old is None or getattr(old, f) != getattr(queue, f)]
    if queue.name == ROOT:
        if release.webhook_guards_tree:
            yield from (refuse(queue, field, "cannot be changed") for field in changed)
    elif (moved or changed) and release.webhook_checks_children:
        yield from tree_amounts(queue, tree, release)


def _schema(queue: Queue, release: Release) -> Iterator[Refusal]:
    names: dict[Field, str] = {"name": queue.name, "parent": parent_of(queue)}
    for field, name in names.items():
        if len(name) > 253 or not _SUBDOMAIN.fullmatch(name):
            yield refuse(queue, field, "must be at most 253 lower-case letters, digits, - and .")
    heaviest = MAX_WEIGHT if release.limits_weight else MAX_PRIORITY
    if not 1 <= queue.weight <= heaviest:
        yield refuse(queue, "weight", f"must be from 1 to {heaviest}")
    lowest = 0 if release.webhook_checks_quantities else -MAX_PRIORITY - 1
    if queue.priority and release.ignores_queue_priority:
        yield refuse(queue, "priority", f"does not exist in Volcano {release.name}")
    elif not lowest <= queue.priority <= MAX_PRIORITY:
        yield refuse(queue, "priority", f"must be from {lowest} to {MAX_PRIORITY}")


def _annotation_problem(queue: Queue, tree: Queues, release: Release, *, creating: bool) -> str:
    path, weights = queue.hierarchy, queue.hierarchy_weights
    if not path and not weights:
        return ""
    if creating and path and weights and not path.startswith("root"):
        path, weights = f"root/{path}", f"1/{weights}"
    if path.count("/") != weights.count("/"):
        return "volcano.sh/hierarchy and volcano.sh/hierarchy-weights differ in length"
    try:
        positive = not any(float(weight) <= 0 for weight in weights.split("/"))
    except ValueError:
        positive = False
    if not positive:
        return "must have only numbers above 0 in volcano.sh/hierarchy-weights"
    prefix = path if release.webhook_matches_path_prefix else f"{path}/"
    for other in tree.values():
        if other.name != queue.name and other.hierarchy and other.hierarchy.startswith(prefix):
            return f"put volcano.sh/hierarchy above that of queue {other.name}"
    return ""


def _parent_problem(queue: Queue, current: Queues, tree: Queues, release: Release) -> str:
    if queue.parent in TOP or not release.webhook_checks_parent:
        return ""
    if queue.parent == queue.name:
        return "cannot be the queue itself"
    # The webhook follows the stored queues, in which this one still has its old parent.
    stored = {**tree, queue.name: current.get(queue.name, queue)}
    above = ancestors(queue, stored)
    last = above[-1] if above else queue
    if last.parent not in TOP and last.parent not in tree:
        return f"leads to {last.parent}, which does not exist"
    if release.webhook_guards_tree and (last.parent not in TOP or len(above) >= MAX_DEPTH):
        return f"{queue.parent} would put it more than {MAX_DEPTH} levels deep"
    pods = tree[queue.parent].allocated_pods
    if pods and release.webhook_refuses_busy_parent:
        return f"{queue.parent} holds pods ({pods}), so it cannot get a child"
    if pods and not children(queue.parent, current):
        return f"{queue.parent} holds pods of its own ({pods}), so it cannot get a first child"
    return ""


def _misplaced(queue: Queue, tree: Queues, release: Release) -> Iterator[Refusal]:
    """What the webhook overlooks in a move."""
    above = ancestors(queue, tree)
    if queue.name == ROOT and queue.parent:
        yield refuse(queue, "parent", "cannot be set")
    elif queue in above and queue.parent != queue.name:
        yield refuse(queue, "parent", f"{queue.parent} lies below it, which would make a cycle")
    elif queue.parent not in TOP and release.webhook_guards_tree:
        for other in tree.values():
            path = ancestors(other, tree)
            if other is not queue and queue in path and len(path) >= MAX_DEPTH:
                problem = f"would put {other.name} more than {MAX_DEPTH} levels deep"
                yield refuse(queue, "parent", f"{queue.parent} {problem}")
                return
