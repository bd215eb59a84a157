"""A cluster as it would be with some manifests applied."""

from collections.abc import Collection

from msgspec import Struct

from engine.model.results import Finding
from engine.model.snapshot import Snapshot
from engine.model.workloads import Workload
from manifests.kinds import JOB_KINDS, KINDS
from manifests.objects import Objects
from manifests.schema.cluster import GroupObject
from manifests.snapshot.building import build_snapshot


class DryRun(Struct, frozen=True):
    snapshot: Snapshot
    jobs: tuple[str, ...]  # the keys of the manifests' jobs
    findings: tuple[Finding, ...]  # on the manifests, above all why one gave no job


def dry_run(
    objects: Objects,
    manifests: Objects,
    new_queues: Collection[str] = (),
    *,
    version: str | None = None,
    conf: str | None = None,
    scheduler_name: str | None = None,
) -> DryRun:
    """`manifests` come from `read_manifests`. The cluster's objects are left as they are."""
    combined = objects.copy()
    combined.findings[""] = list(manifests.findings.get("", ()))
    for kind in KINDS.values():
        for item in manifests.of(kind.schema):
            combined.put(kind, item)
    snapshot = build_snapshot(
        combined, new_queues, version=version, conf=conf, scheduler_name=scheduler_name
    )
    given = {
        (KINDS[name].api_kind, item.metadata.namespace, item.metadata.name)
        for name in JOB_KINDS
        for item in manifests.of(KINDS[name].schema)
    }
    groups = {(item.metadata.namespace, item.metadata.name) for item in manifests.of(GroupObject)}
    owned = {workload.uid for workload in snapshot.workloads if _is_given(workload, given)}
    groups |= {
        (pod.namespace, pod.group)
        for pod in snapshot.pods
        if ("Pod", pod.namespace, pod.name) in given
        or (pod.from_template and pod.owner and pod.owner.uid in owned)
    }
    jobs = [
        group.key
        for group in snapshot.groups
        if (group.namespace, group.name) in groups
        or any(
            owner and (owner.kind, group.namespace, owner.name) in given
            for owner in (group.owner, group.top_owner)
        )
    ]
    findings = [
        finding
        for finding in snapshot.findings
        if finding.code in ("unknown-kind", "manifest-bad-name")
        or tuple(map(finding.evidence.get, ("kind", "namespace", "name"))) in given
    ]
    return DryRun(
        snapshot,
        tuple(sorted({*jobs, *(job for f in findings for job in f.jobs)})),
        tuple(findings),
    )


def _is_given(workload: Workload, given: set[tuple[str, str, str]]) -> bool:
    """Itself, or as what a given one creates."""
    return any(
        o and (o.kind, workload.namespace, o.name) in given for o in (workload, workload.owner)
    )
