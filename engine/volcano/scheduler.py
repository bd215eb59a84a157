"""One scheduling cycle: open the books, set up the conf's plugins, and run its actions."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from engine.accelerators.caps import CapAccounts
from engine.accelerators.model_accounts import ModelAccounts
from engine.accelerators.model_books import ModelCaps
from engine.accelerators.sharing.gate import ConsentGate
from engine.accelerators.usage import DeviceUsage
from engine.model.policy import Policy
from engine.model.reach import Placement
from engine.model.reasons import MAX_HOLDERS
from engine.model.snapshot import Queue, Snapshot
from engine.volcano.actions import ACTIONS
from engine.volcano.conf import Conf, PluginConf
from engine.volcano.cycle.filters import NodeFilter
from engine.volcano.cycle.jobs import Status
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.network import NAME as NETWORK
from engine.volcano.cycle.network import Network
from engine.volcano.cycle.plugin import Plugin
from engine.volcano.cycle.predicates.plugin import FilterPlugin
from engine.volcano.cycle.session import Session
from engine.volcano.cycle.tiers import Tiers
from engine.volcano.explain.releases import note_old_rules
from engine.volcano.extender import asks_for_admission, enforcement, reach_of
from engine.volcano.plugins import PLUGINS, open_plugins
from engine.volcano.plugins.caps import Caps, FullModels
from engine.volcano.plugins.pod_quota import PodQuota, checked_namespaces


class CycleConfig(Struct, frozen=True):
    """What a cycle goes by, besides the snapshot."""

    queues: Mapping[str, Queue]
    conf: Conf
    caps: bool  # at admission
    consent: bool
    placement: Placement | None = None  # how caps on card models keep pods off nodes


class Scheduler:
    def __init__(
        self, policy: Policy, usage: DeviceUsage, now: float, explain: Collection[str] | None
    ) -> None:
        self.policy, self.now, self._explain = policy, now, explain
        self.usage, self.converter = usage, usage.converter
        self.most_holders = MAX_HOLDERS
        self.follows = False  # every explained job over time, however large the cluster

    def explains(self, key: str) -> bool:
        return self._explain is None or key in self._explain

    def run(self, snapshot: Snapshot, config: CycleConfig) -> Session:
        ledger = Ledger(snapshot, config.queues, config.conf, self.now, self.explains)
        return self.act(self.open(ledger, config), config)

    def open(self, ledger: Ledger, config: CycleConfig) -> Session:
        # Before the plugins, some of which word their reasons as they open.
        ledger.most_holders = max(self.most_holders, MAX_HOLDERS)
        snapshot, consent = ledger.snapshot, None
        if config.consent and self._has_guests(ledger):
            consent = ConsentGate(snapshot, self.policy, self.converter)
            consent.most_holders = ledger.most_holders
        own: list[FilterPlugin] = []
        if ledger.topologies or config.conf.plugin(NETWORK):
            own.append(Network(ledger))
        caps = None
        if config.caps or config.placement:
            usage, limits = self.usage.of(snapshot), ModelCaps.under(self.policy, config.queues)
            models = ModelAccounts(usage, limits, reach_of(snapshot.scheduler))
            models.most_holders = ledger.most_holders
            if config.caps:
                kinds = CapAccounts(usage, self.policy, config.queues)
                kinds.most_holders = ledger.most_holders
                caps = Caps(ledger, kinds, models)
            if config.placement:
                own.append(FullModels(ledger, models, config.placement))
        node_filter = NodeFilter(ledger, self.policy.shared_names, consent, own)
        return Session(ledger, self._tiers(ledger, config, caps), node_filter)

    def act(self, session: Session, config: CycleConfig) -> Session:
        ledger, snapshot = session.ledger, session.ledger.snapshot
        if ledger.crash:
            for job in ledger.active:
                ledger.note(job, ledger.crash)
        for name in () if snapshot.scheduler.outage or ledger.crash else config.conf.actions:
            if action := ACTIONS.get(name):
                action(session)
        note_old_rules(session)
        return session

    def _has_guests(self, ledger: Ledger) -> bool:
        index = ledger.dims.index
        shared = [index[name] for name in self.policy.shared_names if name in index]
        return bool(shared) and any(
            task.pod.guest and task.status is Status.PENDING and task.demand.dense[dim]
            for job in ledger.active
            for task in job.tasks
            for dim in shared
        )

    def _tiers(self, ledger: Ledger, config: CycleConfig, caps: Caps | None) -> Tiers:
        plugins = open_plugins(ledger, PLUGINS)
        tiers: list[list[tuple[PluginConf, Plugin]]] = []
        if checked_namespaces(ledger.snapshot):
            tiers.append([(PluginConf("pod-quota"), PodQuota(ledger))])
        if caps and not enforcement(config.conf).caps:
            tiers.append([(PluginConf("extender"), caps)])
            caps = None
        for tier in config.conf.tiers:
            tiers.append([])
            for conf in tier:
                if caps and asks_for_admission(conf):
                    tiers[-1].append((conf, caps))
                    caps = None  # Asked again, the extender answers the same and counts no more.
                elif plugin := plugins.get(conf.name):
                    tiers[-1].append((conf, plugin))
        return Tiers(tiers, ledger.release)
