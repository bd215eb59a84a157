"""RayClusters and RayJobs."""

from typing import Annotated, Any

from msgspec import Meta

from manifests.schema.common import Count, Fields, FrozenFields, OwnerObject
from manifests.schema.pods import ContainerSpec, PodSpec, Requirements, Template


class RayContainerSpec(ContainerSpec):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    starts_ray: bool = False  # ours: all that is kept of the two above

    def __post_init__(self) -> None:
        self.starts_ray |= "ray start" in " ".join(self.command + self.args)
        self.command = self.args = ()


class RayPodSpec(PodSpec):
    containers: Annotated[tuple[RayContainerSpec, ...], Meta(min_length=1)]


class RayTemplate(Template):
    spec: RayPodSpec


class StartParameters(FrozenFields, frozen=True, rename="kebab"):
    """The others are dropped, since one of them is Redis's password.

    They take any value: a malformed one is a finding on its workload, and stops nothing.
    """

    num_gpus: Any = None
    num_cpus: Any = None
    memory: Any = None
    resources: Any = None


class RayGroupSpec(Fields):
    unread = (
        "enableIngress headService idleTimeoutSeconds ingressOptions labels priority "
        "scaleStrategy serviceType"
    )
    template: RayTemplate
    group_name: str = ""
    replicas: Count = 0
    min_replicas: Count = 0
    max_replicas: Count = 2**31 - 1
    num_of_hosts: Count = 1
    suspend: bool = False
    ray_start_params: StartParameters = StartParameters()
    resources: dict[str, str] = {}


class AutoscalerOptions(FrozenFields, frozen=True):
    unread = (
        "args command env envFrom idleTimeoutSeconds image imagePullPolicy securityContext "
        "upscalingMode version volumeMounts"
    )
    resources: Requirements | None = None


class RayClusterSpec(Fields):
    unread = (
        "authOptions gcsFaultToleranceOptions headServiceAnnotations historyServerOptions "
        "managedBy networkPolicy rayVersion tlsOptions upgradeStrategy"
    )
    head_group_spec: RayGroupSpec
    worker_group_specs: tuple[RayGroupSpec, ...] = ()
    enable_in_tree_autoscaling: bool = False
    autoscaler_options: AutoscalerOptions = AutoscalerOptions()
    suspend: bool = False


class RayClusterObject(OwnerObject):
    spec: RayClusterSpec


class RayJobSpec(Fields):
    unread = (
        "backoffLimit clusterSelector deletionPolicy deletionStrategy entrypoint "
        "entrypointNumCpus entrypointNumGpus entrypointResources jobId managedBy metadata "
        "preRunningDeadlineSeconds runtimeEnv runtimeEnvYAML shutdownAfterJobFinishes "
        "submitterConfig ttlSecondsAfterFinished"
    )
    ray_cluster_spec: RayClusterSpec | None = None
    submission_mode: str = ""
    submitter_pod_template: Template | None = None
    suspend: bool = False
    active_deadline_seconds: Count | None = None


class RayJobStatus(FrozenFields, frozen=True):
    job_deployment_status: str = ""


class RayJobObject(OwnerObject):
    spec: RayJobSpec
    status: RayJobStatus = RayJobStatus()
