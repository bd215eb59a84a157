"""A file gives the same objects, or the same error, wherever its pieces end."""

import json
import tracemalloc

import pytest
import yaml

from manifests import InputError, encode_objects, load, load_dump
from manifests.syntax import documents
from tests.support.manifests import CLUSTER, as_list, listed, manifest, node, owned_by, pod, queue

TWO_OWNERS = {"ownerReferences": owned_by(node())["ownerReferences"] * 2}
TRICKY = {"labels": {"a": '},{"apiVersion":"é\\'}}
ITEMS = [*CLUSTER, *(pod(f"p{n}", TWO_OWNERS | TRICKY) for n in range(9))]
WHOLE = {"apiVersion": "v1", "items": ITEMS, "kind": "List", "metadata": {"count": 12345}}
PODS = [{k: v for k, v in item.items() if k not in ("kind", "apiVersion")} for item in ITEMS[7:]]
TYPED = {"kind": "PodList", "apiVersion": "v1", "items": PODS}
PRETTY = json.dumps(WHOLE, indent=4, ensure_ascii=False)
SHAPES = {
    "as kubectl prints it": PRETTY.encode(),
    "compact": json.dumps(WHOLE, separators=(",", ":")).encode(),
    "UTF-16": PRETTY.encode("utf-16"),
    "an array": json.dumps(ITEMS).encode(),
    "one after another": "\n".join(map(json.dumps, ITEMS)).encode(),
    "a typed list": as_list(*CLUSTER) + json.dumps(TYPED).encode(),
    "its kind last": as_list(*CLUSTER) + json.dumps(TYPED, sort_keys=True).encode(),
    "then YAML": as_list(*ITEMS[:9]) + b"\n---\n" + yaml.safe_dump_all(ITEMS[9:]).encode(),
}
BROKEN = {
    "cut off": (PRETTY[:-900], "cut off"),
    "cut at its end": (PRETTY[:-1], "cut off"),
    "no comma": (PRETTY.replace("},\n        {", "}\n        {", 4), "not valid JSON"),
    "a bad value": (PRETTY.replace('"p7"', "p7"), "not valid JSON"),
    "no object": (json.dumps(WHOLE | {"items": [*ITEMS, 7]}), "item 17: not a Kubernetes object"),
}


@pytest.mark.parametrize("data", SHAPES.values(), ids=SHAPES)
def test_same_objects(monkeypatch, data):
    expected = encode_objects(load([("dump", as_list(*ITEMS))]))
    for size in (41, 700, 3001, 2**20):
        monkeypatch.setattr(documents, "CHUNK_BYTES", size)
        assert encode_objects(load([("dump", data)])) == expected, size


@pytest.mark.parametrize(("text", "expected"), BROKEN.values(), ids=BROKEN)
def test_same_error(monkeypatch, text, expected):
    errors = set()
    for size in (41, 3001, 2**20):
        monkeypatch.setattr(documents, "CHUNK_BYTES", size)
        with pytest.raises(InputError, match=expected) as raised:
            load([("dump", text.encode())])
        errors.add(str(raised.value))
    assert len(errors) == 1


def test_what_is_not_kept_takes_no_memory():
    bulk = [
        listed(manifest("v1", "ConfigMap", f"c{n}", data={"a": "x" * 10**5})) for n in range(300)
    ]
    data = as_list(*CLUSTER, *bulk)
    tracemalloc.start()
    try:
        load([("dump", data)])
        assert tracemalloc.get_traced_memory()[1] < len(data) / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("items", "lacking"),
    [
        pytest.param([pod() | {"metadata": {"name": "a"}}], "no nodes, no queues", id="a manifest"),
        pytest.param([queue("a"), queue("b")], "no nodes, no podgroups, no pods", id="queues"),
        pytest.param([node("a"), node("b")], "no queues, no podgroups, no pods", id="nodes"),
    ],
)
def test_a_wrong_file_is_no_dump(items, lacking):
    with pytest.raises(InputError, match=f"holds {lacking}.*`queuewarden dump"):
        load_dump([("wrong.json", as_list(*items))])
