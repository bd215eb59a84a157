"""Network topologies that do not work as their owners expect."""

from collections import defaultdict
from collections.abc import Iterator

from engine.model.results import Decisions, Finding
from engine.model.snapshot import Snapshot
from engine.model.topology import NetworkTopology
from engine.text.phrases import listed
from engine.volcano.conf import Conf
from engine.volcano.cycle.hypernodes import link
from engine.volcano.cycle.network import NAME, is_enforced


def topology_findings(snapshot: Snapshot, conf: Conf, decisions: Decisions) -> Iterator[Finding]:
    if fault := link(snapshot.hypernodes)[1]:
        yield Finding(
            code="hypernodes-broken",
            title="The HyperNodes form no tree",
            message=f"{fault}. Volcano may then skip every job that has a networkTopology.",
            remedy="Make each HyperNode a member of at most one other, of a higher tier.",
        )
    if snapshot.lacks_placement or not conf.release.has_subgroups:
        return
    ignored: defaultdict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for group in (g for g in snapshot.groups if g.network_topology or g.subgroups):
        job = decisions.jobs.get(group.key)
        for wish in group.topologies if job and job.verdict != "finished" else ():
            if wish.mode == "hard" and (why := _why_ignored(wish, snapshot, conf)):
                ignored[why][group.key] = group.known_key
    for (cause, remedy), names in ignored.items():
        yield Finding(
            code="topology-ignored",
            title="A hard network topology has no effect",
            message=f"The pods of {listed(sorted(names.values()), most=3)} may go anywhere "
            f"despite a hard networkTopology, because {cause}.",
            remedy=remedy,
            jobs=tuple(sorted(names)),
        )


def _why_ignored(wish: NetworkTopology, snapshot: Snapshot, conf: Conf) -> tuple[str, str] | None:
    if snapshot.scheduler.conf is not None and not is_enforced(conf):
        if conf.plugin(NAME):
            return f"{NAME} has enabledHyperNodeGradient: false", "Remove that flag."
        return f"the conf has no {NAME} plugin", "Add the plugin to the conf. Preview it first."
    if wish.highest_tier is not None:
        return None
    if not wish.tier_name:
        return "it names no tier", "Give it a highestTierAllowed or a highestTierName."
    known = sorted({hypernode.tier_name for hypernode in snapshot.hypernodes} - {""})
    if snapshot.hypernodes and wish.tier_name not in known:
        remedy = f"Use one of {listed(known)}." if known else "Use highestTierAllowed instead."
        return f"no HyperNode has the tierName {wish.tier_name}", remedy
    return None
