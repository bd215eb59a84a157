"""What is not modelled of the deviceshare plugin."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from engine.model.pods import Pod
from engine.volcano.conf import Arguments
from engine.volcano.cycle.demands import requested_names
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.predicates.card_requests import DEVICE_CONFIG
from engine.volcano.cycle.predicates.deviceshare import DeviceShare
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.vectors import Mask
from engine.volcano.unmodelled.parts import PLACING, PREEMPTING

SHARED_DEVICES = "shared devices (the deviceshare plugin)"
_HANDSHAKE = "volcano.sh/node-vgpu-handshake"
_NVIDIA = ("volcano.sh/gpu-", "volcano.sh/vgpu-")
_ASCEND = ("huawei.com/",)


def _any_of(names: Iterable[str], prefixes: tuple[str, ...]) -> bool:
    return any(name.startswith(prefixes) for name in names)


def _is_on(arguments: Arguments, name: str) -> bool:
    return arguments.boolean(f"deviceshare.{name}Enable", default=False)


def _unknown_names(ledger: Ledger) -> tuple[str, ...]:
    """The prefixes of the resources whose sharing is not modelled at all."""
    if ledger.snapshot.scheduler.conf is None:
        return _NVIDIA + _ASCEND
    if (conf := ledger.conf.plugin("deviceshare")) is None:
        return ()
    unknown: tuple[str, ...] = ()
    if any(_is_on(conf.arguments, name) for name in ("AscendMindClusterVNPU", "AscendHAMiVNPU")):
        unknown += _ASCEND
    if ledger.snapshot.lacks_placement or not ledger.release.orders_cards_by_policy:
        unknown += _NVIDIA
    return unknown


class CardGaps:
    def __init__(self, session: Session) -> None:
        plugin = next((p for p in session.filter.plugins if isinstance(p, DeviceShare)), None)
        self._of_plugin = _PluginGaps(session, plugin) if plugin else None
        self._unknown = _unknown_names(session.ledger)
        self.in_use = bool(plugin or self._unknown)

    def of(self, job: Job, pods: Sequence[Pod], parts: int) -> Iterator[str]:
        asked = {name for shape in {pod.shape for pod in pods} for name in requested_names(shape)}
        asked = asked if pods else set(job.group.min_resources or ())
        if _any_of(asked, self._unknown):
            yield SHARED_DEVICES
        if self._of_plugin:
            yield from self._of_plugin.of(pods, asked, parts)


class _PluginGaps:
    def __init__(self, session: Session, plugin: DeviceShare) -> None:
        self._filter, self._ledger, self._plugin = session.filter, session.ledger, plugin

    def of(self, pods: Sequence[Pod], asked: set[str], parts: int) -> Iterator[str]:
        if self._plugin.sharing.is_fatal:
            yield "deviceshare with more than one way of sharing on, at which the scheduler exits"
        if not parts & PLACING:
            return
        if not pods and _any_of(asked, _NVIDIA):
            yield "how its pods divide minResources into slices of cards"
        for pod in {pod.shape: pod for pod in pods if self._plugin.wish(pod)}.values():
            yield from self._settings
            open_nodes = self._filter.needs(pod).eligible
            if any(open_nodes[node] for node in self._mig_nodes):
                yield "vGPU in MIG mode"
            if any(open_nodes[node] for node in self._silent_nodes):
                yield "a node whose vGPU device plugin has not answered the handshake"
            if parts & PREEMPTING and self._scores_without_cards(open_nodes):
                yield "the scheduler's crash when preempt scores a node that has no vGPU cards"

    def _scores_without_cards(self, open_nodes: Mask) -> bool:
        sharing = self._plugin.sharing
        scored = sharing.vgpu and sharing.weight and "preempt" in self._ledger.conf.actions
        return bool(scored) and open_nodes.sum() > open_nodes[list(self._plugin.nodes)].sum()

    @cached_property
    def _settings(self) -> list[str]:
        sharing, arguments, gaps = self._plugin.sharing, self._plugin.conf.arguments, []
        if _is_on(arguments, "NodeLock"):
            gaps.append("deviceshare.NodeLockEnable")
        if arguments.values.get("deviceshare.GPUExclusiveRules"):
            gaps.append("deviceshare.GPUExclusiveRules")
        findings = self._ledger.snapshot.findings
        forbidden = any(finding.evidence.get("config_map") == DEVICE_CONFIG for finding in findings)
        unread = forbidden or sharing.config_map != DEVICE_CONFIG
        if sharing.vgpu and sharing.config is None and unread:
            gaps.append(f"the ConfigMap {sharing.config_map}, which is not read")
        return gaps

    @cached_property
    def _mig_nodes(self) -> list[int]:
        return [
            node
            for node, cards in self._plugin.nodes.items()
            if any(use.card.mode == "mig" for use in cards.uses.values())
        ]

    @cached_property
    def _silent_nodes(self) -> list[int]:
        if not (self._plugin.sharing.vgpu and self._ledger.release.awaits_card_handshake):
            return []
        nodes = self._ledger.nodes.nodes
        return [
            node
            for node in self._plugin.nodes
            if "Deleted" in nodes[node].annotations.get(_HANDSHAKE, "Deleted")
        ]
