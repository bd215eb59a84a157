"""One scheduling cycle: open the books, set up the conf's plugins, and run its actions."""

from collections.abc import Collection, Mapping

from msgspec import Struct

from engine.accelerators.caps import CapAccounts
from engine.accelerators.convert import Converter
from engine.accelerators.sharing import ConsentGate
from engine.actions import ACTIONS
from engine.conf import Conf, PluginConf, is_own_extender
from engine.cycle.filters import NodeFilter
from engine.cycle.jobs import Status
from engine.cycle.ledger import Ledger
from engine.cycle.plugin import Plugin
from engine.cycle.session import Session
from engine.cycle.tiers import Tiers
from engine.enforcement import enforcement
from engine.plugins import PLUGINS
from engine.plugins.caps import Caps
from engine.plugins.pod_quota import PodQuota
from engine.policy import Policy
from engine.snapshot import Queue, Snapshot


class Rules(Struct, frozen=True):
    """What a cycle goes by, besides the snapshot."""

    queues: Mapping[str, Queue]
    conf: Conf
    caps: bool
    consent: bool


class Scheduler:
    def __init__(
        self, policy: Policy, converter: Converter, now: float, explain: Collection[str] | None
    ) -> None:
        self.policy, self.now, self._explain = policy, now, explain
        self.converter = converter

    def explains(self, key: str) -> bool:
        return self._explain is None or key in self._explain

    def run(self, snapshot: Snapshot, rules: Rules) -> Session:
        ledger = Ledger(snapshot, rules.queues, rules.conf, self.now, self.explains)
        consent = None
        if rules.consent and self._has_guests(ledger):
            consent = ConsentGate(snapshot, self.policy, self.converter)
        node_filter = NodeFilter(ledger, self.policy.shared_names, consent)
        session = Session(ledger, self._tiers(ledger, rules), node_filter)
        for name in rules.conf.actions:
            if action := ACTIONS.get(name):
                action(session)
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

    def _tiers(self, ledger: Ledger, rules: Rules) -> Tiers:
        # Volcano keeps one instance per name, with the arguments of the last entry.
        entries = {conf.name: conf for conf in rules.conf.plugins() if conf.name in PLUGINS}
        plugins = {name: PLUGINS[name](ledger, conf) for name, conf in entries.items()}
        tiers: list[list[tuple[PluginConf, Plugin]]] = []
        if ledger.snapshot.quotas:
            tiers.append([(PluginConf("pod-quota"), PodQuota(ledger))])
        caps = None
        if rules.caps:
            accounts = CapAccounts(ledger.snapshot, self.policy, rules.queues, self.converter)
            caps = Caps(ledger, accounts)
            if not enforcement(rules.conf).caps:
                tiers.append([(PluginConf("extender"), caps)])
                caps = None
        for tier in rules.conf.tiers:
            tiers.append([])
            for conf in tier:
                if plugin := caps if is_own_extender(conf) else plugins.get(conf.name):
                    tiers[-1].append((conf, plugin))
        return Tiers(tiers)
