"""Which nodes a pod may use, apart from their room: predicates, filter plugins, and consent."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from msgspec import Struct

from engine.accelerators.sharing.gate import ConsentGate
from engine.model.pods import HostPort, Pod, PodShape
from engine.model.reasons import ClaimUnusable, NodeCause
from engine.volcano.cycle.demands import Demand
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.predicates import filter_plugins
from engine.volcano.cycle.predicates.plugin import Check, Constraints, FilterPlugin, Score
from engine.volcano.cycle.shape_tests import ShapeTests
from engine.volcano.cycle.vectors import EPSILON, PODS, Floats, Indexes, Items, Mask
from engine.volcano.cycle.volumes import Mounts, Volumes

_NO_MOUNTS = Mounts()

Tests = tuple[tuple[NodeCause, Mask], ...]


class Needs(Struct, eq=False):
    """Shared by all pods that ask the same of a node."""

    shape: PodShape  # of one of them
    demand: Demand
    tests: Tests  # the nodes that pass each test of its shape
    eligible: Mask  # the nodes that pass them all, and the fixed checks
    ports: tuple[HostPort, ...]
    shared: Items  # what a guest asks of the shared names
    claim_problems: tuple[ClaimUnusable, ...]
    fixed_checks: tuple[Check, ...] = ()
    checks: tuple[Check, ...] = ()  # those whose answers change as pods are placed
    scores: tuple[Score, ...] = ()


class NodeFilter:
    def __init__(
        self,
        ledger: Ledger,
        shared_names: tuple[str, ...],
        consent: ConsentGate | None,
        own_plugins: Iterable[FilterPlugin] = (),
    ) -> None:
        """`own_plugins` come on top of those of the conf."""
        self._ledger, self._nodes = ledger, ledger.nodes
        self.consent = consent
        self._shared_dims = {ledger.dims.index.get(name) for name in shared_names if consent}
        self._tests = ShapeTests(ledger.nodes, ledger.conf)
        self.is_enabled, self._has_predicates = self._tests.enabled, self._tests.has_predicates
        self.volumes = Volumes(ledger.snapshot)
        self.plugins = [*filter_plugins(ledger), *own_plugins]
        # With the pod, which keeps its id from being used again.
        self._by_pod: dict[int, tuple[tuple[Constraints, ...], Pod]] = {}
        self._by_shape: dict[Hashable, Needs] = {}
        self._by_content: dict[Hashable, Needs] = {}
        self._by_choice: dict[Hashable, tuple[Tests, Mask]] = {}
        self._guest_room: dict[int, Floats] = {}
        self._prefiltered: dict[Check, Mask] = {}
        self.given_up: dict[Task, Mask] = {}
        if consent:
            ledger.listeners.append(self._follow)

    def _follow(self, task: Task, sign: int) -> None:
        assert self.consent
        self.consent.move(task.pod, self._nodes.nodes[task.node].name, sign)
        self._guest_room.pop(task.node, None)

    def needs(self, pod: Pod) -> Needs:
        constraints = self._constraints(pod) if self.plugins else ()
        key = (pod.shape, pod.guest, pod.shape.claims and pod.namespace, constraints)
        if (needs := self._by_shape.get(key)) is None:
            needs = self._by_shape[key] = self._work_out(pod, constraints)
        return needs

    def _constraints(self, pod: Pod) -> tuple[Constraints, ...]:
        if id(pod) not in self._by_pod:
            found = [plugin.constraints(pod) for plugin in self.plugins]
            self._by_pod[id(pod)] = tuple(filter(None, found)), pod
        return self._by_pod[id(pod)][0]

    def _work_out(self, pod: Pod, constraints: tuple[Constraints, ...]) -> Needs:
        shape = pod.shape
        demand = self._ledger.demands.asked_by(shape)
        mounted = shape.claims and self.is_enabled("VolumeBinding")
        mounts = self.volumes.mounts(pod) if mounted else _NO_MOUNTS
        selection = (frozenset(shape.node_selector.items()), shape.required_terms)
        shared = tuple(i for i in demand.asked if i[0] in self._shared_dims) if pod.guest else ()
        ports = shape.host_ports if self.is_enabled("NodePorts") else ()
        preferences = (shape.tolerations, shape.preferred_terms)
        key = (demand, selection, preferences, mounts, ports, shared, constraints)
        if key in self._by_content:
            return self._by_content[key]
        checks = [check for part in constraints for check in part.checks]
        fixed = tuple([check for check in checks if check.fixed])
        choice = selection, shape.tolerations, mounts, fixed
        if choice not in self._by_choice:
            tests = tuple(self._tests.of(shape, mounts))
            eligible = np.full(len(self._nodes), not mounts.problems)
            for passing in (*(mask for _, mask in tests), *(check.passing() for check in fixed)):
                eligible &= passing
            self._by_choice[choice] = tests, eligible
        needs = self._by_content[key] = Needs(
            shape,
            demand,
            *self._by_choice[choice],
            ports,
            shared,
            mounts.problems,
            fixed,
            tuple([check for check in checks if not check.fixed]),
            tuple([score for part in constraints for score in part.scores]),
        )
        return needs

    def ever_eligible(self, needs: Needs) -> Mask:
        """The nodes that the pod could use once cordons and passing troubles are over."""
        mask = np.ones(len(self._nodes), dtype=np.bool_)
        for _, passing in self.lasting_tests(needs):
            mask &= passing
        for check in needs.fixed_checks:
            mask &= check.passing()
        return mask

    def lasting_tests(self, needs: Needs) -> Iterator[tuple[NodeCause, Mask]]:
        for test, passing in needs.tests:
            if test == "taint":
                yield test, self._nodes.tolerating(needs.shape.tolerations, lasting=True)
            elif test != "cordoned":
                yield test, passing

    def passes(self, needs: Needs, node: int) -> bool:
        """All predicates."""
        return self.passes_alone(needs, node) and all(c.passing()[node] for c in needs.checks)

    def passes_alone(self, needs: Needs, node: int) -> bool:
        """The predicates whose answer only a change on this node can alter."""
        return (
            self.has_pod_slot(node)
            and (not needs.ports or self._nodes.ports_free(node, needs.ports))
            and bool(needs.eligible[node])
            and (not needs.shared or self.consents(needs, node))
        )

    def passing_alone(self, needs: Needs, eligible: Mask) -> Indexes:
        """The same for many nodes that are known to be eligible."""
        passing = (eligible & self.with_pod_slot()).nonzero()[0]
        if needs.ports or needs.shared:
            return passing[[self.passes_alone(needs, node) for node in passing.tolist()]]
        return passing

    def resolvable(self, needs: Needs, node: int) -> bool:
        """Whether evictions could make the node pass."""
        return (
            bool(needs.eligible[node])
            and (not needs.shared or self.consents(needs, node))
            and all(check.curable or check.passing()[node] for check in needs.checks)
        )

    def note_no_node(self, task: Task) -> None:
        """Preempt and reclaim skip the nodes that refused the task for good in allocate."""
        checks = [check for check in self.needs(task.pod).checks if not check.curable]
        if checks:
            refused = ~np.all([check.passing() for check in checks], axis=0)
            self.given_up[task] = refused & self._nodes.with_future_room(task.demand.items)

    def open_to_evictions(self, task: Task) -> Mask:
        """The nodes on which preempt and reclaim look for victims."""
        needs = self.needs(task.pod)
        mask = needs.eligible & ~self.given_up[task] if task in self.given_up else needs.eligible
        for check in needs.checks:
            if not check.curable:
                mask = mask & check.passing()
            check.note_tested(mask)
            if check.prefiltered:
                self._prefiltered[check] = check.passing()
        return mask

    def passes_again(self, needs: Needs, node: int) -> bool:
        """After evictions in the attempt that `open_to_evictions` began."""
        return self.passes_alone(needs, node) and all(
            (self._prefiltered[check] if check.prefiltered else check.passing())[node]
            for check in needs.checks
        )

    def can_reserve(self, needs: Needs, node: int) -> bool:
        """Volcano fails to pipeline a pod that gets no card, and undoes that node's evictions."""
        return all(check.can_reserve(node) for check in needs.checks)

    def passes_without(self, needs: Needs, node: int, gone: Sequence[Task]) -> bool:
        """Topology-aware preemption's dry run: inter-pod affinity and cards, with `gone` away."""
        return all(check.passes_without(node, gone) for check in needs.checks)

    def has_pod_slot(self, node: int) -> bool:
        nodes = self._nodes
        return not self._has_predicates or nodes.view[node][0] < nodes.allocatable[node][PODS]

    def with_pod_slot(self) -> Mask:
        nodes = self._nodes
        limits = nodes.allocatable_rows[PODS] if self._has_predicates else np.inf
        return np.asarray(nodes.view_matrix[0] < limits)

    def consents(self, needs: Needs, node: int) -> bool:
        if self.consent and node not in self._guest_room:
            dims = self._ledger.dims
            room = self.consent.room(self._nodes.nodes[node].name)
            self._guest_room[node] = np.array(dims.dense(dims.sparse(room)))
        return all(amount - self._guest_room[node][dim] < EPSILON for dim, amount in needs.shared)
