"""Why a pod fits no node: how many fail for each cause, and the nearest miss."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from msgspec import structs

from engine.model.reasons import MAX_HOLDERS, NodeCause, NodeCount, NoNodeFits, Reason
from engine.volcano.cycle.filters import Needs
from engine.volcano.cycle.holders import largest
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import ATTACHMENTS, EPSILON, PODS, Mask, devices_first, with_room


class _Sieve:
    """Counts each node once, under the first cause that closes it."""

    def __init__(self, node_count: int) -> None:
        self.left: Mask = np.ones(node_count, dtype=np.bool_)
        self.open = node_count  # how many are left
        self.counts: Counter[tuple[NodeCause, str]] = Counter()

    def drop(self, cause: NodeCause, passing: Mask, resource: str = "") -> None:
        if not self.open:
            return
        self.left &= passing
        if failing := self.open - int(np.count_nonzero(self.left)):
            self.counts[cause, resource] += failing
            self.open -= failing

    def among_left(self, test: Callable[[int], bool]) -> Mask:
        passing = self.left.copy()
        passing[self.left] = [test(node) for node in np.flatnonzero(self.left).tolist()]
        return passing


def explain_no_node(session: Session, task: Task, *, after: int = 0) -> list[Reason]:
    nodes, names, node_filter = session.ledger.nodes, session.ledger.dims.names, session.filter
    needs = node_filter.needs(task.pod)
    if needs.claim_problems:
        return list(needs.claim_problems)
    sieve = _Sieve(len(nodes))
    for test, passing in needs.tests:
        sieve.drop(test, passing)
    reasons = [*_fixed_checks(session, task, needs, sieve)]
    amounts = dict(task.demand.items) if task.demand.asked else {}
    for dim in devices_first(amounts):
        if not sieve.open:
            break
        room = nodes.future_matrix[dim] > amounts[dim] - EPSILON
        if dim == PODS:
            sieve.drop("pod-count", room)
        else:
            sieve.drop("insufficient", room, names[dim])
    sieve.drop("pod-count", node_filter.with_pod_slot())
    if needs.ports:
        sieve.drop("ports", sieve.among_left(lambda node: nodes.ports_free(node, needs.ports)))
    reasons += _changing_checks(task, needs, sieve)
    if node_filter.consent and needs.shared:
        consenting = sieve.among_left(lambda node: node_filter.consents(needs, node))
        if closed := [nodes.nodes[node].name for node in np.flatnonzero(sieve.left & ~consenting)]:
            reasons.append(node_filter.consent.refusal(task.pod, closed))
        sieve.drop("consent", consenting)
    sieve.drop("refused-role", np.zeros_like(sieve.left))
    counts = tuple(NodeCount(cause, count, name) for (cause, name), count in sieve.counts.items())
    reason = NoNodeFits(pod=task.pod.key, nodes=len(nodes), causes=counts, after=after)
    # The nearest miss is among the nodes that lack only room, of which cards are a kind.
    open_nodes = needs.eligible
    for check in needs.checks:
        open_nodes = open_nodes if check.cause == "cards" else open_nodes & check.passing()
    if open_nodes.any() and task.demand.asked and not sieve.counts["consent", ""]:
        reason = _with_nearest_miss(session, task, open_nodes, reason)
    return [*filter(None, reasons), reason]


def _fixed_checks(
    session: Session, task: Task, needs: Needs, sieve: _Sieve
) -> Iterator[Reason | None]:
    """One is worth a reason if it closes a node with room, or every node that is large enough."""
    if not needs.fixed_checks:
        return
    nodes, names = session.ledger.nodes, session.ledger.dims.names
    asked = tuple(item for item in task.demand.asked if not names[item[0]].startswith(ATTACHMENTS))
    roomy, large = nodes.with_future_room(asked), with_room(nodes.allocatable_rows, asked)
    for check in needs.fixed_checks:
        closed = sieve.left & large & ~check.passing()
        sieve.drop(check.cause, check.passing())
        if (closed & roomy).any():
            yield check.explain(task, closed & roomy)
        elif closed.any() and not (sieve.left & large).any():
            yield check.explain(task, closed)


def _changing_checks(task: Task, needs: Needs, sieve: _Sieve) -> Iterator[Reason | None]:
    roomy = sieve.left.any()
    for check in needs.checks:
        passing = check.passing()
        closed = sieve.left & ~passing
        # Where no node has room, it is told of if it would then still stand in the way.
        if not roomy and (check.cause == "cards" or not (needs.eligible & passing).any()):
            closed = needs.eligible & ~passing
        if closed.any():
            yield check.explain(task, closed)
        sieve.drop(check.cause, passing)


def _with_nearest_miss(
    session: Session, task: Task, eligible: Mask, base: NoNodeFits
) -> NoNodeFits:
    ledger, wanted = session.ledger, task.demand.dense
    dims = devices_first(dim for dim, _ in task.demand.asked)
    open_nodes = eligible.nonzero()[0]
    # `take` keeps each resource's row in one piece, which makes the scans below much faster.
    free = ledger.nodes.future_matrix.take(dims, axis=0)
    if len(open_nodes) < len(eligible):
        free = free.take(open_nodes, axis=1)
    np.maximum(free, 0, out=free)
    asked, most = np.array([wanted[dim] for dim in dims]), free.max(axis=1)
    scarce = (most / asked < 1).nonzero()[0]
    if len(scarce):
        row = int(scarce[0])
        best = (free[row] == most[row]).nonzero()[0]
        covered = np.minimum(free.take(best, axis=1) / asked[:, np.newaxis], 1)
        column = int(best[covered.sum(axis=0).argmax()])
    else:
        covered = np.minimum(free / asked[:, np.newaxis], 1)
        column = int(covered.min(axis=0).argmax())
        row = int(covered[:, column].argmin())
        if covered[row, column] == 1:  # room is not what stops it
            return base
    dim, node = dims[row], int(open_nodes[column])
    use = ledger.node_use.on_node(node, dim)
    jobs = sorted(use.keys() - {task.job.index})
    amounts = np.array([use[job] for job in jobs])
    holders, more = largest(ledger, np.array(jobs, dtype=np.intp), amounts, dim)
    outside = {
        pod.key: amount
        for pod in ledger.outsiders.get(node, ())
        if pod.holds_room
        and not pod.deleting
        and (amount := ledger.demands.of[pod.shape].dense[dim])
    }
    return structs.replace(
        base,
        resource=ledger.dims.names[dim],
        requested=ledger.dims.natural(dim, wanted[dim]),
        available=ledger.dims.natural(dim, float(free[row, column])),
        most_anywhere=bool(len(scarce)),
        free_total=ledger.dims.natural(dim, float(free[row].sum())),
        nearest_node=ledger.nodes.nodes[node].name,
        holders=holders,
        more_holders=more,
        outside_amount=ledger.dims.natural(dim, sum(outside.values())),
        more_outside_pods=max(0, len(outside) - MAX_HOLDERS),
        outside_pods=tuple(sorted(outside, key=lambda pod: (-outside[pod], pod))[:MAX_HOLDERS]),
    )
