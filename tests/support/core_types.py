"""Writes manifests/files/core_types.json from the installed Kubernetes client's models."""

import json
import re

from kubernetes import client

from manifests import KINDS
from manifests.files.keys import CORE_TYPES
from tests.support.tools import ROOT

PATH = ROOT / "manifests/files/core_types.json"


def core_types():
    """Every type that the kinds which we read can hold, apart from their statuses."""
    found = {}
    wanted = [*CORE_TYPES.values(), *(f"V1{k.api_kind}" for k in KINDS.values() if not k.custom)]
    while wanted:
        name = wanted.pop()
        if name not in found:
            model = getattr(client, name)
            found[name] = {
                key: "" if key == "status" else _model_in(model.openapi_types[attribute])
                for attribute, key in model.attribute_map.items()
            }
            wanted += filter(None, found[name].values())
    return found


def _model_in(annotation):
    return next(iter(re.findall(r"\bV1\w+", annotation)), "")


if __name__ == "__main__":
    lines = (f'"{name}": {json.dumps(keys)}' for name, keys in sorted(core_types().items()))
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
