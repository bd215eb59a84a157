"""Write `medium` with the costly features of placement: `python -m benchmarks.features_cluster`.

A third of the pending gangs use anti-affinity or spread, a tenth of the nodes offer their GPUs as
vGPU, and racks are HyperNodes. Every tenth pending gang must stay in one rack.
"""

import copy
import json
import sys
from collections import Counter
from collections.abc import Iterator

from benchmarks.make_cluster import ACTIONS, GPU, HOSTNAME, SIZES, ZONE, Cluster, Json

NUMBER, MEMORY, CORES = (f"volcano.sh/vgpu-{name}" for name in ("number", "memory", "cores"))
CARD_MIB, SLOTS = 40_960, 10
NODES_PER_RACK, RACKS_PER_SPINE = 20, 5
PLUGINS = """\
  - name: network-topology-aware
  - name: deviceshare
    arguments: {deviceshare.VGPUEnable: true, deviceshare.SchedulePolicy: binpack}
"""


def _offer_cards(node: Json) -> None:
    name, amounts = node["metadata"]["name"], node["status"]["allocatable"]
    cards = int(amounts.pop(GPU))
    amounts |= {NUMBER: str(cards * SLOTS), MEMORY: str(cards * CARD_MIB), CORES: str(cards * 100)}
    node["status"]["capacity"] = amounts
    listed = (
        f"GPU-{name}-{i},{SLOTS},{CARD_MIB},NVIDIA-A100,true,hami-core:" for i in range(cards)
    )
    node["metadata"]["annotations"] = {"volcano.sh/node-vgpu-register": "".join(listed)}


def _ask_for_slices(pod: Json, memory: int) -> int:
    """In place of its GPUs, whose number is returned."""
    resources = pod["spec"]["containers"][0]["resources"]
    cards = int(resources["requests"].pop(GPU, 0))
    if cards:
        resources["limits"] = {NUMBER: str(cards), MEMORY: str(memory)}
        resources["requests"] |= resources["limits"]
    return cards


def _add_rule(pod: Json, job: str, number: int) -> None:
    selector = {"labelSelector": {"matchLabels": {"job": job}}}
    if number % 2:
        spread = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
        pod["spec"]["topologySpreadConstraints"] = [selector | spread]
    else:
        terms = [selector | {"topologyKey": HOSTNAME}]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": terms}
        pod["spec"]["affinity"] = {"podAntiAffinity": required}


def _hyper_nodes(prefix: str, tier: int, members: list[str], size: int) -> Iterator[Json]:
    kind = "Node" if tier == 1 else "HyperNode"
    for first in range(0, len(members), size):
        name = f"{prefix}-{first // size}"
        chosen = members[first : first + size]
        yield {
            "apiVersion": "topology.volcano.sh/v1alpha1",
            "kind": "HyperNode",
            "metadata": {"name": name, "uid": name},
            "spec": {
                "tier": tier,
                "members": [
                    {"type": kind, "selector": {"exactMatch": {"name": m}}} for m in chosen
                ],
            },
        }


def objects() -> list[Json]:
    items = list(map(copy.deepcopy, Cluster(SIZES["medium"], 1).objects(ACTIONS["evict"])))
    items[0]["data"]["volcano-scheduler.conf"] += PLUGINS
    nodes = [item for item in items if item["kind"] == "Node"]
    for number, node in enumerate(nodes):
        node["metadata"]["labels"][ZONE] = f"zone-{number // NODES_PER_RACK % 3}"
    with_gpus = [node for node in nodes if GPU in node["status"]["allocatable"]]
    shared = with_gpus[:: len(with_gpus) * 10 // len(nodes)][: len(nodes) // 10]
    for node in shared:
        _offer_cards(node)
    cards_used = Counter({node["metadata"]["name"]: 0 for node in shared})
    waiting = [i for i in items if i["kind"] == "PodGroup" and i["status"]["phase"] == "Pending"]
    numbers = {group["metadata"]["name"]: number for number, group in enumerate(waiting)}
    for group in waiting[1::10]:
        group["spec"]["networkTopology"] = {"mode": "hard", "highestTierAllowed": 1}
    for group in waiting[2::10]:
        group["spec"]["minResources"].pop(GPU, None)
    for pod in (i for i in items if i["kind"] == "Pod" and "annotations" in i["metadata"]):
        annotations, node = pod["metadata"]["annotations"], pod["spec"].get("nodeName")
        job = annotations["scheduling.k8s.io/group-name"]
        pod["metadata"]["labels"] = {"job": job}
        if node in cards_used:
            first = cards_used[node]
            cards_used[node] += _ask_for_slices(pod, CARD_MIB // 2)
            held = range(first, cards_used[node])
            slices = (f"GPU-{node}-{card},NVIDIA,{CARD_MIB // 2},0:" for card in held)
            annotations["volcano.sh/vgpu-ids-new"] = "".join(slices)
        elif job in numbers:
            if numbers[job] % 3 == 0:
                _add_rule(pod, job, numbers[job])
            if numbers[job] % 10 == 2:
                _ask_for_slices(pod, CARD_MIB // 8 * (1 + numbers[job] // 10 % 5))
    racks = list(_hyper_nodes("rack", 1, [n["metadata"]["name"] for n in nodes], NODES_PER_RACK))
    spines = _hyper_nodes("spine", 2, [r["metadata"]["name"] for r in racks], RACKS_PER_SPINE)
    return [*items, *racks, *spines]


if __name__ == "__main__":
    json.dump({"apiVersion": "v1", "kind": "List", "items": objects()}, sys.stdout)
