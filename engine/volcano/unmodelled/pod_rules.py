"""What is not known or not modelled of inter-pod affinity, spread and node groups."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from engine.model.pods import Pod, PodTerm
from engine.model.selectors import selects
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.predicates.nodegroup import NodeGroup, names_queue
from engine.volcano.cycle.predicates.residents import NAMESPACE_LABEL
from engine.volcano.cycle.session import Session
from engine.volcano.unmodelled.parts import PREEMPTING

_NOT_STORED = "{}, which the stored snapshot lacks"


def _gap(term: PodTerm) -> str:
    if not term.topology_key:
        return _NOT_STORED.format("the topologyKey of an inter-pod affinity")
    if any(part.key != NAMESPACE_LABEL for part in term.namespace_selector or ()):
        return "the namespaceSelector of an inter-pod affinity, as namespaces are not read"
    return ""


class PodRuleGaps:
    def __init__(self, session: Session) -> None:
        self._ledger, self._filter = session.ledger, session.filter
        self._groups = next((p for p in session.filter.plugins if isinstance(p, NodeGroup)), None)
        self.in_use = bool(session.filter.plugins)

    def of(self, job: Job, pods: Sequence[Pod], parts: int) -> Iterator[str]:
        if self._groups:
            yield from self._node_groups(self._groups, job, pods)
        if self._evictions_differ(pods, parts):
            yield "evictions for a pod under anti-affinity or spread, before Volcano 1.13"
        ledger = self._ledger
        if ledger.snapshot.lacks_placement and ledger.conf.plugin("resource-strategy-fit"):
            yield _NOT_STORED.format("its pods' annotations for resource-strategy-fit")
        for shape in {pod.shape for pod in pods}:
            yield from filter(None, map(_gap, shape.pod_terms))
            if not all(spread.topology_key for spread in shape.topology_spread):
                yield _NOT_STORED.format("its topology spread constraints")
        for namespace, term in self._unclear_repellers:
            if any(_may_match(term, namespace, pod) for pod in pods):
                yield _gap(term)

    def _node_groups(self, plugin: NodeGroup, job: Job, pods: Sequence[Pod]) -> Iterator[str]:
        ledger = self._ledger
        _, groups = plugin.settings.affinity(job.queue.name, ledger.queues)
        if ledger.snapshot.lacks_placement and groups is not None:
            yield _NOT_STORED.format("its queue's node groups")
        if ledger.release.limits_node_groups and job.queue.limits_node_groups:
            yield "its queue's volcano.sh/nodegroup-resource-limits"
        if not (pods or ledger.release.groups_by_job or names_queue(job.group)):
            yield "whether its pods will name their queue, which the nodegroup plugin goes by"

    def _evictions_differ(self, pods: Sequence[Pod], parts: int) -> bool:
        ledger = self._ledger
        if ledger.release.evicts_despite_pod_rules or not parts & PREEMPTING:
            return False
        checks = (check for pod in pods for check in self._filter.needs(pod).checks)
        return bool({"preempt", "reclaim"} & {*ledger.conf.actions}) and any(
            check.cause in ("pod-anti-affinity", "topology-spread") for check in checks
        )

    @cached_property
    def _unclear_repellers(self) -> set[tuple[str, PodTerm]]:
        unclear = {
            shape: terms
            for shape in self._ledger.demands.of
            if (terms := [t for t in shape.pod_terms if t.anti and t.required and _gap(t)])
        }
        pods = self._ledger.snapshot.pods if unclear else ()
        return {
            (pod.namespace, term)
            for pod in pods
            if pod.holds_room or not pod.node
            for term in unclear.get(pod.shape, ())
        }


def _may_match(term: PodTerm, namespace: str, pod: Pod) -> bool:
    near = term.namespace_selector is not None or pod.namespace in (term.namespaces or (namespace,))
    return near and term.selector is not None and selects(term.selector, pod.labels)
