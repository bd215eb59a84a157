"""The names by which a job is found, beside its PodGroup's and its top owner's."""

from collections import Counter
from collections.abc import Iterator, Mapping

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


def alias_rows(
    usage: DeviceUsage, decisions: Decisions, sort_keys: Mapping[str, str]
) -> Iterator[Row]:
    for group in usage.snapshot.groups:
        key, pods = group.key, usage.pods_of(group)
        names = {pod.name for pod in pods}
        if group.owner and group.top_owner:
            names.add(group.owner.name)
        if names and key in sort_keys:
            ordered, stem = sorted(names), decisions.jobs[key].name.lower()
            # All that sort between these two begin as they do.
            has_stem = ordered[0].startswith(stem) and ordered[-1].startswith(stem)
            nodes = sorted({pod.node for pod in pods if pod.holds_room})
            yield {
                "key": key,
                "sort_key": sort_keys[key],
                "stem": stem if has_stem else "",
                "names": f" {group.namespace}/".join(["", *ordered]).lower() + " ",
                "nodes": f" {' '.join(nodes)} ",
                "report": {},
            }
