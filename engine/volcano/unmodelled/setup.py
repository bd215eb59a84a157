"""Actions, plugins and scheduler flags that are not modelled."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec import Struct

from engine.model.snapshot import SchedulerSetup, Snapshot
from engine.volcano.conf import Conf, PluginConf, is_own_extender
from engine.volcano.cycle.jobs import Job
from engine.volcano.cycle.network import NAME as NETWORK
from engine.volcano.cycle.predicates import FILTER_PLUGINS
from engine.volcano.plugins import PLUGINS
from engine.volcano.unmodelled.parts import Part

_EVICTING = Part.PREEMPTOR | Part.VICTIM
_ANY = Part.ADMISSION | Part.PLACEMENT | _EVICTING
_PLUGINS = {
    "numa-aware": Part.PLACEMENT,
    "rescheduling": Part(0),  # it acts through shuffle
    "task-topology": Part.PLACEMENT,
    "tdm": Part.PLACEMENT | _EVICTING,
    "usage": Part.PLACEMENT,
}
_KNOWN = (*PLUGINS, *_PLUGINS, *FILTER_PLUGINS, NETWORK, "predicates", "extender")
_EXTENDER_HOOKS = {
    "onSessionOpen": _ANY,
    "jobEnqueueable": Part.ADMISSION,
    "jobReady": Part.PLACEMENT,
    "queueOverused": Part.PLACEMENT,
    "predicate": Part.PLACEMENT,
    "prioritize": Part.PLACEMENT,
    "allocateFunc": Part.PLACEMENT,
    "preemptable": _EVICTING,
    "reclaimable": _EVICTING,
}
# Feature gates that change no decision that is modelled, or that are set to their default.
_HARMLESS_GATES = (
    "CSIStorage=",
    "CronVolcanoJobSupport=",
    "QueueCommandSync=",
    "ResourceTopology=",
    "VolcanoJobSupport=",
    "WorkLoadSupport=",
    "DynamicResourceAllocation=true",
    "PodDisruptionBudgetsSupport=true",
    "PriorityClass=true",
    "SchedulingGatesQueueAdmission=false",
)


class Gap(Struct, frozen=True):
    phrase: str
    parts: Part


def setup_gaps(conf: Conf, snapshot: Snapshot) -> list[Gap]:
    scheduler = snapshot.scheduler
    evicts = bool({"preempt", "reclaim", "gangpreempt", "gangreclaim"} & set(conf.actions))
    plugins = [gap for plugin in conf.plugins() for gap in _plugin_gaps(plugin, scheduler)]
    plugins += [
        Gap(f"the scores of the {name} plugin, which is listed more than once", Part.PLACEMENT)
        for name in (*FILTER_PLUGINS, NETWORK)
        if conf.times_scored(name) > 1
    ]
    if snapshot.lacks_placement and conf.plugin("cdp"):
        plugins.append(Gap("cooldowns, which this snapshot does not hold", _EVICTING))
    used = (gap for gap in plugins if evicts or gap.parts != _EVICTING)
    return [*_action_gaps(conf), *_flag_gaps(scheduler), *used]


def _action_gaps(conf: Conf) -> Iterator[Gap]:
    if "shuffle" in conf.actions:
        yield Gap("the shuffle action", Part.RUNS)
    # Up to 1.11, preempt ends by evicting whom these plugins name.
    elif "preempt" in conf.actions and conf.release.preempt_also_shuffles:
        for name in filter(conf.plugin, ("rescheduling", "tdm")):
            yield Gap(f"the {name} plugin", Part.RUNS)


def _plugin_gaps(plugin: PluginConf, scheduler: SchedulerSetup) -> Iterator[Gap]:
    name, arguments = plugin.name, plugin.arguments
    if name in _PLUGINS:
        yield Gap(f"the {name} plugin", _PLUGINS[name])
    elif name == "predicates" and not plugin.enabled("enablePredicate"):
        # Its reservation of volumes still runs, and fails without the step that this switches off.
        yield Gap("predicates with enablePredicate off, which can fail every pod", Part.PLACEMENT)
    elif name == "predicates" and arguments.boolean("predicate.CacheEnable", default=False):
        yield Gap("predicate.CacheEnable", Part.PLACEMENT)
    elif name == "extender" and not is_own_extender(plugin):
        for hook, parts in _EXTENDER_HOOKS.items():
            if arguments.text(f"extender.{hook}Verb"):
                yield Gap("the answers of an extender", parts)
    elif _is_custom(name, scheduler):
        yield Gap(f"the custom plugin {name}", _ANY)


def loads_plugins(scheduler: SchedulerSetup) -> bool:
    return any(flag.startswith("--plugins-dir=") and flag[-1] != "=" for flag in scheduler.flags)


def custom_plugins(conf: Conf, scheduler: SchedulerSetup) -> list[str]:
    return sorted({plugin.name for plugin in conf.plugins() if _is_custom(plugin.name, scheduler)})


def _is_custom(name: str, scheduler: SchedulerSetup) -> bool:
    """Volcano skips a misspelt name. Any other may be built into a vendor's scheduler."""
    if not name or name in _KNOWN:
        return False
    return loads_plugins(scheduler) or not get_close_matches(name.lower(), _KNOWN, cutoff=0.8)


def _flag_gaps(scheduler: SchedulerSetup) -> Iterator[Gap]:
    for flag in scheduler.flags:
        name, _, value = flag.partition("=")
        if name == "--node-selector" and value:
            yield Gap("a scheduler limited by --node-selector", _ANY)
        elif name == "--scheduler-sharding-mode" and value not in ("", "none"):
            yield Gap("node sharding", Part.PLACEMENT)
        elif name == "--priority-class" and value.lower() == "false":
            yield Gap("a scheduler with --priority-class=false", _ANY)
        elif name == "--feature-gates":
            for gate in filter(None, map(str.strip, value.split(","))):
                if not gate.startswith(_HARMLESS_GATES):
                    yield Gap(f"the feature gate {gate}", _ANY)


def affects(gap: Gap, job: Job, parts: int) -> bool:
    if gap.parts & parts & ~Part.RUNS:
        return True
    return bool(gap.parts & parts) and any(task.pod.preemptable for task in job.tasks)
