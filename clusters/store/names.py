"""The names by which a job is found, beside its PodGroup's and its top owner's."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct

from clusters.store.rows import Row
from engine.accelerators import DeviceUsage
from engine.model.results import Decisions


def name_of(key: str, decisions: Decisions) -> str:
    """Without its namespace; empty if there is no such job."""
    job = decisions.jobs.get(key)
    return job.name if job else ""


def url_names(decisions: Decisions) -> dict[str, str]:
    """By key: the name that people know, or the PodGroup's where that would lead to another job."""
    known = {key: f"{key.partition('/')[0]}/{job.name}" for key, job in decisions.jobs.items()}
    namesakes = Counter(known.values())
    return {
        key: (name if namesakes[name] == 1 and name not in known else key).partition("/")[2]
        for key, name in known.items()
    }


class AliasDraft(Struct, array_like=True, gc=False):
    key: str
    sort_key: str
    job_name: str
    owner_name: str  # of one below the top owner
    pods: list[tuple[str, str, bool]]  # name, node, and whether it holds room there

    def row(self) -> Row:
        names = sorted({self.owner_name, *(name for name, _, _ in self.pods)} - {""})
        nodes = sorted({node for _, node, holds_room in self.pods if holds_room})
        namespace, stem = self.key.partition("/")[0], self.job_name.lower()
        # All that sort between these two begin as they do.
        has_stem = names[0].startswith(stem) and names[-1].startswith(stem)
        return {
            "key": self.key,
            "sort_key": self.sort_key,
            "stem": stem if has_stem else "",
            "names": f" {namespace}/".join(["", *names]).lower() + " ",
            "nodes": f" {' '.join(nodes)} ",
            "report": {},
        }


def alias_drafts(
    usage: DeviceUsage, decisions: Decisions, sort_keys: Mapping[str, str]
) -> Iterator[AliasDraft]:
    for group in usage.snapshot.groups:
        key = group.key
        pods = [(pod.name, pod.node, pod.holds_room) for pod in usage.pods_of(group)]
        owner_name = group.owner.name if group.owner and group.top_owner else ""
        if (pods or owner_name) and key in sort_keys:
            yield AliasDraft(key, sort_keys[key], decisions.jobs[key].name, owner_name, pods)
