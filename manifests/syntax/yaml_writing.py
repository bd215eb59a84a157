"""YAML for people to edit."""

from typing import Any

import yaml


class _Dumper(yaml.SafeDumper):
    def choose_scalar_style(self) -> str:
        """A text of several lines is a block, also where a tab or a trailing space is in it."""
        assert isinstance(self.event, yaml.ScalarEvent)
        text = self.event.value
        printable = text.replace("\n", "").replace("\t", "").isprintable()
        if "\n" in text and printable and not text.lstrip("\n").startswith("\t"):
            return "|"
        return str(super().choose_scalar_style())


def dump_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
