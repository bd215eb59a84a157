"""What an evaluation says. Amounts are cores, bytes and whole units; report/ writes the JSON."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from msgspec import Struct

from engine.model.reasons import LimitStep, Reason

Verdict = Literal["finished", "evicted", "held", "starts", "preempts", "running", "waits"]
Amounts = Mapping[str, float]
Severity = Literal["error", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)  # the worst first
MAX_EXAMPLES = 10  # of the jobs or nodes that one finding names


class Finding(Struct, frozen=True, kw_only=True):
    code: str
    title: str  # a few words; the message has the detail
    message: str
    remedy: str = ""
    severity: Severity = "warning"
    jobs: tuple[str, ...] = ()
    queues: tuple[str, ...] = ()
    evidence: Mapping[str, Any] = {}  # plain JSON


class Live(Struct, frozen=True):
    """What the cluster decides as it is set now, where that differs from the policy's verdict."""

    verdict: Verdict
    reasons: tuple[Reason, ...] = ()


DoubtCause = Literal[
    "volcano-disagrees",
    "release",
    "not-read",
    "two-schedulers",
    "not-modelled",
    "guessed-pods",
    "race",
    "contested",
    "other-job",
]


class Doubt(Struct, frozen=True):
    """Something that can make the real verdict another than ours."""

    cause: DoubtCause
    subject: str = ""  # the feature, the release or the kind; or Volcano's own message
    job: str = ""  # the key of the job through which it acts
    name: str = ""  # that job's namespace, and the name that people know


class DeviceRange(Struct, frozen=True):
    """A number of devices that is not known exactly."""

    low: float
    high: float | None


class JobResult(Struct, gc=False):
    key: str  # the PodGroup's namespace/name
    uid: str
    name: str  # its owner's, where it has one
    owner_kind: str
    queue: str
    created: float
    priority: int
    min_member: int
    pods: int
    verdict: Verdict
    hidden: bool  # it has finished, and holds nothing
    admitted: bool
    user: str = ""
    phase: str = ""  # the PodGroup's, as read; empty for a job from a manifest
    placed: int = 0
    pipelined: int = 0
    evicted: int = 0
    evicted_for: tuple[str, ...] = ()  # the jobs that take its place, as people know them
    live: Live | None = None
    position: int | None = None  # among its queue's held and waiting jobs, from 1
    reasons: tuple[Reason, ...] = ()
    can_never_run: bool = False
    assumed_pods: bool = False
    not_modelled: tuple[str, ...] = ()
    accelerators: Mapping[str, float | None] = {}  # by kind; None is unknown
    accelerator_bounds: Mapping[str, DeviceRange] = {}  # for the unknown kinds
    models: Mapping[str, float] = {}  # the devices that its pods hold or are given, by model
    volcano_message: str = ""
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()

    @property
    def certain(self) -> bool:
        return not self.doubts

    @property
    def leading_verdict(self) -> Verdict:
        """What the cluster does as it is set, whatever policy would make of the job."""
        return (self.live or self).verdict


class QueueTotals(Struct, frozen=True):
    """The accounts of a queue and all queues below it."""

    allocated: Amounts
    request: Amounts
    inqueue: Amounts
    binding: bool  # whether the queue's limits hold for this sum, as with enableHierarchy


class QueueResult(Struct, frozen=True, kw_only=True):
    """A queue's accounts before the first action. Zeros and `pods` are left out of the accounts."""

    name: str
    parent: str
    state: str
    weight: int
    priority: int
    reclaimable: bool
    capability: Amounts  # as set, under the policy
    guarantee: Amounts
    allocated: Amounts
    request: Amounts
    inqueue: Amounts
    deserved: Amounts
    real_capability: Amounts  # a name that is absent has no limit
    # The limit in force: the real capability, or proportion's share where that holds pods back.
    limit: Amounts
    derivation: Mapping[str, tuple[LimitStep, ...]]  # of `limit`
    with_children: QueueTotals | None = None  # None for a queue without children


class Spared(Struct, frozen=True):
    """A job of lower priority than a victim, which keeps its pods."""

    job: str
    name: str  # its namespace, and the name that people know
    priority: int
    cause: Literal["other-node", "not-preemptable", "same-node"]


EvictingAction = Literal["preempt", "reclaim", "gangpreempt", "gangreclaim"]


class Eviction(Struct, frozen=True, kw_only=True):
    pod: str
    node: str
    job: str
    queue: str
    caused_by: str  # a job's key
    caused_by_name: str  # its namespace, and the name that people know
    action: EvictingAction
    plugins: tuple[str, ...]  # those of the deciding tier that allowed it
    breaks_gang: bool
    below_share: bool
    below_guarantee: bool
    assumed: bool = False  # from the second cycle, with pods that do not exist yet
    priority: int = 0  # of its job
    caused_by_priority: int = 0
    spared: Spared | None = None


class Decisions(Struct, frozen=True, kw_only=True):
    release: str  # the one that was modelled, such as "1.15"
    jobs: Mapping[str, JobResult]
    queues: Mapping[str, QueueResult]
    evictions: tuple[Eviction, ...]
    # The evictions of the cluster as it is set now; None if the policy changes nothing.
    live_evictions: tuple[Eviction, ...] | None = None
    placements: Mapping[str, str] = {}  # pod to node, for the pods placed or pipelined

    def name_of(self, key: str) -> str:
        """The job's namespace, and the name that people know."""
        job = self.jobs.get(key)
        return f"{key.partition('/')[0]}/{job.name}" if job else key
