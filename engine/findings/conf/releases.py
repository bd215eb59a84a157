"""What is written well in a conf, but does nothing on the cluster's release."""

from collections.abc import Iterator
from typing import Any

from engine.findings.conf.arguments import ACTION_ARGUMENTS, PLUGIN_ARGUMENTS
from engine.findings.conf.ignored import ignored
from engine.model.results import Finding
from engine.volcano.conf_text import plugin_entries
from engine.volcano.releases import CONF_NAMES, Behaviour, Release, dotted, knows


def of_other_releases(document: dict[Any, Any], release: Release) -> Iterator[Finding]:
    names = [(name.strip(), "in actions") for name in str(document.get("actions")).split(",")]
    entries = [("plugin", entry) for _, entry in plugin_entries(document)]
    entries += [("action", entry) for entry in document.get("configurations") or () if entry]
    for what, entry in entries:
        name, arguments = str(entry.get("name")), entry.get("arguments") or {}
        place = f"of {what} {name}"
        if not knows(release, name):
            names.append((name, f"as {'a plugin' if what == 'plugin' else 'an action'}"))
            continue
        names += ((str(key), place) for key in (*entry, *arguments))
        if name == "capacity" and entry.get("enableHierarchy") and not release.has_queue_tree:
            yield _other_release("enableHierarchy", place, Release.has_queue_tree, release)
        types = (PLUGIN_ARGUMENTS if what == "plugin" else ACTION_ARGUMENTS).get(name, {})
        for key, value in () if release.reads_quoted_booleans else arguments.items():
            if types.get(key) == "boolean" and isinstance(value, str):
                problem = f"release {release.name} reads no boolean in quotes"
                yield ignored(key, place, problem, "Write it without quotes.")
    for name, place in names:
        if not knows(release, name):
            yield _other_release(name, place, CONF_NAMES[name], release)


def _other_release(key: str, place: str, known: Behaviour, release: Release) -> Finding:
    first = known.starts_after(release.version)
    remedy = f"Upgrade Volcano to {dotted(first)}, or remove it." if first else "Remove it."
    return ignored(key, place, f"release {release.name} does not have it", remedy)
