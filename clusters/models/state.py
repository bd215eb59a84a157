"""How far the work on a cluster has come: its snapshot, its result and who is busy with it."""

from django.db import models
from django.utils import timezone

from engine.text import duration
from policies.models import Cluster, Revision

# Lists cost the API server memory and time, so it gets this many times as long to rest.
REST_FACTOR = 4
# Data is stale once this many syncs, and at least this many seconds, have been missed.
STALE_INTERVALS = 3
STALE_SECONDS = 60


class ClusterState(models.Model):
    """One small row for each cluster, from the moment that it is added."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="state")

    next_sync_at = models.DateTimeField(default=timezone.now)
    next_prune_at = models.DateTimeField(default=timezone.now)
    attempted_at = models.DateTimeField(null=True)  # the start of the last sync, good or failed
    sync_seconds = models.FloatField(default=0)
    rests = models.BooleanField(default=True)  # after a sync that failed, or that keeps listing
    sync_error = models.TextField(blank=True)
    failing_since = models.DateTimeField(null=True)

    # The inputs, as they stand. The serial rises with each change to policy or to the settings.
    snapshot_at = models.DateTimeField(null=True)
    snapshot_digest = models.CharField(max_length=32, blank=True)
    policy_serial = models.BigIntegerField(default=0)

    # The inputs of the stored result.
    observed_at = models.DateTimeField(null=True)  # None until there is a result
    evaluated_digest = models.CharField(max_length=32, blank=True)
    evaluated_serial = models.BigIntegerField(default=0)
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")

    evaluated_at = models.DateTimeField(null=True)
    cycle_seconds = models.FloatField(default=0)
    evaluation_error = models.TextField(blank=True)

    volcano_version = models.TextField(blank=True)  # as detected or set
    release = models.CharField(max_length=16, blank=True)  # the one that was modelled
    scheduler_conf = models.TextField(blank=True)  # empty where the built-in one was assumed
    conf_source = models.TextField(blank=True)  # its ConfigMap's namespace/name
    scheduler_names = models.JSONField(default=list)
    assumptions = models.JSONField(default=list)  # sentences

    counts = models.JSONField(default=dict)  # clusters.store.counts.Counts
    inventory = models.JSONField(default=dict)  # the totals
    predictions_made = models.BigIntegerField(default=0)  # those whose outcome is known
    predictions_true = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"State of {self.cluster}"

    @property
    def age_seconds(self) -> float | None:
        """Since the data was read, or the dump uploaded."""
        if self.observed_at is None:
            return None
        return max(0.0, (timezone.now() - self.observed_at).total_seconds())

    @property
    def interval_seconds(self) -> float | None:
        """The wait between two syncs that is in force; None for a dump."""
        if self.cluster.source == Cluster.Source.DUMP:
            return None
        return self._with_rest if self.rests else float(self.cluster.sync_interval_seconds)

    @property
    def _with_rest(self) -> float:
        return max(float(self.cluster.sync_interval_seconds), REST_FACTOR * self.sync_seconds)

    @property
    def stale_after_seconds(self) -> float | None:
        """The age at which syncs have been missed; None for a dump."""
        if self.interval_seconds is None:
            return None
        # Any sync may turn out to need the rest.
        return max(STALE_SECONDS, STALE_INTERVALS * (self._with_rest + self.sync_seconds))

    @property
    def stale_cause(self) -> str:
        """Why the result is not up to date, in words; empty if it is."""
        if error := self.sync_error or self.evaluation_error:
            return error
        replaced = self.observed_at and self.snapshot_digest != self.evaluated_digest
        if replaced and self.cluster.source == Cluster.Source.DUMP:
            return "These answers are of the old dump. The new one has not been evaluated yet."
        limit, age = self.stale_after_seconds, self.age_seconds
        if limit and age and age > limit:
            return (
                f"No sync has finished for {duration(round(age))}. "
                "Check that a worker and beat are running."
            )
        return ""

    @property
    def stale(self) -> bool:
        return bool(self.stale_cause)

    @property
    def policy_pending(self) -> bool:
        """Policy was saved, and the result does not show it yet."""
        return self.observed_at is not None and self.evaluated_serial < self.policy_serial

    @property
    def prediction_share(self) -> float | None:
        return self.predictions_true / self.predictions_made if self.predictions_made else None


class StoredSnapshot(models.Model):
    """The newest objects of a cluster. The time that they were read is in its state."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    payload = models.BinaryField()
    # By UID, since when syncs have seen each admitted PodGroup without pods; and those of them
    # for which that is long enough to call them idle.
    podless_since = models.JSONField(default=dict)
    idle_before = models.JSONField(default=list)
    # Where the next sync resumes its watches: a clusters.kube.position.Position.
    position = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"Snapshot of {self.cluster}"


class Interlude(models.Model):
    """What a sync saw happen that its snapshot does not show. It waits here for the job log."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    since = models.FloatField(null=True)  # from when nothing was missed; in epoch seconds
    until = models.FloatField()
    payload = models.BinaryField()

    def __str__(self) -> str:
        return f"Interlude of {self.cluster}"


class Lease(models.Model):
    """Keeps one kind of work on a cluster to one worker, and to one message in the queue."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    purpose = models.CharField(max_length=32)
    holder = models.UUIDField(null=True)
    held_until = models.DateTimeField(default=timezone.now)
    queued_until = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "purpose"], name="one_lease")]

    def __str__(self) -> str:
        return f"Lease on {self.cluster} to {self.purpose}"
