"""What admins edit. Rows change only inside `policies.changes.changing`."""

from policies.models.accelerators import AcceleratorMapping, CatalogueEntry, SharingFlag
from policies.models.cluster import Cluster
from policies.models.queues import (
    AcceleratorCap,
    ObservedQueue,
    QueueOwner,
    QueuePolicy,
    QueueResource,
)
from policies.models.revision import PolicyLock, Revision

__all__ = [
    "AcceleratorCap",
    "AcceleratorMapping",
    "CatalogueEntry",
    "Cluster",
    "ObservedQueue",
    "PolicyLock",
    "QueueOwner",
    "QueuePolicy",
    "QueueResource",
    "Revision",
    "SharingFlag",
]
