"""A preview as a comment for a pull request.

Whatever comes from a cluster or a file stands in a code span or a code block. Only there does
GitHub or GitLab make no link, mention, reference, emoji or HTML of it.
"""

import re
from collections.abc import Iterator, Sequence
from textwrap import fill

from engine.report import Json
from engine.text import counted, printable
from queuewarden.offline.tables.previews import CHANGE_TITLES, job_name, problems, share_rows

# With these a comment stays below GitHub's limit of 65,536 characters.
_MAX_ROWS = 25
_MAX_CHARACTERS = 60_000


def preview_markdown(report: Json) -> str:
    parts, left = [], _MAX_CHARACTERS
    for part in _parts(report):
        if (left := left - len(part) - 2) < 0:
            parts.append("The rest is left out; `--output json` has it all.")
            break
        parts.append(part)
    return "\n\n".join(parts) + "\n"


def _parts(report: Json) -> Iterator[str]:
    yield f"### Queuewarden: {'this change does harm' if report['harms'] else 'no harm found'}"
    yield report["summary"]  # our own words and counts
    yield from _sentences("Problems", problems(report))
    yield from _sentences("Warnings", report["warnings"])
    for key, title in CHANGE_TITLES.items():
        if changes := report[key]:
            yield f"#### {title}"
            rows = [(job_name(c), c["queue"], c["before"], c["after"]) for c in changes]
            yield _table(("Job", "Queue", "Before", "After"), rows)
            if key in ("evicted", "stalls"):
                yield _block([f"{job_name(change)}: {change['summary']}" for change in changes])
    yield from _sentences("Evictions", [eviction["message"] for eviction in report["evictions"]])
    if shares := share_rows(report):
        yield "#### Queue shares"
        yield _table(("Queue", "What", "Before", "After"), shares)
    yield from _sentences("Findings", [finding["message"] for finding in report["findings"]])


def _sentences(title: str, sentences: Sequence[str]) -> Iterator[str]:
    if sentences:
        yield f"#### {title}"
        yield _block(sentences)


def _block(sentences: Sequence[str]) -> str:
    shown = [printable(sentence) for sentence in sentences[:_MAX_ROWS]]
    if len(sentences) > _MAX_ROWS:
        shown.append(f"and {len(sentences) - _MAX_ROWS:,} more")
    text = "\n".join(
        fill(line, 100, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
        for line in shown
    )
    fence = _fence(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _table(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [headers, ["---"] * len(headers), *(map(_span, row) for row in rows[:_MAX_ROWS])]
    table = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
    more = len(rows) - _MAX_ROWS
    return f"{table}\n\nAnd {counted(more, 'more row')}." if more > 0 else table


def _span(cell: str) -> str:
    # A bar ends a table's cell even in a code span, and parsers differ on a backslash before it.
    text = printable(cell).replace("|", "\\x7c") or "-"
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
