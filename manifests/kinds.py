"""The kinds of object that are read."""

from functools import lru_cache

from manifests.controllers import CONTROLLERS
from manifests.schema import admission, cluster, descriptors, topology
from manifests.schema.kind import Kind
from manifests.schema.pods import PodObject

_VOLCANO = "scheduling.volcano.sh/v1beta1"
_TOPOLOGY = "topology.volcano.sh/v1alpha1"
_STORAGE = "storage.k8s.io/v1"
_KATALYST = "workload.katalyst.kubewharf.io/v1alpha1"

# In the order of a sync, whose lists are not one instant. Pods follow their PodGroups, so that a
# group's pods are not missed; owners and claims follow what names them.
_REQUIRED = (
    Kind("Queue", _VOLCANO, "queues", cluster.QueueObject, namespaced=False),
    Kind("PodGroup", _VOLCANO, "podgroups", cluster.GroupObject),
    Kind("Pod", "v1", "pods", PodObject),
    Kind("Node", "v1", "nodes", cluster.NodeObject, namespaced=False),
    Kind(
        "PriorityClass",
        "scheduling.k8s.io/v1",
        "priorityclasses",
        cluster.PriorityClassObject,
        namespaced=False,
    ),
    Kind("ResourceQuota", "v1", "resourcequotas", cluster.QuotaObject),
    Kind("PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", cluster.BudgetObject),
    Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", cluster.ClaimObject),
    Kind("PersistentVolume", "v1", "persistentvolumes", cluster.VolumeObject, namespaced=False),
    Kind("StorageClass", _STORAGE, "storageclasses", cluster.StorageClassObject, namespaced=False),
)
_OPTIONAL = (
    Kind("CSINode", _STORAGE, "csinodes", cluster.CSINodeObject, namespaced=False),
    Kind("HyperNode", _TOPOLOGY, "hypernodes", topology.HyperNodeObject, namespaced=False),
    Kind("LimitRange", "v1", "limitranges", admission.LimitRangeObject),
    Kind(
        "RuntimeClass",
        "node.k8s.io/v1",
        "runtimeclasses",
        admission.RuntimeClassObject,
        namespaced=False,
    ),
    *(kind for controller in CONTROLLERS for kind in (controller.kind, *controller.reads)),
    Kind(
        "ServiceProfileDescriptor",
        _KATALYST,
        "serviceprofiledescriptors",
        descriptors.DescriptorObject,
    ),
)
_CONFIG_MAP = Kind("ConfigMap", "v1", "configmaps", cluster.ConfigMapObject)

KINDS = {kind.name: kind for kind in (*_REQUIRED, *_OPTIONAL, _CONFIG_MAP)}
LISTED_KINDS = (*_REQUIRED, *_OPTIONAL)  # Of ConfigMaps, only single ones are read.
REQUIRED_KINDS = frozenset(kind.name for kind in _REQUIRED)  # A sync fails without one of these.
# A manifest of one of these becomes a job.
JOB_KINDS = (*(controller.kind.name for controller in CONTROLLERS), "Pod")
JOB_KINDS_IN_WORDS = f"a {', '.join(JOB_KINDS[:-1])} or Pod".replace("VolcanoJob", "Volcano Job")

# kubectl prints nothing if a cluster lacks one of the kinds that it names, so those go one by one.
_EVERYWHERE = [
    kind.resource
    for kind in LISTED_KINDS
    if not kind.custom or kind.name in (*REQUIRED_KINDS, "VolcanoJob")
]
_SOMEWHERE = [kind.resource for kind in LISTED_KINDS if kind.resource not in _EVERYWHERE]
KUBECTL_COMMAND = f"""(kubectl get {",".join(_EVERYWHERE)} -A -o json
for kind in {" ".join(_SOMEWHERE)}; do kubectl get $kind -A -o json 2>/dev/null || true; done
for name in volcano-scheduler-configmap volcano-vgpu-device-config; do \
kubectl get configmaps -A --field-selector metadata.name=$name -o json; done) > cluster.json"""
DUMP_COMMAND = "queuewarden dump > cluster.json"


@lru_cache(maxsize=256)
def find_kind(api_version: str, api_kind: str) -> Kind | None:
    """Other projects have a Job, a Node or a PodGroup too, so the API group must agree."""
    group = api_version.rpartition("/")[0]
    named = (kind for kind in KINDS.values() if kind.api_kind == api_kind)
    return next((kind for kind in named if not api_version or kind.api_group == group), None)
