"""Another card model that has room, for a job that a model's cap stops. It is a proved hint."""

from collections.abc import Iterator
from itertools import islice

from msgspec import structs

from engine.accelerators.convert import Converter
from engine.accelerators.model_names import matches_model
from engine.accelerators.usage import DeviceUsage
from engine.fixes.hints.shapes import changed_snapshot, would_go
from engine.fixes.prover import Prover
from engine.fixes.situation import Situation
from engine.model.pods import PodShape
from engine.model.reasons.model_caps import ModelCap
from engine.model.selectors import Labels, Toleration, tolerated
from engine.model.snapshot import Node
from engine.simulation.assumed import RESERVED_TAINTS
from engine.text.phrases import listed

_MOST_TRIED = 4


def other_models(prover: Prover) -> Iterator[str]:
    baseline = prover.baseline
    full = {cap.name for reason in baseline.reasons(ModelCap) for cap in reason.caps}
    if not full:
        return
    usage = DeviceUsage(baseline.snapshot, Converter(baseline.policy.accelerator_mappings))
    shapes = {pod.shape for pod in baseline.pods if not pod.node}
    asking = {shape for shape in shapes if usage.converter.asks[shape]}
    for model, selector, nodes in islice(_candidates(baseline, usage, asking, full), _MOST_TRIED):
        taints = {
            taint.key
            for taint in min((node.taints for node in nodes), key=len)
            if taint.repels and not taint.key.startswith(RESERVED_TAINTS)
            if not all(tolerated(taint, shape.tolerations) for shape in asking)
        }
        more = tuple(Toleration(key, "Exists") for key in sorted(taints))
        moved = {
            shape: _moved(shape, selector, more) if shape in asking else shape for shape in shapes
        }
        if prover.evaluate(changed_snapshot(baseline, moved), baseline.policy).solved:
            label = listed([f"{key}: {value}" for key, value in selector.items()])
            replaced = "nodeSelector and required nodeAffinity"
            if not any(shape.required_terms for shape in asking):
                replaced = "nodeSelector"
            also = f", and tolerate {listed(sorted(taints))}" if taints else ""
            yield (
                f"{would_go(baseline)} on {model}, which has enough free: "
                f"replace its pods' {replaced} "
                f"with the selector {label}{also}. Check first that the job suits that model."
            )
            return


def _moved(shape: PodShape, selector: Labels, more: tuple[Toleration, ...]) -> PodShape:
    return structs.replace(
        shape, node_selector=selector, required_terms=None, tolerations=shape.tolerations + more
    )


def _candidates(
    baseline: Situation, usage: DeviceUsage, shapes: set[PodShape], full: set[str]
) -> list[tuple[str, Labels, list[Node]]]:
    """Each other model, the label that selects it, and its nodes. Those with most room first."""
    names = {name for shape in shapes for name in usage.converter.device_names(shape)}
    found: dict[str, tuple[str, Labels, list[Node]]] = {}
    for node_class in usage.offers.possible_classes(names, None):
        nodes = usage.offers.nodes[node_class]
        for model in {m for s in shapes for m in usage.converter.shares[s, node_class].models}:
            keys = [key for key, value in node_class.labels.items() if value == model]
            keys = [key for key in sorted(keys) if key in nodes[0].labels]
            if keys and not any(matches_model(name, model) for name in full):
                found.setdefault(model, (model, {keys[0]: model}, []))[2].extend(nodes)
    ledger = baseline.cycles.session.ledger
    dims = [ledger.dims.index[name] for name in names]

    def unused(nodes: list[Node]) -> float:
        known = [ledger.nodes.index[node.name] for node in nodes if node.name in ledger.nodes.index]
        return float(ledger.nodes.future_matrix[dims][:, known].sum())

    return sorted(found.values(), key=lambda each: (-unused(each[2]), each[0]))
