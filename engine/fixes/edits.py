"""The steps that a fix is made of. `cost` ranks how much a step asks of people."""

from collections.abc import Iterable
from fractions import Fraction
from typing import ClassVar, Literal

from msgspec import Struct, structs

from engine.volcano.webhook import Limit

LimitOrCap = Limit | Literal["accelerator_caps", "model_caps"]

_NOT_IDENTITY = ("value", "start", "too_little", "step", "ample")


class Edit(Struct, frozen=True, kw_only=True):
    COST: ClassVar[float]

    @property
    def cost(self) -> float:
        return self.COST

    @property
    def target(self) -> tuple[str, ...]:
        """What the edit changes. A plan has one edit for each target."""
        fields = structs.asdict(self).items()
        return (type(self).__name__, *(str(v) for k, v in fields if k not in _NOT_IDENTITY))


class Amount(Edit, frozen=True, kw_only=True):
    """Moves a number from `start` to `value`. A move to `too_little` is known not to be enough."""

    start: Fraction
    value: Fraction
    too_little: Fraction
    step: Fraction = Fraction(1)  # the finest difference that is worth telling apart
    ample: Fraction = Fraction(0)  # enough for the jobs ahead too, which take new room first


class SetLimit(Amount, frozen=True, kw_only=True):
    queue: str
    field: LimitOrCap
    resource: str

    @property
    def cost(self) -> float:
        if self.value < self.start:
            return 3  # It takes from another queue.
        return {"deserved": 1.5, "guarantee": 2.5}.get(self.field, 1)


class SetWeight(Amount, frozen=True, kw_only=True):
    COST = 2
    queue: str


class SetQueuePriority(Edit, frozen=True, kw_only=True):
    COST = 3
    queue: str
    value: int


class MakeReclaimable(Edit, frozen=True, kw_only=True):
    COST = 3
    queue: str


class OpenQueue(Edit, frozen=True, kw_only=True):
    COST = 2
    queue: str


class CreateQueue(Edit, frozen=True, kw_only=True):
    COST = 3
    queue: str


class AllowNodeGroup(Edit, frozen=True, kw_only=True):
    queue: str
    group: str
    source: str  # the queue whose affinity counts now: this one, or an ancestor
    taken: bool  # another queue's affinity names it

    @property
    def cost(self) -> float:
        return 3.5 if self.taken else 2  # A group is mostly set apart on purpose.


class SetQuota(Amount, frozen=True, kw_only=True):
    COST = 1
    namespace: str
    quota: str
    resource: str


class ShareGpus(Edit, frozen=True, kw_only=True):
    COST = 2
    namespace: str
    workload: str


class Uncordon(Edit, frozen=True, kw_only=True):
    COST = 4
    node: str


class LabelNode(Edit, frozen=True, kw_only=True):
    """Adds a node to the pool that a nodeSelector names."""

    COST = 4
    node: str
    value: tuple[tuple[str, str], ...]


class DeleteJob(Edit, frozen=True, kw_only=True):
    job: str
    abandoned: bool  # its owner has finished or is gone, so nobody loses anything
    deadlocked: bool = False  # so its running pods may go

    @property
    def cost(self) -> float:
        return 0.1 if self.abandoned else 2


class ClearNode(Edit, frozen=True, kw_only=True):
    node: str
    value: tuple[str, ...]  # the pods to move

    @property
    def cost(self) -> float:
        return 0.25 * len(self.value)


class SurgeAtOnce(Edit, frozen=True, kw_only=True):
    """Lets a Deployment's rollout create all new pods together."""

    COST = 1
    job: str


class Upgrade(Edit, frozen=True, kw_only=True):
    COST = 10
    value: str  # the image tag


class SetMinimum(Amount, frozen=True, kw_only=True):
    COST = 6
    job: str


class TrimReservation(Edit, frozen=True, kw_only=True):
    """Lowers `minResources` to what the job's pods ask for."""

    COST = 1.5
    job: str


class SetPriorityClass(Edit, frozen=True, kw_only=True):
    COST = 4
    job: str
    value: str


class MoveJob(Edit, frozen=True, kw_only=True):
    COST = 2
    job: str
    value: str  # the queue


class SetTopology(Edit, frozen=True, kw_only=True):
    job: str
    value: int | Literal["soft"] | None  # a number is the highest tier; None drops the topology

    @property
    def cost(self) -> float:
        return 3 if isinstance(self.value, int) else 4 if self.value else 5


class BreakGangs(Edit, frozen=True, kw_only=True):
    """Sets allowWholeBundle."""

    COST = 4
    action: str


class SetOvercommit(Amount, frozen=True, kw_only=True):
    @property
    def cost(self) -> float:
        return 3 + 8 * max(0.0, float(self.value - self.start) - 0.5)  # It admits for all queues.


class SetAction(Edit, frozen=True, kw_only=True):
    action: str
    value: bool

    @property
    def cost(self) -> float:
        return 4 if self.value else 5


class SetFlag(Edit, frozen=True, kw_only=True):
    plugin: str
    flag: str
    value: bool

    @property
    def cost(self) -> float:
        return 8 if self.plugin == "pdb" or self.flag == "enableHierarchy" else 4


class SetArgument(Edit, frozen=True, kw_only=True):
    COST = 4
    plugin: str
    argument: str
    value: bool


class DropPlugin(Edit, frozen=True, kw_only=True):
    COST = 4
    plugin: str


class Pack(Edit, frozen=True, kw_only=True):
    """Makes binpack outweigh the scores that spread pods."""

    COST = 4
    resource: str


class MendActions(Edit, frozen=True, kw_only=True):
    """Corrects the names of actions for which Volcano refuses the conf."""

    COST = 1


class MendTypo(Edit, frozen=True, kw_only=True):
    """Makes Volcano read a plugin, flag or argument that the admin wrote and it ignores."""

    COST = 0.5
    plugin: str
    key: str
    in_arguments: bool
    value: str  # the name that was meant


Edits = tuple[Edit, ...]
Move = list[Edit]  # one way past an obstacle


def extended(plan: Edits, edits: Iterable[Edit]) -> Edits:
    by_target = {edit.target: edit for edit in (*plan, *edits)}
    return tuple(edit for _, edit in sorted(by_target.items()))


def total_cost(plan: Edits) -> float:
    return sum(edit.cost for edit in plan)


def plan_key(plan: Edits) -> tuple[object, ...]:
    """Equal for two plans that make the same changes."""
    return tuple((edit.target, getattr(edit, "value", None)) for edit in plan)
