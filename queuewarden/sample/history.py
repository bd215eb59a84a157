"""Two weeks of history for the demo. Jobs take free cards in the order in which they come."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from clusters.history import log
from clusters.history.models import JobLog, LoggedJob, Span
from clusters.history.sightings import Part, price_of
from clusters.history.spans import span_row
from clusters.history.usage import as_time
from clusters.models import UsageSample
from clusters.store.rows import Insert, Row
from clusters.store.snapshots import digest_of
from clusters.work.inputs import load_inputs
from engine.accelerators import Converter, DeviceUsage
from engine.model.policy import Policy
from engine.model.snapshot import Snapshot
from policies.models import Cluster

HOUR, DAY = 3600, 86_400
LENGTH = 14 * DAY
GPU, PRODUCT = "nvidia.com/gpu", "nvidia.com/gpu.product"
PRIORITIES = {"low": 10, "normal": 100, "urgent": 1000}


@dataclass(frozen=True)
class Team:
    queue: str
    users: tuple[str, ...]
    names: tuple[str, ...]
    model: str
    shapes: tuple[tuple[int, int], ...]  # pods, and the cards of each
    jobs_a_day: int
    median_hours: float


TEAMS = (
    Team("llm", ("ada", "bo"), ("sft", "eval", "dpo"), "H100", ((1, 8), (1, 4), (1, 2)), 13, 1.6),
    Team(
        "vision", ("chen", "dara"), ("detect", "segment"), "A100", ((2, 2), (1, 8), (1, 1)), 15, 1
    ),
    Team("speech", ("eli", "femi"), ("asr", "tts"), "L40S", ((3, 2), (1, 4), (1, 1)), 12, 1),
    Team("search", ("gus",), ("rank", "index"), "L40S", ((1, 1), (1, 2)), 9, 0.6),
    Team("research", ("hana", "ivo"), ("probe", "sweep"), "A100", ((1, 1), (2, 1)), 14, 0.9),
)


@dataclass
class _Card:
    free_at: float
    taken_at: float  # by a job of the sample, or else the end of the history


def make_up_history(cluster: Cluster) -> None:
    inputs = load_inputs(cluster.pk)
    assert inputs
    snapshot, end = inputs.snapshot(), inputs.observed_at.timestamp()
    start = end - LENGTH
    JobLog.objects.create(cluster=cluster, not_before=start)
    usage = DeviceUsage(snapshot, Converter(inputs.policy.accelerator_mappings))
    log.record(cluster, usage, inputs.policy, inputs.observed_at)
    JobLog.objects.filter(cluster=cluster).update(
        begins_at=start, first_seen_at=start, made_up_until=end
    )
    stored = Span.objects.filter(cluster=cluster)
    stored.filter(state=Span.State.ENTITLED).update(start=start)
    real = list(stored.filter(state=Span.State.USED, end=None))
    made = list(_jobs(snapshot, inputs.policy, real, start, end))
    jobs, spans = [job for job, _ in made], [span for _, some in made for span in some]
    Insert(LoggedJob, cluster, map(log.job_row, jobs)).write()
    Insert(Span, cluster, spans).write()
    Insert(UsageSample, cluster, _samples(snapshot, jobs, real, start)).write()


def _jobs(
    snapshot: Snapshot, policy: Policy, real: list[Span], start: float, end: float
) -> Iterator[tuple[LoggedJob, list[Row]]]:
    random = Random(1)  # noqa: S311
    cards, quotas = _pools(snapshot, real, start, end)
    for number, (submitted, team) in enumerate(_arrivals(random, start)):
        model = next(model for model in cards if team.model in model)
        (pods, each), seconds = random.choice(team.shapes), _duration(random, team)
        pools = [cards[model], *([quotas[team.queue]] if team.queue in quotas else [])]
        taken: list[_Card] = []
        for pool in pools:
            usable = (c for c in pool if max(c.free_at, submitted) + seconds + HOUR < c.taken_at)
            taken += sorted(usable, key=lambda card: card.free_at)[: pods * each]
        started = max([submitted, *(card.free_at for card in taken)]) + random.uniform(2, 9)
        priority = random.choices(list(PRIORITIES), (3, 12, 1))[0]
        lost = random.uniform(0.2, 0.9) * seconds * (priority == "low" and random.random() < 0.3)
        ended = started + lost + seconds
        patient = started - submitted < 6 * HOUR  # or its user gives up
        enough = len(taken) == pods * each * len(pools)
        if not enough or not patient or any(ended > c.taken_at for c in taken):
            continue
        for card in taken:
            card.free_at = ended
        name = f"{random.choice(team.names)}-{number:04d}"
        job = LoggedJob(
            ref=digest_of(name.encode()),
            uid=f"made-up-{number}",
            key=f"{team.queue}/{name}",
            name=name,
            queue=team.queue,
            namespace=team.queue,
            user=random.choice(team.users),
            priority=PRIORITIES[priority],
            priority_class=priority,
            shapes=[(pods, {"cpu": str(8 * each), "memory": f"{64 * each}Gi", GPU: str(each)})],
            devices={model: pods * each},
            model=model,
            submitted=submitted,
            admitted=started - 1,
            started=started,
            wait_seconds=started - submitted,
            evicted=[started + lost] if lost else [],
            last_started=started + lost,
            ended=ended,
        )
        yield job, _spans(job, policy, random, lost, seconds, end)


def _pools(
    snapshot: Snapshot, real: list[Span], start: float, end: float
) -> tuple[dict[str, list[_Card]], dict[str, list[_Card]]]:
    """The cards of each model, and those of each queue's capability."""
    cards: dict[str, list[_Card]] = defaultdict(list)
    for node in snapshot.nodes:
        count = 0 if node.cordoned else int(node.allocatable.get(GPU, 0))
        cards[node.labels.get(PRODUCT, "")] += [_Card(start, end) for _ in range(count)]
    # A queue's capability is a second pool, from which its jobs take as many.
    quotas = {
        queue.name: [_Card(start, end) for _ in range(int(limit))]
        for queue in snapshot.queues
        if (limit := queue.capability.get(GPU))
    }
    for span in real:
        for pool in (cards[span.model], quotas.get(span.queue, []) if span.kind == "GPU" else []):
            for card in [c for c in pool if c.taken_at == end][: int(span.devices)]:
                card.taken_at = span.start
    return cards, quotas


