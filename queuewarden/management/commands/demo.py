import re
from datetime import datetime, timedelta
from importlib.resources import files

from django.db import transaction
from django.utils import timezone

from clusters.work.registry import add_cluster
from manifests.policy_file import parse_policy
from policies.edits import replace_policy
from policies.models import Cluster
from queuewarden.management.commands import serve
from queuewarden.sample.history import make_up_history

NAME = "demo"
SAMPLE = files("queuewarden.sample")
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")


class Command(serve.Command):
    help = f"Like serve, with a bundled sample cluster named {NAME} and made-up history."

    def prepare(self) -> None:
        super().prepare()
        # What the user changed in an earlier run stays.
        if not Cluster.objects.filter(name=NAME).exists():
            add_sample_cluster()


@transaction.atomic
def add_sample_cluster() -> None:
    dump = _as_of_today((SAMPLE / "cluster.yaml").read_text(encoding="utf-8"))
    cluster = add_cluster(NAME, dump=[("cluster.yaml", dump.encode())], author=NAME)
    policy = parse_policy("policy.yaml", (SAMPLE / "policy.yaml").read_bytes())
    replace_policy(cluster, policy, author=NAME, note="The sample's policy")
    make_up_history(cluster)


def _as_of_today(dump: str) -> str:
    """Move all times alike, so that jobs have waited for hours and not since the release."""
    newest = datetime.fromisoformat(max(TIMESTAMP.findall(dump)))
    shift = timezone.now() - timedelta(minutes=20) - newest
    return TIMESTAMP.sub(
        lambda m: f"{datetime.fromisoformat(m[0]) + shift:%Y-%m-%dT%H:%M:%SZ}", dump
    )
