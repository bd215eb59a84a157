"""Owners as workloads, and manifests as the PodGroups and pods that their controllers make."""

from collections.abc import Iterator

from msgspec import structs

from engine.model.pods import Pod
from engine.model.results import Finding
from engine.model.snapshot import PodGroup, Snapshot
from engine.model.workloads import Workload
from manifests.controllers import CONTROLLERS
from manifests.controllers.admission import Admission
from manifests.controllers.derived import Derived, new_workload, reference
from manifests.controllers.plain import bare_pod
from manifests.kinds import KINDS
from manifests.names import OBJECT_NAME
from manifests.objects import exists_finding
from manifests.schema.pods import PodObject
from manifests.values.pods import manifest_uid

MAX_MANIFEST_PODS = 150_000  # as many as Kubernetes supports in a cluster


def existing_workloads(admission: Admission) -> tuple[Workload, ...]:
    return tuple(derived.workload for derived in _derive(admission, existing=True))


def with_manifests(cluster: Snapshot, admission: Admission, pods: list[PodObject]) -> Snapshot:
    """The cluster once the objects without a UID are submitted, with findings on them."""
    owners = _derive(admission, existing=False)
    if not owners and not pods:
        return cluster
    made = _Submission(cluster, admission)
    for derived in owners:
        made.submit(derived)
    for item in sorted(pods, key=lambda pod: (pod.metadata.namespace, pod.metadata.name)):
        made.submit_pod(item)
    return structs.replace(
        cluster,
        workloads=(*cluster.workloads, *made.workloads),
        groups=(*cluster.groups, *made.groups),
        pods=(*cluster.pods, *made.pods),
        findings=(*cluster.findings, *made.findings),
    )


def _derive(admission: Admission, *, existing: bool) -> list[Derived]:
    derived = (
        controller.derive(item, new_workload(controller.kind, item), admission)
        for controller in CONTROLLERS
        for item in admission.objects.of(controller.kind.schema)
        if bool(item.metadata.uid) == existing
    )
    return sorted(derived, key=lambda entry: entry.workload.uid)


def _named(prototype: Pod, name: str, **fields: str | bool) -> Pod:
    uid = manifest_uid("Pod", prototype.namespace, name)
    return structs.replace(prototype, name=name, uid=uid, **fields)


