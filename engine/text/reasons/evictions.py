"""Why preempt and reclaim free nothing for the job."""

from engine.model import reasons as r
from engine.model.reasons import EvictionObstacle

# `where` the action looks for victims, and the `flag` that lets a plugin choose them.
_OBSTACLES: dict[EvictionObstacle, str] = {
    "not-configured": "it is not among the actions of the scheduler conf",
    "not-admitted": "it only works for admitted jobs",
    "not-starving": "Volcano does not count the job as starving",
    "policy-never": "its pods have preemptionPolicy: Never",
    "nominated": "its pod already has a nominated node, and waits for that",
    "network-topology": "it skips jobs that have a networkTopology",
    "queue-at-share": "the job would take its queue beyond what that deserves",
    "no-candidates": "no pod of {where} holds what it needs on a node open to it",
    "not-preemptable": 'pods have volcano.sh/preemptable: "false"',
    "not-reclaimable": "queues have reclaimable: false",
    "priority": "jobs of equal or higher priority are spared",
    "gang": "the gang plugin spares jobs at their minMember, unless it has {flag}: false",
    "conformance": "the conformance plugin spares critical pods",
    "pdb": "the pdb plugin spares pods under a PodDisruptionBudget, and those without labels",
    "drf": "the drf plugin spares jobs that would be left with a smaller share",
    "cdp": "the cdp plugin spares pods until their volcano.sh/cooldown-time has passed",
    "whole-bundle": "with allowWholeBundle: false it takes only pods above a job's minMember",
    "no-domain": "no HyperNode that the job may use is large enough",
    "not-all-pods": "what it may evict does not make all the job's waiting pods fit at once",
    "within-share": "queues within their deserved share or guarantee are spared",
    "no-victim-plugin": "no plugin in the conf chooses victims",
    "not-enough": "the pods that it may evict do not free enough on any one node",
}


def _obstacles(reason: r.NoEviction, where: str, flag: str) -> str:
    return "; ".join(_OBSTACLES[cause].format(where=where, flag=flag) for cause in reason.causes)


def preempt_no_help(reason: r.PreemptDidNotHelp) -> str:
    action = "Gangpreempt" if reason.by_gang else "Preempt"
    return f"{action} does not help: {_obstacles(reason, 'its queue', 'enablePreemptable')}."


def reclaim_no_help(reason: r.ReclaimDidNotHelp) -> str:
    action = "Gangreclaim" if reason.by_gang else "Reclaim"
    return f"{action} does not help: {_obstacles(reason, 'other queues', 'enableReclaimable')}."
