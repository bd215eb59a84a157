"""Kubernetes' InterPodAffinity filter and score, as predicates and nodeorder run them."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np
from msgspec import Struct

from engine.model.pods import Pod, PodTerm
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.node_labels import Domains
from engine.volcano.cycle.predicates.affinity_checks import Apart, Beside
from engine.volcano.cycle.predicates.plugin import (
    Check,
    Constraints,
    FilterPlugin,
    predicate_enabled,
    score_weight,
)
from engine.volcano.cycle.predicates.residents import (
    Counted,
    Move,
    Residents,
    Target,
    with_own_values,
)
from engine.volcano.cycle.vectors import Floats, Indexes, Mask


class Term(Struct, frozen=True, cache_hash=True):
    """A term of a pod, with that pod's namespace and labels filled in."""

    target: Target
    key: str
    anti: bool
    weight: int | None  # None if it is required


def _term(term: PodTerm, pod: Pod) -> Term:
    selector = with_own_values(
        term.selector, pod.labels, term.match_label_keys, term.mismatch_label_keys
    )
    own = not term.namespaces and term.namespace_selector is None
    target = Target(selector, (pod.namespace,) if own else term.namespaces, term.namespace_selector)
    return Term(target, term.topology_key, term.anti, None if term.required else term.weight)


class InterPodAffinity(FilterPlugin):
    def __init__(self, ledger: Ledger, residents: Residents) -> None:
        self._residents, self._labels = residents, ledger.nodes.labels
        self._filters = predicate_enabled(ledger.conf, "PodAffinity")
        self._weight = score_weight(ledger.conf, "podaffinity", 2)
        self._terms: dict[Hashable, tuple[Term, ...]] = {}
        self._constraints: dict[Hashable, Constraints] = {}
        self._holders: dict[Term, list[Move]] = {}
        self._by_anchor: defaultdict[tuple[str, str] | None, list[Term]] = defaultdict(list)
        # Volcano lists the nodes whose pods have terms when the cycle opens. The terms of a pod
        # that it then places on another node keep no one away until the next cycle.
        self._with_terms: Mask = np.zeros(len(ledger.nodes), dtype=np.bool_)
        self._with_repellers: Mask = self._with_terms.copy()
        for pod in ledger.snapshot.pods:
            if pod.shape.pod_terms:
                self._open(pod, ledger.nodes.index.get(pod.node) if pod.holds_room else None)
        ledger.nodes.watchers.append(self._follow)

    def _open(self, pod: Pod, node: int | None) -> None:
        for term in self.terms(pod):
            if term not in self._holders:
                self._holders[term] = []
                anchor = term.target.anchor
                for label in [(anchor.key, v) for v in set(anchor.values)] if anchor else [None]:
                    self._by_anchor[label].append(term)
            if node is not None:
                self._holders[term].append((pod, node, 1))
                self._with_terms[node] = True
                self._with_repellers[node] |= term.anti and term.weight is None

    def _follow(self, task: Task, sign: int) -> None:
        for term in self.terms(task.pod):
            self._holders[term].append((task.pod, task.node, sign))

    def terms(self, pod: Pod) -> tuple[Term, ...]:
        if not (written := pod.shape.pod_terms):
            return ()
        labelled = any(term.match_label_keys or term.mismatch_label_keys for term in written)
        key = pod.shape, pod.namespace, labelled and tuple(pod.labels.items())
        if key not in self._terms:
            self._terms[key] = tuple(_term(term, pod) for term in written if term.topology_key)
        return self._terms[key]

    def constraints(self, pod: Pod) -> Constraints | None:
        own = self.terms(pod)
        near = (t for label in (None, *pod.labels.items()) for t in self._by_anchor.get(label, ()))
        others = frozenset(term for term in near if term.target.matches(pod))
        if not own and not others:
            return None
        key = own, others, tuple(term.target.matches(pod) for term in own)
        if key not in self._constraints:
            ordered = sorted(others, key=repr) if len(others) > 1 else list(others)
            checks = tuple(self._checks(pod, own, ordered)) if self._filters else ()
            pulls = list(self._pulls(own, ordered)) if self._weight else []
            scores = (partial(self._score, pulls),) if pulls else ()
            self._constraints[key] = Constraints(checks, scores)
        return self._constraints[key]

    def _holding(self, term: Term) -> Counted:
        return Counted(self._residents, [self._holders[term]], lambda _: True)

    def _checks(self, pod: Pod, own: Sequence[Term], others: Sequence[Term]) -> Iterator[Check]:
        residents, domains = self._residents, self._labels.domains
        if wanted := [term for term in own if term.weight is None and not term.anti]:
            yield Beside(
                residents.matching(*(term.target for term in wanted)),
                [(term.target, term.key, domains(term.key)) for term in wanted],
                matches_itself=all(term.target.matches(pod) for term in wanted),
            )
        for term in own:
            if term.anti and term.weight is None:
                pods = residents.matching(term.target)
                rule = term.target, term.key, domains(term.key)
                yield Apart(pods, [rule], matches_itself=term.target.matches(pod))
        for term in others:
            if term.anti and term.weight is None:
                rule = term.target, term.key, domains(term.key)
                yield Apart(self._holding(term), [rule], holders_on=self._with_repellers)

    def _pulls(
        self, own: Sequence[Term], others: Sequence[Term]
    ) -> Iterator[tuple[Counted, Domains, Floats | int]]:
        """The pods that draw or repel, and the weight of one on each node."""
        preferred = [term for term in own if term.weight is not None]
        # Volcano gives no weight to the required affinity of other pods.
        for terms, ours in ((preferred, True), (others, False)):
            for term in terms:
                if term.weight:
                    pods = self._residents.matching(term.target) if ours else self._holding(term)
                    weight = -term.weight if term.anti else term.weight
                    seen = 1 if preferred else self._with_terms.astype(np.float64)
                    yield pods, self._labels.domains(term.key), weight * seen

    def _score(self, pulls: list[tuple[Counted, Domains, Floats | int]], group: Indexes) -> Floats:
        sums = np.zeros(len(group))
        for pods, domains, weight in pulls:
            sums += domains.around(pods.by_node() * weight)[group]
        least, span = sums.min(), np.ptp(sums)
        return self._weight * np.floor(100 * ((sums - least) / span)) if span else 0 * sums
