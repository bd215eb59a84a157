"""RayServices. Each makes a RayCluster with its own labels, and that one has the PodGroup."""

from msgspec import structs

from engine.model.workloads import Workload
from manifests.controllers.admission import Admission
from manifests.controllers.derived import Controller, Derived, child_workload
from manifests.controllers.ray import RAY_CLUSTER, ray_cluster
from manifests.schema.common import Fields, OwnerObject
from manifests.schema.kind import Kind
from manifests.schema.ray import RayClusterObject, RayClusterSpec


class RayServiceSpec(Fields):
    unread = (
        "deploymentUnhealthySecondThreshold excludeHeadPodFromServeSvc managedBy serveConfigV2 "
        "rayClusterDeletionDelaySeconds serveService serviceUnhealthySecondThreshold "
        "upgradeStrategy"
    )
    ray_cluster_config: RayClusterSpec
    suspend: bool = False


class RayServiceObject(OwnerObject):
    spec: RayServiceSpec


def ray_service(item: RayServiceObject, workload: Workload, admission: Admission) -> Derived:
    workload = structs.replace(workload, state="suspended" if item.spec.suspend else "active")
    if item.metadata.uid:
        return Derived(workload)
    cluster = RayClusterObject(item.metadata, item.spec.ray_cluster_config)
    child = child_workload(workload, RAY_CLUSTER.kind, cluster)
    return Derived(workload, children=(ray_cluster(cluster, child, admission),))


RAY_SERVICE = Controller(
    Kind("RayService", "ray.io/v1", "rayservices", RayServiceObject), ray_service
)
