import random
from collections import Counter

import msgspec
import pytest
from msgspec import structs

from engine.accelerators.convert import Converter
from engine.accelerators.usage import DeviceUsage
from engine.model.policy import Policy, queues_under
from engine.model.requests import pod_request
from engine.model.selectors import tolerated
from engine.report import job_json
from engine.simulation.verdicts import decide
from engine.volcano.conf import conf_of
from engine.volcano.cycle.jobs import Status
from engine.volcano.cycle.victim_search import VictimSearch
from engine.volcano.scheduler import CycleConfig, Scheduler
from tests.support.builders import NOW
from tests.support.random_clusters import random_cluster

SEEDS = range(120)
each_seed = pytest.mark.parametrize("seed", SEEDS)


def run(snapshot, actions=None):
    conf = conf_of(snapshot.scheduler)
    if actions is not None:
        conf = structs.replace(conf, actions=actions)
    rules = CycleConfig(queues_under(snapshot.queues, Policy()), conf, caps=False, consent=False)
    return Scheduler(Policy(), DeviceUsage(snapshot, Converter(())), NOW.timestamp(), None).run(
        snapshot, rules
    )


def pending_tasks(session):
    return [task for job in session.ledger.jobs for task in job.schedulable_tasks()]


def test_the_clusters_reach_every_verdict_that_needs_a_decision():
    verdicts = Counter(v for seed in SEEDS for v in random_cluster(seed).verdicts().values())
    assert min(verdicts[v] for v in ("evicted", "held", "starts", "preempts", "waits")) >= 20


@each_seed
def test_order_of_objects_changes_nothing_and_the_snapshot_stays(seed):
    snapshot, rng = random_cluster(seed).snapshot, random.Random(seed)
    before = repr(snapshot)
    shuffled = {
        field: tuple(rng.sample(objects, len(objects)))
        for field in ("nodes", "pods", "groups", "queues", "priority_classes")
        if (objects := getattr(snapshot, field))
    }
    one = decide(snapshot, Policy(), NOW)
    other = decide(structs.replace(snapshot, **shuffled), Policy(), NOW)
    assert msgspec.to_builtins(one) == msgspec.to_builtins(other)
    assert repr(snapshot) == before


@each_seed
def test_every_job_that_is_stuck_says_why(seed):
    for job in random_cluster(seed).decide().jobs.values():
        report = job_json(job)
        assert bool(report["reasons"]) >= (job.verdict in ("held", "waits"))
        for reason in report["reasons"]:
            assert reason.get("short", 1) > 0, reason["message"]


@each_seed
def test_no_placement_overfills_a_node(seed):
    cluster = random_cluster(seed)
    decisions = cluster.decide()
    evicted = {eviction.pod for eviction in decisions.evictions}
    for node in cluster.snapshot.nodes:
        used = Counter()
        for pod in cluster.snapshot.pods:
            stays = pod.node == node.name and not pod.deleting and pod.key not in evicted
            if stays or decisions.placements.get(pod.key) == node.name:
                used.update(pod_request(pod.shape))
        assert all(amount <= node.allocatable.get(name, 0) for name, amount in used.items())


@each_seed
def test_a_discarded_gang_leaves_no_trace(seed):
    """The books after a cycle are the opening books plus the changes that were kept."""
    snapshot = random_cluster(seed).snapshot
    after, fresh = run(snapshot), run(snapshot, actions=())
    for job, twin in zip(after.ledger.jobs, fresh.ledger.jobs, strict=True):
        for task, copy in zip(job.tasks, twin.tasks, strict=True):
            if task.status is Status.EVICTED:
                fresh.ledger.evict(copy, after.ledger.victims[task])
            elif task.status is not copy.status:
                fresh.ledger.place(copy, task.node, task.status)

    def books(session):
        ledger = session.ledger
        accounts = [
            account.allocated
            for plugin in session.tiers.limiters
            for account in plugin.accounts.values()
        ]
        counts = [(job.ready, job.pipelined, job.pending) for job in ledger.jobs]
        room = ledger.nodes.idle, ledger.nodes.future, ledger.nodes.future_matrix.T.tolist()
        return room, ledger.allocated.tolist(), accounts, counts

    assert books(after) == books(fresh)


def plainly_feasible(session, task):
    ledger, wanted = session.ledger, task.pod.shape
    for index, node in enumerate(ledger.nodes.nodes):
        yield (
            not node.cordoned
            and all(node.labels.get(key) == value for key, value in wanted.node_selector.items())
            and all(tolerated(t, wanted.tolerations) for t in node.taints if t.effect[0] == "N")
            and not set(wanted.host_ports) & set(ledger.nodes.ports[index])
            and all(amount <= ledger.nodes.future[index][d] for d, amount in task.demand.items)
        )


@each_seed
def test_node_filter_agrees_with_a_plain_loop(seed):
    session = run(random_cluster(seed).snapshot)
    for task in pending_tasks(session):
        feasible = session.search.feasible(session.filter.needs(task.pod))
        assert feasible.tolist() == list(plainly_feasible(session, task))


def plain_candidates(session, preemptor, scope, node):
    job = preemptor.job
    in_scope = {
        "job": lambda other: other is job,
        "queue": lambda other: other is not job and other.queue is job.queue,
        "other-queues": lambda other: other.queue is not job.queue and other.queue.reclaimable,
    }[scope]
    tasks = [task for other in session.ledger.jobs if in_scope(other) for task in other.tasks]
    running = [t for t in tasks if t.node == node and t.status is Status.RUNNING]
    return sorted((t for t in running if t.pod.preemptable), key=lambda task: task.pod.key)


@each_seed
def test_victim_index_agrees_with_a_plain_loop(seed):
    session = run(random_cluster(seed).snapshot)
    for task in {task.job: task for task in pending_tasks(session)}.values():
        eligible = session.filter.needs(task.pod).eligible
        for scope in ("job", "queue", "other-queues"):
            search = VictimSearch(session.victim_index, session.tiers, task, scope, eligible)
            promising = search.promising_nodes()
            for node in eligible.nonzero()[0].tolist():
                candidates = plain_candidates(session, task, scope, node)
                victims, _ = session.tiers.victims(search.action, task, candidates)
                assert search.candidates(node) == candidates
                assert node in promising or not search.would_fit(node, victims)


@each_seed
def test_scores_of_many_nodes_are_those_of_each(seed):
    snapshot = random_cluster(seed).snapshot
    version = ("1.12", "1.15", "1.16")[seed % 3]
    scheduler = structs.replace(snapshot.scheduler, version=version)
    session = run(structs.replace(snapshot, scheduler=scheduler))
    offered = session.ledger.nodes.allocatable_matrix
    for demand in set(session.ledger.demands.of.values()):
        large = (offered >= demand.dense).all(axis=1)
        for nodes in (large.nonzero()[0], (large | ~large).nonzero()[0]):
            for plugin in session.tiers.scorers:
                singly = [plugin.score(demand, node) for node in nodes.tolist()]
                assert plugin.scores(demand, nodes).tolist() == singly
