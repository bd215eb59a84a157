"""Queues' accounts and limits as rows."""

from collections.abc import Iterator, Mapping

from engine.report import Json
from engine.text import bare, humanise
from queuewarden.offline.tables.terminal import Terminal


def show_queues(out: Terminal, queues: Mapping[str, Json]) -> None:
    rows = [row for name, queue in queues.items() for row in _queue_rows(name, queue)]
    if rows:
        out.heading("Queues")
        out.table(("Queue", "Resource", "Used", "Reserved", "Requested", "Limit in force"), rows)


def _queue_rows(name: str, queue: Json) -> Iterator[tuple[str, ...]]:
    totals, limits = queue["with_children"], queue["limit"]
    if totals and (totals["binding"] or name != "root"):
        name = f"{name} (with children)"
    else:
        totals = queue
    accounts = [totals[account] for account in ("allocated", "inqueue", "request")]
    for index, resource in enumerate(sorted(set().union(*accounts))):
        amounts = [_amount(resource, account.get(resource, 0)) for account in accounts]
        limit = _limit(limits, resource)
        if resource in limits and not totals.get("binding", True):
            limit += ", for its own jobs only"
        yield "" if index else name, resource, *amounts, limit


def _amount(resource: str, amount: float) -> str:
    """For a row that already names the resource."""
    return (humanise if resource == "cpu" else bare)(resource, amount) if amount else "0"


def _limit(amounts: Mapping[str, float], resource: str) -> str:
    return _amount(resource, amounts[resource]) if resource in amounts else "-"


def share_changes(queue: Json) -> Iterator[tuple[str, str, str, str]]:
    for account, title in (("deserved", "deserved share"), ("real_capability", "real capability")):
        before, after = ((queue[side] or {}).get(account, {}) for side in ("before", "after"))
        for resource in sorted(before.keys() | after.keys()):
            old, new = _limit(before, resource), _limit(after, resource)
            if old != new:
                yield queue["name"], f"{title} of {resource}", old, new
