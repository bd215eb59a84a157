"""The answer to each of Volcano's hooks."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import msgspec

from api.extender import card_models
from api.extender.bodies import (
    EventRequest,
    Job,
    JobRequest,
    NodeInfo,
    OtherRequest,
    PredicateRequest,
    decoder,
    node_of,
    pod_of,
    pods_of,
)
from clusters.extender import grants, model_grants
from clusters.extender.judge import Judge
from clusters.extender.model_grants import JobClaim
from clusters.extender.rules import known_amounts
from engine.accelerators import Consent, DeviceUsage, guest_devices
from engine.model.pods import Pod
from engine.model.requests import pod_request
from engine.model.snapshot import PodGroup, Snapshot
from manifests.values.pods import group_values

Reply = Mapping[str, Any]

# Never a permit: that would end the vote, and skip the queue limits of a later tier.
ABSTAIN = {"status": 0}
REJECT = {"status": -1}
PASS = {"status": "", "code": 0}
# Not 2, with which Volcano would evict pods that free nothing for the pod.
UNRESOLVABLE = 3
# A task's status when Volcano evicts it, and when it undoes that. Either way it keeps its devices.
RELEASING, RUNNING = 64, 32
# Without numbers: Volcano groups nodes by this text.
_FULL = "the model_caps of queue {} leave too little {}"


class Hook(NamedTuple):
    body: "msgspec.json.Decoder[Any]"
    no_objection: Reply
    answer: Callable[[Judge, Any], Reply] | None = None


def job_enqueueable(judge: Judge, request: JobRequest) -> Reply:
    return ABSTAIN if grants.grant(judge, _asks(judge, request.job)) else REJECT


def job_enqueued(judge: Judge, request: JobRequest) -> Reply:
    grants.confirm(judge, _asks(judge, request.job))
    return {}


def _asks(judge: Judge, job: Job) -> list[grants.Ask]:
    models = judge.models if judge.models and job.queue in judge.models.caps.over else None
    if not (models or job.queue in judge.caps):
        return []
    (group,) = group_values([job.pod_group], 0.0)
    if group.min_resources is None:  # It reserves nothing, but its pods will be asked about.
        return [JobClaim(group.uid, group.key, job.queue, {})]
    pods = pods_of((job.tasks or {}).values(), judge.shapes)
    asks: list[grants.Ask] = []
    if job.queue in judge.caps:
        asks.append(_kind_claim(judge, job, group, pods))
    if models:
        asks.append(card_models.job_claim(judge, models, group, job.queue, pods))
    return asks


def _kind_claim(judge: Judge, job: Job, group: PodGroup, pods: list[Pod]) -> grants.KindClaim:
    planned = judge.rules.planned.get(group.uid)
    if planned and not pods and planned.min_resources == group.min_resources:
        return grants.KindClaim(group.uid, job.queue, planned.devices)
    key = (
        tuple((job.pod_group.spec.min_resources or {}).items()),
        group.min_member,
        *((p.shape, p.node, p.phase, p.deleting) for p in sorted(pods, key=lambda p: p.name)),
    )
    if key not in judge.minimums:
        devices = DeviceUsage(Snapshot(), judge.converter).minimum_beyond(group, pods, ())
        judge.minimums[key] = known_amounts(devices)
    return grants.KindClaim(group.uid, job.queue, judge.minimums[key])


def predicate(judge: Judge, request: PredicateRequest) -> Reply:
    """It is asked about many nodes at once, so it sets nothing aside."""
    pod = pod_of(request.task, judge.shapes)
    claim = judge.models and card_models.offered(judge, judge.models, pod, request.node)
    if claim and (full := claim.full(judge)):
        return {"status": _FULL.format(*full[0]), "code": UNRESOLVABLE}
    return _consent(judge, pod, request.node) if pod.guest else PASS


def allocate(judge: Judge, request: EventRequest) -> Reply:
    """An error makes Volcano take the placement back."""
    if not (judge.models and request.task) or request.task.status == RUNNING:
        return {}
    pod = pod_of(request.task, judge.shapes)
    claim = card_models.placed(judge, judge.models, pod, request.task)
    if claim is None or grants.grant(judge, [claim]):
        return {}
    return {"errorMessage": f"a cap on the node's card model is full for queue {claim.queue}"}


def deallocate(judge: Judge, request: EventRequest) -> Reply:
    if judge.models and request.task and request.task.status != RELEASING:
        pod = pod_of(request.task, judge.shapes)
        model_grants.release(judge, pod.uid)
    return {}


def _consent(judge: Judge, pod: Pod, info: NodeInfo) -> Reply:
    """Judged by the node's pods as Volcano has them now, with those placed in this cycle."""
    rules, converter = judge.rules, judge.converter
    asked = {n: a for n, a in pod_request(pod.shape).items() if a and n in rules.shared_names}
    if not asked:
        return PASS
    tasks = (
        task
        for task in (info.tasks or {}).values()
        if any(converter.is_device[name] or name in rules.shared_names for name in task.names)
    )
    shared = guest_devices(
        node_of(info.node),
        pods_of(tasks, judge.shapes),
        rules.shared_names,
        converter,
        lambda holder: Consent(holder.key in rules.consenting, "default"),
    )
    short = [name for name, room in shared.room.items() if asked.get(name, 0) > room]
    # Where nothing is closed, a lack of room is for Volcano to judge, and perhaps to preempt for.
    if not short or not shared.closed:
        return PASS
    # No holder is named: Volcano groups nodes by this text, and shows it to the guest's owner.
    message = f"too little {short[0]} on GPUs whose holders consent to sharing"
    return {"status": message, "code": UNRESOLVABLE}


_OTHER = decoder(OtherRequest)
HOOKS = {
    "jobEnqueueable": Hook(decoder(JobRequest), ABSTAIN, job_enqueueable),
    "jobEnqueued": Hook(decoder(JobRequest), {}, job_enqueued),
    "predicate": Hook(decoder(PredicateRequest), PASS, predicate),
    "allocateFunc": Hook(decoder(EventRequest), {}, allocate),
    "deallocateFunc": Hook(decoder(EventRequest), {}, deallocate),
    # A conf that names one of these must not fare worse than one that does not.
    "onSessionOpen": Hook(_OTHER, {}),
    "onSessionClose": Hook(_OTHER, {}),
    "jobReady": Hook(_OTHER, {"status": True}),
    "queueOverused": Hook(_OTHER, {"overused": False}),
    "prioritize": Hook(_OTHER, {"nodeScore": {}}),
    "preemptable": Hook(_OTHER, ABSTAIN),
    "reclaimable": Hook(_OTHER, ABSTAIN),
}
