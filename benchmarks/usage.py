"""Usage over a year of 2,000 jobs a day, beside the same on the demo's two weeks."""

import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.clusters import ROOT
from benchmarks.measuring import Row
from benchmarks.pages import ADD_DEMO, Site, compared

DAY, DAYS, JOBS_A_DAY, USERS, QUEUES = 86_400, 365, 2000, 150, 12
MODELS = ("H100", "A100", "L40S")
ROLL_UP = """
from clusters.history.rollups import roll_up
from policies.models import Cluster
while not roll_up(Cluster.objects.get().pk):
    pass
"""
ADD_YEAR = "from benchmarks.usage import add_year; add_year()"


def add_year() -> None:
    from django.db import transaction

    from clusters.history.log import job_row
    from clusters.history.models import JobLog, LoggedJob, Span
    from clusters.history.sightings import Part
    from clusters.history.spans import span_row
    from clusters.store.rows import Insert

    log, random = JobLog.objects.get(), Random(1)
    start = log.seen_at - DAYS * DAY
    JobLog.objects.update(not_before=start, begins_at=start, first_seen_at=start)
    job = LoggedJob()
    for day in range(DAYS):
        jobs: list[dict[str, Any]] = []
        spans = []
        for number in range(JOBS_A_DAY):
            user = random.randrange(USERS)
            job.ref, job.user, job.model = f"{day}-{number}", f"user{user}", random.choice(MODELS)
            job.queue, job.namespace = f"queue{user % QUEUES}", f"team{user % (3 * QUEUES)}"
            job.started = start + (day + number / JOBS_A_DAY) * DAY
            job.wait_seconds = round(random.lognormvariate(4.5, 2.2))
            job.submitted = job.started - job.wait_seconds
            job.ended = min(log.seen_at, job.started + random.lognormvariate(7.5, 1.8))
            part = Part("GPU", job.model, 2 ** random.randrange(4), 2.5)
            jobs.append(job_row(job))
            spans.append(span_row(job, Span.State.USED, part, job.started, job.ended))
        with transaction.atomic():
            Insert(LoggedJob, log.cluster, jobs).write()
            Insert(Span, log.cluster, spans).write()


def rows() -> Iterator[Row]:
    now = datetime.now(UTC)
    periods = {
        "a year": f"from={now - timedelta(days=364, hours=7):%Y-%m-%dT%H:%M}",
        "30 days": "",
    }
    with tempfile.TemporaryDirectory() as folder:
        demo, year = (Site(Path(folder, name), ADD_DEMO) for name in ("demo", "year"))
        year.stack.python(f"import sys; sys.path.insert(0, {str(ROOT)!r}); {ADD_YEAR}")
        try:
            for site in (demo, year):
                site.stack.python(ROLL_UP)
                site.start()
            for place, prefix in (("route", "/api/v1"), ("page", "")):
                for period, query in periods.items():
                    for by in ("queue", "user"):
                        route = f"{prefix}/clusters/demo/usage/?by={by}&{query}"
                        yield compared(f"The usage {place}: {period}, by {by}", route, year, demo)
        finally:
            demo.stack.close()
            year.stack.close()
