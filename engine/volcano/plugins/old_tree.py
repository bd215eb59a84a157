"""The queue tree before 1.14.2, whose root is the cluster and whose checks could stop all jobs.

Whether a vector names a device matters here, even at 0, so all amounts are sparse.
"""

import math
from collections.abc import Sequence
from typing import Literal

from engine.model.reasons.releases import QueueExceedsParent
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import CPU, MEMORY, Sparse, add_up, devices_first
from engine.volcano.plugins.accounts import Account, is_empty, own_capability
from engine.volcano.plugins.panics import panic_if_exceeded
from engine.volcano.releases import Release
from engine.volcano.releases.blame import source

Field = Literal["capability", "deserved", "guarantee"]


class OldTree:
    def __init__(self, ledger: Ledger, root: Account) -> None:
        self._ledger, self._release, self._root = ledger, ledger.release, root
        self.fault: QueueExceedsParent | None = None
        total = ledger.nodes.total

        def or_total(amounts: Sparse) -> Sparse:
            return total if self._release.root_ignores_its_spec or is_empty(amounts) else amounts

        self._promised, root.guarantee = root.guarantee, {}
        root.cut_from(total, {}, total)
        root.capability = or_total(ledger.dims.sparse(root.queue.capability))
        root.set_deserved(or_total(ledger.dims.sparse(root.queue.deserved)))

    def divide(self, parent: Account, family: Sequence[Account]) -> None:
        ledger, release = self._ledger, self._release
        guarantees = add_up(child.guarantee for child in family)
        inherited = parent.capability
        if release.root_ignores_its_spec:
            inherited = {dim: inherited[dim] for dim in (CPU, MEMORY)}
        deserved = []
        for child in family:
            child.cut_from(parent.real_capability, guarantees, inherited | own_capability(child))
            self._check("capability", parent, parent.capability, [child], child.capability)
        for child in family:
            typed = ledger.dims.sparse(child.queue.deserved)
            if release.root_ignores_its_spec and not self.fault:
                child.set_deserved(self._trimmed(child, typed))
            else:
                child.set_deserved(typed)
            deserved += [dict.fromkeys(typed, 0.0), child.declared]
        if not self.fault:
            panic_if_exceeded(
                ledger,
                Release.crashes_on_tree_guarantees,
                pool=parent.real_capability,
                taken=guarantees,
                by=family,
                parent=parent.queue.name,
            )
        self._check("deserved", parent, parent.declared, family, add_up(deserved))
        if parent is not self._root:
            self._check("guarantee", parent, parent.guarantee, family, guarantees)
        elif not (release.root_ignores_its_spec or is_empty(self._promised)):
            self._check("guarantee", parent, self._promised, family, guarantees)

    def _trimmed(self, child: Account, typed: Sparse) -> Sparse:
        most = {dim: child.real_capability.get(dim, math.inf) for dim in typed}
        if self._release.deserved_capped_by_request:
            most = {dim: min(amount, child.request[dim]) for dim, amount in most.items()}
        return child.at_least_guarantee({dim: min(typed[dim], most[dim]) for dim in typed})

    def _check(
        self, field: Field, parent: Account, has: Sparse, below: Sequence[Account], wanted: Sparse
    ) -> None:
        if self.fault or not self._release.tree_stops_on_excess:
            return
        dims = self._ledger.dims
        for dim in devices_first(wanted):
            if wanted[dim] > has.get(dim, -1.0):
                name = dims.names[dim]
                named = [a for a in below if name in getattr(a.queue, field)] or below
                self.fault = QueueExceedsParent(
                    **source(self._release, Release.tree_stops_on_excess),
                    queues=tuple(sorted(account.queue.name for account in named)),
                    parent=parent.queue.name,
                    field=field,
                    resource=name,
                    requested=dims.natural(dim, wanted[dim]),
                    available=dims.natural(dim, has.get(dim, 0.0)),
                    follows_nodes=parent is self._root and has is self._ledger.nodes.total,
                )
                return
