"""What a controller would make of one owner."""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from msgspec import Struct, structs

from engine.model.pods import OwnerRef
from engine.model.quantity import Resources
from engine.model.snapshot import PodGroup
from engine.model.workloads import OnEviction, PodTemplate, Workload, WorkloadState
from manifests import values
from manifests.controllers.admission import Admission
from manifests.schema.common import Metadata, Object, OwnerObject, OwnerStatus
from manifests.schema.kind import AnyObject, Kind
from manifests.schema.pods import Template
from manifests.values.pods import manifest_uid

_NO_SCHEDULER_NAME = "It has no schedulerName, and was evaluated as if it named Volcano's ({})."


class Derived(Struct, frozen=True):
    """All but `workload` is worked out for a manifest only."""

    workload: Workload
    group: PodGroup | None = None  # None if its pods name a group of their own
    copies: int = 1  # of the group with its pods
    children: tuple["Derived", ...] = ()  # the owners that it creates, in place of pods
    obstacle: str = ""  # why it gets no PodGroup, where the workload does not show it
    refusal: str = ""  # why the API server or a webhook refuses it


class Controller(Struct, frozen=True):
    kind: Kind
    # It is given the object, the workload as far as its metadata tells, and the cluster.
    derive: Callable[[Any, Workload, Admission], Derived]
    reads: tuple[Kind, ...] = ()  # other kinds that it needs


def new_workload(kind: Kind, item: AnyObject) -> Workload:
    assert isinstance(item, Object | OwnerObject)
    metadata = item.metadata
    return Workload(
        kind.api_version,
        kind.api_kind,
        metadata.namespace,
        metadata.name,
        metadata.uid or manifest_uid(kind.name, metadata.namespace, metadata.name),
        values.owner(metadata.owner_references),
        labels=metadata.labels,
        annotations=item.metadata.annotations if isinstance(item, OwnerObject) else {},
    )


def child_workload(owner: Workload, kind: Kind, item: OwnerObject) -> Workload:
    """For an object that the manifest's controller would create."""
    workload = new_workload(kind, item)
    return structs.replace(workload, uid=f"{owner.uid}/{workload.name}", owner=reference(owner))


def reference(workload: Workload) -> OwnerRef:
    return OwnerRef(workload.api_version, workload.kind, workload.name, workload.uid)


def state_of(status: OwnerStatus, *endings: str, suspended: bool) -> WorkloadState:
    """`endings` are the types of the conditions that end it."""
    if any(c.type in endings and c.status.lower() == "true" for c in status.conditions):
        return "finished"
    return "suspended" if suspended else "active"


def with_templates(
    workload: Workload, templates: Iterable[PodTemplate], admission: Admission, **fields: Any
) -> Workload:
    templates = tuple(templates)
    uses_volcano = any(t.pod.scheduler in admission.scheduler_names for t in templates)
    return structs.replace(workload, templates=templates, uses_volcano=uses_volcano, **fields)


def new_group(workload: Workload, name: str, admission: Admission, **fields: Any) -> PodGroup:
    return PodGroup(
        workload.namespace,
        name,
        uid=manifest_uid("PodGroup", workload.namespace, name),
        created=admission.created,
        phase="Pending",
        owner=reference(workload),
        from_manifest=True,
        **fields,
    )


def scheduler_notes(templates: Iterable[Template], admission: Admission) -> tuple[str, ...]:
    named = all(template.spec.scheduler_name for template in templates)
    return () if named else (_NO_SCHEDULER_NAME.format(admission.scheduler_names[0]),)


def limits_note(templates: Iterable[Template]) -> tuple[str, ...]:
    """For a controller that adds up the requests as they are written."""
    written = [c.resources for t in templates for c in t.spec.containers if c.resources]
    names = sorted({name for r in written for name in r.limits.keys() - r.requests.keys()})
    note = (
        f"It has limits but no requests for {', '.join(names)}. Its PodGroup reserves only the "
        "requests that are written, so it may be admitted and then have its pods wait."
    )
    return (note,) if names else ()


def pod_template(
    workload: Workload,
    template: Template,
    replicas: int,
    admission: Admission,
    *,
    group: str,
    role: str = "",
    labels: Mapping[str, str] = {},
    on_eviction: OnEviction = "recreates",
    depends_on: tuple[str, ...] = (),
) -> PodTemplate:
    """`labels` are those that the controller adds."""
    written = template.metadata
    metadata = Metadata(
        name=f"{workload.name}-{role}" if role else workload.name,
        namespace=workload.namespace,
        labels={**written.labels, **labels},
        annotations=structs.replace(
            written.annotations, group=group, role=role or written.annotations.role
        ),
    )
    pod = structs.replace(admission.pod(metadata, template.spec), owner=reference(workload))
    return PodTemplate(pod, replicas, on_eviction, depends_on)


def with_spec(template: Template, **fields: Any) -> Template:
    return structs.replace(template, spec=structs.replace(template.spec, **fields))


def total(parts: Iterable[tuple[Resources, int]]) -> dict[str, Fraction]:
    """The sum of amounts, each so many times."""
    result: dict[str, Fraction] = {}
    for amounts, count in parts:
        for name, amount in amounts.items() if count else ():
            result[name] = result.get(name, 0) + amount * count
    return result


def first_pods(parts: Iterable[tuple[Resources, int]], pods: int) -> dict[str, Fraction]:
    """The same sum, over no more than the first `pods`."""
    taken = []
    for amounts, count in parts:
        taken.append((amounts, min(count, pods)))
        pods -= min(count, pods)
    return total(taken)
