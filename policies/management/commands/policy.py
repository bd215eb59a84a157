"""`queuewarden policy export` and `queuewarden policy import`."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from manifests import InputError
from manifests.errors import printable
from manifests.policy_file import MAX_POLICY_BYTES, parse_policy
from policies.difference import changed_lines
from policies.documents import export_policy
from policies.edits import replace_policy
from policies.models import Cluster
from policies.observed import observed_queues


class Command(BaseCommand):
    help = "Export or import a cluster's policy as YAML."
    requires_system_checks = []  # They load every page, which takes longer than the work.

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        export = actions.add_parser("export", help="print the cluster's policy")
        export.add_argument("cluster")
        load = actions.add_parser(
            "import", help="make a file the cluster's whole policy, as one revision"
        )
        load.add_argument("cluster")
        load.add_argument("file", help="YAML or JSON; - for standard input")
        load.add_argument("--dry-run", action="store_true", help="only show what would change")
        load.add_argument("--note", default="", help="why; it is kept with the revision")

    def handle(self, *_: str, action: str, **options: Any) -> None:
        cluster = _cluster(options["cluster"])
        if action == "export":
            self.stdout.write(export_policy(cluster), ending="")
        else:
            self._import(cluster, options["file"], options["note"], dry_run=options["dry_run"])

    def _import(self, cluster: Cluster, path: str, note: str, *, dry_run: bool) -> None:
        source = "standard input" if path == "-" else path
        try:
            policy = parse_policy(source, _read(path))
            note = note or printable(f"Import {Path(source).name}")[:200]
            change = replace_policy(
                cluster, policy, author="command line", note=note, dry_run=dry_run
            )
        except OSError as error:
            raise _bad_input(f"{source}: {error.strerror}") from None
        except InputError as error:
            raise _bad_input(str(error)) from None
        except ValidationError as error:
            raise _bad_input(f"{source}: {' '.join(error.messages)}") from None
        for entry in change.difference:
            for line in (entry["message"], *(f"  {line}" for line in changed_lines(entry))):
                self.stdout.write(printable(line))
        # A misspelt name makes a new queue, which is valid but hardly meant.
        if observed := observed_queues(cluster):
            for name in sorted(policy.queues.keys() - observed.keys()):
                self.stdout.write(f"Queue {name} is not in the cluster. It exists only in policy.")
        if change.revision:
            self.stdout.write(f"Saved as revision {change.revision.number}.")
        elif change.difference:
            self.stdout.write("Nothing was saved, as this is a dry run.")
        else:
            self.stdout.write("The policy already says this, so there is no new revision.")


def _cluster(name: str) -> Cluster:
    clusters = {cluster.name: cluster for cluster in Cluster.objects.all()}
    if name not in clusters:
        known = f"There are: {', '.join(clusters)}" if clusters else "Add one with `cluster add`"
        raise _bad_input(f"There is no cluster {name!r}. {known}.")
    return clusters[name]


def _read(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read(MAX_POLICY_BYTES + 1)
    with Path(path).open("rb") as file:
        return file.read(MAX_POLICY_BYTES + 1)


def _bad_input(message: str) -> CommandError:
    return CommandError(printable(message), returncode=2)
