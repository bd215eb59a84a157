"""Confs that Volcano reads as written, and that still defeat their own purpose."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from engine.model.reasons import ClusterOvercommit, QueueCapability, Reason
from engine.model.results import Decisions, Finding
from engine.text.phrases import counted, listed
from engine.volcano.conf import Conf, load_conf_document
from engine.volcano.conf_text import move_plugin, rewrite
from engine.volcano.extender import DECIDING_PLUGINS

VICTIM_FLAGS = {"preempt": "enablePreemptable", "reclaim": "enableReclaimable"}
_SHIELDS = {
    "gang": "a gang keeps its minMember",
    "conformance": "critical pods are spared",
    "pdb": "disruption budgets hold",
    "cdp": "pods in their cooldown are spared",
}
_WITHIN_SHARE = "a queue keeps its deserved share"
# What each plugin's answer ensures, for as long as it is asked.
_VICTIM_CHECKS = {
    "preempt": {**_SHIELDS, "priority": "victims have a lower priority", "drf": "", "tdm": ""},
    "reclaim": {**_SHIELDS, "proportion": _WITHIN_SHARE, "capacity": _WITHIN_SHARE},
}


def tier_findings(text: str | None, conf: Conf, decisions: Decisions) -> Iterator[Finding]:
    yield from _enqueue_hides_jobs(conf, decisions)
    for action in VICTIM_FLAGS:
        if action in conf.actions:
            yield from _victim_checks(text, conf, action, decisions)
    if conf.plugin("proportion") and conf.plugin("capacity"):
        yield Finding(
            code="conf-proportion-with-capacity",
            title="Both proportion and capacity are on",
            message="The conf has both proportion and capacity. A pod must pass both, so a queue "
            "cannot borrow as capacity allows, and its deserved counts only up to its share by "
            "weight.",
            remedy="Keep capacity to set deserved amounts, or proportion to share by weight.",
            evidence={"plugins": ["proportion", "capacity"]},
        )


def victim_tiers(conf: Conf, action: str) -> list[list[str]]:
    """The plugins that choose the action's victims, for each tier that has any."""
    checks, flag = _VICTIM_CHECKS[action], VICTIM_FLAGS[action]
    tiers = ([p.name for p in tier if p.name in checks and p.enabled(flag)] for tier in conf.tiers)
    return [tier for tier in tiers if tier]


def enqueue_voters(conf: Conf) -> list[str]:
    """The plugins that decide on admission: those of the first tier that has any."""
    tiers = (
        [p.name for p in tier if p.name in DECIDING_PLUGINS and p.enabled("enableJobEnqueued")]
        for tier in conf.tiers
    )
    return next(filter(None, tiers), [])


def _enqueue_hides_jobs(conf: Conf, decisions: Decisions) -> Iterator[Finding]:
    evicting = [a for a in conf.actions if a.removeprefix("gang") in VICTIM_FLAGS]
    voters = enqueue_voters(conf)
    if "enqueue" not in conf.actions or not evicting or not set(voters) - {"resourcequota"}:
        return
    # A queue that is at its own limit has nothing to reclaim; only preempt could help its jobs.
    # Under a full ancestor it could reclaim from the queues beside it.
    within_queue = any(action.endswith("preempt") for action in evicting)

    def hides(reason: Reason, queue: str) -> bool:
        if isinstance(reason, QueueCapability):
            return within_queue or reason.queue != queue
        return isinstance(reason, ClusterOvercommit)

    held = sorted(
        key
        for key, job in decisions.jobs.items()
        if job.verdict == "held"
        and not job.can_never_run
        and any(hides(reason, job.queue) for reason in job.reasons)
    )
    if not held and not within_queue and "overcommit" not in voters:
        return
    yield Finding(
        code="conf-enqueue-hides-jobs",
        title="Enqueue hides jobs from eviction",
        severity="warning" if held else "info",
        message=f"{listed(evicting).capitalize()} can only help jobs that enqueue has admitted, "
        f"and enqueue holds a job that is over a limit of {listed(voters)}, whatever its "
        "priority."
        + (f" That now keeps {counted(len(held), 'job')} from evicting anything." if held else ""),
        remedy="Remove enqueue from the conf's actions, or raise overcommit-factor and the "
        "queue's capability. Preview it first.",
        jobs=tuple(held),
        evidence={"actions": list(conf.actions), "plugins": voters},
    )


def _victim_checks(
    text: str | None, conf: Conf, action: str, decisions: Decisions
) -> Iterator[Finding]:
    tiers = victim_tiers(conf, action)
    if len(tiers) < 2:
        return
    first, later = tiers[0], [name for tier in tiers[1:] for name in tier]

    def promises(names: list[str]) -> str:
        return listed(list(filter(None, dict.fromkeys(map(_VICTIM_CHECKS[action].get, names)))))

    sentences = [f"In {action}, the first tier that offers victims decides alone."]
    if promises(later):
        sentences.append(
            f"Victims allowed by {listed(first)} are never put to {listed(later)}, "
            f"so nothing ensures that {promises(later)}."
        )
    if promises(first):
        sentences.append(
            f"If that tier offers none, the choice falls to {listed(tiers[1])}, "
            f"and nothing ensures that {promises(first)}."
        )
    joined = text and _joined(text, tuple(chain(*tiers[:-1])), beside=tiers[-1][0])
    evictions = [eviction for eviction in decisions.evictions if eviction.action == action]
    yield Finding(
        code="conf-victim-check-off",
        title="A check on victims is skipped",
        message=" ".join(sentences),
        remedy=f"Put {listed([*first, *later])} in one tier, or set "
        f"{VICTIM_FLAGS[action]}: false on the plugins that are not to choose victims.",
        jobs=tuple(sorted({eviction.job for eviction in evictions})),
        queues=tuple(sorted({eviction.queue for eviction in evictions if eviction.below_share})),
        evidence={"action": action, "tiers": tiers, "conf": joined},
    )


@lru_cache(maxsize=64)
def _joined(text: str, plugins: tuple[str, ...], beside: str) -> str:
    """The conf with these plugins moved into the tier of another."""
    document = load_conf_document(text)
    for name in plugins:
        move_plugin(document, name, beside=beside)
    return rewrite(text, document)
