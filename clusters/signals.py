"""Where the apps that write to a cluster, or answer its scheduler, join an evaluation.

Each is sent with the keywords `cluster`, `snapshot`, `policy`, `evaluation` and `observed_at`,
the moment at which the reading of the snapshot began.
"""

from django.dispatch import Signal

# Before the transaction. A receiver returns more of the engine's findings, or None.
finding = Signal()
# Inside the transaction that stores the result, after its rows. Keep it short.
storing = Signal()
# After the commit. A receiver's error is logged and stops nothing.
stored = Signal()
