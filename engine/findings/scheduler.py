"""The scheduler itself: whether it runs, what it loads, and the pods that it passes over."""

from collections.abc import Iterator

from engine.model.pods import Pod
from engine.model.results import Decisions, Finding
from engine.model.snapshot import Snapshot
from engine.simulation.effects import BLOCKED
from engine.text.phrases import counted, listed
from engine.text.reasons import describe
from engine.volcano.conf import Conf
from engine.volcano.unmodelled.setup import custom_plugins, loads_plugins

# A PodGroup follows its pod within seconds, and the lists of one sync are not one instant.
_SETTLED_SECONDS = 60
_REMEDIES = {
    "crash-loop": ("Read why it crashed", "logs --previous"),
    "scaled-to-zero": ("Start it", "scale --replicas=1 deployment"),
}


def scheduler_findings(snapshot: Snapshot, conf: Conf, decisions: Decisions) -> Iterator[Finding]:
    setup = snapshot.scheduler
    if outage := setup.outage:
        namespace, _, name = outage.pod.partition("/")
        purpose, command = _REMEDIES.get(outage.cause, ("Find the cause", "describe pod"))
        yield Finding(
            code="scheduler-down",
            title="The scheduler is not running",
            severity="error",
            message=describe(outage),
            remedy=f"{purpose} with: kubectl -n {namespace} {command} {name}",
            jobs=tuple(k for k, job in decisions.jobs.items() if job.verdict in BLOCKED),
            evidence={"pod": outage.pod, "cause": outage.cause, "detail": outage.detail},
        )
    if loads_plugins(setup) and (names := custom_plugins(conf, setup)):
        yield Finding(
            code="scheduler-custom-plugins",
            title="The scheduler has plugins of its own",
            message=f"The scheduler runs with --plugins-dir, and its conf names the custom "
            f"{'plugin' if len(names) == 1 else 'plugins'} {listed(names)}. Custom plugins are "
            "not modelled, so the verdict of every job that does not run yet is uncertain.",
            remedy="Where a verdict differs from Volcano's own message, trust the message.",
            evidence={"plugins": names},
        )


def ignored_pods(snapshot: Snapshot) -> list[Pod]:
    """Those that wait for Volcano, and belong to no PodGroup that exists."""
    ours = snapshot.scheduler.names
    waiting = [
        pod
        for pod in snapshot.pods
        if not pod.node and pod.scheduler in ours and pod.phase == "Pending" and not pod.deleting
    ]
    named = {pod.group for pod in waiting}
    groups = {(group.namespace, group.name) for group in snapshot.groups if group.name in named}
    return [pod for pod in waiting if (pod.namespace, pod.group) not in groups]


def ignored_pod_findings(snapshot: Snapshot, now: float) -> Iterator[Finding]:
    pods = sorted(ignored_pods(snapshot), key=lambda pod: pod.key)
    named = [pod for pod in pods if pod.group]
    if named:
        groups = listed(sorted({pod.group for pod in named}), 3)
        remedy = "Create the PodGroup, or correct the annotation scheduling.k8s.io/group-name."
        yield _ignored(named, now, f"The PodGroup that is named does not exist: {groups}.", remedy)
    if bare := [pod for pod in pods if not pod.group]:
        remedy = "Check that Volcano's controller manager runs, and has the same --scheduler-name."
        yield _ignored(bare, now, "Volcano's controller has made no PodGroup.", remedy)


def _ignored(pods: list[Pod], now: float, cause: str, remedy: str) -> Finding:
    keys = [pod.key for pod in pods]
    settled = any(now - pod.created >= _SETTLED_SECONDS for pod in pods)
    return Finding(
        code="pods-ignored",
        title="Volcano ignores pods without a PodGroup",
        severity="warning" if settled else "info",
        message=f"Volcano never schedules {counted(len(pods), 'pod')} without a PodGroup: "
        f"{listed(keys, 3)}. {cause}",
        remedy=remedy,
        evidence={"pods": keys},
    )
