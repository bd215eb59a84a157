"""Draws the extender's rules from an evaluation."""

from clusters.extender.model_rules import derive_model_rules, queues_by_cap
from clusters.extender.rules import Cap, ExtenderRules, PlannedDevices, known_amounts
from engine.accelerators import CapAccounts, Converter, DeviceUsage
from engine.evaluation import Evaluation
from engine.model.policy import Policy, queues_under
from engine.model.snapshot import Snapshot
from engine.volcano import (
    Conf,
    PluginConf,
    conf_of,
    is_own_extender,
    own_hook,
    parse_duration,
)

DEFAULT_TIMEOUT_SECONDS = 1.0  # Volcano's


def own_plugin(conf: Conf) -> PluginConf | None:
    return next(filter(is_own_extender, conf.plugins()), None)


def derive_rules(
    snapshot: Snapshot,
    policy: Policy,
    evaluation: Evaluation,
    *,
    observed_at: float,
    max_age_seconds: float,
    grant_seconds: float,
    syncs: bool,
) -> ExtenderRules:
    conf = conf_of(snapshot.scheduler)
    arguments = (own_plugin(conf) or PluginConf("")).arguments
    timeout = parse_duration(arguments.text("extender.httpTimeout"))
    usage = DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    caps, models = _caps(usage, policy), derive_model_rules(usage, policy)
    capped = {queue for cap in caps for queue in cap.queues}
    return ExtenderRules(
        observed_at=observed_at,
        max_age_seconds=max_age_seconds,
        grant_seconds=grant_seconds,
        timeout_seconds=timeout if timeout and timeout > 0 else DEFAULT_TIMEOUT_SECONDS,
        confirms=own_hook(conf, "jobEnqueued") is not None,
        mappings=policy.accelerator_mappings,
        caps=caps,
        counted=frozenset(group.uid for group, _ in (usage.reservations if caps or models else ())),
        planned={
            group.uid: PlannedDevices(
                group.min_resources, known_amounts(usage.unheld_minimum(group))
            )
            for group in snapshot.groups
            if group.queue in capped and group.awaits_admission and group.min_resources
            if usage.templates(group) and not usage.pods_of(group)
        },
        shared_names=policy.shared_names,
        consenting=frozenset(
            holder.pod
            for node in evaluation.inventory.sharing
            for holder in node.holders
            if holder.consents
        ),
        offers_shared=any(
            node.allocatable.get(name) for node in snapshot.nodes for name in policy.shared_names
        ),
        syncs=syncs,
        models=models,
    )


def _caps(usage: DeviceUsage, policy: Policy) -> tuple[Cap, ...]:
    if not any(override.accelerator_caps for override in policy.queues.values()):
        return ()
    queues = queues_under(usage.snapshot.queues, policy)
    accounts = CapAccounts(usage, policy, queues)
    below = queues_by_cap(accounts.over)
    return tuple(
        Cap(cap[1], limit - accounts.used[cap], frozenset(below[cap]))
        for cap, limit in accounts.limits.items()
    )
