"""What Volcano refuses, silently ignores or dies of in the text of its conf."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from engine.findings.conf.arguments import (
    ACTION_ARGUMENTS,
    DURATION_ARGUMENTS,
    PLUGIN_ARGUMENTS,
    STRICT_ARGUMENTS,
    Type,
    has_type,
    known_name,
)
from engine.findings.conf.ignored import ignored
from engine.findings.conf.releases import of_other_releases
from engine.model.results import Finding
from engine.model.snapshot import SchedulerSetup
from engine.text.spelling import nearest
from engine.volcano.conf import ACTIONS, FLAGS, Arguments, Conf, load_conf_document
from engine.volcano.durations import parse_duration
from engine.volcano.unmodelled.setup import custom_plugins, loads_plugins

_TOP_KEYS = ("actions", "tiers", "configurations", "metrics")
_TYPE_WORDS = {
    "integer": "a whole number without quotes",
    "number": "a number without quotes",
    "boolean": "true or false",
    "text": "text",
    "list": "a list",
    "mapping": "a mapping",
}
# Pairs of deviceshare's switches that may not both be on.
_EXCLUSIVE = (
    ("GPUSharingEnable", "GPUNumberEnable"),
    ("GPUSharingEnable", "VGPUEnable"),
    ("GPUNumberEnable", "VGPUEnable"),
)


def conf_file_findings(text: str | None, conf: Conf, setup: SchedulerSetup) -> Iterator[Finding]:
    if conf.refusal:
        yield Finding(
            code="conf-refused",
            title="Volcano refuses its conf",
            severity="error",
            message=f"Volcano refuses the whole scheduler conf: {conf.refusal}. A running "
            "scheduler keeps its previous conf, and a restarted one uses the built-in conf, "
            "which is what these answers assume.",
            remedy="Correct the conf.",
            evidence={"problem": conf.refusal},
        )
    elif text is not None:
        document = load_conf_document(text) or {}
        custom = custom_plugins(conf, setup) if loads_plugins(setup) else []
        for finding in (*_document(document), *of_other_releases(document, conf.release)):
            if not _may_be_for(custom, finding):
                yield finding
        yield from _device_sharing(conf)


def _may_be_for(custom: list[str], finding: Finding) -> bool:
    """What Volcano does not know in its conf may be for a plugin that it loads."""
    if not custom or finding.code != "conf-ignored":
        return False
    return finding.evidence["key"] in custom or finding.evidence["place"] == "in configurations"


def _document(document: dict[Any, Any]) -> Iterator[Finding]:
    yield from _unknown_keys(document, _TOP_KEYS, "at the top of the conf")
    for action in map(str.strip, str(document.get("actions") or "").split(",")):
        if action not in ACTIONS:  # only the releases that skip it get this far
            remedy = f"Write {meant}." if (meant := nearest(action, ACTIONS)) else "Remove it."
            yield ignored(action or "an empty name", "in actions", "it has no such action", remedy)
    seen: set[str] = set()
    for number, tier in enumerate(document.get("tiers") or (), 1):
        yield from _unknown_keys(tier or {}, ("plugins",), f"in tier {number}")
        for entry in (tier or {}).get("plugins") or ():
            yield from _entry(entry or {}, "plugin", f"in tier {number}")
    for entry in document.get("configurations") or ():
        name = str((entry or {}).get("name"))
        if name in seen:
            problem = "only the first entry for an action counts"
            yield ignored(name, "in configurations", problem, "Merge the two entries.")
        else:
            yield from _entry(entry or {}, "action", "in configurations")
        seen.add(name)


def _entry(entry: dict[Any, Any], what: str, where: str) -> Iterator[Finding]:
    table = PLUGIN_ARGUMENTS if what == "plugin" else ACTION_ARGUMENTS
    name = str(entry.get("name") or "")
    if not name:
        keys = ", ".join(map(str, entry)) or "an empty entry"
        remedy = f"Give it `name:`, or remove its dash if it belongs to the {what} above."
        yield ignored(keys, where, f"the entry names no {what}", remedy)
    elif name not in table:
        meant = nearest(name, table)
        remedy = f"Write {meant}." if meant else "Remove it, unless your build of Volcano adds it."
        yield ignored(name, where, f"it has no such {what}", remedy)
    else:
        place = f"of {what} {name}"
        keys_read = ("name", "arguments", *(FLAGS if what == "plugin" else ()))
        yield from _unknown_keys(entry, keys_read, place)
        arguments = entry.get("arguments") or {}
        for key, value in arguments.items():
            yield from _argument(str(key), value, table[name], f"in the arguments {place}")
            yield from _unlisted_weight(str(key), Arguments(arguments), table[name], place)


def _unknown_keys(fields: dict[Any, Any], known: Iterable[str], place: str) -> Iterator[Finding]:
    for key in fields:
        if key not in known:
            yield _unknown(str(key), known, place)


def _unknown(key: str, known: Iterable[str], place: str) -> Finding:
    if home := _home(key):
        return ignored(key, place, "it does not belong there", f"Move it {home}.")
    if meant := nearest(key, known):
        return ignored(key, place, "it knows no such key", f"Write {meant}.")
    everywhere = [*FLAGS, *(name for names in PLUGIN_ARGUMENTS.values() for name in names)]
    meant = nearest(key, everywhere)
    remedy = f"Write {meant}, {_home(meant)}." if meant else "Remove it."
    return ignored(key, place, "it knows no such key", remedy)


def _home(key: str) -> str:
    """Where a key that Volcano knows has to stand."""
    if key in FLAGS or key == "arguments":
        return "into a plugin's entry, in line with its `name`"
    if key in _TOP_KEYS:
        return "to the top level"
    if key in ("name", "plugins"):
        return "into a tier, as `- plugins:` with a `- name:` for each plugin below it"
    for what, table in (("plugin", PLUGIN_ARGUMENTS), ("action", ACTION_ARGUMENTS)):
        if owners := [name for name, known in table.items() if known_name(key, known)]:
            return f"under `arguments:` of {what} {' or '.join(owners)}"
    return ""


def _argument(key: str, value: Any, known: Mapping[str, Type], place: str) -> Iterator[Finding]:
    name = known_name(key, known)
    if name is None:
        yield _unknown(key, known, place)
    elif not has_type(value, known[name]):
        remedy = f"Write it as {_TYPE_WORDS[known[name]]}."
        # The value is left out: it may be an address with a password.
        if name in STRICT_ARGUMENTS and value is not None:
            yield _exits(f"{key} {place} has the wrong type", remedy, [key])
        else:
            yield ignored(key, place, "its value has the wrong type, so the default holds", remedy)
    elif name in DURATION_ARGUMENTS and parse_duration(value) is None:
        remedy = "Write it with a unit, such as 90s or 1h30m; there is no unit for days."
        yield ignored(key, place, "its value is not a duration", remedy)
    elif name == "overcommit-factor" and value < 1:
        yield ignored(key, place, "a factor below 1 becomes 1.2", "Set it to 1 or more.")


def _unlisted_weight(
    key: str, arguments: Arguments, known: Mapping[str, Type], place: str
) -> Iterator[Finding]:
    prefix = known_name(key, known)
    if prefix and prefix.endswith("binpack.resources."):
        listing, resource = prefix.removesuffix("."), key.removeprefix(prefix)
        if resource not in map(str.strip, arguments.text(listing).split(",")):
            problem = f"{listing} does not list {resource}"
            yield ignored(key, f"in the arguments {place}", problem, f"Add it to {listing}.")


def _device_sharing(conf: Conf) -> Iterator[Finding]:
    if (plugin := conf.plugin("deviceshare")) is None:
        return
    for pair in _EXCLUSIVE:
        keys = [f"deviceshare.{name}" for name in pair]
        if all(plugin.arguments.boolean(key, default=False) for key in keys):
            yield _exits(f"{keys[0]} and {keys[1]} are both true", "Switch one of them off.", keys)


def _exits(problem: str, remedy: str, keys: list[str]) -> Finding:
    return Finding(
        code="conf-scheduler-exits",
        title="The conf stops the scheduler",
        severity="error",
        message=f"The scheduler exits with this conf, so nothing is scheduled: {problem}.",
        remedy=remedy,
        evidence={"keys": keys},
    )
