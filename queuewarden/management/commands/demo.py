from importlib.resources import files

from django.db import transaction

from clusters.registry import add_cluster
from manifests.policy_file import parse_policy
from policies.edits import replace_policy
from policies.models import Cluster
from queuewarden.management.commands import serve

NAME = "demo"
SAMPLE = files("queuewarden") / "sample"


class Command(serve.Command):
    help = f"Like serve, with a bundled sample cluster named {NAME}."

    def prepare(self) -> None:
        super().prepare()
        # What the user changed in an earlier run stays.
        if not Cluster.objects.filter(name=NAME).exists():
            add_sample_cluster()


@transaction.atomic
def add_sample_cluster() -> None:
    dump, policy = (
        (name, (SAMPLE / name).read_bytes()) for name in ("cluster.yaml", "policy.yaml")
    )
    cluster = add_cluster(NAME, dump=[dump], author=NAME)
    replace_policy(cluster, parse_policy(*policy), author=NAME, note="The sample's policy")
