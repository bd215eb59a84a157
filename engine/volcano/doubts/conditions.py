"""Where Volcano's own word contradicts "starts"."""

import re

from engine.model.results import Decisions, Doubt
from engine.model.snapshot import Snapshot

# Volcano's messages for a job whose pods did not all exist when it looked.
_LACKED_PODS = re.compile(r"Not enough valid (tasks|pods)|/0 tasks in gang")
_GATED = "scheduling gates"


def add_contradictions(snapshot: Snapshot, decisions: Decisions) -> None:
    """Only for the cluster as it was read: Volcano has said nothing of a changed one.

    Volcano rewrites a condition only when its text changes, so its age shows nothing. It is
    outdated only where the snapshot holds what has changed since.
    """
    starting = {
        key: job
        for key, job in decisions.jobs.items()
        if job.volcano_message and job.leading_verdict == "starts"
    }
    if not starting:
        return
    # Such a pod waited for its victims to end, and they have.
    promised = {pod.job_key for pod in snapshot.pods if pod.nominated_node and not pod.node}
    for key, job in starting.items():
        message = job.volcano_message
        admitted = job.phase not in ("", "Pending")
        # Of a job that is not admitted and has no pods yet, that is how Volcano says "held".
        lacked_pods = _LACKED_PODS.search(message) and (admitted or not job.assumed_pods)
        if not (lacked_pods or key in promised or _GATED in message):
            job.doubts = (Doubt("volcano-disagrees", message), *job.doubts)
