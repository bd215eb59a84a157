"""Draws the extender's rules from an evaluation."""

from clusters.enforcement.rules import Cap, Planned, Rules, known_amounts
from engine.accelerators.caps import CapAccounts
from engine.accelerators.census import Census
from engine.accelerators.convert import Converter
from engine.conf import Conf, PluginConf, is_own_extender, parse_conf
from engine.durations import parse_duration
from engine.evaluation import Evaluation
from engine.policy import Policy, queues_under
from engine.releases import release_for
from engine.snapshot import Snapshot

DEFAULT_TIMEOUT_SECONDS = 1.0  # Volcano's


def own_plugin(conf: Conf) -> PluginConf | None:
    return next(filter(is_own_extender, conf.plugins()), None)


def draw_rules(
    snapshot: Snapshot,
    policy: Policy,
    evaluation: Evaluation,
    *,
    observed_at: float,
    max_age_seconds: float,
    grant_seconds: float,
) -> Rules:
    arguments = (own_plugin(parse_conf(snapshot.scheduler.conf)) or PluginConf("")).arguments
    timeout = parse_duration(arguments.text("extender.httpTimeout"))
    census = Census.of(snapshot, Converter(policy.accelerator_mappings))
    caps = _caps(census, policy)
    capped = {queue for cap in caps for queue in cap.queues}
    return Rules(
        observed_at=observed_at,
        max_age_seconds=max_age_seconds,
        grant_seconds=grant_seconds,
        timeout_seconds=timeout if timeout and timeout > 0 else DEFAULT_TIMEOUT_SECONDS,
        confirms=release_for(snapshot.scheduler.version).tells_extender_of_admission
        and bool(arguments.text("extender.jobEnqueuedVerb")),
        mappings=policy.accelerator_mappings,
        caps=caps,
        counted=frozenset(group.uid for group, _ in (census.reservations if caps else ())),
        planned={
            group.uid: Planned(group.min_resources, known_amounts(census.unheld_minimum(group)))
            for group in snapshot.groups
            if group.queue in capped and group.phase in ("", "Pending") and group.min_resources
            if census.templates(group) and not census.pods_of(group)
        },
        shared_names=policy.shared_names,
        consenting=frozenset(
            holder.pod
            for node in evaluation.inventory.sharing
            for holder in node.holders
            if holder.consents
        ),
    )


def _caps(census: Census, policy: Policy) -> tuple[Cap, ...]:
    if not any(override.accelerator_caps for override in policy.queues.values()):
        return ()
    queues = queues_under(census.snapshot.queues, policy)
    accounts = CapAccounts(census.snapshot, policy, queues, census.converter)
    below: dict[tuple[str, str], set[str]] = {cap: set() for cap in accounts.limits}
    for queue, caps in accounts.over.items():
        for cap in caps:
            below[cap].add(queue)
    return tuple(
        Cap(cap[1], limit - accounts.used[cap], frozenset(below[cap]))
        for cap, limit in accounts.limits.items()
    )
