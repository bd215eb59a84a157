"""The cluster that an owner is submitted to, and what its API server does to a new pod."""

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from fractions import Fraction
from typing import Any, Protocol, TypeVar

from msgspec import structs

from engine.model.pods import Pod, PodShape, combine_containers
from engine.model.quotas import unspecified
from engine.model.snapshot import PriorityClass, Snapshot
from engine.volcano import release_for
from manifests import values
from manifests.controllers import limit_ranges
from manifests.controllers.pod_faults import pod_faults
from manifests.schema.admission import LimitRangeObject, RuntimeClassObject
from manifests.schema.common import Metadata, OwnerObject, fingerprint
from manifests.schema.kind import AnyObject
from manifests.schema.pods import ContainerSpec, PodObject, PodSpec, PodStatus, Requirements
from manifests.values.pods import pod_values
from manifests.values.shapes import Shapes

T = TypeVar("T", bound=AnyObject)
Owned = TypeVar("Owned", bound=OwnerObject)

_SYSTEM_CLASSES = (
    PriorityClass("system-cluster-critical", 2_000_000_000),
    PriorityClass("system-node-critical", 2_000_001_000),
)


class Lookup(Protocol):
    from_files: bool

    def of(self, schema: type[T]) -> Collection[T]: ...

    def get(self, schema: type[T], namespace: str, name: str) -> T | None: ...


