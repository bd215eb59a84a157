"""Nodes, queues and the scheduler's lesser objects as engine values."""

from engine.model.node_groups import NodeGroups
from engine.model.quantity import parse_quantity
from engine.model.selectors import Requirement, Taint
from engine.model.snapshot import (
    Budget,
    Claim,
    Node,
    PriorityClass,
    Queue,
    Quota,
    StorageClass,
    Volume,
)
from manifests import values
from manifests.objects import DEVICE_CONFIG_KEY, Objects
from manifests.schema import cluster

# The API server gives a new claim the default class. No class has this name, so it is unknown.
_DEFAULT_CLASS = "(default)"


def nodes(objects: Objects) -> tuple[Node, ...]:
    return tuple(
        Node(
            name=item.metadata.name,
            # The API server fills in either from the other.
            allocatable=values.shared_amounts(item.status.allocatable or item.status.capacity),
            capacity=values.shared_amounts(item.status.capacity or item.status.allocatable),
            labels=item.metadata.labels,
            annotations=item.metadata.annotations,
            taints=tuple(Taint(t.key, t.value, t.effect) for t in item.spec.taints),
            cordoned=item.spec.unschedulable,
            ready=all(
                c.status.lower() == "true" for c in item.status.conditions if c.type == "Ready"
            ),
            images=frozenset(name for image in item.status.images for name in image.names),
        )
        for item in objects.of(cluster.NodeObject)
    )


def queues(objects: Objects, default_queue: str, untimed: float) -> tuple[Queue, ...]:
    found = {item.metadata.name: _queue(item, untimed) for item in objects.of(cluster.QueueObject)}
    # The scheduler creates these two when it starts.
    found.setdefault("root", Queue("root", reclaimable=False, assumed=True))
    found.setdefault(default_queue, Queue(default_queue, parent="root", assumed=True))
    return tuple(found.values())


def _queue(item: cluster.QueueObject, untimed: float) -> Queue:
    metadata, spec, status = item.metadata, item.spec, item.status
    parent, state = spec.parent, status.state
    path, weights = metadata.annotations.hierarchy, metadata.annotations.hierarchy_weights
    if not metadata.uid:  # as Volcano's webhook and controller fill in a new queue
        parent = parent or ("" if metadata.name == "root" else "root")
        state = state or "Open"
        if path and weights and not path.startswith("root"):
            path, weights = f"root/{path}", f"1/{weights}"
    return Queue(
        name=metadata.name,
        created=values.seconds(metadata.creation_timestamp, untimed),
        weight=spec.weight or 1,
        priority=spec.priority,
        parent=parent,
        reclaimable=spec.reclaimable,
        capability=values.amounts(spec.capability),
        deserved=values.amounts(spec.deserved),
        guarantee=values.amounts(spec.guarantee.resource),
        state=state,
        allocated_pods=int(parse_quantity(status.allocated.get("pods", "0"))),
        hierarchy=path,
        hierarchy_weights=weights,
        node_groups=None if spec.affinity is None else node_groups(spec.affinity),
        limits_node_groups=bool(metadata.annotations.node_group_limits),
    )


def node_groups(affinity: cluster.QueueAffinity) -> NodeGroups:
    wanted = affinity.node_group_affinity or cluster.GroupNames()
    unwanted = affinity.node_group_anti_affinity or cluster.GroupNames()
    return NodeGroups(wanted.required, wanted.preferred, unwanted.required, unwanted.preferred)


def device_configs(objects: Objects) -> dict[str, str]:
    return {
        f"{item.metadata.namespace}/{item.metadata.name}": item.data[DEVICE_CONFIG_KEY]
        for item in objects.of(cluster.ConfigMapObject)
        if DEVICE_CONFIG_KEY in item.data
    }


def priority_classes(objects: Objects) -> tuple[PriorityClass, ...]:
    return tuple(
        PriorityClass(
            item.metadata.name, item.value, item.global_default, item.preemption_policy == "Never"
        )
        for item in objects.of(cluster.PriorityClassObject)
    )


def quotas(objects: Objects) -> tuple[Quota, ...]:
    return tuple(
        Quota(
            item.metadata.namespace,
            item.metadata.name,
            # The quota controller would copy a manifest's limits to its status.
            values.amounts(item.status.hard or ({} if item.metadata.uid else item.spec.hard)),
            values.amounts(item.status.used),
            scopes=(
                *(Requirement(scope, "Exists") for scope in item.spec.scopes),
                *(
                    Requirement(scope.scope_name, scope.operator, scope.values)
                    for scope in item.spec.scope_selector.match_expressions
                ),
            ),
        )
        for item in objects.of(cluster.QuotaObject)
    )


def budgets(objects: Objects) -> tuple[Budget, ...]:
    return tuple(
        Budget(
            item.metadata.namespace,
            item.metadata.name,
            values.selector(item.spec.selector),
            item.status.disruptions_allowed,
            frozenset(item.status.disrupted_pods),
        )
        for item in objects.of(cluster.BudgetObject)
    )


def claims(objects: Objects) -> tuple[Claim, ...]:
    return tuple(
        Claim(
            item.metadata.namespace,
            item.metadata.name,
            item.spec.volume_name,
            item.spec.storage_class_name or ("" if item.metadata.uid else _DEFAULT_CLASS),
            item.metadata.deletion_timestamp is not None,
            lost=item.status.phase == "Lost",
        )
        for item in objects.of(cluster.ClaimObject)
    )


def volumes(objects: Objects) -> tuple[Volume, ...]:
    return tuple(
        Volume(
            item.metadata.name,
            values.node_terms(item.spec.node_affinity.required),
            item.metadata.labels,
        )
        for item in objects.of(cluster.VolumeObject)
    )


def storage_classes(objects: Objects) -> tuple[StorageClass, ...]:
    return tuple(
        StorageClass(item.metadata.name, item.volume_binding_mode == "WaitForFirstConsumer")
        for item in objects.of(cluster.StorageClassObject)
    )
