"""Which of the scheduler's pods counts, whether it runs, and whether there is a second one."""

from collections.abc import Iterator

from engine.model.pods import ENDED
from engine.model.reasons import Outage, SchedulerDown
from engine.model.results import Finding
from manifests.controllers.deployment import DeploymentObject
from manifests.objects import Objects
from manifests.scheduler_pod import APP_LABEL, CRASH_LOOP, DEFAULT_NAME, scheduler_names
from manifests.schema.pods import PodObject
from manifests.values import seconds

USUAL_NAMESPACE = "volcano-system"


class SchedulerPods:
    def __init__(self, objects: Objects, name: str | None) -> None:
        def rank(pod: PodObject) -> tuple[bool, bool, bool, bool, float, str]:
            """Of several pods, as in a rollout, the newest that runs. Anyone can use the label."""
            return (
                (name or DEFAULT_NAME) in _names(pod),
                _cause(pod) is None,
                pod.metadata.namespace == USUAL_NAMESPACE,
                pod.metadata.deletion_timestamp is None,
                seconds(pod.metadata.creation_timestamp),
                _key(pod),
            )

        pods = sorted((pod for pod in objects.of(PodObject) if pod.process), key=rank)
        installations = {_installation(pod): pod for pod in pods}
        self.chosen = pods[-1] if pods else None
        self._objects, self._name = objects, name
        self._others = [
            pod
            for pod in installations.values()
            if pod is not self.chosen and _cause(pod) not in ("ended", "terminating")
        ]

    @property
    def outage(self) -> SchedulerDown | None:
        pod = self.chosen
        if pod is None:
            return self._scaled_to_zero()
        if pod.process is None or (self._name and self._name not in _names(pod)):
            return None
        cause = _cause(pod)
        return cause and SchedulerDown(pod=_key(pod), cause=cause, detail=pod.process.stopped)

    def _scaled_to_zero(self) -> SchedulerDown | None:
        """No pod proves nothing: a managed scheduler has none, and a dump may leave it out."""
        own = [
            deployment
            for deployment in self._objects.of(DeploymentObject)
            if deployment.spec.template.metadata.labels.get("app") == APP_LABEL
        ]
        if not own or any(deployment.spec.replicas for deployment in own):
            return None
        return SchedulerDown(pod=min(map(_key, own)), cause="scaled-to-zero")

    @property
    def rivals(self) -> tuple[str, ...]:
        """The running pods of other installations that answer to the same schedulerName."""
        return tuple(_key(pod) for pod in self._others if self._competes(pod) and not _cause(pod))

    def _competes(self, pod: PodObject) -> bool:
        return self.chosen is not None and not set(_names(pod)).isdisjoint(_names(self.chosen))

    def findings(self) -> Iterator[Finding]:
        for pod in self._others:
            competes = self._competes(pod)
            if self.chosen is None or (self._name and not competes):
                continue
            yield Finding(
                code="scheduler-twice",
                title="Volcano's scheduler is installed twice",
                severity="warning" if competes else "info",
                message=f"There are two schedulers: {_described(self.chosen)} and "
                f"{_described(pod)}. The conf, the release and the flags were taken from "
                f"{_key(self.chosen)}."
                + (" Both answer to the same schedulerName." if competes else ""),
                remedy="Remove one, or give it its own --scheduler-name."
                if competes
                else "To get answers for the other, set the cluster's scheduler name.",
                evidence={"used": _key(self.chosen), "other": _key(pod)},
            )


def _cause(pod: PodObject) -> Outage | None:
    assert pod.process
    if pod.status.phase in ENDED:
        return "ended"
    if pod.metadata.deletion_timestamp:
        return "terminating"
    if pod.process.stopped:
        return "crash-loop" if pod.process.stopped == CRASH_LOOP else "not-started"
    return "pending" if pod.status.phase == "Pending" else None


def _installation(pod: PodObject) -> tuple[str, str, tuple[str, ...]]:
    """Replicas, and the old and new pods of a rollout, are one."""
    refs = pod.metadata.owner_references
    owners = (r.name.rpartition("-")[0] if r.kind == "ReplicaSet" else r.name for r in refs)
    return pod.metadata.namespace, next(owners, ""), _names(pod)


def _names(pod: PodObject) -> tuple[str, ...]:
    assert pod.process
    return scheduler_names(pod.process.flags)


def _key(item: PodObject | DeploymentObject) -> str:
    return f"{item.metadata.namespace}/{item.metadata.name}"


def _described(pod: PodObject) -> str:
    assert pod.process
    return f"{_key(pod)} ({pod.process.image.rpartition('/')[2]})"