class Admission:
    def __init__(
        self,
        cluster: Snapshot,
        objects: Lookup,
        shapes: Shapes,
        created: float,
        new_queues: Collection[str],
    ) -> None:
        """`cluster` has no workloads yet. `new_queues` are those that a policy would create."""
        self._queue_states = dict.fromkeys(new_queues, "Open")
        self._queue_states |= {queue.name: queue.state for queue in cluster.queues}
        self.cluster, self.objects, self.created = cluster, objects, created
        self.scheduler_names = cluster.scheduler.names
        self.release = release_for(cluster.scheduler.version)
        self.classes = {c.name: c for c in (*_SYSTEM_CLASSES, *cluster.priority_classes)}
        self.group_owners = {group.owner.uid for group in cluster.groups if group.owner}
        self.wanted: set[str] = set()  # the kinds that could have changed a pod
        self.invalid: dict[PodShape, str] = {}  # why no cluster takes such pods; empty if one does
        defaults = [known for known in self.classes.values() if known.global_default]
        self._default = min(defaults, key=lambda known: (known.value, known.name), default=None)
        self._shapes = shapes
        self._owned: dict[type, dict[str, Any]] = {}
        self._filled: dict[tuple[str, bytes], tuple[PodSpec, str]] = {}

    def as_written(self, spec: PodSpec) -> PodShape:
        """As a controller sees a template: no API server has made its limits requests."""
        return self._shapes.of(spec)

    def owned(self, schema: type[Owned]) -> dict[str, Owned]:
        """The objects of this kind, by the UIDs of their owners."""
        if schema not in self._owned:
            self._owned[schema] = {
                owner.uid: item
                for item in self.objects.of(schema)
                for owner in item.metadata.owner_references
                if owner.uid
            }
        return self._owned[schema]

    def queue_fault(self, name: str) -> str:
        """Why Volcano's webhooks take nothing new for this queue."""
        state = self._queue_states.get(name)
        if state is None and "Queue" in self.cluster.kinds_read:
            near = get_close_matches(name, self._queue_states, n=1)
            return f"the queue {name} does not exist" + (
                f"; the nearest is {near[0]}" if near else ""
            )
        return f"the queue {name} is {state}" if state and state != "Open" else ""

    def priority(self, class_name: str) -> int:
        return self.classes[class_name].value if class_name in self.classes else 0

    def pod(self, metadata: Metadata, spec: PodSpec) -> Pod:
        return self.admit(PodObject(metadata, spec, node=spec.node_name))

    def admit(self, item: PodObject) -> Pod:
        key = item.metadata.namespace, fingerprint(item.spec)
        if key not in self._filled:
            self._filled[key] = self._check(item.metadata.namespace, item.spec)
        spec, refusal = self._filled[key]
        status = item.status if item.status.phase else PodStatus("Pending")
        filled = structs.replace(item, spec=spec, status=status)
        pod = pod_values([filled], self._shapes, self.created)[0]
        refusal = refusal or next(self._quota_refusals(pod), "")
        return structs.replace(pod, refusal=refusal) if refusal else pod

    def _check(self, namespace: str, written: PodSpec) -> tuple[PodSpec, str]:
        """The spec once it is filled in, and why it is refused."""
        plain = self._fill_in(written)
        ranges = [r for r in self.objects.of(LimitRangeObject) if r.metadata.namespace == namespace]
        spec, refusal = self._with_runtime(limit_ranges.with_defaults(plain, ranges))
        shape = self._shapes.of(spec)
        fault = next(pod_faults(spec), "")
        # A LimitRange's default can mend a pod, and can spoil it.
        self.invalid[shape] = fault and next(pod_faults(plain), "")
        if fault and not self.invalid[shape]:
            fault += f" The default of the LimitRange {ranges[0].metadata.name} was filled in."
        return spec, fault or refusal or next(limit_ranges.breaches(shape, ranges), "")

    def _fill_in(self, spec: PodSpec) -> PodSpec:
        name = spec.priority_class_name
        known = (self.classes.get(name) if name else self._default) or PriorityClass(name, 0)
        containers = tuple(_container(c, spec) for c in spec.containers)
        init_containers = tuple(_container(c, spec) for c in spec.init_containers)
        return structs.replace(
            spec,
            containers=containers,
            init_containers=init_containers,
            node_name="",
            resources=_pod_level(spec.resources, containers + init_containers),
            scheduler_name=spec.scheduler_name or self.scheduler_names[0],
            priority=known.value if spec.priority is None else spec.priority,
            priority_class_name=known.name,
            preemption_policy="Never" if known.never_preempts else spec.preemption_policy,
        )

    def _with_runtime(self, spec: PodSpec) -> tuple[PodSpec, str]:
        name = spec.runtime_class_name
        runtime = self.objects.get(RuntimeClassObject, "", name)
        if name:
            self.wanted.add("RuntimeClass")
        if runtime is None:
            missing = name and "RuntimeClass" in self.cluster.kinds_read
            return spec, f"The RuntimeClass {name} does not exist." if missing else ""
        selector = runtime.scheduling.node_selector
        clashes = [
            key for key in selector if spec.node_selector.get(key) not in (None, selector[key])
        ]
        spec = structs.replace(
            spec,
            overhead=runtime.overhead.pod_fixed or spec.overhead,
            node_selector=spec.node_selector | selector,
            tolerations=(*spec.tolerations, *runtime.scheduling.tolerations),
        )
        if clashes:
            return spec, f"nodeSelector {clashes[0]} differs from that of the RuntimeClass {name}."
        return spec, ""

    def _quota_refusals(self, pod: Pod) -> Iterator[str]:
        # A LimitRange that may not be listed could fill in what is lacking.
        if self.objects.from_files or "LimitRange" in self.cluster.kinds_read:
            for quota in self.cluster.quotas:
                if quota.namespace == pod.namespace and (names := unspecified(quota, pod)):
                    self.wanted.add("LimitRange")
                    yield (
                        f"The ResourceQuota {quota.name} needs every container to set "
                        f"{', '.join(names)}."
                    )


def with_requests(resources: Requirements | None) -> Requirements:
    """A limit without a request is the request."""
    if resources is None:
        return Requirements()
    return Requirements(resources.limits | resources.requests, resources.limits)


def container_requests(spec: PodSpec) -> dict[str, Fraction]:
    """As some operators add a pod up: without init containers and overhead."""
    requests = (with_requests(container.resources).requests for container in spec.containers)
    return combine_containers([("app", values.amounts(amounts)) for amounts in requests])


def _container(container: ContainerSpec, pod: PodSpec) -> ContainerSpec:
    ports = container.ports
    if pod.host_network:
        ports = tuple(structs.replace(p, host_port=p.host_port or p.container_port) for p in ports)
    return structs.replace(container, resources=with_requests(container.resources), ports=ports)


def _pod_level(
    resources: Requirements | None, containers: tuple[ContainerSpec, ...]
) -> Requirements | None:
    """A pod's own limit is its request only where no container asks for that resource."""
    if resources is None:
        return None
    asked = {name for c in containers if c.resources for name in c.resources.requests}
    limits = {name: limit for name, limit in resources.limits.items() if name not in asked}
    return Requirements(limits | resources.requests, resources.limits)
