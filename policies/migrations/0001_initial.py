import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import policies.models.cluster
import policies.models.queues


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CatalogueEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("shipped", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Cluster",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "name",
                    models.CharField(
                        help_text="Part of every URL, so it cannot be changed later.",
                        max_length=63,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([-_a-z0-9]*[a-z0-9])?\\Z",
                                "Use lower-case letters, digits, - and _, with a letter or digit at each end.",
                            )
                        ],
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("context", "A context of the server's kubeconfig"),
                            ("in-cluster", "The cluster that Queuewarden runs in"),
                            ("dump", "An uploaded dump"),
                        ],
                        default="context",
                        max_length=16,
                    ),
                ),
                (
                    "context",
                    models.CharField(
                        blank=True,
                        help_text="Empty for the kubeconfig's current context.",
                        max_length=253,
                    ),
                ),
                (
                    "sync_interval_seconds",
                    models.PositiveIntegerField(
                        default=15,
                        help_text="In seconds. A slow sync lengthens it, to spare the API server.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(86400),
                        ],
                        verbose_name="sync interval",
                    ),
                ),
                (
                    "volcano_version",
                    models.CharField(
                        blank=True,
                        help_text="Such as 1.15. Empty to take it from the scheduler's image.",
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\Av?\\d+\\.\\d+([-.+][-.+\\w]*)?\\Z", "Give one such as 1.15."
                            )
                        ],
                        verbose_name="Volcano version",
                    ),
                ),
                (
                    "scheduler_name",
                    models.CharField(
                        blank=True,
                        help_text="Empty to take it from the scheduler's flags.",
                        max_length=253,
                    ),
                ),
                (
                    "scheduler_conf",
                    models.TextField(
                        blank=True,
                        help_text="The conf that the scheduler runs with. Empty to read it from the cluster.",
                        max_length=100000,
                    ),
                ),
                (
                    "trial_conf",
                    models.TextField(
                        blank=True,
                        help_text="Verdicts follow this conf, and the live answer stays beside them. It is never written to the cluster.",
                        max_length=100000,
                        verbose_name="conf to try",
                    ),
                ),
                (
                    "shared_names",
                    models.JSONField(
                        blank=True,
                        default=policies.models.cluster.default_shared_names,
                        help_text="Resource names that a guest gets only where the device's holders consent.",
                        validators=[policies.models.cluster.validate_shared_names],
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("observe", "Observe (read-only)"),
                            ("apply", "Apply (policy is written to the cluster)"),
                        ],
                        default="observe",
                        editable=False,
                        max_length=16,
                    ),
                ),
                ("caps_enforced", models.BooleanField(default=False, editable=False)),
                ("consent_enforced", models.BooleanField(default=False, editable=False)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="PolicyLock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AcceleratorMapping",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "pattern",
                    models.CharField(
                        help_text="A resource name, or a glob such as nvidia.com/mig-1g.*",
                        max_length=317,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        help_text="Totals and caps are kept per kind, such as GPU.",
                        max_length=63,
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("amount", "amount: a total"),
                            ("count", "count: cards on a pod, slots on a node"),
                            ("each", "each: an amount on every counted card"),
                            ("ignore", "ignore: not a device"),
                        ],
                        default="amount",
                        max_length=16,
                    ),
                ),
                (
                    "units_per_device",
                    models.CharField(
                        default="1",
                        help_text="A number or fraction (100, 7/3), label:KEY for a node's label, or capacity.",
                        max_length=330,
                    ),
                ),
                ("when", models.JSONField(blank=True, default=list)),
                (
                    "family",
                    models.CharField(
                        blank=True,
                        help_text="Rows of one family describe the same devices, and are never added together.",
                        max_length=253,
                    ),
                ),
                (
                    "replicas_label",
                    models.CharField(
                        blank=True,
                        help_text="A node label to divide by first. {name} stands for the resource name.",
                        max_length=317,
                    ),
                ),
                (
                    "whole_if_missing",
                    models.CharField(
                        blank=True,
                        help_text="A tag, such as memory. Who asks for no row with this tag gets whole cards.",
                        max_length=63,
                    ),
                ),
                ("vendor", models.CharField(blank=True, max_length=253)),
                (
                    "model_label",
                    models.CharField(
                        blank=True,
                        help_text="The node label that names the device's model.",
                        max_length=317,
                    ),
                ),
                (
                    "ray_name",
                    models.CharField(
                        blank=True, help_text="Ray's name for the device.", max_length=253
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mappings",
                        to="policies.cluster",
                    ),
                ),
            ],
            options={
                "ordering": ["pattern", "pk"],
            },
        ),
        migrations.CreateModel(
            name="QueuePolicy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveBigIntegerField(default=0, editable=False)),
                ("name", models.CharField(max_length=253, verbose_name="queue")),
                ("weight", models.IntegerField(blank=True, null=True)),
                ("priority", models.IntegerField(blank=True, null=True)),
                ("parent", models.CharField(blank=True, max_length=253)),
                ("reclaimable", models.BooleanField(blank=True, null=True)),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queue_policies",
                        to="policies.cluster",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "queue policies",
                "ordering": ["cluster__name", "name"],
            },
        ),
        migrations.CreateModel(
            name="AcceleratorCap",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=63)),
                (
                    "devices",
                    models.CharField(
                        max_length=160, validators=[policies.models.queues.validate_quantity]
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="caps",
                        to="policies.queuepolicy",
                    ),
                ),
            ],
            options={
                "ordering": ["kind"],
            },
        ),
        migrations.CreateModel(
            name="QueueResource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "resource",
                    models.CharField(
                        max_length=317,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A([-.a-z0-9]+/)?[A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?\\Z",
                                "Give a resource name such as cpu or nvidia.com/gpu.",
                            )
                        ],
                    ),
                ),
                (
                    "capability",
                    models.CharField(
                        blank=True,
                        max_length=160,
                        validators=[policies.models.queues.validate_limit],
                    ),
                ),
                (
                    "deserved",
                    models.CharField(
                        blank=True,
                        max_length=160,
                        validators=[policies.models.queues.validate_limit],
                    ),
                ),
                (
                    "guarantee",
                    models.CharField(
                        blank=True,
                        max_length=160,
                        validators=[policies.models.queues.validate_limit],
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="resources",
                        to="policies.queuepolicy",
                    ),
                ),
            ],
            options={
                "ordering": ["resource"],
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("number", models.BigAutoField(primary_key=True, serialize=False)),
                ("created", models.DateTimeField(auto_now_add=True, verbose_name="time")),
                ("author", models.CharField(max_length=150)),
                ("note", models.CharField(blank=True, max_length=500)),
                ("document", models.JSONField()),
                ("settings", models.JSONField(default=dict)),
                ("difference", models.JSONField()),
                (
                    "cluster",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="policies.cluster",
                    ),
                ),
            ],
            options={
                "ordering": ["-number"],
            },
        ),
        migrations.CreateModel(
            name="SharingFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("version", models.PositiveBigIntegerField(default=0, editable=False)),
                (
                    "queue",
                    models.CharField(
                        blank=True,
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?\\Z",
                                "A name in Kubernetes has lower-case letters, digits, - and . only.",
                            )
                        ],
                    ),
                ),
                (
                    "namespace",
                    models.CharField(
                        blank=True,
                        max_length=63,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?\\Z",
                                "A name in Kubernetes has lower-case letters, digits, - and . only.",
                            )
                        ],
                    ),
                ),
                (
                    "workload",
                    models.CharField(
                        blank=True,
                        help_text="The name of a workload in that namespace.",
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?\\Z",
                                "A name in Kubernetes has lower-case letters, digits, - and . only.",
                            )
                        ],
                    ),
                ),
                (
                    "enable_share_gpu",
                    models.BooleanField(
                        default=False,
                        help_text="The holders' consent that reclaimed_cores pods use their devices too.",
                        verbose_name="share GPUs",
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sharing_flags",
                        to="policies.cluster",
                    ),
                ),
            ],
            options={
                "verbose_name": "GPU sharing flag",
                "ordering": ["cluster__name", "workload", "namespace", "queue"],
            },
        ),
        migrations.CreateModel(
            name="ObservedQueue",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("values", models.JSONField()),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="observed_queues",
                        to="policies.cluster",
                    ),
                ),
            ],
            options={
                "ordering": ["cluster__name", "name"],
                "constraints": [
                    models.UniqueConstraint(fields=("cluster", "name"), name="observed_once")
                ],
            },
        ),
        migrations.CreateModel(
            name="QueueOwner",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "queue",
                    models.CharField(
                        max_length=253,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?\\Z",
                                "A name in Kubernetes has lower-case letters, digits, - and . only.",
                            )
                        ],
                    ),
                ),
                (
                    "cluster",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="queue_owners",
                        to="policies.cluster",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="owned_queues",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["cluster__name", "queue", "user__username"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("user", "cluster", "queue"), name="one_ownership"
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="queuepolicy",
            constraint=models.UniqueConstraint(fields=("cluster", "name"), name="one_per_queue"),
        ),
        migrations.AddConstraint(
            model_name="acceleratorcap",
            constraint=models.UniqueConstraint(fields=("queue", "kind"), name="one_cap_per_kind"),
        ),
        migrations.AddConstraint(
            model_name="queueresource",
            constraint=models.UniqueConstraint(
                fields=("queue", "resource"), name="one_per_resource"
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(fields=["cluster", "-number"], name="revision_by_cluster"),
        ),
        migrations.AddConstraint(
            model_name="sharingflag",
            constraint=models.UniqueConstraint(
                fields=("cluster", "queue", "namespace", "workload"),
                name="one_flag_per_scope",
                violation_error_message="That scope already has a flag.",
            ),
        ),
    ]
