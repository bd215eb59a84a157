"""The filters' kept answers agree with plain loops over the pods, after a whole cycle."""

import random
from collections import Counter

import pytest

from engine.accelerators.convert import Converter
from engine.accelerators.usage import DeviceUsage
from engine.model.pods import PodTerm, Spread
from engine.model.policy import Policy, queues_under
from engine.model.selectors import NodeTerm, Requirement, selects
from engine.model.snapshot import Node
from engine.volcano.conf import conf_of
from engine.volcano.cycle.jobs import NO_NODE
from engine.volcano.cycle.node_labels import NodeLabels
from engine.volcano.scheduler import CycleConfig, Scheduler
from tests.support.builders import NOW, Cluster, amounts

APPS, KEYS = "pqr", ("host", "zone")


def selector(rng):
    operator = rng.choice(["In", "In", "NotIn", "Exists"])
    values = () if operator == "Exists" else tuple(rng.sample(APPS, rng.randint(1, 2)))
    return (Requirement("app", operator, values),)


def random_session(seed):
    rng, cluster = random.Random(seed), Cluster(version="1.15.1")
    for name in "abcde":
        cluster.node(name, labels={"host": name} | rng.choice([{}, *({"zone": z} for z in "xyxy")]))
    for number in range(12):
        rule = rng.choice(["pod_terms", "topology_spread", "gates"])
        written = {
            "pod_terms": (PodTerm(selector(rng), rng.choice(KEYS), anti=rng.random() < 0.6),),
            "topology_spread": (Spread(selector(rng), rng.choice(KEYS), rng.randint(1, 2)),),
            "gates": (),
        }
        cluster.job(
            f"job{number}",
            amounts(gpu=1),
            size=rng.randint(1, 3),
            on=rng.choice("abcde") if number < 3 else None,
            shape={rule: written[rule]},
            pod={"labels": {"app": rng.choice(APPS)}},
        )
    snapshot = cluster.snapshot
    queues, conf = queues_under(snapshot.queues, Policy()), conf_of(snapshot.scheduler)
    scheduler = Scheduler(Policy(), DeviceUsage(snapshot, Converter(())), NOW.timestamp(), None)
    return scheduler.run(snapshot, CycleConfig(queues, conf, caps=False, consent=False))


def plainly_passes(pod, node, nodes, placed):
    def near(key, other):
        return key in node.labels and other.labels.get(key) == node.labels[key]

    for term in pod.shape.pod_terms:
        found = [n for p, n in placed if selects(term.selector, p.labels)]
        beside = any(near(term.topology_key, other) for other in found)
        first = selects(term.selector, pod.labels) and term.topology_key in node.labels
        first &= not any(term.topology_key in other.labels for other in found)
        if beside if term.anti else not (beside or first):
            return False
    for spread in pod.shape.topology_spread:
        key = spread.topology_key
        counts = Counter(n.labels.get(key) for p, n in placed if selects(spread.selector, p.labels))
        least = min((counts[n.labels[key]] for n in nodes if key in n.labels), default=0)
        skew = counts[node.labels.get(key)] + selects(spread.selector, pod.labels) - least
        if key not in node.labels or skew > spread.max_skew:
            return False
    repelling = [(t, p, n) for p, n in placed for t in p.shape.pod_terms if t.anti]
    listed = {other.name for _, holder, other in repelling if holder.node}
    return not any(
        other.name in listed and selects(t.selector, pod.labels) and near(t.topology_key, other)
        for t, _, other in repelling
    )


@pytest.mark.parametrize("seed", range(60))
def test_inter_pod_rules(seed):
    session = random_session(seed)
    nodes = session.ledger.nodes.nodes
    tasks = [task for job in session.ledger.jobs for task in job.tasks]
    placed = [(task.pod, nodes[task.node]) for task in tasks if task.node != NO_NODE]
    for task in tasks:
        needs = session.filter.needs(task.pod)
        kept = [session.filter.passes(needs, index) for index in range(len(nodes))]
        assert kept == [plainly_passes(task.pod, node, nodes, placed) for node in nodes]


@pytest.mark.parametrize("operator", ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Odd"])
@pytest.mark.parametrize("values", [(), ("2",), ("1", "a", "absent")])
def test_node_selectors(operator, values):
    nodes = [Node("a"), *(Node(value, labels={"k": value}) for value in ("1", "2", "3", "x", ""))]
    for term in (
        NodeTerm((Requirement("k", operator, values),)),
        NodeTerm(fields=(Requirement("metadata.name", operator, values),)),
        NodeTerm(fields=(Requirement("k", operator, values),)),
        NodeTerm(),
    ):
        plainly = [term.matches(node.name, node.labels) for node in nodes]
        assert NodeLabels(nodes).matching(term).tolist() == plainly
