"""The current answer for each job."""

from typing import Self

from django.db import models

from clusters.models.results import ResultRow


class JobQuerySet(models.QuerySet["Job"]):
    def matching(
        self,
        *,
        search: str = "",
        queue: str = "",
        namespace: str = "",
        verdict: str = "",
        reason: str = "",
        finished: bool = False,
    ) -> Self:
        """Hidden jobs are left out unless `finished`, or that verdict, asks for them."""
        wanted = {
            "search__contains": search.strip().lower(),
            "queue": queue,
            "namespace": namespace,
            "verdict": verdict,
            "reason_codes__contains": reason and f" {reason} ",
        }
        jobs = self.filter(**{lookup: value for lookup, value in wanted.items() if value})
        if reason:
            jobs = jobs.filter(reason__gt="")  # Most jobs run, and this index leaves them out.
        return jobs if finished or verdict == "finished" else jobs.filter(hidden=False)

    def longest_waiting(self) -> Self:
        return self.filter(waiting_since__isnull=False).order_by("waiting_since", "key")

    def waiting_order(self, queue: str) -> Self:
        return self.filter(queue=queue, position__isnull=False).order_by("position")


class Job(ResultRow):
    """`key` is the PodGroup's namespace/name."""

    uid = models.TextField(blank=True)
    name = models.TextField()  # the one that people know
    namespace = models.TextField()
    queue = models.TextField()
    hidden = models.BooleanField()
    # The leading verdict and its reasons: those of `live` where the report has it.
    verdict = models.CharField(max_length=8)
    reason = models.TextField(blank=True)  # the first code
    reason_codes = models.TextField(blank=True)  # all of them, with a space on each side
    policy_verdict = models.CharField(max_length=8)
    position = models.IntegerField(null=True)
    waiting_since = models.DateTimeField(null=True)  # None unless it is held or waits
    search = models.TextField()  # its names in lower case
    sort_key = models.TextField()  # what needs attention first, then the oldest; unique
    # Syncs since we said that it would start; None if we did not, or it has.
    syncs_since_prediction = models.SmallIntegerField(null=True)
    prediction_missed = models.BooleanField(default=False)  # "predicted to start, but has not"

    objects = JobQuerySet.as_manager()

    class Meta(ResultRow.Meta):
        ordering = ["sort_key"]
        indexes = [
            # The further columns let a search pass over a job without reading its report.
            models.Index(
                fields=["cluster", "sort_key", "hidden", "search"],
                name="job_by_attention",
            ),
            models.Index(
                fields=["cluster", "sort_key", "hidden", "reason_codes", "search"],
                condition=models.Q(reason__gt=""),
                name="job_by_reason",
            ),
            models.Index(
                fields=[
                    "cluster",
                    "verdict",
                    "sort_key",
                    "hidden",
                    "queue",
                    "namespace",
                    "reason_codes",
                    "search",
                ],
                name="job_by_verdict",
            ),
            models.Index(fields=["cluster", "queue", "sort_key"], name="job_by_queue"),
            models.Index(fields=["cluster", "namespace", "sort_key"], name="job_by_namespace"),
            models.Index(
                fields=["cluster", "queue", "position"],
                condition=models.Q(position__isnull=False),
                name="job_by_position",
            ),
            models.Index(
                fields=["cluster", "waiting_since", "key"],
                condition=models.Q(waiting_since__isnull=False),
                name="job_by_wait",
            ),
            models.Index(
                fields=["cluster", "sort_key"],
                condition=models.Q(prediction_missed=True),
                name="job_by_missed_prediction",
            ),
        ]
