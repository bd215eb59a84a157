"""One node of 8 GPUs. `vision/train` is held by its queue, and `serving/rank` would start."""

GPU = "nvidia.com/gpu"
VOLCANO = "scheduling.volcano.sh/v1beta1"


def _object(api_version, kind, name, namespace=None, **body):
    metadata = {"name": name, "uid": f"{kind}-{name}", "creationTimestamp": "2026-01-01T00:00:00Z"}
    metadata |= {"namespace": namespace} if namespace else {}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def _queue(name, parent="root", **spec):
    spec = {"weight": 1, "parent": parent, **spec}
    return _object(VOLCANO, "Queue", name, spec=spec, status={"state": "Open"})


def _job(queue, name, gpus):
    spec = {"queue": queue, "minMember": 1, "minResources": {GPU: gpus}}
    return _object(VOLCANO, "PodGroup", name, queue, spec=spec, status={"phase": "Pending"})


def objects():
    room = {"cpu": 64, "memory": "512Gi", "pods": 110, GPU: 8}
    ready = [{"type": "Ready", "status": "True"}]
    status = {"allocatable": room, "capacity": room, "conditions": ready}
    return [
        _object("v1", "Node", "node-1", status=status),
        _queue("root", parent=""),
        _queue("research", capability={GPU: 6}, deserved={GPU: 4}),
        _queue("vision", "research", capability={GPU: 2}, deserved={GPU: 2}),
        _queue("speech", "research", capability={GPU: 2}, deserved={GPU: 1}),
        _queue("serving", capability={"memory": "64Gi"}),
        _job("vision", "train", 4),
        _job("serving", "rank", 2),
    ]
