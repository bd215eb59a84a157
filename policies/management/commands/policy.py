"""`queuewarden policy export` and `queuewarden policy import`."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError

from engine.text import printable
from manifests import InputError
from manifests.policy_file import MAX_POLICY_BYTES, parse_policy_file
from policies.changes import Change, ClashError
from policies.difference import changed_lines
from policies.documents import export_policy
from policies.edits import replace_policy
from policies.models import Cluster
from policies.previews import HarmError, save_unless_harmful
from policies.warnings import warnings_of


class Command(BaseCommand):
    help = "Export or import a cluster's policy as YAML."
    requires_system_checks = []  # They load every page, which takes longer than the work.

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        export = actions.add_parser("export", help="print the cluster's policy")
        export.add_argument("cluster")
        load = actions.add_parser(
            "import", help="apply the edits in an export, or make another file the whole policy"
        )
        load.add_argument("cluster")
        load.add_argument("file", help="YAML or JSON; - for standard input")
        load.add_argument("--dry-run", action="store_true", help="only show what would change")
        load.add_argument(
            "--confirm", action="store_true", help="in apply mode, save even what harms jobs"
        )
        load.add_argument("--note", default="", help="why; it is kept with the revision")

    def handle(self, *_: str, action: str, **options: Any) -> None:
        cluster = _cluster(options["cluster"])
        if action == "export":
            self.stdout.write(export_policy(cluster), ending="")
        else:
            self._import(cluster, options["file"], options)

    def _import(self, cluster: Cluster, path: str, options: dict[str, Any]) -> None:
        source = "standard input" if path == "-" else path
        note = options["note"] or printable(f"Import {Path(source).name}")[:200]
        try:
            policy, revision = parse_policy_file(source, _read(path))

            def write(dry_run: bool) -> Change:
                return replace_policy(
                    cluster,
                    policy,
                    exported_at=revision,
                    author="command line",
                    note=note,
                    dry_run=dry_run or options["dry_run"],
                )

            confirmed = options["confirm"] or options["dry_run"]
            change = save_unless_harmful(write, None, confirmed=confirmed)
        except OSError as error:
            raise _bad_input(f"{source}: {error.strerror}") from None
        except InputError as error:
            raise _bad_input(str(error)) from None
        except ValidationError as error:
            raise _bad_input(f"{source}: {' '.join(error.messages)}") from None
        except ClashError as error:
            remedy = "Nothing was saved. Export the policy again, and repeat your edit."
            raise CommandError(printable(f"{source}: {error} {remedy}")) from None
        except HarmError as error:
            self._print(_harms(error.preview) if error.preview else ())
            raise CommandError(f"{error} Add --confirm to save it all the same.") from None
        self._report(change)

    def _print(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.stdout.write(printable(line))

    def _report(self, change: Change) -> None:
        for entry in change.difference:
            self._print([entry["message"], *(f"  {line}" for line in changed_lines(entry))])
        self._print(f"Warning: {warning}" for warning in warnings_of(change))
        if change.revision:
            self.stdout.write(f"Saved as revision {change.revision.number}.")
        elif change.difference:
            self.stdout.write("Nothing was saved, as this is a dry run.")
        elif change.remarks:
            self.stdout.write(
                "There is no new revision. To make the file the whole policy, take out its "
                "`revision` line."
            )
        else:
            self.stdout.write("The policy already says this, so there is no new revision.")


def _harms(preview: dict[str, Any]) -> Iterator[str]:
    for label, jobs in (("Evicted", preview["evicted"]), ("Stalls", preview["stalls"])):
        for job in jobs:
            yield f"{label}: {job['job'].partition('/')[0]}/{job['name']}. {job['summary']}"
    yield from (each["message"] for each in (*preview["cuts"], *preview["refusals"]))
    yield from (*preview["errors"], *preview["warnings"])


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
