"""The scheduler conf as Volcano reads it."""

import re
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import yaml
from msgspec import Struct, structs

from engine.model.snapshot import SchedulerSetup
from engine.volcano.releases import DEFAULT_RELEASE, Release, knows, release_for

BUILT_IN_CONF = """\
actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - name: gang
  - name: conformance
- plugins:
  - name: overcommit
  - name: drf
  - name: predicates
  - name: proportion
  - name: nodeorder
"""

ACTIONS = (
    *("enqueue", "allocate", "preempt", "reclaim", "backfill"),
    *("shuffle", "gangpreempt", "gangreclaim"),
)
FLAGS = frozenset(
    {
        "enableJobOrder",
        "enableTaskOrder",
        "enableQueueOrder",
        "enableJobReady",
        "enableJobPipelined",
        "enableJobStarving",
        "enableJobEnqueued",
        "enablePreemptable",
        "enableReclaimable",
        "enablePreemptive",
        "enablePredicate",
        "enableNodeOrder",
        "enableBestNode",
        "enableTargetJob",
        "enableReservedNodes",
        "enableHierarchy",
        "enabledOverused",
        "enabledAllocatable",
        "enabledVictim",
        "enabledClusterOrder",
        "enabledHyperNodeOrder",
        "enabledHyperNodeGradient",
        "enabledSubJobReady",
        "enabledSubJobPipelined",
        "enabledSubJobOrder",
    }
)
_OFF_BY_DEFAULT = ("enableHierarchy", "enabledClusterOrder")
TRUE_WORDS = ("1", "t", "T", "true", "TRUE", "True")
FALSE_WORDS = ("0", "f", "F", "false", "FALSE", "False")
# Go's YAML reads 1e3 as a number, and y and n as booleans. PyYAML does neither.
_EXPONENT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)[eE][-+]?[0-9]+$")
_LINE = re.compile(r"^([-\t ]*)(.*)", re.MULTILINE)


class _GoLoader(yaml.SafeLoader):
    bool_values = {**yaml.SafeLoader.bool_values, "y": True, "n": False}


_GoLoader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+.0123456789"))
_GoLoader.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile("[yYnN]$"), list("yYnN"))


class _RefusedError(ValueError):
    pass


class Arguments(Struct, frozen=True):
    """An argument of the wrong type keeps its default."""

    values: Mapping[str, Any] = {}
    quoted_booleans: bool = True

    def integer(self, name: str, default: int) -> int:
        value = self.values.get(name)
        return value if type(value) is int else default

    def number(self, name: str, default: float) -> float:
        value = self.values.get(name)
        return float(value) if type(value) in (int, float) else default  # type: ignore[arg-type]

    def boolean(self, name: str, *, default: bool) -> bool:
        value = self.values.get(name)
        if isinstance(value, bool):
            return value
        if self.quoted_booleans and value in (*TRUE_WORDS, *FALSE_WORDS):
            return value in TRUE_WORDS
        return default

    def text(self, name: str) -> str:
        value = self.values.get(name)
        return value if isinstance(value, str) else ""


class PluginConf(Struct, frozen=True):
    name: str
    flags: Mapping[str, bool] = {}
    arguments: Arguments = Arguments()

    def enabled(self, flag: str) -> bool:
        return self.flags.get(flag, flag not in _OFF_BY_DEFAULT)


class Conf(Struct, frozen=True):
    actions: tuple[str, ...]
    tiers: tuple[tuple[PluginConf, ...], ...]
    action_arguments: Mapping[str, Arguments] = {}
    refusal: str = ""  # why the cluster's file was refused, leaving the built-in conf in force
    release: Release = DEFAULT_RELEASE  # the one that read it

    def plugins(self) -> Iterator[PluginConf]:
        for tier in self.tiers:
            yield from tier

    def plugin(self, name: str) -> PluginConf | None:
        """The plugin as Volcano runs it, also if it is listed more than once."""
        entries = [plugin for tier in self.tiers for plugin in tier if plugin.name == name]
        if len(entries) < 2:
            return entries[0] if entries else None
        # Each entry replaces the hooks of the one before, and any entry's flag gets a hook called.
        flags = {flag: any(entry.enabled(flag) for entry in entries) for flag in FLAGS}
        flags["enableHierarchy"] = entries[0].enabled("enableHierarchy")
        return PluginConf(name, flags, entries[-1].arguments)

    def times_scored(self, name: str) -> int:
        """Volcano adds a plugin's score of a node once for each of its entries."""
        return sum(p.name == name and p.enabled("enableNodeOrder") for p in self.plugins())

    @property
    def hierarchical(self) -> bool:
        """Whether the queues form a tree."""
        capacity = self.plugin("capacity")
        return capacity is not None and capacity.enabled("enableHierarchy")

    def arguments_of(self, action: str) -> Arguments:
        return self.action_arguments.get(action, Arguments())


