"""Why these victims: both priorities, and a job of lower priority that keeps its pods."""

from collections.abc import Sequence

from msgspec import structs

from engine.model.results import Eviction, Spared
from engine.volcano.cycle.jobs import ON_NODE, Job
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.cycle.vectors import PODS, devices_first


def with_priorities(ledger: Ledger, evictions: Sequence[Eviction]) -> tuple[Eviction, ...]:
    if not evictions:
        return ()
    jobs = {job.key: job for job in ledger.jobs}
    bystanders = _Bystanders(ledger, {eviction.job for eviction in evictions})
    return tuple(
        structs.replace(
            eviction,
            priority=jobs[eviction.job].priority,
            caused_by_priority=jobs[eviction.caused_by].priority,
            spared=bystanders.below(jobs[eviction.job], jobs[eviction.caused_by], eviction.node)
            if eviction.action == "preempt" and ledger.explains(jobs[eviction.job])
            else None,
        )
        for eviction in evictions
    )


class _Bystanders:
    def __init__(self, ledger: Ledger, victims: set[str]) -> None:
        self._ledger, self._victims = ledger, victims
        self._lowest: dict[tuple[str, int], Job | None] = {}

    def below(self, victim: Job, preemptor: Job, node: str) -> Spared | None:
        request = preemptor.tasks[-1].demand if preemptor.tasks else preemptor.minimum
        dims = devices_first(dim for dim, _ in request.asked) if request else []
        job = self._lowest_holder(victim.queue.name, dims[0] if dims else PODS)
        if job is None or job.priority >= victim.priority:
            return None
        pods = [task.pod for task in job.tasks if task.status in ON_NODE]
        name = job.group.known_key
        if not any(pod.preemptable for pod in pods):
            return Spared(job.key, name, job.priority, "not-preemptable")
        beside = any(pod.node == node for pod in pods)
        return Spared(job.key, name, job.priority, "same-node" if beside else "other-node")

    def _lowest_holder(self, queue: str, dim: int) -> Job | None:
        if (queue, dim) not in self._lowest:
            ledger = self._ledger
            held = ledger.opening_allocated[:, dim]
            jobs = (ledger.jobs[index] for index in ledger.members[queue] if held[index])
            self._lowest[queue, dim] = min(
                (job for job in jobs if job.key not in self._victims),
                key=lambda job: job.priority,
                default=None,
            )
        return self._lowest[queue, dim]