class _Submission:
    def __init__(self, cluster: Snapshot, admission: Admission) -> None:
        self.workloads: list[Workload] = []
        self.groups: list[PodGroup] = []
        self.pods: list[Pod] = []
        self.findings: list[Finding] = []
        self._admission, self._pods_left = admission, MAX_MANIFEST_PODS
        self._groups = {group.key for group in cluster.groups}
        self._owned = {
            (group.namespace, owner.kind, owner.name): group.key
            for group in cluster.groups
            for owner in (group.owner, group.top_owner)
            if owner
        }

    def submit_pod(self, item: PodObject) -> None:
        workload = new_workload(KINDS["Pod"], item)
        if item.node or item.status.phase not in ("", "Pending"):  # as in a dump typed by hand
            self.pods.append(_named(self._admission.admit(item), item.metadata.name))
            if not item.status.phase:
                self._tell(workload, f"names its node, {item.node}, so no scheduler decides on it.")
        else:
            self.submit(bare_pod(item, workload, self._admission), checked=not item.status.phase)

    def submit(self, top: Derived, *, checked: bool = True) -> None:
        workload, parts = top.workload, top.children or (top,)
        keys = [self._owned.get((workload.namespace, workload.kind, workload.name), "")]
        keys += (part.group.key for part in parts if part.group and part.copies == 1)
        if taken := next((key for key in keys if key in self._groups), None):
            self.findings.append(
                exists_finding(workload.kind, workload.namespace, workload.name, (taken,))
            )
            self.workloads.append(structs.replace(workload, uid=""))  # for the group, by name
            return
        if checked and not OBJECT_NAME.match(workload.name):
            return  # Reading it has said so.
        self.workloads += (derived.workload for derived in (top, *top.children))
        if checked and (refusal := next(self._refusals(top), "")):
            self._tell(workload, f"would be refused. {refusal}", refused=True)
        elif obstacle := next(self._obstacles(top), ""):
            self._tell(workload, f"{obstacle}.")
        else:
            for part in parts:
                self._create(part, workload)

    def _refusals(self, top: Derived) -> Iterator[str]:
        admission = self._admission
        for part in (top, *top.children):
            pods = [template.pod for template in part.workload.templates]
            faults = (part.refusal, *(admission.invalid[pod.shape] for pod in pods))
            yield from filter(None, faults)
            if "PriorityClass" in admission.cluster.kinds_read:
                for name in self._unknown_classes([pod.priority_class for pod in pods]):
                    yield f"Its pods name the priority class {name}, which does not exist."
            judged = part.workload.uses_volcano and admission.release.validates_group_queue
            if part.group and judged and (fault := admission.queue_fault(part.group.queue)):
                yield f"Volcano's webhook refuses its PodGroup: {fault}."

    def _obstacles(self, top: Derived) -> Iterator[str]:
        parts = top.children or (top,)
        if top.obstacle:
            yield top.obstacle
        if top.workload.state != "active":
            yield f"is {top.workload.state}, so it gets no pods"
        if sum(map(_pod_count, parts)) > self._pods_left:
            yield f"was not evaluated: manifests may describe {MAX_MANIFEST_PODS:,} pods in all"
        if not any(part.workload.templates for part in parts):
            yield "describes no pods"
        if not any(part.workload.uses_volcano for part in parts):
            scheduler = parts[0].workload.templates[0].pod.scheduler
            yield f"has the schedulerName {scheduler}, so Volcano does not schedule it"
        for part in parts:
            pod = part.workload.templates[0].pod
            if part.group is None and f"{pod.namespace}/{pod.group}" not in self._groups:
                yield f"names the PodGroup {pod.group}, which does not exist, so it never starts"

    def _create(self, part: Derived, top: Workload) -> None:
        workload, group = part.workload, part.group
        if not workload.uses_volcano or workload.state != "active":
            return
        self._pods_left -= _pod_count(part)
        for copy in range(part.copies):
            suffix = f"-{copy}" if part.copies > 1 else ""
            if group:
                self._add_group(group, suffix, workload, top)
            if not workload.pods_after_admission:
                self.pods += _first_pods(workload, suffix, own_group=group is not None)

    def _add_group(self, group: PodGroup, suffix: str, owner: Workload, top: Workload) -> None:
        names = [group.priority_class, *(t.pod.priority_class for t in owner.templates)]
        read = "PriorityClass" in self._admission.cluster.kinds_read
        notes = (
            f"The priority class {name} {'does not exist' if read else 'was not found'}, so the "
            "default priority was used."
            for name in self._unknown_classes(names)
        )
        group = structs.replace(
            group,
            name=group.name + suffix,
            uid=group.uid + suffix,
            top_owner=None if top is owner else reference(top),
            notes=(*group.notes, *notes),
        )
        self._groups.add(group.key)
        self.groups.append(group)

    def _unknown_classes(self, names: list[str]) -> list[str]:
        return sorted(set(names) - {"", *self._admission.classes})

    def _tell(self, workload: Workload, fact: str, *, refused: bool = False) -> None:
        finding = Finding(
            code="manifest-not-run",
            title="A manifest would be refused" if refused else "A manifest makes no job",
            message=f"{workload.kind} {workload.namespace}/{workload.name} {fact}",
            remedy="Change the manifest, and try it again.",
            severity="error" if refused else "warning",
            evidence={
                "kind": workload.kind,
                "namespace": workload.namespace,
                "name": workload.name,
            },
        )
        self.findings.append(finding)


def _pod_count(part: Derived) -> int:
    return part.copies * max(1, sum(template.replicas for template in part.workload.templates))


def _first_pods(workload: Workload, suffix: str, *, own_group: bool) -> Iterator[Pod]:
    """Those that wait for no other."""
    for template in workload.templates:
        pod = template.pod
        if workload.kind == "Pod":
            yield _named(pod, pod.name, from_template=own_group)
        elif not template.depends_on:
            group = pod.group + suffix if own_group else pod.group
            for index in range(
                min(template.replicas, 1) if template.one_by_one else template.replicas
            ):
                yield _named(pod, f"{pod.name}{suffix}-{index}", group=group, from_template=True)