def is_own_extender(plugin: PluginConf) -> bool:
    """Whether the plugin calls Queuewarden, which serves `/extender/<cluster>/`."""
    if plugin.name != "extender":
        return False
    try:
        path = urlsplit(plugin.arguments.text("extender.urlPrefix")).path
    except ValueError:
        return False
    return re.search(r"/extender/[^/]+/*$", path) is not None


def without_tabs(text: str) -> str:
    """Go's YAML takes a tab for a space anywhere but in the indentation. PyYAML never does."""
    return _LINE.sub(lambda line: line[1] + line[2].replace("\t", " "), text)


def load_conf_document(text: str) -> Any:
    """The file as plain data, typed as Volcano's YAML library types it: its first document."""
    return deepcopy(_document(text))  # Callers edit it, and parsing takes many times as long.


@lru_cache(maxsize=64)
def _document(text: str) -> Any:
    return next(yaml.load_all(without_tabs(text), _GoLoader), None)


@lru_cache(maxsize=64)
def parse_conf(text: str | None, version: str) -> Conf:
    """The conf in force for this file: the built-in one if it is missing or refused.

    What the release of the tag `version` does not know is left out.
    """
    try:
        document = _document(BUILT_IN_CONF if text is None else text)
        return _conf(document, release_for(version))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        problem = getattr(error, "problem", None) or str(error)
        if mark := getattr(error, "problem_mark", None):
            problem = f"line {mark.line + 1}: {problem}"
        return structs.replace(parse_conf(None, version), refusal=problem)


def conf_of(scheduler: SchedulerSetup) -> Conf:
    """The conf in force in the cluster."""
    return parse_conf(scheduler.conf, scheduler.version)


def _conf(document: Any, release: Release) -> Conf:
    top = _mapping(document, "the file")
    tiers = tuple(_tier(tier, release) for tier in _list(top.get("tiers"), "tiers"))
    for tier in tiers:
        hierarchical_drf = any(p.name == "drf" and p.enabled("enableHierarchy") for p in tier)
        if hierarchical_drf and any(plugin.name == "proportion" for plugin in tier):
            raise _RefusedError("proportion is in the same tier as drf with enableHierarchy")
    actions = tuple(name.strip() for name in _text(top.get("actions"), "actions").split(","))
    for action in () if release.skips_unknown_actions else actions:
        if action not in ACTIONS:
            raise _RefusedError(f"there is no action named {action!r}")
        if not knows(release, action):
            raise _RefusedError(f"Volcano {release.name} has no action named {action!r}")
    actions = tuple(name for name in actions if name in ACTIONS and knows(release, name))
    action_arguments: dict[str, Arguments] = {}
    for entry in _list(top.get("configurations"), "configurations"):
        configuration = _plugin(entry, release)
        action_arguments.setdefault(configuration.name, configuration.arguments)
    return Conf(actions, tiers, action_arguments, release=release)


def _tier(tier: Any, release: Release) -> tuple[PluginConf, ...]:
    entries = _list(_mapping(tier, "a tier").get("plugins"), "plugins")
    plugins = (_plugin(entry, release) for entry in entries)
    return tuple(plugin for plugin in plugins if knows(release, plugin.name))


def _plugin(entry: Any, release: Release) -> PluginConf:
    fields = _mapping(entry, "a plugin")
    name = _text(fields.get("name"), "a plugin's name")
    flags = {
        key: value
        for key, value in fields.items()
        if key in FLAGS and value is not None and knows(release, key)
    }
    for flag, value in flags.items():
        if not isinstance(value, bool):
            raise _RefusedError(f"{flag} of {name} must be true or false, without quotes")
    if name == "capacity" and not release.has_queue_tree:
        flags.pop("enableHierarchy", None)
    written = _mapping(fields.get("arguments"), "arguments")
    values = {key: value for key, value in written.items() if knows(release, key)}
    return PluginConf(name, flags, Arguments(values, release.reads_quoted_booleans))


def _mapping(value: Any, what: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise _RefusedError(f"{what} must be a mapping")
    return value or {}


def _list(value: Any, what: str) -> list[Any]:
    if value is not None and not isinstance(value, list):
        raise _RefusedError(f"{what} must be a list")
    return value or []


def _text(value: Any, what: str) -> str:
    if isinstance(value, list | dict):
        raise _RefusedError(f"{what} must be one string")
    return "" if value is None else str(value)
