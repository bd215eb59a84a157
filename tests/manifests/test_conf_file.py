import json

import pytest

from manifests import InputError
from manifests.files.conf_file import conf_in

CONF = "actions: enqueue, allocate\ntiers: []\n"
BLOCK = "|\n      actions: enqueue, allocate\n      tiers: []\n"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CONF.replace("\n", "\r\n"), id="bare"),
        pytest.param(f"basic: {{}}\ncustom:\n  scheduler_config_override: {BLOCK}", id="values"),
        pytest.param(f"volcano:\n  custom:\n    scheduler_config_override: {BLOCK}", id="umbrella"),
        pytest.param(json.dumps({"custom": {"scheduler_config_override": CONF}}), id="JSON"),
        pytest.param(
            "kind: HelmRelease\nspec:\n valuesFrom: [{kind: ConfigMap, name: more}]\n values:\n"
            f"  custom:\n    scheduler_config_override: {BLOCK}",
            id="a HelmRelease that names a ConfigMap",
        ),
        pytest.param(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: volcano-scheduler-configmap}\n"
            f"data:\n  volcano-scheduler.conf: {BLOCK}",
            id="ConfigMap",
        ),
    ],
)
def test_the_conf_is_found(text):
    assert conf_in(text) == CONF


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("custom:\n  scheduler_config_override: ~\n", "set no custom.scheduler_config_override"),
        ("basic:\n  image_tag_version: v1.15.1\n", "set no custom.scheduler_config_override"),
        ("custom:\n  scheduler_config_override:\n    actions: allocate\n", "must be text"),
    ],
)
def test_values_without_a_conf_say_so(text, words):
    with pytest.raises(InputError, match=words):
        conf_in(text)
