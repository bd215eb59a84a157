"""A real worker and beat, while the parts around them fail."""

import sqlite3
from contextlib import closing

import psycopg
import yaml

from tests.support import kube_objects, scenario
from tests.support.process import wait_for

ADD = """
from clusters.work.registry import add_cluster
add_cluster("stuck", context="stuck", sync_interval_seconds=3600)
add_cluster("good", context="test", sync_interval_seconds=1)
"""
DELIVER_AGAIN = """
from clusters.work import tasks
for _ in range(20):
    tasks.sync.delay(Cluster.objects.get(name="stuck").pk)
    tasks.dispatch.delay()
"""


def ask(stack, query):
    if url := stack.env.get("DATABASE_URL"):
        database = psycopg.connect(url)
    else:
        database = sqlite3.connect(stack.home / "queuewarden.sqlite3", timeout=60)
    with closing(database):
        row = database.execute(query).fetchone()
    return row and row[0]


def observed_at(stack, name):
    cluster = f"(SELECT id FROM policies_cluster WHERE name = '{name}')"
    return ask(stack, f"SELECT observed_at FROM clusters_clusterstate WHERE cluster_id = {cluster}")


def next_sync(stack, name):
    last = observed_at(stack, name)
    wait_for(lambda: observed_at(stack, name) != last, f"a sync of {name}")


def test_a_hanging_cluster_a_killed_worker_and_tasks_that_pile_up(stack, kube, proxy):
    kube_objects.load(kube, scenario.over_capability())
    config = yaml.safe_load(kube.write_kubeconfig(stack.kubeconfig).read_text())
    config["clusters"].append({"name": "stuck", "cluster": {"server": proxy.url}})
    config["contexts"].append({"name": "stuck", "context": {"cluster": "stuck", "user": "test"}})
    stack.kubeconfig.write_text(yaml.safe_dump(config))
    pod_lists = []
    proxy.fault = lambda path: (
        "/pods?limit=500" in path and (pod_lists.append(path) or proxy.hang())
    )
    stack.start("worker", "beat")
    stack.python(ADD)

    wait_for(lambda: pod_lists, "the middle of a sync")
    next_sync(stack, "good")
    next_sync(stack, "good")
    assert (observed_at(stack, "stuck"), len(pod_lists)) == (None, 1)

    stack.worker.kill()
    proxy.released.set()
    stack.python(f"from policies.models import Cluster\n{DELIVER_AGAIN}")
    stack.worker.start()

    wait_for(lambda: observed_at(stack, "stuck"), "the lease to expire and the sync to resume")
    next_sync(stack, "good")
    assert len(pod_lists) == 2
    assert ask(stack, "SELECT count(*) FROM clusters_verdictchange") == 4  # Two jobs in each.
    assert "Traceback" not in stack.worker.output()


def test_redis_and_postgresql_are_restarted(postgresql_stack, postgresql, redis, kube):
    stack = postgresql_stack
    kube_objects.load(kube, scenario.over_capability())
    kube.write_kubeconfig(stack.kubeconfig)
    stack.start("worker", "beat")
    stack.run("cluster", "add", "prod")

    def save_capability(gpus):
        policy = stack.folder / "policy.yaml"
        policy.write_text(f"queues: {{research: {{capability: {{{scenario.GPU}: {gpus}}}}}}}")
        stack.run("policy", "import", "prod", policy)

    def wait_for_verdict(verdict):
        query = "SELECT policy_verdict FROM clusters_job WHERE name = 'train'"
        return wait_for(lambda: ask(stack, query) == verdict, f"the verdict {verdict}")

    wait_for_verdict("held")

    redis.kill()
    save_capability(8)
    assert ask(stack, "SELECT policy_serial - evaluated_serial FROM clusters_clusterstate") == 1
    redis.start()
    wait_for_verdict("starts")

    postgresql.stop()
    try:
        log = len(stack.worker.output())
        wait_for(lambda: "database" in stack.worker.output()[log:], "the worker to miss it")
    finally:
        postgresql.start()
    save_capability(7)
    wait_for_verdict("held")
    next_sync(stack, "prod")


def test_a_worker_keeps_its_connections_and_replaces_those_that_were_cut(postgresql_stack):
    stack = postgresql_stack.start("worker", "beat")
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid != pg_backend_pid()"
    reused = f"SELECT count(*) {others} AND query_start > backend_start + interval '3 s'"
    wait_for(lambda: ask(stack, reused), "a connection that serves several tasks")

    assert ask(stack, f"SELECT count(pg_terminate_backend(pid, 10000)) {others}")

    wait_for(lambda: ask(stack, reused), "new connections")
    # Only a dispatch that was under way has noticed.
    assert stack.worker.output().count("The database cannot be used") <= 1
    assert "Traceback" not in stack.worker.output()
