"""Every job's verdict under a policy, beside what the cluster decides as it is set now."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from engine.accelerators.convert import Converter
from engine.accelerators.jobs import JobDevices
from engine.accelerators.usage import DeviceUsage
from engine.model.pods import Pod
from engine.model.policy import Policy, queues_under
from engine.model.reach import Placement
from engine.model.reasons import NeverFits
from engine.model.reasons.topology import NoHyperNodeFits
from engine.model.results import Decisions, Doubt, Eviction, JobResult, Live
from engine.model.snapshot import PodGroup, Snapshot
from engine.simulation.cycles import RUNNING, Answer, Cycles
from engine.volcano.conf import conf_of, parse_conf
from engine.volcano.cycle.jobs import NO_NODE, Job, Status
from engine.volcano.doubts import add_doubts
from engine.volcano.explain.slices import marking_slices
from engine.volcano.explain.victims import with_priorities
from engine.volcano.extender import enforcement, reach_of
from engine.volcano.queues import queue_results
from engine.volcano.scheduler import CycleConfig, Scheduler
from engine.volcano.unmodelled import Unmodelled

_ENDED = (Status.SUCCEEDED, Status.FAILED)


def decide(
    snapshot: Snapshot,
    policy: Policy,
    now: datetime,
    *,
    explain: Collection[str] | None = None,
    live: bool = True,
    usage: DeviceUsage | None = None,
    in_full: bool = False,
) -> Decisions:
    """`explain` limits reasons and accelerator totals to those jobs, which saves time.

    `in_full` spends it again: no list is shortened, and each of them is followed over time.
    """
    return decide_with_cycles(
        snapshot, policy, now, explain=explain, live=live, usage=usage, in_full=in_full
    )[0]


def decide_with_cycles(
    snapshot: Snapshot,
    policy: Policy,
    now: datetime,
    *,
    explain: Collection[str] | None = None,
    live: bool = True,
    usage: DeviceUsage | None = None,
    in_full: bool = False,
) -> tuple[Decisions, Cycles]:
    """Also the cycles under the policy, for a caller that runs them on."""
    usage = usage or DeviceUsage(snapshot, Converter(policy.accelerator_mappings))
    scheduler = Scheduler(policy, usage, now.timestamp(), explain)
    if in_full:
        scheduler.most_holders, scheduler.follows = len(snapshot.groups), True
    config = config_under(snapshot, policy)
    cycles = Cycles(scheduler, snapshot, config)
    as_set = config_as_set(snapshot, config, has_guests=cycles.consent_matters)
    in_cluster = Cycles(scheduler, snapshot, as_set) if live and as_set != config else None

    session = cycles.session
    jobs = _job_results(scheduler, cycles)
    if in_cluster:
        _add_live(jobs, in_cluster, other_conf=as_set.conf != config.conf)
    nodes = session.ledger.nodes.nodes
    decisions = Decisions(
        release=session.ledger.release.name,
        jobs=jobs,
        queues=queue_results(session),
        evictions=_evictions(cycles),
        live_evictions=_evictions(in_cluster) if in_cluster else None,
        placements={
            task.pod.key: nodes[task.node].name
            for task in session.ledger.moved
            if task.status is Status.BINDING or task.status is Status.PIPELINED
        },
    )
    if in_cluster:
        in_cluster.close()
    return decisions, cycles


def _evictions(cycles: Cycles) -> tuple[Eviction, ...]:
    return with_priorities(cycles.session.ledger, cycles.evictions)


def _add_live(jobs: dict[str, JobResult], in_cluster: Cycles, *, other_conf: bool) -> None:
    ledger = in_cluster.session.ledger
    for group in ledger.snapshot.groups:
        answer, result = in_cluster.answer(group, key := group.key), jobs[key]
        if answer.verdict != result.verdict:
            result.live = Live(answer.verdict, marking_slices(answer.reasons, result))
    # `certain` speaks for both verdicts.
    unmodelled = Unmodelled(in_cluster.session, in_cluster.evictions)
    for job in ledger.jobs_as_read:
        answer, result = in_cluster.answers[job.key], jobs[job.key]
        if result.live or (other_conf and (answer is not RUNNING or unmodelled.touches_running)):
            phrases = unmodelled.of(answer.assumed or job, answer.verdict, answer.reasons)
            more = (Doubt("not-modelled", phrase) for phrase in phrases)
            result.doubts = tuple(dict.fromkeys((*result.doubts, *more)))
    _doubt_contested(in_cluster, jobs)


def config_under(snapshot: Snapshot, policy: Policy) -> CycleConfig:
    by_model = any(override.model_caps for override in policy.queues.values())
    return CycleConfig(
        queues_under(snapshot.queues, policy),
        parse_conf(policy.conf_text(snapshot), snapshot.scheduler.version),
        caps=by_model or any(override.accelerator_caps for override in policy.queues.values()),
        consent=True,
        placement=Placement() if by_model else None,
    )


def config_as_set(
    snapshot: Snapshot, under_policy: CycleConfig, *, has_guests: bool
) -> CycleConfig:
    conf = conf_of(snapshot.scheduler)
    enforced = enforcement(conf, works=snapshot.scheduler.extender_works)
    return CycleConfig(
        queues_under(snapshot.queues, Policy()),
        conf,
        caps=under_policy.caps and enforced.caps,
        consent=enforced.consent or not has_guests,
        placement=under_policy.placement and reach_of(snapshot.scheduler).placement,
    )


def _job_results(scheduler: Scheduler, cycles: Cycles) -> dict[str, JobResult]:
    ledger = cycles.session.ledger
    snapshot = ledger.snapshot
    devices = JobDevices(scheduler.usage)
    unmodelled = Unmodelled(cycles.session, cycles.evictions)
    results: dict[str, JobResult] = {}
    stuck: list[Job] = []

    def add(key: str, job: Job | PodGroup, pods: list[Pod], answer: Answer) -> None:
        group = job.group if isinstance(job, Job) else job
        end, verdict = answer.ending, answer.verdict
        hidden, admitted = verdict == "finished" and not answer.reasons, end.phase != "Pending"
        # By position, which takes half the time of keywords.
        result = results[key] = JobResult(
            key,
            group.uid,
            group.known_name,
            group.known_kind,
            group.queue,
            group.created,
            job.priority if isinstance(job, Job) else ledger.priority_of(group),
            group.min_member,
            len(pods),
            verdict,
            hidden,
            admitted,
            group.user,
            "" if group.from_manifest else group.phase or "Pending",
        )
        result.volcano_message, result.notes = group.message, group.notes
        if scheduler.explains(key):
            result.accelerators, result.accelerator_bounds = devices.total(group, pods)
        if (answer is not RUNNING or unmodelled.touches_running) and isinstance(job, Job):
            result.not_modelled = unmodelled.of(answer.assumed or job, verdict, answer.reasons)
        if answer is not RUNNING:
            result.placed, result.pipelined, result.evicted = end.placed, end.pipelined, end.evicted
            reasons = unmodelled.only_certain(answer.reasons, result.not_modelled)
            result.reasons = marking_slices(reasons, result)
            result.can_never_run = _can_never_run(result)
            result.assumed_pods = answer.assumed is not None
            if isinstance(job, Job) and result.accelerators:
                placed = [
                    (task.pod, ledger.nodes.nodes[task.node].name)
                    for task in (answer.assumed or job).tasks
                    if task.node != NO_NODE and task.status not in _ENDED
                ]
                result.models = devices.models(placed)
            result.notes += answer.notes
            result.volcano_message = group.message or min(
                [pod.message for pod in pods if pod.message] or [""]
            )

    for job in ledger.jobs_as_read:
        answer = cycles.answers[job.key]
        add(job.key, job, [task.pod for task in job.tasks], answer)
        if answer.verdict in ("held", "waits"):
            stuck.append(job)
    if len(results) < len(snapshot.groups):
        strays = defaultdict(list)
        for pod in ledger.strays:
            strays[f"{pod.namespace}/{pod.group}"].append(pod)
        for group in snapshot.groups:
            if (key := group.key) not in results:
                add(key, group, strays[key], cycles.answer(group, key))
    add_doubts(cycles.session, results, cycles.evictions)
    unmodelled.name_on_victims(results)
    _doubt_contested(cycles, results)
    _doubt_passed_over(cycles, results)
    for eviction in cycles.evictions:
        victim = results[eviction.job]
        if not eviction.assumed and eviction.caused_by_name not in victim.evicted_for:
            victim.evicted_for += (eviction.caused_by_name,)
    _number_waiting(sorted(stuck, key=cycles.session.tiers.job_rank), results)
    return {key: results[key] for key in sorted(results)}


def _can_never_run(result: JobResult) -> bool:
    for reason in result.reasons:
        if isinstance(reason, NeverFits):
            return True
        if isinstance(reason, NoHyperNodeFits) and reason.is_for_good and not result.not_modelled:
            return True
    return False


def _doubt_contested(cycles: Cycles, results: dict[str, JobResult]) -> None:
    for key, rival in cycles.rivals.items():
        result = results[key]
        job, name = (rival.job, rival.name) if rival else ("", "")
        if not any(doubt.cause == "contested" for doubt in result.doubts):
            result.doubts += (Doubt("contested", job=job, name=name),)


def _doubt_passed_over(cycles: Cycles, results: dict[str, JobResult]) -> None:
    for key in cycles.passed_over:
        subject = "the random order in which this release's preempt takes queues"
        results[key].doubts += (Doubt("not-modelled", subject),)


def _number_waiting(in_order: list[Job], results: dict[str, JobResult]) -> None:
    lengths: defaultdict[str, int] = defaultdict(int)
    for job in in_order:
        lengths[job.queue.name] += 1
        results[job.key].position = lengths[job.queue.name]
