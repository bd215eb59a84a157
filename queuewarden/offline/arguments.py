"""The commands' arguments."""

from argparse import ArgumentParser, Namespace

_CHANGE_OPTIONS = "--policy, --conf, --change, --drain, --add-nodes or --to-version"
_DESCRIPTIONS = {
    "evaluate": "Give every job's verdict and reason. A manifest beside a dump is a dry run.",
    "explain": "Give one job's full answer, with proved fixes.",
    "preview": "Show what a change of policy, conf, queues, nodes or release would do now.",
    "replay": "Run timed jobs on the cluster, with and without a change.",
    "dump": "Write what Queuewarden reads of a cluster to standard output, as JSON.",
}


def parse_arguments(argv: list[str]) -> Namespace:
    command = argv[0]
    parser = ArgumentParser(
        f"queuewarden {command}", description=_DESCRIPTIONS[command], allow_abbrev=False
    )
    tries = command in ("preview", "replay")
    if command == "dump":
        parser.add_argument(
            "--context", default="", help="a context of the kubeconfig (default: the current one)"
        )
        return parser.parse_args(argv[1:])
    if command == "explain":
        parser.add_argument(
            "job",
            metavar="JOB",
            help="[NAMESPACE/]NAME of the job, its PodGroup or one of its pods",
        )
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="*",
        help="Kubernetes objects as JSON or YAML; - is standard input",
    )
    parser.add_argument(
        "--context", help="read the live cluster of this kubeconfig context; files are added to it"
    )
    parser.add_argument(
        "--policy",
        metavar="FILE",
        action="append",
        default=[],
        help=f"the policy to {'try' if tries else 'decide under'}; may be repeated",
    )
    if command == "evaluate":
        parser.add_argument(
            "--fixes", action="store_true", help="search for fixes for every job that is stuck"
        )
    if command == "replay":
        parser.add_argument(
            "--jobs", metavar="CSV", required=True, help="the jobs to submit, each with its times"
        )
    if tries:
        _add_change_options(parser)
    if command == "preview":
        parser.add_argument(
            "--fail-on-harm",
            action="store_true",
            help="exit with 1 if the change harms jobs or queues, is misspelt or would be refused",
        )
    parser.add_argument(
        "--volcano-version",
        metavar="V",
        help="a release such as 1.16 (default: the scheduler's image tag in the files, else 1.15)",
    )
    outputs = ("table", "json", "markdown") if command == "preview" else ("table", "json")
    parser.add_argument("--output", "-o", choices=outputs, default="table")
    arguments = parser.parse_intermixed_args(argv[1:])
    if not arguments.files and arguments.context is None:
        parser.error("give the cluster, as a FILE or with --context")
    if command == "preview" and not has_change(arguments):
        parser.error(f"give the change to try, with {_CHANGE_OPTIONS}")
    return arguments


def _add_change_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--conf", metavar="FILE", help="the scheduler conf to try: bare, a ConfigMap or Helm values"
    )
    for option, value, text in (
        ("--change", "FILE", "Queues, Nodes, the scheduler's ConfigMap or the Helm chart's values"),
        ("--drain", "SELECTOR", "try it without the nodes that this label selector matches"),
        ("--add-nodes", "NODE=COUNT", "try it with so many more nodes like this one"),
        ("--current-policy", "FILE", "the policy to compare with, in place of none"),
    ):
        parser.add_argument(
            option, metavar=value, action="append", default=[], help=f"{text}; may be repeated"
        )
    parser.add_argument("--to-version", metavar="V", help="try it on this release, such as 1.16")


def has_change(arguments: Namespace) -> bool:
    names = ("policy", "conf", "change", "drain", "add_nodes", "to_version")
    return any(getattr(arguments, name) for name in names)
