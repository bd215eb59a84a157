from decimal import Decimal
from fractions import Fraction

import msgspec
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from engine.model.policy import QueueOverride
from engine.model.quantity import QuantityError, decode_fraction, format_quantity, parse_quantity
from engine.model.snapshot import Queue
from engine.volcano import LIMITS
from manifests.names import OBJECT_NAME, RESOURCE_NAME
from policies.models.cluster import Cluster
from policies.models.versioned import Versioned

REMOVED = "remove"

# A name that no object can have would be stored and then quietly match nothing.
validate_name = RegexValidator(
    OBJECT_NAME.pattern,
    "A name in Kubernetes has lower-case letters, digits, - and . only.",
)
validate_resource = RegexValidator(
    RESOURCE_NAME.pattern,
    "Give a resource name such as cpu or nvidia.com/gpu.",
)


def limit_amount(text: str) -> Fraction | None:
    return None if text == REMOVED else parse_quantity(text)


def limit_text(resource: str, amount: Fraction | None) -> str:
    return REMOVED if amount is None else format_quantity(resource, amount)


def cap_text(devices: Fraction) -> str:
    """People count devices as 1.5, and not as 1500m."""
    return f"{Decimal(devices.numerator) / devices.denominator:f}"


def validate_quantity(text: str) -> None:
    try:
        amount = parse_quantity(text)
    except QuantityError as error:
        raise ValidationError(f"{error}.") from None
    if amount < 0:
        raise ValidationError("It must not be negative.")


def validate_limit(text: str) -> None:
    if text != REMOVED:
        validate_quantity(text)


class QueuePolicy(Versioned):
    """Overrides of one queue. What is empty follows the cluster."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="queue_policies")
    name = models.CharField("queue", max_length=253)
    weight = models.IntegerField(null=True, blank=True)
    priority = models.IntegerField(null=True, blank=True)
    parent = models.CharField(max_length=253, blank=True)
    reclaimable = models.BooleanField(null=True, blank=True)
    node_groups = models.JSONField(default=dict, blank=True)  # as in a policy file
    model_caps = models.JSONField(default=dict, blank=True)  # devices, as text, by name

    class Meta:
        ordering = ["cluster__name", "name"]
        verbose_name_plural = "queue policies"
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="one_per_queue")]

    def __str__(self) -> str:
        return f"Queue {self.name}"

    @property
    def override(self) -> QueueOverride:
        limits: dict[str, dict[str, Fraction | None]] = {limit: {} for limit in LIMITS}
        for row in self.resources.all():
            for limit, amounts in limits.items():
                if text := getattr(row, limit):
                    amounts[row.resource] = limit_amount(text)
        return QueueOverride(
            capability=limits["capability"],
            deserved=limits["deserved"],
            guarantee=limits["guarantee"],
            weight=self.weight,
            priority=self.priority,
            parent=self.parent or None,
            reclaimable=self.reclaimable,
            accelerator_caps={cap.kind: parse_quantity(cap.devices) for cap in self.caps.all()},
            node_groups={key: tuple(groups) for key, groups in self.node_groups.items()},
            model_caps={name: parse_quantity(text) for name, text in self.model_caps.items()},
        )


class QueueResource(models.Model):
    """One resource's limits. Each is empty to follow the cluster, a quantity, or REMOVED."""

    queue = models.ForeignKey(QueuePolicy, models.CASCADE, related_name="resources")
    resource = models.CharField(max_length=317, validators=[validate_resource])
    capability = models.CharField(max_length=160, blank=True, validators=[validate_limit])
    deserved = models.CharField(max_length=160, blank=True, validators=[validate_limit])
    guarantee = models.CharField(max_length=160, blank=True, validators=[validate_limit])

    class Meta:
        ordering = ["resource"]
        constraints = [
            models.UniqueConstraint(fields=["queue", "resource"], name="one_per_resource")
        ]

    def __str__(self) -> str:
        return self.resource


class AcceleratorCap(models.Model):
    queue = models.ForeignKey(QueuePolicy, models.CASCADE, related_name="caps")
    kind = models.CharField(max_length=63)
    devices = models.CharField(max_length=160, validators=[validate_quantity])

    class Meta:
        ordering = ["kind"]
        constraints = [models.UniqueConstraint(fields=["queue", "kind"], name="one_cap_per_kind")]

    def __str__(self) -> str:
        return self.kind


class QueueOwner(models.Model):
    """Names a queue for a member of the group "queue owner"."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="owned_queues")
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="queue_owners")
    queue = models.CharField(max_length=253, validators=[validate_name])

    class Meta:
        ordering = ["cluster__name", "queue", "user__username"]
        constraints = [
            models.UniqueConstraint(fields=["user", "cluster", "queue"], name="one_ownership")
        ]

    def __str__(self) -> str:
        return f"{self.user} owns {self.queue}"


class ObservedQueue(models.Model):
    """A queue as the last sync found it. This is not policy."""

    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="observed_queues")
    name = models.TextField()
    values = models.JSONField()

    class Meta:
        ordering = ["cluster__name", "name"]
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="observed_once")]

    def __str__(self) -> str:
        return self.name

    @property
    def queue(self) -> Queue:
        return msgspec.convert(self.values, Queue, dec_hook=decode_fraction)
