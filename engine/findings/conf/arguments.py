"""The arguments that each of Volcano's plugins and actions reads, with their types."""

from collections.abc import Mapping
from typing import Any, Literal

from engine.volcano.conf import FALSE_WORDS, TRUE_WORDS

Type = Literal["integer", "number", "boolean", "text", "list", "mapping"]


def _all(kind: Type, prefix: str, names: str) -> dict[str, Type]:
    return {prefix + name: kind for name in names.split()}


# A name that ends in a dot stands for every name that begins with it.
PLUGIN_ARGUMENTS: Mapping[str, Mapping[str, Type]] = {
    "binpack": {
        **_all("integer", "binpack.", "weight cpu memory resources."),
        "binpack.resources": "text",
    },
    "capacity": {
        "ancestorReclaimLevel": "integer",
        **_all(
            "boolean", "capacity.", "DynamicResourceAllocationEnable DRAConsumableCapacityEnable"
        ),
    },
    "cdp": {},
    "conformance": {},
    "deviceshare": {
        **_all("boolean", "deviceshare.", "GPUSharingEnable GPUNumberEnable VGPUEnable"),
        **_all("boolean", "deviceshare.", "AscendMindClusterVNPUEnable AscendHAMiVNPUEnable"),
        **_all("text", "deviceshare.", "KnownGeometriesCMName KnownGeometriesCMNamespace"),
        "deviceshare.NodeLockEnable": "boolean",
        "deviceshare.SchedulePolicy": "text",
        "deviceshare.ScheduleWeight": "integer",
        "deviceshare.GPUExclusiveRules": "list",
    },
    "drf": {},
    "extender": {
        **_all("text", "extender.", "urlPrefix httpTimeout onSessionOpenVerb onSessionCloseVerb"),
        **_all("text", "extender.", "predicateVerb prioritizeVerb preemptableVerb reclaimableVerb"),
        **_all("text", "extender.", "queueOverusedVerb jobEnqueueableVerb jobEnqueuedVerb"),
        **_all("text", "extender.", "jobReadyVerb allocateFuncVerb deallocateFuncVerb"),
        "extender.ignorable": "boolean",
        "extender.managedResources": "list",
    },
    "gang": {},
    "network-topology-aware": {
        **_all("integer", "hypernode.binpack.", "cpu memory resources."),
        "weight": "integer",
        "hypernode.binpack.resources": "text",
        "hypernode.binpack.normal-pod.enable": "boolean",
        "hypernode.binpack.normal-pod.fading": "number",
        "hypernode.gradient.evict.max-hypernodes": "integer",
    },
    "nodegroup": _all("boolean", "", "strict enablePreferredOrder"),
    "nodeorder": {
        **_all("integer", "", "leastrequested.weight mostrequested.weight balancedresource.weight"),
        **_all("integer", "", "nodeaffinity.weight podaffinity.weight tainttoleration.weight"),
        **_all("integer", "", "imagelocality.weight podtopologyspread.weight"),
    },
    "numa-aware": {"weight": "integer"},
    "overcommit": {"overcommit-factor": "number"},
    "pdb": {},
    "predicates": {
        **_all("boolean", "predicate.", "NodeAffinityEnable NodePortsEnable TaintTolerationEnable"),
        **_all(
            "boolean", "predicate.", "PodAffinityEnable NodeVolumeLimitsEnable VolumeZoneEnable"
        ),
        **_all("boolean", "predicate.", "PodTopologySpreadEnable VolumeBindingEnable CacheEnable"),
        **_all("boolean", "predicate.", "DynamicResourceAllocationEnable ProportionalEnable"),
        "predicate.resources": "text",
        "predicate.resources.": "number",
        **_all("number", "volumebinding.", "weight bindTimeoutSeconds"),
        "volumebinding.shape": "list",
        "dynamicresources.filterTimeoutSeconds": "number",
    },
    "priority": {},
    "proportion": {},
    "rescheduling": {"interval": "text", "metricsPeriod": "text", "strategies": "list"},
    "resource-strategy-fit": {
        "resourceStrategyFitWeight": "number",
        **_all("mapping", "", "resources proportional sra"),
    },
    "resourcequota": {},
    "sla": {"sla-waiting-time": "text"},
    "task-topology": {"task-topology.weight": "integer"},
    "tdm": _all("text", "tdm.", "evict.period revocable-zone."),
    "usage": {
        **_all("integer", "", "usage.weight cpu.weight memory.weight"),
        **_all("mapping", "", "thresholds estimator"),
    },
}

_ERROR_CACHE: dict[str, Type] = {"predicateErrorCacheEnable": "boolean"}
_BUNDLES: dict[str, Type] = {"maxDomains": "integer", "allowWholeBundle": "boolean"}
ACTION_ARGUMENTS: Mapping[str, Mapping[str, Type]] = {
    "enqueue": {},
    "allocate": _ERROR_CACHE,
    "backfill": _ERROR_CACHE,
    "reclaim": _ERROR_CACHE,
    "preempt": {
        **_ERROR_CACHE,
        "enableTopologyAwarePreemption": "boolean",
        **_all("integer", "", "topologyAwarePreemptWorkerNum minCandidateNodesPercentage"),
        **_all("integer", "", "minCandidateNodesAbsolute maxCandidateNodesAbsolute"),
    },
    "shuffle": {},
    "gangpreempt": _BUNDLES,
    "gangreclaim": _BUNDLES,
}

# With a value of the wrong type, these end the scheduler's process and do not keep their default.
STRICT_ARGUMENTS = (
    "extender.managedResources",
    "volumebinding.weight",
    "volumebinding.bindTimeoutSeconds",
    "dynamicresources.filterTimeoutSeconds",
    "resourceStrategyFitWeight",
    "resources",
    "proportional",
    "sra",
    "interval",
    "metricsPeriod",
    "tdm.evict.period",
    "tdm.revocable-zone.",
)
DURATION_ARGUMENTS = ("sla-waiting-time", "extender.httpTimeout", "tdm.evict.period", "interval")


def known_name(name: str, known: Mapping[str, Type]) -> str | None:
    """The entry that covers this argument."""
    if name in known:
        return name
    return next((key for key in known if key.endswith(".") and name.startswith(key)), None)


def has_type(value: Any, kind: Type) -> bool:
    if kind == "boolean":
        return isinstance(value, bool) or value in (*TRUE_WORDS, *FALSE_WORDS)
    accepted = {
        "integer": (int,),
        "number": (int, float),
        "text": (str,),
        "list": (list,),
        "mapping": (dict,),
    }
    return type(value) in accepted[kind]
