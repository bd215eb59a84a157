"""The tables of the current result, other than its jobs.

`report` is the engine's JSON, and the other columns repeat what lists filter or sort by. Each
table's default order is by one column that is unique in a cluster, so it can be paged by keyset.
"""

from django.db import models

from policies.models import Cluster


class ResultRow(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField()
    digest = models.CharField(max_length=32)  # of the other columns: an equal row is not rewritten
    report = models.JSONField()

    class Meta:
        abstract = True
        ordering = ["key"]
        constraints = [models.UniqueConstraint(fields=["cluster", "key"], name="one_%(class)s")]

    def __str__(self) -> str:
        return self.key


class QueueAccount(ResultRow):
    """`key` is the queue's name."""

    parent = models.TextField(blank=True)
    verdicts = models.JSONField(default=dict)  # its jobs by leading verdict, hidden ones apart
    waiting = models.IntegerField(default=0)  # how many of them are held or wait
    devices = models.JSONField(default=dict)  # its part of the inventory, by kind
    sample_digest = models.CharField(max_length=32, blank=True)
    sampled_at = models.DateTimeField(null=True)


class PredictedEviction(ResultRow):
    """`key` is the pod's namespace/name."""

    pod_uid = models.TextField(blank=True)
    job = models.TextField()
    queue = models.TextField()
    caused_by = models.TextField()
    under_policy = models.BooleanField()
    live = models.BooleanField()  # it happens in the cluster as that is set now

    class Meta(ResultRow.Meta):
        indexes = [
            models.Index(fields=["cluster", "job"], name="predicted_by_job"),
            models.Index(fields=["cluster", "caused_by"], name="predicted_by_cause"),
        ]


class Finding(ResultRow):
    """`key` only gives the order: errors, warnings, then the rest."""

    code = models.TextField()
    severity = models.CharField(max_length=8)


class NodeDevices(ResultRow):
    """A node that has accelerators. `key` is its name."""


class NodeSharing(ResultRow):
    """What a node's holders let guests use. `key` is the node's name."""


class RayWorkload(ResultRow):
    """`key` is namespace/name/kind."""
