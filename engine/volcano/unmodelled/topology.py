"""Where a job's network topology is not modelled, or the HyperNodes are not known."""

from collections.abc import Iterator

from engine.volcano.cycle.jobs import NO_NODE, Job
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.session import Session


def topology_gaps(session: Session, job: Job) -> Iterator[str]:
    ledger = session.ledger
    snapshot, release = ledger.snapshot, ledger.release
    if not release.has_network_topology:
        return
    if not release.soft_topology_is_hard:
        yield "network topology and subgroups before Volcano 1.14.3"
    elif snapshot.lacks_placement:
        yield "network topology and subgroups, which this snapshot does not hold"
    elif job.group.topologies and ledger.hypernodes.fault:
        yield f"a broken network topology ({ledger.hypernodes.fault})"
    elif (
        session.network.enforces
        and not snapshot.hypernodes
        and "HyperNode" not in snapshot.kinds_read
        and any(topology.mode == "hard" for topology in job.group.topologies)
    ):
        yield "a hard network topology, since no HyperNodes were read"
    elif {"gangpreempt", "gangreclaim"} & {*ledger.conf.actions} and _leaves_nominated(ledger, job):
        yield "the HyperNode that Volcano remembers from its evictions for this job"


def _leaves_nominated(ledger: Ledger, job: Job) -> bool:
    """Volcano would try all those nodes first, before it looks for the best HyperNode."""
    waiting = [task for task in job.tasks if not task.pod.node]
    nominated = [ledger.nodes.index.get(task.pod.nominated_node) for task in waiting]
    return None not in nominated and any(
        task.node not in (node, NO_NODE) for task, node in zip(waiting, nominated, strict=True)
    )