def _spans(
    job: LoggedJob, policy: Policy, random: Random, lost: float, seconds: float, end: float
) -> list[Row]:
    """`lost` are the seconds that it ran before an eviction."""
    assert job.started
    assert job.ended
    model, started, ended = job.model, job.started, job.ended
    part = Part("GPU", model, job.devices[model], price_of(policy.prices, "GPU", model))
    spans = [span_row(job, Span.State.USED, part, started + lost, ended)]
    if lost:
        wasted = lost * part.devices
        spans.append(span_row(job, Span.State.USED, part, started, started + lost, wasted))
    if random.random() < 0.02:  # Its owner was suspended for a while.
        reserved = Part("GPU", "", part.devices, None)
        spans.append(span_row(job, Span.State.IDLE, reserved, ended, min(end, ended + seconds)))
    return spans


def _arrivals(random: Random, start: float) -> list[tuple[float, Team]]:
    """Most come in the hours of a working day."""
    times = (
        (start + (day * DAY + random.gauss(14, 5) * HOUR - start % DAY) % LENGTH, team)
        for team in TEAMS
        for day in range(LENGTH // DAY)
        for _ in range(team.jobs_a_day)
    )
    return sorted(times, key=lambda pair: pair[0])


def _duration(random: Random, team: Team) -> float:
    """A few run for days, as some of the sample's own jobs do."""
    if random.random() < 0.04:
        return random.uniform(16, 90) * HOUR
    return min(12, team.median_hours * random.lognormvariate(0, 1)) * HOUR


def _samples(
    snapshot: Snapshot, jobs: list[LoggedJob], real: list[Span], start: float
) -> Iterator[Row]:
    limits = {queue.name: queue.capability.get(GPU) for queue in snapshot.queues}
    whole = {model for job in jobs for model in job.devices}
    for team in TEAMS:
        own = [job for job in jobs if job.queue == team.queue]
        runs = [(j.submitted, j.started or 0, j.ended or 0, j.devices[j.model]) for j in own]
        runs += (
            (span.start, span.start, start + LENGTH, span.devices)
            for span in real
            if span.queue == team.queue and span.model in whole
        )
        for at in range(int(start), int(start) + LENGTH, HOUR):
            there = [(began, cards) for came, began, ended, cards in runs if came <= at < ended]
            running = [cards for began, cards in there if began <= at]
            used, limit = sum(running), limits.get(team.queue)
            yield {
                "queue": team.queue,
                "at": as_time(at),
                "allocated": {GPU: used, "cpu": 8 * used, "memory": 64 * 2**30 * used},
                "inqueue": {},
                "limit": {GPU: float(limit)} if limit else {},
                "running": len(running),
                "waiting": len(there) - len(running),
            }
