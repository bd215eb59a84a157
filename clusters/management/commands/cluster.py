"""`queuewarden cluster add` and `queuewarden cluster extender-url`."""

from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from clusters.extender.secrets import rotate_url
from clusters.work.inputs import load_snapshot
from clusters.work.registry import add_cluster
from engine.text import printable
from manifests import open_paths
from policies.models import Cluster


class Command(BaseCommand):
    help = "Register a cluster, or give its scheduler a way in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser("add", help="register a cluster")
        add.add_argument("name")
        source = add.add_mutually_exclusive_group()
        source.add_argument(
            "--context",
            default="",
            help="a context of the kubeconfig (default: its current one, or the pod's own account)",
        )
        source.add_argument(
            "--dump",
            nargs="+",
            action="extend",
            metavar="FILE",
            help="what kubectl get wrote as YAML or JSON; - for standard input",
        )
        url = actions.add_parser(
            "extender-url", help="rotate the cluster's extender secret, and print the URL with it"
        )
        url.add_argument("name")

    def handle(self, *_: str, action: str, name: str, **options: Any) -> None:
        if action == "add":
            self._add(name, options["context"], options["dump"])
        else:
            self._extender_url(name)

    def _add(self, name: str, context: str, paths: list[str] | None) -> None:
        try:
            cluster = add_cluster(name, context=context, dump=open_paths(paths) if paths else None)
        except ValidationError as error:
            messages = (
                f"{field}: {problem}" if field == "name" else problem
                for field, problems in error.message_dict.items()
                for problem in problems
            )
            raise CommandError(" ".join(messages), returncode=2) from None
        source = f"context {cluster.context}" if cluster.context else cluster.get_source_display()
        self.stdout.write(
            f"Added cluster {name} from {source[0].lower()}{source[1:]}. "
            "A worker takes it from here: `queuewarden serve` runs one."
        )
        if paths and (snapshot := load_snapshot(cluster)):
            for finding in snapshot.findings:
                self.stderr.write(printable(f"{finding.severity}: {finding.message}"), str)

    def _extender_url(self, name: str) -> None:
        cluster = Cluster.objects.filter(name=name).first()
        if cluster is None:
            raise CommandError(f"There is no cluster named {name!r}.", returncode=2)
        self.stdout.write(rotate_url(cluster))
