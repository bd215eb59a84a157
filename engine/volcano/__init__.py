"""One scheduling cycle as Volcano runs it, with its conf, releases and webhook."""

from engine.volcano.conf import TRUE_WORDS, Conf, PluginConf, conf_of, is_own_extender, parse_conf
from engine.volcano.durations import parse_duration
from engine.volcano.extender import DECIDING_PLUGINS, enforcement, own_hook, reach_in
from engine.volcano.releases import Release, is_modelled, knows, newer_releases, release_for
from engine.volcano.webhook import LIMITS, Refusal, check_queues, check_write, is_whole

__all__ = [
    "DECIDING_PLUGINS",
    "LIMITS",
    "TRUE_WORDS",
    "Conf",
    "PluginConf",
    "Refusal",
    "Release",
    "check_queues",
    "check_write",
    "conf_of",
    "enforcement",
    "is_modelled",
    "is_own_extender",
    "is_whole",
    "knows",
    "newer_releases",
    "own_hook",
    "parse_conf",
    "parse_duration",
    "reach_in",
    "release_for",
]
