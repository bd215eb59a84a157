"""Each state's word, colour and icon, side by side, so that none is shown by colour alone."""

from typing import Literal, NamedTuple


class Badge(NamedTuple):
    label: str
    tone: Literal["good", "info", "warn", "bad", "act", "plain"]
    icon: str


# In the order of the attention that they need.
VERDICTS = {
    "held": Badge("Held", "warn", "circle-pause"),
    "waits": Badge("Waits", "warn", "hourglass"),
    "evicted": Badge("Evicted", "bad", "circle-x"),
    "preempts": Badge("Preempts", "act", "zap"),
    "starts": Badge("Starts", "info", "circle-play"),
    "running": Badge("Running", "good", "circle-check"),
    "finished": Badge("Finished", "plain", "flag"),
}

BADGES = {
    **VERDICTS,
    # Marks on a job or an eviction
    "never": Badge("Can never run", "bad", "ban"),
    "uncertain": Badge("Uncertain", "warn", "circle-question-mark"),
    "idle": Badge("Idle", "warn", "moon"),
    "inferred": Badge("Inferred", "plain", "circle-question-mark"),
    "policy-only": Badge("Only under policy", "info", "sliders-horizontal"),
    "live-only": Badge("Policy would prevent it", "info", "sliders-horizontal"),
    "assumed": Badge("Once its pods exist", "plain", "hourglass"),
    "breaks-gang": Badge("Breaks a gang", "bad", "triangle-exclamation-point"),
    "below-share": Badge("Below share", "warn", "triangle-exclamation-point"),
    "below-guarantee": Badge("Below guarantee", "bad", "triangle-exclamation-point"),
    # Findings
    "error": Badge("Error", "bad", "octagon-exclamation-point"),
    "warning": Badge("Warning", "warn", "triangle-exclamation-point"),
    "info": Badge("Note", "info", "info"),
    # Clusters, queues and nodes
    "fresh": Badge("Up to date", "good", "circle-check"),
    "stale": Badge("Stale", "bad", "triangle-exclamation-point"),
    "unread": Badge("Not read", "bad", "triangle-exclamation-point"),
    "no-data": Badge("No data yet", "plain", "hourglass"),
    "dump": Badge("Dump", "plain", "download"),
    "observe": Badge("Observe", "plain", "eye"),
    "apply": Badge("Apply", "act", "refresh-cw"),
    "drift": Badge("Drift", "info", "git-compare"),
    "cordoned": Badge("Cordoned", "warn", "ban"),
    "not-ready": Badge("Not ready", "bad", "circle-x"),
    # Caps and consent
    "advice only": Badge("Advice only", "warn", "info"),
    "enforced at admission": Badge("Enforced at admission", "good", "shield-check"),
    "enforced at placement": Badge("Enforced at placement", "good", "shield-check"),
    "enforced at admission and placement": Badge(
        "Enforced at admission and placement", "good", "shield-check"
    ),
    "enforced per node": Badge("Enforced per node", "good", "shield-check"),
    "consents": Badge("Consents", "good", "circle-check"),
    "refuses": Badge("No consent", "plain", "ban"),
    "expired": Badge("Expired", "plain", "ban"),
    # Writes
    "pending": Badge("Pending", "plain", "hourglass"),
    "written": Badge("Written", "good", "circle-check"),
    "conflict": Badge("Conflict", "warn", "git-compare"),
    "refused": Badge("Refused", "bad", "ban"),
    "failed": Badge("Failed", "bad", "circle-x"),
}

# A reason's limit is the one that refused the job, which need not be its queue's limit in force.
LIMITS = {
    "queue-capability": "Real capability",
    "queue-share": "Deserved share",
    "cluster-overcommit": "Overcommit limit",
    "namespace-quota": "ResourceQuota",
    "accelerator-cap": "Cap",
    "model-cap": "Cap",
}
