"""How this package reaches the ones above it. Every signal's sender is `Cluster`."""

from django.dispatch import Signal

# Inside the transaction of a change, so that a receiver's record of work to do commits with it.
# Arguments: cluster_ids, revision (its number).
policy_changing = Signal()

# After that transaction has committed, with the same arguments.
policy_saved = Signal()

# After a new cluster has been committed. Arguments: cluster.
cluster_added = Signal()

# Before the admin saves a cluster, outside any transaction, since reading a dump takes long.
# Arguments: cluster (unsaved), files (pairs of name and bytes; empty without a new dump). The
# receiver may pin the context, refuses with ValidationError, and returns None or a function that
# is called in the transaction that saves the cluster.
cluster_submitted = Signal()

# Outside any transaction. Arguments: cluster, user, before and after (engine policies). The one
# receiver returns `engine.preview.preview_json`, None if the cluster has not been read yet, or
# PENDING while a worker has it. Asking again does not start the work again.
preview_asked = Signal()
PENDING = "pending"

# Arguments: cluster, namespace, workload. The receiver returns the names of the queues in which
# a workload of that name has jobs.
workload_queues_asked = Signal()
