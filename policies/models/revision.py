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
    restores = models.PositiveBigIntegerField(null=True)  # the number of an earlier revision
    undoes = models.PositiveBigIntegerField(null=True)
    # Of the form that made it, which tells a second click on Save from another edit.
    form_digest = models.CharField(max_length=64, blank=True)

    class Meta:
        ordering = ["-number"]
        indexes = [models.Index(fields=["cluster", "-number"], name="revision_by_cluster")]

    def __str__(self) -> str:
        return f"Revision {self.number}"

    @property
    def summary(self) -> str:
        more = len(self.difference) - 1
        first = Truncator(self.difference[0]["message"]).chars(140)
        lead = f"{self.purpose}: " if self.purpose else ""
        return f"{lead}{first}" + (f" (and {more} more)" if more else "")

    @property
    def purpose(self) -> str:
        if self.restores:
            return f"Restore of revision {self.restores}"
        return f"Undo of revision {self.undoes}" if self.undoes else ""


class PolicyLock(models.Model):
    """One row, held during a change, so that revisions commit in the order of their numbers."""

    def __str__(self) -> str:
        return "Policy lock"
