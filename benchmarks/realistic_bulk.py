"""What makes real objects large, though no scheduler reads it: environments, IDs and statuses."""

import random
import uuid
from datetime import timedelta
from typing import Any

from benchmarks.make_cluster import START, Json

IMAGES = [f"123456789012.dkr.ecr.eu-west-1.amazonaws.com/ml/trainer-{i}" for i in range(200)]
VARIABLES = (
    *("NCCL_DEBUG", "NCCL_SOCKET_IFNAME", "NCCL_IB_HCA", "MASTER_ADDR", "MASTER_PORT"),
    *("WORLD_SIZE", "RANK", "HF_HOME", "WANDB_PROJECT", "WANDB_RUN_ID", "AWS_REGION"),
    *("AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "OMP_NUM_THREADS", "PYTHONUNBUFFERED"),
    *("DATA_URI", "CHECKPOINT_URI", "LOG_LEVEL"),
)
POD_CONDITIONS = (
    *("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"),
)
POD_DEFAULTS = {
    "dnsPolicy": "ClusterFirst",
    "enableServiceLinks": True,
    "preemptionPolicy": "PreemptLowerPriority",
    "restartPolicy": "Never",
    "securityContext": {},
    "serviceAccount": "default",
    "serviceAccountName": "default",
    "terminationGracePeriodSeconds": 30,
}
DEFAULT_TOLERATIONS = [
    {
        "effect": "NoExecute",
        "key": f"node.kubernetes.io/{key}",
        "operator": "Exists",
        "tolerationSeconds": 300,
    }
    for key in ("not-ready", "unreachable")
]
POD_IP = {"fieldRef": {"apiVersion": "v1", "fieldPath": "status.podIP"}}
NAMESPACE = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
    {"downwardAPI": {"items": [NAMESPACE | {"path": "namespace"}]}},
]


