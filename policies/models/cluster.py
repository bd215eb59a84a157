from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from engine.model.policy import KATALYST_SHARED_NAMES
from manifests.names import RESOURCE_NAME
from policies.models.versioned import Versioned

MAX_CONF_LENGTH = 100_000


def default_shared_names() -> list[str]:
    return list(KATALYST_SHARED_NAMES)


def validate_shared_names(names: object) -> None:
    if not isinstance(names, list) or not all(RESOURCE_NAME.match(str(name)) for name in names):
        raise ValidationError("Give resource names, such as example.com/gpu.")


class Cluster(Versioned):
    class Source(models.TextChoices):
        CONTEXT = "context", "A context of the server's kubeconfig"
        IN_CLUSTER = "in-cluster", "The cluster that Queuewarden runs in"
        DUMP = "dump", "An uploaded dump"

    class Mode(models.TextChoices):
        OBSERVE = "observe", "Observe (read-only)"
        APPLY = "apply", "Apply (policy is written to the cluster)"

    name = models.CharField(
        max_length=63,
        unique=True,
        validators=[
            RegexValidator(
                r"\A[a-z0-9]([-_a-z0-9]*[a-z0-9])?\Z",
                "Use lower-case letters, digits, - and _, with a letter or digit at each end.",
            )
        ],
        help_text="Part of every URL, so it cannot be changed later.",
    )
    source = models.CharField(max_length=16, choices=Source, default=Source.CONTEXT)
    context = models.CharField(
        max_length=253, blank=True, help_text="Empty for the kubeconfig's current context."
    )
    sync_interval_seconds = models.PositiveIntegerField(
        "sync interval",
        default=15,
        validators=[MinValueValidator(1), MaxValueValidator(86_400)],
        help_text="In seconds. A slow sync lengthens it, to spare the API server.",
    )
    volcano_version = models.CharField(
        "Volcano version",
        max_length=63,
        blank=True,
        validators=[RegexValidator(r"\Av?\d+\.\d+([-.+][-.+\w]*)?\Z", "Give one such as 1.15.")],
        help_text="Such as 1.15. Empty to take it from the scheduler's image.",
    )
    scheduler_name = models.CharField(
        max_length=253, blank=True, help_text="Empty to take it from the scheduler's flags."
    )
    scheduler_conf = models.TextField(
        blank=True,
        max_length=MAX_CONF_LENGTH,
        help_text="The conf that the scheduler runs with. Empty to read it from the cluster.",
    )
    trial_conf = models.TextField(
        "conf to try",
        blank=True,
        max_length=MAX_CONF_LENGTH,
        help_text="Verdicts follow this conf, and the live answer stays beside them. "
        "It is never written to the cluster.",
    )
    shared_names = models.JSONField(
        default=default_shared_names,
        validators=[validate_shared_names],
        blank=True,
        help_text="Resource names that a guest gets only where the device's holders consent.",
    )
    user_key = models.CharField(
        "label or annotation of the user",
        max_length=317,
        blank=True,
        help_text="Its key, on a job's owner, PodGroup or pods. Empty for the usual ones, "
        "such as user. A dump may have to be uploaded again.",
    )
    prices = models.JSONField(
        default=dict,
        blank=True,
        help_text="For an hour of one device, a line for each model or kind: H100: 3.20. "
        "A new price counts from the next sync.",
    )
    mode = models.CharField(max_length=16, choices=Mode, default=Mode.OBSERVE, editable=False)
    # Not policy: true while the conf calls the extender for it, and those calls succeed.
    caps_enforced = models.BooleanField(default=False, editable=False)
    consent_enforced = models.BooleanField(default=False, editable=False)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def caps_enforcement(self) -> str:
        return "enforced at admission" if self.caps_enforced else "advice only"

    @property
    def consent_enforcement(self) -> str:
        return "enforced per node" if self.consent_enforced else "advice only"

    def clean(self) -> None:
        if self.context and self.source != self.Source.CONTEXT:
            raise ValidationError({"context": "Only a cluster from the kubeconfig has a context."})
