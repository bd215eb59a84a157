"""How far a scheduler conf lets our extender enforce caps and sharing consent."""

from typing import Literal

from msgspec import Struct

from engine.model.reach import Placement, Reach
from engine.model.snapshot import SchedulerSetup
from engine.volcano.conf import Conf, PluginConf, is_own_extender, parse_conf

# These never abstain on admission, so no tier after the first of them is asked.
DECIDING_PLUGINS = ("overcommit", "proportion", "capacity", "resourcequota")

Problem = Literal["", "no-verb", "no-enqueue", "never-asked", "before-limits"]


class Enforcement(Struct, frozen=True):
    present: bool = False
    caps: bool = False
    consent: bool = False
    # "before-limits" still enforces caps, but an outage then counts as a permit, which skips the
    # queue limits in the later tier.
    problem: Problem = ""


def _votes(plugin: PluginConf) -> bool:
    return plugin.name in DECIDING_PLUGINS and plugin.enabled("enableJobEnqueued")


def enforcement(conf: Conf, *, works: bool = True) -> Enforcement:
    """Unless its calls work, the extender enforces nothing, wherever it stands."""
    ours = [(n, p) for n, tier in enumerate(conf.tiers) for p in tier if is_own_extender(p)]
    if not ours:
        return Enforcement()
    tier, plugin = ours[0]
    deciding = next((n for n, t in enumerate(conf.tiers) if any(map(_votes, t))), None)
    problem: Problem = ""
    if not (
        plugin.arguments.text("extender.jobEnqueueableVerb") and plugin.enabled("enableJobEnqueued")
    ):
        problem = "no-verb"
    elif "enqueue" not in conf.actions:
        problem = "no-enqueue"
    elif deciding is not None and tier != deciding:
        problem = "never-asked" if tier > deciding else "before-limits"
    consent = bool(plugin.arguments.text("extender.predicateVerb"))
    return Enforcement(
        present=True,
        caps=works and problem in ("", "before-limits"),
        consent=works and consent and plugin.enabled("enablePredicate"),
        problem=problem,
    )


def reach_in(conf: Conf, *, works: bool = True) -> Reach:
    enforced = enforcement(conf, works=works)
    if not enforced.consent:  # which is asked with the same verb
        return Reach(enforced.caps)
    arguments = next(filter(is_own_extender, conf.plugins())).arguments
    managed = arguments.values.get("extender.managedResources")
    verbs = ("extender.allocateFuncVerb", "extender.deallocateFuncVerb")
    placement = Placement(
        counted=all(map(arguments.text, verbs)),
        names=frozenset(map(str, managed if isinstance(managed, list) else ())),
    )
    return Reach(enforced.caps, placement)


def reach_of(setup: SchedulerSetup) -> Reach:
    return reach_in(parse_conf(setup.conf, setup.version), works=setup.extender_works)
