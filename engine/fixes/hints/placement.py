"""Ways past cards, inter-pod rules and CSI drivers. No patch makes them, so they are hints."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

from msgspec import structs

from engine.fixes.hints.shapes import changed_snapshot, would_go
from engine.fixes.prover import Prover
from engine.fixes.situation import Situation
from engine.model.pods import Pod, PodShape
from engine.model.reasons.placement import DriverMissing, NoCardFits, PodAffinityUnmet, SpreadUnmet
from engine.model.snapshot import Snapshot
from engine.text.phrases import counted, listed
from engine.volcano.cycle.predicates.card_requests import VgpuNames

_NO_LIMIT = 2**31 - 1
_STRONGEST = 100  # the largest weight of a preferred term
_HALVINGS = 3

Changes = Iterator[tuple[str, Snapshot]]  # each a condition in words, and the cluster that meets it


def placement_hints(prover: Prover) -> Iterator[str]:
    baseline = prover.baseline
    for reason in {reason.code: reason for reason in baseline.job.reasons}.values():
        match reason:
            case NoCardFits():
                changes = _other_slices(baseline, reason)
            case PodAffinityUnmet() if reason.rule != "others-anti-affinity":
                changes = _preferring(baseline, anti=reason.rule == "anti-affinity")
            case SpreadUnmet():
                changes = _scheduling_anyway(baseline)
            case DriverMissing():
                changes = _with_driver(baseline, reason)
            case _:
                continue
        for condition, snapshot in changes:
            if prover.evaluate(snapshot, baseline.policy).solved:
                yield f"{would_go(baseline)} if {condition}."
                break


def _reshaped(baseline: Situation, change: Callable[[PodShape], PodShape]) -> Snapshot:
    shapes = {pod.shape for pod in baseline.pods if not pod.node}
    return changed_snapshot(baseline, {shape: change(shape) for shape in shapes})


def _preferring(baseline: Situation, *, anti: bool) -> Changes:
    def change(shape: PodShape) -> PodShape:
        terms = (
            structs.replace(term, required=False, weight=_STRONGEST)
            if term.required and term.anti == anti
            else term
            for term in shape.pod_terms
        )
        return structs.replace(shape, pod_terms=tuple(terms))

    field = "podAntiAffinity" if anti else "podAffinity"
    yield f"its pods' {field} were preferred, not required", _reshaped(baseline, change)


def _scheduling_anyway(baseline: Situation) -> Changes:
    def change(shape: PodShape) -> PodShape:
        soft = (structs.replace(spread, required=False) for spread in shape.topology_spread)
        return structs.replace(shape, topology_spread=tuple(soft))

    condition = "its pods' topologySpreadConstraints had whenUnsatisfiable: ScheduleAnyway"
    yield condition, _reshaped(baseline, change)


def _with_driver(baseline: Situation, reason: DriverMissing) -> Changes:
    snapshot, driver = baseline.snapshot, {reason.driver: _NO_LIMIT}
    nodes = (
        structs.replace(n, volume_limits={**driver, **n.volume_limits}) for n in snapshot.nodes
    )
    condition = f"the node plugin of {reason.driver} ran on every node"
    yield condition, structs.replace(snapshot, nodes=tuple(nodes))


def _asking(shape: PodShape, marker: str, name: str, most: int) -> PodShape:
    """With at most so much of `name` in each container that asks for it or for `marker`."""
    containers = (
        structs.replace(
            c, requests={**c.requests, name: min(c.requests.get(name, most), Fraction(most))}
        )
        if name in c.requests or marker in c.requests
        else c
        for c in shape.containers
    )
    return structs.replace(shape, containers=tuple(containers))


def _other_slices(baseline: Situation, reason: NoCardFits) -> Changes:
    count, memory = VgpuNames().count, reason.memory_resource
    request = max(reason.requests, key=lambda request: (request.cards, request.memory))
    cards = [card for card in reason.cards if not card.barred]
    if request.idle or not cards:
        return
    if request.cards > len(cards):
        fewer = _reshaped(baseline, lambda shape: _asking(shape, count, count, len(cards)))
        yield f"no container asked for more than {len(cards)} of {count}", fewer
        return
    if request.percentage is not None and "no-memory-named" not in reason.quirks:
        return
    left = sorted((card.free_memory for card in cards), reverse=True)[request.cards - 1]
    for most in (left >> halvings for halvings in range(_HALVINGS)):
        if most > 0 and (request.percentage is not None or most < request.memory):
            smaller = _reshaped(baseline, partial(_asking, marker=count, name=memory, most=most))
            yield f"its pods set {memory} to {most:,}", smaller
    if "holder-named-no-memory" in reason.quirks:
        yield _sharing_halves(baseline, reason, min(card.memory for card in cards) // 2)


def _sharing_halves(baseline: Situation, reason: NoCardFits, half: int) -> tuple[str, Snapshot]:
    count, memory = VgpuNames().count, reason.memory_resource
    whole = {h.pod for card in reason.cards for h in card.holders if h.memory == card.memory}

    def halved(pod: Pod) -> Pod:
        slices = tuple(structs.replace(part, memory=min(part.memory, half)) for part in pod.slices)
        return structs.replace(pod, shape=_asking(pod.shape, count, memory, half), slices=slices)

    snapshot = _reshaped(baseline, lambda shape: _asking(shape, count, memory, half))
    pods = tuple(halved(pod) if pod.key in whole else pod for pod in snapshot.pods)
    names = listed(sorted(key.partition("/")[2] for key in whole), most=3)
    condition = (
        f"its pods set {memory} to at most {half:,}, and so did the {counted(len(whole), 'pod')} "
        f"on those cards ({names}), which must be made again for that"
    )
    return condition, structs.replace(snapshot, pods=pods)
