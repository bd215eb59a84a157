"""Whether the queues' amounts make an older release crash or refuse all jobs, waiting or not."""

from collections.abc import Mapping

from engine.model.reasons import Reason
from engine.model.snapshot import Queue, Snapshot
from engine.volcano.conf import Conf
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.plugins import open_plugins
from engine.volcano.plugins.capacity import Capacity


def stoppage(snapshot: Snapshot, queues: Mapping[str, Queue], conf: Conf) -> Reason | None:
    release = conf.release
    may_crash = release.crashes_on_shares and any(queue.guarantee for queue in queues.values())
    if not (may_crash or (conf.hierarchical and release.tree_stops_on_excess)):
        return None
    ledger = Ledger(snapshot, queues, conf, 0.0, lambda _: False)
    plugins = open_plugins(ledger, ("proportion", "capacity")).values()
    return ledger.crash or next((p.fault for p in plugins if isinstance(p, Capacity)), None)
