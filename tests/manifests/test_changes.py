"""Every part of a change's file is tried, or named in a note."""

import pytest
import yaml

from manifests import InputError
from manifests.files.changes import read_change
from tests.support.manifests import manifest, queue

CONF = "actions: allocate\n"
VALUES = {"basic": {"image_tag_version": "v1.16.0"}, "custom": {"scheduler_config_override": CONF}}
OTHER_CHART = {"basic": {"auth": True}, "custom": {"theme": "dark"}}
RELEASE = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "volcano", spec={"values": VALUES})
REPOSITORY = manifest("source.toolkit.fluxcd.io/v1", "HelmRepository", "volcano")
NOTE = "change.yaml also holds HelmRepository, which a change does not try."


def change_of(*documents):
    return read_change([("change.yaml", yaml.safe_dump_all(documents).encode())])


@pytest.mark.parametrize(
    ("documents", "queues", "notes"),
    [
        pytest.param([VALUES], [], (), id="values"),
        pytest.param([{"grafana": OTHER_CHART, "volcano": VALUES}], [], (), id="after a chart"),
        pytest.param([RELEASE, queue()], ["research"], (), id="a HelmRelease before a Queue"),
        pytest.param([queue(), RELEASE], ["research"], (), id="a HelmRelease after a Queue"),
        pytest.param([REPOSITORY, RELEASE], [], (NOTE,), id="after its repository"),
    ],
)
def test_helm_values_are_found(documents, queues, notes):
    change = change_of(*documents)

    assert (change.version, change.conf, change.notes) == ("v1.16.0", CONF, notes)
    assert [one.name for one in change.queues] == queues


def test_an_unknown_kind_is_named():
    assert change_of(queue(), REPOSITORY).notes == (NOTE,)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        pytest.param(b'{"a":' * 100_000, "nested deeper than the limit", id="deep JSON"),
        pytest.param(b'{"custom": {"a": "\xe9"}}', "UTF-8", id="Latin-1"),
        pytest.param(b'{"custom": {"a": 1e999}}', "out of range", id="a huge number"),
    ],
)
def test_bad_json_is_refused_in_one_line(data, words):
    with pytest.raises(InputError, match=f"change.json: .*{words}"):
        read_change([("change.json", data)])


@pytest.mark.parametrize("gap", ["\N{NO-BREAK SPACE}", ""])
def test_a_value_that_yaml_reads_as_part_of_its_key_is_refused(gap):
    text = f"basic:\n  image_tag_version:{gap}v1.16.0\n" + yaml.dump({"custom": VALUES["custom"]})
    with pytest.raises(InputError, match=r"image_tag_version.*plain space"):
        read_change([("values.yaml", text.encode())])
