"""The evictions that a result predicts, and those that its snapshot shows to have happened."""

from collections.abc import Iterator

from clusters.models import PredictedEviction
from clusters.store.jobs import live_evictions
from clusters.store.names import name_of
from clusters.store.predictions import STARTED
from clusters.store.rows import Row
from clusters.store.snapshots import Inputs
from engine.model.pods import Pod
from engine.model.results import Decisions
from engine.model.snapshot import PodGroup, Snapshot
from engine.report import eviction_json
from policies.models import Cluster

# Volcano's message goes on with the action, and never names the job that it evicts for.
EVICTED_BECAUSE = "Pod is evicted, because of "


def predicted_rows(snapshot: Snapshot, decisions: Decisions) -> Iterator[Row]:
    under_policy = {eviction.pod: eviction for eviction in decisions.evictions}
    live = {eviction.pod: eviction for eviction in live_evictions(decisions)}
    evictions = under_policy | live
    names = {key.partition("/")[2] for key in evictions}
    uids = {pod.key: pod.uid for pod in snapshot.pods if pod.name in names} if names else {}
    for pod, eviction in evictions.items():
        yield {
            "key": pod,
            "pod_uid": uids.get(pod, ""),
            "job": eviction.job,
            "job_name": name_of(eviction.job, decisions),
            "queue": eviction.queue,
            "caused_by": eviction.caused_by,
            "caused_by_name": name_of(eviction.caused_by, decisions),
            "under_policy": pod in under_policy,
            "live": pod in live,
            "report": eviction_json(eviction),
        }


def observed_rows(
    inputs: Inputs, snapshot: Snapshot, decisions: Decisions, passed: Snapshot
) -> list[Row]:
    """A pod that is still terminating comes again; its table keeps it once.

    `passed` has the pods that a watch saw evicted, and the PodGroups that have gone.
    """
    cluster = inputs.cluster
    stored = PredictedEviction.objects.filter(cluster=cluster, live=True)
    predicted = {(row.key, row.pod_uid): row for row in stored}
    # The default scheduler marks its own victims with the same condition.
    pods = (*passed.pods, *snapshot.pods)
    marked = [pod for pod in pods if pod.eviction or (pod.preempted and pod.group)]
    heirs = _heirs(snapshot, decisions) if marked else {}
    gone = {group.key: group for group in passed.groups}
    seen = [
        _marked(pod, predicted.get((pod.key, pod.uid)), heirs, decisions)
        | _job_of(pod, decisions, gone)
        for pod in marked
    ]
    if predicted and cluster.source != Cluster.Source.DUMP:
        uids = {uid for _, uid in predicted}
        present = {(pod.key, pod.uid) for pod in pods if pod.uid in uids}
        # In a loop the job has not started, and is about to evict from the same job again.
        again = {(eviction.job, eviction.caused_by) for eviction in live_evictions(decisions)}
        seen += [
            _vanished(row, decisions)
            for pod, row in predicted.items()
            if pod not in present
            and (_has_started(row.caused_by, decisions) or (row.job, row.caused_by) in again)
        ]
    return [{**row, "at": inputs.observed_at} for row in seen]


def _heirs(snapshot: Snapshot, decisions: Decisions) -> dict[str, str]:
    """For each node, the job that waits for its victims to go, if there is just one."""
    jobs: dict[str, set[str]] = {}
    for pod in snapshot.pods:
        if pod.node or not pod.group:
            continue
        job = decisions.jobs.get(f"{pod.namespace}/{pod.group}")
        node = pod.nominated_node or decisions.placements.get(pod.key)
        if node and job and job.leading_verdict == "preempts":
            jobs.setdefault(node, set()).add(job.key)
    return {node: keys.pop() for node, keys in jobs.items() if len(keys) == 1}


def _marked(
    pod: Pod, predicted: PredictedEviction | None, heirs: dict[str, str], decisions: Decisions
) -> Row:
    action = pod.eviction.partition(EVICTED_BECAUSE)[2]
    caused_by = predicted.caused_by if predicted else heirs.get(pod.node, "")
    if action == "shuffle":  # It evicts for no job.
        caused_by = ""
    by = f"Volcano's {action} action" if action else "the scheduler"
    cause = (
        f", probably to free resources for {_name(caused_by, decisions)}."
        if caused_by
        else ". It does not say for which job."
    )
    return {
        "pod": pod.key,
        "pod_uid": pod.uid,
        "node": pod.node,
        "action": action,
        "caused_by": caused_by,
        "caused_by_name": name_of(caused_by, decisions),
        "inferred": bool(caused_by),
        "message": f"{pod.key} was evicted by {by}{cause}",
        "volcano_message": pod.eviction,
    }


def _job_of(pod: Pod, decisions: Decisions, gone: dict[str, PodGroup]) -> Row:
    key = f"{pod.namespace}/{pod.group}"
    if job := decisions.jobs.get(key):
        return {"job": key, "job_name": job.name, "queue": job.queue}
    if group := gone.get(key):
        return {"job": key, "job_name": group.known_name, "queue": group.queue}
    return {"job": "", "job_name": "", "queue": ""}


def _vanished(predicted: PredictedEviction, decisions: Decisions) -> Row:
    """A victim can be gone before the next sync, which then sees no mark of Volcano's."""
    return {
        "pod": predicted.key,
        "pod_uid": predicted.pod_uid,
        "node": predicted.report["node"],
        "job": predicted.job,
        "job_name": predicted.job_name,
        "queue": predicted.queue,
        "action": predicted.report["action"],
        "caused_by": predicted.caused_by,
        "caused_by_name": predicted.caused_by_name,
        "inferred": True,
        "volcano_message": "",
        "message": f"{predicted.key} was probably evicted for "
        f"{_name(predicted.caused_by, decisions)}: that was predicted, and the pod is gone.",
    }


def _has_started(key: str, decisions: Decisions) -> bool:
    job = decisions.jobs.get(key)
    return job is not None and job.leading_verdict in ("starts", *STARTED)


def _name(key: str, decisions: Decisions) -> str:
    job = decisions.jobs.get(key)
    return f"{key.partition('/')[0]}/{job.name}" if job else key