class Bulk:
    """It draws its own random numbers, so the cluster is the same with and without it."""

    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.now = START

    @property
    def stamp(self) -> str:
        return self.now.strftime("%Y-%m-%dT%H:%M:%SZ")

    def digits(self, count: int) -> str:
        return f"{self.rng.getrandbits(4 * count):0{count}x}"

    def uid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def metadata(self, name: str, **more: Any) -> Json:
        self.now += timedelta(seconds=1)
        return {
            "name": name,
            "uid": self.uid(),
            "creationTimestamp": self.stamp,
            "resourceVersion": str(self.rng.randrange(10**8, 10**9)),
            **more,
        }

    def add_managed_fields(self, item: Json) -> None:
        metadata = item["metadata"]
        keys = metadata.keys() & {"labels", "annotations", "ownerReferences"}
        parts = {
            "controller": {"metadata": {k: metadata[k] for k in keys}, "spec": item.get("spec")},
            "kubelet": {"status": item.get("status")},
        }
        metadata["managedFields"] = [
            {
                "apiVersion": item["apiVersion"],
                "fieldsType": "FieldsV1",
                "fieldsV1": _field_set(part),
                "manager": manager,
                "operation": "Update",
                "time": self.stamp,
            }
            for manager, part in parts.items()
        ]

    def add_to_node(self, labels: Json, status: Json, pool: str) -> None:
        labels |= {f"feature.node.kubernetes.io/cpu-cpuid.FLAG{i}": "true" for i in range(90)}
        labels |= {
            "kubernetes.io/os": "linux",
            "kubernetes.io/arch": "amd64",
            "node.kubernetes.io/instance-type": f"{pool}.48xlarge",
            "example.com/instance-id": f"i-{self.digits(17)}",
            "example.com/rack": f"rack-{self.rng.randrange(60)}",
            "nvidia.com/gfd.timestamp": str(self.rng.randrange(10**9, 2 * 10**9)),
            "topology.kubernetes.io/region": "eu-west-1",
        }
        status["conditions"] = [
            self._condition(
                name,
                str(name == "Ready"),
                lastHeartbeatTime=self.stamp,
                message="kubelet is posting status",
                reason=f"Kubelet{name}",
            )
            for name in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
        ]
        status["images"] = [
            {
                "names": [f"{image}@sha256:{self.digits(64)}", f"{image}:{self.digits(12)}"],
                "sizeBytes": self.rng.randrange(10**8, 10**10),
            }
            for image in self.rng.sample(IMAGES, 50)
        ]
        status["nodeInfo"] = {
            "architecture": "amd64",
            "bootID": self.digits(32),
            "kubeletVersion": "v1.33.1",
            "machineID": self.digits(32),
            "osImage": "Ubuntu 24.04",
        }

    def group_condition(self, *, running: bool) -> Json:
        if running:
            name, why = "Scheduled", {"reason": "tasks in gang are ready to be scheduled"}
        else:
            message = "4/4 tasks in gang unschedulable: pod group is not ready"
            name, why = "Unschedulable", {"reason": "NotEnoughResources", "message": message}
        return self._condition(name, transitionID=self.digits(32), **why)

    def add_to_pod(self, metadata: Json, spec: Json, status: Json, labels: Json) -> None:
        name, token = metadata["name"], f"kube-api-access-{self.digits(5)}"
        image = f"{self.rng.choice(IMAGES)}:{self.digits(12)}"
        metadata["labels"] = labels | {
            "app.kubernetes.io/name": "trainer",
            "app.kubernetes.io/managed-by": "platform",
            "cost-center": metadata["namespace"],
            "pod-name": name,
            "run-id": self.digits(16),
        }
        metadata["annotations"] |= {
            "prometheus.io/scrape": "true",
            "prometheus.io/port": "9090",
            "cni.projectcalico.org/containerID": self.digits(64),
        }
        container = spec["containers"][0]
        container |= self._container(image, token)
        config = {"defaultMode": 420, "name": f"{name.rsplit('-', 2)[0]}-config"}
        spec["volumes"] = [
            *spec.get("volumes", []),
            {"name": "shm", "emptyDir": {"medium": "Memory"}},
            {"name": "config", "configMap": config},
            {"name": token, "projected": {"defaultMode": 420, "sources": TOKEN_SOURCES}},
        ]
        spec["tolerations"] = spec.get("tolerations", []) + DEFAULT_TOLERATIONS
        spec |= POD_DEFAULTS | {"hostname": name}
        status["qosClass"] = "Burstable"
        status |= self._running(container) if "nodeName" in spec else self._pending()

    def _container(self, image: str, token: str) -> Json:
        token_path = "/var/run/secrets/kubernetes.io/serviceaccount"
        return {
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["torchrun", "--nnodes=4", "train.py"],
            "args": [f"--run={self.digits(16)}", "--lr=3e-4"],
            "env": [
                *({"name": v, "value": self.digits(self.rng.randrange(4, 48))} for v in VARIABLES),
                {"name": "POD_IP", "valueFrom": POD_IP},
            ],
            "ports": [{"containerPort": 29500, "name": "master", "protocol": "TCP"}],
            "volumeMounts": [
                {"mountPath": "/dev/shm", "name": "shm"},
                {"mountPath": "/etc/config", "name": "config"},
                {"mountPath": token_path, "name": token, "readOnly": True},
            ],
            "terminationMessagePath": "/dev/termination-log",
            "terminationMessagePolicy": "File",
        }

    def _running(self, container: Json) -> Json:
        draw = self.rng.randrange
        ip = f"10.{draw(256)}.{draw(256)}.{draw(1, 255)}"
        report = {
            "containerID": f"containerd://{self.digits(64)}",
            "image": container["image"],
            "imageID": f"{container['image'].partition(':')[0]}@sha256:{self.digits(64)}",
            "lastState": {},
            "name": "main",
            "ready": True,
            "restartCount": 0,
            "started": True,
            "state": {"running": {"startedAt": self.stamp}},
            "volumeMounts": container["volumeMounts"],
        }
        return {
            "conditions": [self._condition(name, lastProbeTime=None) for name in POD_CONDITIONS],
            "hostIP": "10.0.0.1",
            "hostIPs": [{"ip": "10.0.0.1"}],
            "podIP": ip,
            "podIPs": [{"ip": ip}],
            "startTime": self.stamp,
            "containerStatuses": [report],
        }

    def _pending(self) -> Json:
        message = "pod group is not ready, 4 Pending, 4 minAvailable; Pending: 4 Unschedulable"
        why = {"lastProbeTime": None, "reason": "Unschedulable", "message": message}
        return {"conditions": [self._condition("PodScheduled", "False", **why)]}

    def _condition(self, name: str, status: str = "True", **more: Any) -> Json:
        return {"type": name, "status": status, "lastTransitionTime": self.stamp, **more}


def _field_set(value: Any) -> Json:
    if isinstance(value, dict):
        return {f"f:{key}": _field_set(below) for key, below in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        for key in ("name", "type", "uid"):
            if key in value[0]:
                return {f'k:{{"{key}":"{x[key]}"}}': {".": {}, **_field_set(x)} for x in value}
    return {}
