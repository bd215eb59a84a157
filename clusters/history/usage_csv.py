"""A usage report for a spreadsheet."""

import csv
import io

from clusters.history.usage import Usage, UsageRow
from manifests.files.jobs_csv import as_text

_AMOUNTS = [f for f in UsageRow.__struct_fields__ if f not in ("name", "device_hours_by_kind")]


def usage_csv(usage: Usage) -> str:
    """Each row says of what period it is, and how much of that was not seen."""
    kinds = list(usage.total.device_hours_by_kind) if usage.total else []
    period = [f"{time:%Y-%m-%dT%H:%M:%SZ}" for time in (usage.start, usage.end)]
    notes = [*period, round(usage.gap_seconds / 3600, 4), str(bool(usage.made_up_until)).lower()]
    output = io.StringIO()
    writer = csv.writer(output)
    by_kind = (as_text(f"{kind}_hours") for kind in kinds)
    writer.writerow([usage.by, *_AMOUNTS, *by_kind, "from", "to", "gap_hours", "made_up"])
    for row in usage.results:
        amounts = (getattr(row, name) for name in _AMOUNTS)
        hours = (row.device_hours_by_kind.get(kind, 0) for kind in kinds)
        writer.writerow([as_text(row.name), *amounts, *hours, *notes])
    if usage.gaps and not usage.results:  # With no row at all, a gap would pass for zero.
        writer.writerow([*[""] * (1 + len(_AMOUNTS) + len(kinds)), *notes])
    return output.getvalue()
