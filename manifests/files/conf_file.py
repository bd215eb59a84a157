"""The scheduler's conf as people keep it: bare, in its ConfigMap, or in the Helm chart's values."""

import re
from typing import Any

from engine.text import redact
from manifests.errors import InputError
from manifests.files.loading import load
from manifests.snapshot.scheduler import find_scheduler
from manifests.syntax.yaml_events import yaml_documents

_HELM_KEY = "scheduler_config_override"
_HELM_VALUES = re.compile(rf"""^[^#\n]*\b{_HELM_KEY}["']? *:|^(custom|basic):""", re.MULTILINE)
_CONFIG_MAP = re.compile(r"""^[^#\n]*\bkind["']?: *["']?ConfigMap""", re.MULTILINE)
NO_CONF_IN_VALUES = f"these Helm values set no custom.{_HELM_KEY}, so they hold no conf"


def conf_in(text: str, source: str = "conf") -> str:
    """The conf itself, without the passwords in its URLs."""
    has_values, has_config_map = _HELM_VALUES.search(text), _CONFIG_MAP.search(text)
    try:
        # Values come first: a HelmRelease may name a ConfigMap, in `valuesFrom`.
        for document in yaml_documents(text.encode()) if has_values else ():
            if is_conf(document):  # with a stray key, which the findings name
                return _cleaned(text)
            if conf := conf_in_values(document):
                return conf
        if has_config_map:
            text = find_scheduler(load([(source, text.encode())]))[0].conf or ""
            if not text.strip():
                raise InputError("holds no scheduler conf")
        elif has_values:
            raise InputError(NO_CONF_IN_VALUES)
    except InputError as error:
        raise error.within(source) from None
    return _cleaned(text)


def is_conf(document: Any) -> bool:
    return isinstance(document, dict) and not document.keys().isdisjoint(("actions", "tiers"))


def conf_in_values(values: Any) -> str:
    """Empty if they set none."""
    conf = chart_value(values, "custom", _HELM_KEY) or ""
    if not isinstance(conf, str):
        raise InputError("must be text; write `|` after the colon", field=_HELM_KEY)
    return _cleaned(conf)


def chart_value(values: Any, section: str, key: str) -> Any:
    """It may lie deeper, as in a HelmRelease or beside the other charts of an umbrella chart."""
    if not isinstance(values, dict):
        return None
    if isinstance(found := values.get(section), dict) and found.get(key):
        return found[key]
    if isinstance(found, str) and f"{key}:" in found:
        raise InputError("needs a plain space after the colon", field=f"{section}.{key}")
    return next(filter(None, (chart_value(below, section, key) for below in values.values())), None)


def _cleaned(conf: str) -> str:
    return redact(conf.replace("\r\n", "\n"))
