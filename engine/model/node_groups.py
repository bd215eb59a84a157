"""Which groups of nodes a queue may use, under the nodegroup plugin."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

GROUP_LABEL = "volcano.sh/nodegroup-name"
# Where each list stands in a Queue's `spec.affinity`.
_PLACES = {
    "required": ("nodeGroupAffinity", "requiredDuringSchedulingIgnoredDuringExecution"),
    "preferred": ("nodeGroupAffinity", "preferredDuringSchedulingIgnoredDuringExecution"),
    "forbidden": ("nodeGroupAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"),
    "avoided": ("nodeGroupAntiAffinity", "preferredDuringSchedulingIgnoredDuringExecution"),
}


class NodeGroups(Struct, frozen=True):
    """A Queue's `spec.affinity`. The values are those of the nodes' label."""

    required: tuple[str, ...] = ()  # nodeGroupAffinity, required
    preferred: tuple[str, ...] = ()  # nodeGroupAffinity, preferred
    forbidden: tuple[str, ...] = ()  # nodeGroupAntiAffinity, required
    avoided: tuple[str, ...] = ()  # nodeGroupAntiAffinity, preferred

    @property
    def is_empty(self) -> bool:
        return not (self.required or self.preferred or self.forbidden or self.avoided)

    @property
    def allowed(self) -> frozenset[str]:
        """A group must be named to be used. Volcano allows an avoided one, even if forbidden."""
        wanted = frozenset(self.required + self.preferred)
        return wanted.difference(self.forbidden).union(self.avoided)


def affinity_patch(lists: Iterable[str], result: NodeGroups | None) -> dict[str, Any] | None:
    """The merge patch that gives these lists their values in `result`.

    No empty map stays behind: even an empty affinity keeps a queue from inheriting its parent's.
    """
    if result is None:
        return None
    in_use = {rule for key, (rule, _) in _PLACES.items() if getattr(result, key)}
    patch: dict[str, Any] = {}
    for key in lists:
        rule, strength = _PLACES[key]
        if rule in in_use:
            patch.setdefault(rule, {})[strength] = list(getattr(result, key)) or None
        else:
            patch[rule] = None
    return patch
