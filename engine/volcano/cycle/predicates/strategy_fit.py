"""The resource-strategy-fit plugin: pack or spread by resource, and spare nodes with devices."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import msgspec
import numpy as np

from engine.model.pods import PlacementOptions, Pod
from engine.model.reasons import Reason
from engine.model.reasons.placement import KeptForDevices
from engine.volcano.conf import Arguments, PluginConf
from engine.volcano.cycle.demands import Demand
from engine.volcano.cycle.jobs import Task
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.predicates.plugin import Check, Constraints, FilterPlugin, Score
from engine.volcano.cycle.vectors import CPU, MEMORY, Floats, Indexes, Mask

_MOST, _LEAST = "MostAllocated", "LeastAllocated"
Strategy = tuple[str, int]  # its type and weight


def _section(arguments: Arguments, name: str) -> Arguments:
    value = arguments.values.get(name)
    return Arguments(value if isinstance(value, dict) else {})


def _listed(section: Arguments) -> list[str]:
    names = (name.strip() for name in section.text("resources").split(","))
    return [name for name in names if name] if section.boolean("enable", default=False) else []


def _or_one(amount: float) -> float:
    return 1 if amount < 0 else amount


def _strategies(resources: Arguments) -> dict[str, Strategy]:
    written: Mapping[Any, Any] = resources.values or {"cpu": {}, "memory": {}}
    entries = {str(name): _section(resources, name) for name in written}
    return {
        name: (_MOST if entry.text("type") == _MOST else _LEAST, max(entry.integer("weight", 1), 1))
        for name, entry in entries.items()
        if name != "*" and "*" not in name[:-1]
    }


class ResourceStrategyFit(FilterPlugin):
    def __init__(self, ledger: Ledger, conf: PluginConf) -> None:
        self._ledger, self._conf = ledger, conf
        weight = conf.arguments.integer("resourceStrategyFitWeight", 10)
        self._weight = 10 if weight < 0 else weight
        self._strategies = _strategies(_section(conf.arguments, "resources"))
        self._sra = _section(conf.arguments, "sra")
        proportional = _section(conf.arguments, "proportional")
        rates = _section(proportional, "resourceProportion")
        # For each thousandth of a device: thousandths of a core, and bytes.
        self._rates = {
            ledger.dims.index[name]: (
                _or_one(rates.number(f"{name}.cpu", 1)),
                _or_one(rates.number(f"{name}.memory", 1)) * 1000 * 1000,
            )
            for name in _listed(proportional)
            if ledger.dims.index.get(name, CPU) > MEMORY and conf.enabled("enablePredicate")
        }
        self._constraints: dict[Hashable, Constraints] = {}

    def constraints(self, pod: Pod) -> Constraints | None:
        demand, options = self._ledger.demands.asked_by(pod.shape), pod.options
        key = demand, options.strategy, options.strategy_weights
        if key not in self._constraints:
            guarded = self._rates and not any(demand.dense[dim] for dim in self._rates)
            self._constraints[key] = Constraints(
                (LeavesEnough(self._ledger, demand, self._rates),) if guarded else (),
                self._scores(demand, options) if self._conf.enabled("enableNodeOrder") else (),
            )
        return self._constraints[key]

    def _scores(self, demand: Demand, options: PlacementOptions) -> tuple[Score, ...]:
        scores: list[Score] = []
        names = self._ledger.dims.names
        asked = [(dim, amount) for dim, amount in demand.items if amount]
        parts = [(d, a, s) for d, a in asked if (s := self._strategy(names[d], options))]
        if parts and self._weight:
            scores.append(partial(self._fit, parts))
        if _listed(self._sra) and self._sra.integer("weight", 0) > 0:
            scores.append(self._avoiding_scarce([dim for dim, _ in asked]).take)
        return tuple(scores)

    def _strategy(self, name: str, options: PlacementOptions) -> Strategy | None:
        if options.strategy:
            try:
                weights = msgspec.json.decode(options.strategy_weights, type=dict[str, int])
            except msgspec.DecodeError:
                return None
            return (options.strategy, weights[name]) if name in weights else None
        patterns = [p for p in self._strategies if p.endswith("*") and name.startswith(p[:-1])]
        longest = max(patterns, key=len, default="")
        return self._strategies.get(name) or self._strategies.get(longest)

    def _fit(self, parts: list[tuple[int, float, Strategy]], group: Indexes) -> Floats:
        nodes = self._ledger.nodes
        score, overfull = np.zeros(len(group)), np.zeros(len(group), dtype=np.bool_)
        for dim, amount, (kind, weight) in parts:
            if weight and kind in (_MOST, _LEAST):
                offered = nodes.allocatable_matrix[group, dim]
                used = offered - nodes.idle_matrix[dim, group] + amount
                overfull |= (used > offered) & (offered > 0)
                part = (used if kind == _MOST else offered - used) * weight
                score += np.divide(part, offered, out=np.zeros(len(group)), where=offered > 0)
        total = sum(weight for _, _, (_, weight) in parts)
        return np.where(overfull, 0, score / max(total, 1) * (100 * self._weight))

    def _avoiding_scarce(self, asked: list[int]) -> Floats:
        """Higher on the nodes that have fewer of the scarce resources."""
        offered, index = self._ledger.nodes.allocatable_matrix, self._ledger.dims.index
        written = _section(self._sra, "resourceWeight")
        weights = {name: _or_one(written.integer(name, 1)) for name in _listed(self._sra)}
        scarce = np.zeros(len(offered))
        for name, weight in weights.items():
            if name in index:
                scarce += weight * (offered[:, index[name]] > 0)
        score = 1 - scarce / total if (total := sum(weights.values())) else scarce
        suitable = (offered[:, asked] > 0).all(axis=1)
        return np.asarray(score * suitable * (100 * self._sra.integer("weight", 0)))


class LeavesEnough(Check):
    """A pod without devices leaves the cores and memory that the idle devices will need."""

    cause, curable = "proportional", False

    def __init__(
        self, ledger: Ledger, demand: Demand, rates: Mapping[int, tuple[float, float]]
    ) -> None:
        self._ledger, self._demand = ledger, demand
        self._rules = [
            (device, dim, rate, self._listing(device))
            for device, pair in rates.items()
            for dim, rate in zip((CPU, MEMORY), pair, strict=True)
        ]

    def _listing(self, device: int) -> Mask:
        return np.asarray(self._ledger.nodes.allocatable_matrix[:, device] > 0)

    def _spare(self) -> Floats:
        """By rule and node, what the pod would leave beyond the reserve."""
        idle, asked = self._ledger.nodes.idle_matrix, self._demand.dense
        return np.array(
            [
                np.where(listing, idle[dim] - asked[dim] - idle[device] * rate, 0)
                for device, dim, rate, listing in self._rules
            ]
        )

    def passing(self) -> Mask:
        return np.asarray((self._spare() >= 0).all(axis=0))

    def explain(self, task: Task, refused: Mask) -> Reason:
        nodes, dims, spare = self._ledger.nodes, self._ledger.dims, self._spare()
        failing = (spare < 0) & refused
        rule = int(failing.sum(axis=1).argmax())
        node = int(np.where(failing[rule], spare[rule], -np.inf).argmax())
        device, dim, rate, _ = self._rules[rule]
        idle = nodes.idle[node]
        return KeptForDevices(
            pod=task.pod.key,
            device=dims.names[device],
            idle_devices=dims.natural(device, idle[device]),
            nearest_node=nodes.nodes[node].name,
            resource=dims.names[dim],
            kept=dims.natural(dim, idle[device] * rate),
            requested=dims.natural(dim, self._demand.dense[dim]),
            available=dims.natural(dim, idle[dim] - idle[device] * rate),
        )
