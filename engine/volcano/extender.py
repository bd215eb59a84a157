"""How far a scheduler conf lets our extender enforce caps and sharing consent."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from engine.model.reach import Placement, Reach
from engine.model.snapshot import SchedulerSetup
from engine.volcano.conf import Conf, PluginConf, conf_of, is_own_extender

# These never abstain on admission, so no tier after the first of them is asked.
DECIDING_PLUGINS = ("overcommit", "proportion", "capacity", "resourcequota")

Problem = Literal["", "no-verb", "replaced", "no-enqueue", "never-asked", "before-limits"]


class Enforcement(Struct, frozen=True):
    present: bool = False
    caps: bool = False
    consent: bool = False
    # "before-limits" still enforces caps, but an outage then counts as a permit, which skips the
    # queue limits in the later tier.
    problem: Problem = ""


def _votes(plugin: PluginConf) -> bool:
    return plugin.name in DECIDING_PLUGINS and plugin.enabled("enableJobEnqueued")


def own_hook(conf: Conf, verb: str) -> PluginConf | None:
    """Our entry, if Volcano sends it this verb.

    All extenders register their hooks under one name, so the last entry that sets a verb has it.
    """
    last = next(reversed(_entries_with(conf, verb)), None)
    return last if last and is_own_extender(last) else None


def _entries_with(conf: Conf, verb: str) -> list[PluginConf]:
    entries = (plugin for plugin in conf.plugins() if plugin.name == "extender")
    return [entry for entry in entries if entry.arguments.text(f"extender.{verb}Verb")]


def asks_for_admission(plugin: PluginConf) -> bool:
    """Volcano calls the hook at every such entry, whichever extender it belongs to."""
    return plugin.name == "extender" and plugin.enabled("enableJobEnqueued")


def _first_tier(conf: Conf, wanted: Callable[[PluginConf], bool]) -> int | None:
    return next((n for n, tier in enumerate(conf.tiers) if any(map(wanted, tier))), None)


def enforcement(conf: Conf, *, works: bool = True) -> Enforcement:
    """Unless its calls work, the extender enforces nothing, wherever it stands."""
    if not any(map(is_own_extender, conf.plugins())):
        return Enforcement()
    tier, deciding = _first_tier(conf, asks_for_admission), _first_tier(conf, _votes)
    problem: Problem = ""
    if tier is None or not any(map(is_own_extender, _entries_with(conf, "jobEnqueueable"))):
        problem = "no-verb"
    elif not own_hook(conf, "jobEnqueueable"):
        problem = "replaced"
    elif "enqueue" not in conf.actions:
        problem = "no-enqueue"
    elif deciding is not None and tier != deciding:
        problem = "never-asked" if tier > deciding else "before-limits"
    filters = any(p.name == "extender" and p.enabled("enablePredicate") for p in conf.plugins())
    return Enforcement(
        present=True,
        caps=works and problem in ("", "before-limits"),
        consent=works and filters and own_hook(conf, "predicate") is not None,
        problem=problem,
    )


def reach_in(conf: Conf, *, works: bool = True) -> Reach:
    enforced = enforcement(conf, works=works)
    plugin = own_hook(conf, "predicate")
    if not (enforced.consent and plugin):  # which is asked with the same verb
        return Reach(enforced.caps)
    managed = plugin.arguments.values.get("extender.managedResources")
    # These two are event handlers, which another extender does not replace.
    verbs = ("extender.allocateFuncVerb", "extender.deallocateFuncVerb")
    placement = Placement(
        counted=all(map(plugin.arguments.text, verbs)),
        names=frozenset(map(str, managed if isinstance(managed, list) else ())),
    )
    return Reach(enforced.caps, placement)


def reach_of(setup: SchedulerSetup) -> Reach:
    return reach_in(conf_of(setup), works=setup.extender_works)
