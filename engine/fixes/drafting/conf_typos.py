"""Typos in the conf's plugin entries for which there is one probable correction."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from engine.findings.conf.arguments import PLUGIN_ARGUMENTS, has_type, known_name
from engine.fixes.edits import MendTypo
from engine.text.spelling import nearest
from engine.volcano.conf import FLAGS, load_conf_document
from engine.volcano.conf_text import Document, find_plugin, plugin_entries


@lru_cache(maxsize=64)
def conf_typos(text: str) -> tuple[MendTypo, ...]:
    """For a conf that Volcano accepts."""
    entries = plugin_entries(load_conf_document(text) or {})
    return tuple(typo for _, entry in entries for typo in _typos(entry))


def _typos(entry: Document) -> Iterator[MendTypo]:
    plugin = str(entry.get("name"))
    if plugin not in PLUGIN_ARGUMENTS:
        if meant := nearest(plugin, PLUGIN_ARGUMENTS):
            yield MendTypo(plugin=plugin, key="name", in_arguments=False, value=meant)
        return
    known = PLUGIN_ARGUMENTS[plugin]
    for in_arguments, fields in ((False, entry), (True, entry.get("arguments") or {})):
        for key, value in fields.items():
            if not isinstance(key, str) or key in ("name", "arguments"):
                continue
            meant = key if known_name(key, known) else nearest(key, [*FLAGS, *known])
            if meant is None:
                continue
            if meant in FLAGS:
                usable, is_read = isinstance(value, bool), not in_arguments
            else:
                kind = known[known_name(meant, known) or meant]
                usable = has_type(_unquoted(value), kind)
                is_read = in_arguments and has_type(value, kind)
            if usable and not (is_read and meant == key):
                yield MendTypo(plugin=plugin, key=key, in_arguments=in_arguments, value=meant)


def _unquoted(value: Any) -> Any:
    for number in (int, float) if isinstance(value, str) else ():
        with suppress(ValueError):
            return number(value)
    return value


def mend_typo(document: Document, typo: MendTypo) -> str:
    entry = find_plugin(document, typo.plugin)[1]
    if typo.key == "name":
        entry["name"] = typo.value
        return f"correct the plugin name {typo.plugin} to {typo.value}"
    fields = (entry.get("arguments") or {}) if typo.in_arguments else entry
    value = _unquoted(fields.pop(typo.key))
    if typo.value in FLAGS:
        entry[typo.value], place = value, "beside the name"
    else:
        entry["arguments"] = {**(entry.get("arguments") or {}), typo.value: value}
        place = "under the arguments"
    shown = f": {str(value).lower()}" if isinstance(value, int | float) else ""
    return f"replace the ignored {typo.key} by {typo.value}{shown} {place} of plugin {typo.plugin}"
