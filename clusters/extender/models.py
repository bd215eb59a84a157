from django.db import models

from policies.models import Cluster


class Cause(models.TextChoices):
    """Why a call of the scheduler had no effect."""

    NO_DATA = "no-data"
    STALE = "stale"
    BUSY = "busy"
    TOO_LARGE = "too-large"
    ERROR = "error"
    REFUSED = "refused"
    MALFORMED = "malformed"
    NOT_REACHED = "not-reached"
    LATE = "late"


class Extender(models.Model):
    """One row for each cluster. Locking it keeps two processes from granting the same devices."""

    cluster = models.OneToOneField(Cluster, models.CASCADE, primary_key=True, related_name="+")
    secret_digest = models.CharField(max_length=64, blank=True)
    configured_at = models.DateTimeField(null=True)  # since when the scheduler's conf names us
    # The last call with the current secret, to within `status.ASKED_EVERY`.
    asked_at = models.DateTimeField(null=True)
    trouble = models.CharField(max_length=16, choices=Cause, blank=True)  # until a call succeeds
    waiting = models.JSONField(default=list)  # UIDs of the PodGroups that Volcano has to ask about
    missed = models.JSONField(default=list)  # keys of the jobs that showed `not-reached`
    # A new one with each result. A web process reads the rules again only then.
    edition = models.CharField(max_length=32, blank=True)
    rules = models.BinaryField(default=bytes)  # clusters.extender.rules.ExtenderRules

    def __str__(self) -> str:
        return f"Extender of {self.cluster}"

    @property
    def works(self) -> bool:
        return self.asked_at is not None and not self.trouble


class Grant(models.Model):
    """Devices under a cap, set aside for a job that we let through and no sync has yet counted."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    uid = models.CharField(max_length=253)  # the PodGroup's
    queue = models.CharField(max_length=253)
    devices = models.TextField()  # JSON: exact fractions by kind
    # Seconds since the epoch.
    granted_at = models.FloatField()
    renewed_at = models.FloatField()  # when Volcano last asked, to within `grants.RENEW_SECONDS`
    expires_at = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "uid"], name="one_grant")]
        indexes = [models.Index(fields=["cluster", "queue"], name="grants_by_queue")]

    def __str__(self) -> str:
        return f"Grant to {self.uid}"


class Stage(models.TextChoices):
    JOB = "job"
    GUESS = "guess"  # a job whose selectors are not known yet, on every model that it might use
    POD = "pod"
    NODE = "node"  # no grant: a node that the last sync did not show, which is in `claims`


class ModelGrant(models.Model):
    """The same under the caps per card model, for an admitted job or a placed pod."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    uid = models.TextField()
    job = models.TextField()  # the PodGroup's namespace/name
    queue = models.TextField()
    stage = models.CharField(max_length=8, choices=Stage)
    claims = models.TextField()  # JSON: clusters.extender.model_rules.Claim
    granted_at = models.FloatField()
    renewed_at = models.FloatField()
    expires_at = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "uid"], name="one_model_grant")]
        indexes = [
            models.Index(fields=["cluster", "queue"], name="model_grants_by_queue"),
            models.Index(fields=["cluster", "job"], name="model_grants_by_job"),
        ]

    def __str__(self) -> str:
        return f"Grant to {self.stage} {self.uid}"


class Fallback(models.Model):
    """How often the extender raised no objection because it could not judge, or refused a call."""

    # Those that are counted.
    CAUSES = (Cause.NO_DATA, Cause.STALE, Cause.BUSY, Cause.TOO_LARGE, Cause.ERROR, Cause.REFUSED)

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+", db_index=False)
    cause = models.CharField(max_length=16, choices=Cause)
    count = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "cause"], name="one_fallback")]

    def __str__(self) -> str:
        return f"Fallbacks of {self.cluster}: {self.cause}"
