"""Features of PodGroups, pods and queues that are not modelled."""

from collections.abc import Iterator

from engine.model.pods import Pod, PodShape
from engine.model.workloads import Workload
from engine.volcano.cycle.jobs import UNBOUND, Job
from engine.volcano.cycle.session import Session
from engine.volcano.unmodelled.cards import CardGaps
from engine.volcano.unmodelled.parts import PLACING
from engine.volcano.unmodelled.pod_rules import PodRuleGaps

DYNAMIC_RESOURCES = "dynamic resource allocation"
_ALLOCATION_GATE = "scheduling.volcano.sh/queue-allocation-gate"


class PodFeatures:
    def __init__(self, session: Session) -> None:
        self._filter = session.filter
        self._cards, self._pod_rules = CardGaps(session), PodRuleGaps(session)

    def of(self, job: Job, owner: Workload | None, parts: int) -> Iterator[str]:
        queue = job.queue
        pods = [task.pod for task in job.tasks if task.status in UNBOUND]
        if owner and not job.tasks:
            pods = [template.pod for template in owner.templates]
        if len(pods) > 1:
            pods = list({(pod.shape, id(pod.labels)): pod for pod in pods}.values())
        found = set(self._cards.of(job, pods, parts)) if self._cards.in_use else set()
        if self._pod_rules.in_use and parts & PLACING:
            found.update(self._pod_rules.of(job, pods, parts))
        for pod in pods:
            found.update(_shape_features(pod.shape))
            if pod.shape.claims:
                found.update(self._volume_gaps(pod))
        if DYNAMIC_RESOURCES in found and any("deviceclass/" in name for name in queue.capability):
            found.add("the queue's device class quota")
        # Pods that exist show those rules themselves.
        if owner and (not job.tasks or any(pod.from_template for pod in pods)):
            found.update(owner.not_modelled)
        yield from sorted(found)

    def _volume_gaps(self, pod: Pod) -> Iterator[str]:
        if self._filter.is_enabled("VolumeBinding"):
            for name in self._filter.volumes.mounts(pod).unknown:
                yield f"the volume claim {name}, not bound or not read"


def _shape_features(shape: PodShape) -> Iterator[str]:
    if shape.resource_claims:
        yield DYNAMIC_RESOURCES
    if _ALLOCATION_GATE in shape.gates:
        yield "the queue allocation gate"
    if shape.ephemeral_claims:
        yield "ephemeral volume claims"
