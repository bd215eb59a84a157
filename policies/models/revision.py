from django.db import models
from django.utils.text import Truncator

from policies.models.cluster import Cluster

MAX_NOTE_LENGTH = 500


class Revision(models.Model):
    """One change, and the whole policy after it. Numbers rise across all clusters."""

    number = models.BigAutoField(primary_key=True)
    # None for the mappings that hold for all clusters.
    cluster = models.ForeignKey(Cluster, models.CASCADE, null=True, related_name="revisions")
    created = models.DateTimeField("time", auto_now_add=True)
    # Text, so that the record outlives the user.
    author = models.CharField(max_length=150)
    note = models.CharField(max_length=MAX_NOTE_LENGTH, blank=True)
    document = models.JSONField()  # as a policy file
    settings = models.JSONField(default=dict)  # the cluster's own fields
    difference = models.JSONField()  # of {subject, field, before, after, message}

    class Meta:
        ordering = ["-number"]
        indexes = [models.Index(fields=["cluster", "-number"], name="revision_by_cluster")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    @property
    def summary(self) -> str:
        more = len(self.difference) - 1
        return Truncator(self.difference[0]["message"]).chars(100) + (
            f" (and {more} more)" if more else ""
        )


class PolicyLock(models.Model):
    """One row, held during a change, so that revisions commit in the order of their numbers."""

    def __str__(self) -> str:
        return "Policy lock"
