"""Kubernetes' PodTopologySpread filter and score, as predicates and nodeorder run them."""

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np

from engine.model.pods import Pod, Spread
from engine.model.reasons import Reason
from engine.model.reasons.placement import DomainCount, SpreadUnmet
from engine.model.selectors import selector_text
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.node_labels import Domains
from engine.volcano.cycle.predicates.plugin import (
    Check,
    Constraints,
    FilterPlugin,
    predicate_enabled,
    score_weight,
)
from engine.volcano.cycle.predicates.residents import Residents, Target, with_own_values
from engine.volcano.cycle.vectors import Floats, Indexes, Mask

_HOSTNAME = "kubernetes.io/hostname"


def _target(spread: Spread, pod: Pod) -> Target:
    selector = with_own_values(spread.selector, pod.labels, spread.match_label_keys)
    return Target(selector, (pod.namespace,))


class WithinSkew(Check):
    cause, prefiltered = "topology-spread", True

    def __init__(
        self, spread: Spread, pod: Pod, residents: Residents, domains: Domains, counting: Mask
    ) -> None:
        self.spread, self.domains, self.counting = spread, domains, counting
        self._target = target = _target(spread, pod)
        self._itself = target.matches(pod)
        # An empty selector matches the pod itself, and yet counts no other.
        counted = Target(target.selector or None, target.namespaces)
        self.pods = residents.matching(counted, terminating=False)
        self._present: Indexes = np.flatnonzero(domains.sums(counting.astype(np.float64)))

    def by_domain(self) -> Floats:
        return self.domains.sums(self.pods.by_node() * self.counting)

    def passing(self) -> Mask:
        counts, present = self.by_domain(), self._present
        least = counts[present].min() if len(present) >= max(1, self.spread.min_domains) else 0
        by_domain: Mask = counts + self._itself - least <= self.spread.max_skew
        return by_domain[self.domains.of_node]

    def explain(self, task: Task, refused: Mask) -> Reason:
        counts, domains = self.by_domain(), self.domains

        def emptiest(numbers: Indexes) -> DomainCount:
            number = int(numbers[counts[numbers].argmin()])
            return DomainCount(domains.names[number], int(counts[number]))

        closed = emptiest(domains.of_node[refused])
        there = self.counting & (domains.of_node == domains.numbers[closed.domain])
        pods = sorted(pod.key for pod, node in self.pods.pods() if there[node])
        return SpreadUnmet(
            pod=task.pod.key,
            selector=selector_text(self._target.selector),
            topology_key=self.spread.topology_key,
            max_skew=self.spread.max_skew,
            nodes=int(np.count_nonzero(refused)),
            emptiest=emptiest(self._present) if len(self._present) else None,
            closed=closed,
            domains=len(self._present),
            min_domains=self.spread.min_domains,
            pods=tuple(pods[: self.pods.most_listed]),
            more_pods=len(pods[self.pods.most_listed :]),
        )


class HasTopology(Check):
    cause, curable, fixed = "topology-key", False, True

    def __init__(self, labelled: Mask) -> None:
        self._labelled = labelled

    def passing(self) -> Mask:
        return self._labelled

    def ever_passing(self) -> Mask:
        return self._labelled


class TopologySpread(FilterPlugin):
    def __init__(self, ledger: Ledger, residents: Residents) -> None:
        self._nodes, self._residents = ledger.nodes, residents
        self._filters = predicate_enabled(ledger.conf, "PodTopologySpread")
        self._weight = score_weight(ledger.conf, "podtopologyspread", 2)
        self._constraints: dict[Hashable, Constraints] = {}

    def constraints(self, pod: Pod) -> Constraints | None:
        if not pod.shape.topology_spread:
            return None
        written = [spread for spread in pod.shape.topology_spread if spread.topology_key]
        targets = (_target(spread, pod) for spread in written)
        key = pod.shape, tuple((target, target.matches(pod)) for target in targets)
        if key not in self._constraints:
            hard = [spread for spread in written if spread.required and self._filters]
            soft = [spread for spread in written if not spread.required and self._weight]
            checks = (HasTopology(self._labelled(hard)), *self._skews(hard, pod)) if hard else ()
            score = partial(self._score, list(self._skews(soft, pod)), self._labelled(soft))
            self._constraints[key] = Constraints(checks, (score,) if soft else ())
        return self._constraints[key]

    def _labelled(self, spreads: Sequence[Spread]) -> Mask:
        mask = np.ones(len(self._nodes), dtype=np.bool_)
        for spread in spreads:
            mask &= self._nodes.labels.domains(spread.topology_key).labelled
        return mask

    def _skews(self, spreads: Sequence[Spread], pod: Pod) -> Iterator[WithinSkew]:
        nodes = self._nodes
        for spread in spreads:
            counting = self._labelled(spreads)
            if spread.honors_affinity:
                counting &= nodes.labels.selected(pod.shape)
            if spread.honors_taints:
                counting &= nodes.tolerating(pod.shape.tolerations)
            domains = nodes.labels.domains(spread.topology_key)
            yield WithinSkew(spread, pod, self._residents, domains, counting)

    def _score(self, skews: list[WithinSkew], labelled: Mask, group: Indexes) -> Floats:
        scores, nodes = np.zeros(len(group)), group[labelled[group]]
        if not len(nodes):
            return scores
        crowding = np.zeros(len(nodes))
        for skew in skews:
            if skew.spread.topology_key == _HOSTNAME:
                counts, size = skew.pods.by_node()[nodes], len(nodes)
            else:
                numbers = skew.domains.of_node[nodes]
                counts, size = skew.by_domain()[numbers], len(np.unique(numbers))
            crowding += counts * math.log(size + 2) + (skew.spread.max_skew - 1)
        crowding = np.floor(crowding + 0.5)
        least, most = crowding.min(), crowding.max()
        scores[labelled[group]] = 100 * (most + least - crowding) // most if most else 100
        return self._weight * scores
