"""Engine values into rows. Call these only inside `changes.changing`."""

import unicodedata
from collections.abc import Collection, Iterable

from django.core.exceptions import ValidationError
from django.db import models

from engine.model.policy import MappingRow, Policy, QueueOverride, SharingFlag
from engine.volcano import LIMITS
from manifests.files.conf_file import conf_in
from manifests.policy_file.checks import model_caps_problem, node_groups_problem
from policies import models as tables
from policies.difference import flag_subject, mapping_subject, queue_subject
from policies.documents import as_validation_error
from policies.models.queues import cap_text, limit_text
from policies.validation import validate_size


def check_row(row: models.Model, *, only: Collection[str] = (), subject: str = "") -> None:
    """The fields' own validation, and no text that PostgreSQL or a terminal would choke on."""
    fields = [
        field
        for field in row._meta.concrete_fields
        if not field.is_relation and (not only or field.name in only)
    ]
    errors: dict[str, list[str]] = {}
    try:
        row.clean_fields(exclude={f.name for f in row._meta.concrete_fields if f not in fields})
    except ValidationError as error:
        errors = error.message_dict
    for field in fields:
        value = getattr(row, field.name)
        if isinstance(field, models.TextField):
            if len(value) > (field.max_length or len(value)):
                errors[field.name] = [f"It is longer than {field.max_length:,} characters."]
            value = "".join(value.split())
        if not _is_printable(value):
            errors[field.name] = ["It holds a character that cannot be printed."]
    if errors:
        raise ValidationError(
            {
                name: [f"{subject}, {name}: {text}" if subject else text for text in texts]
                for name, texts in errors.items()
            }
        )


def _is_printable(value: object) -> bool:
    if isinstance(value, list | dict):
        return all(map(_is_printable, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or not any(
        unicodedata.category(character) in ("Cc", "Cs") for character in value
    )


def store_queue(cluster: tables.Cluster, name: str, override: QueueOverride) -> None:
    subject = queue_subject(name)
    row = tables.QueuePolicy(
        cluster=cluster,
        name=name,
        weight=override.weight,
        priority=override.priority,
        parent=override.parent or "",
        reclaimable=override.reclaimable,
        node_groups={key: list(groups) for key, groups in override.node_groups.items()},
        model_caps={model: cap_text(devices) for model, devices in override.model_caps.items()},
    )
    if problem := model_caps_problem(override.model_caps):
        raise ValidationError({"model_caps": f"{subject}, model_caps: {problem}."})
    if problem := node_groups_problem(override.node_groups):
        raise ValidationError({"node_groups": f"{subject}, node_groups: {problem}."})
    check_row(row, subject=subject)
    if stored := cluster.queue_policies.filter(name=name).first():
        row.pk, row.version = stored.pk, stored.version
    row.save()
    resources: dict[str, tables.QueueResource] = {}
    for limit in LIMITS:
        for resource, amount in getattr(override, limit).items():
            line = resources.setdefault(
                resource, tables.QueueResource(queue=row, resource=resource)
            )
            setattr(line, limit, limit_text(resource, amount))
    caps = [
        tables.AcceleratorCap(queue=row, kind=kind, devices=cap_text(devices))
        for kind, devices in override.accelerator_caps.items()
    ]
    for line in resources.values():
        check_row(line, subject=f"{subject}, {line.resource[:80]}")
    for cap in caps:
        check_row(cap, subject=f"{subject}, accelerator_caps of {cap.kind[:80]}")
    row.resources.all().delete()
    row.caps.all().delete()
    tables.QueueResource.objects.bulk_create(resources.values())
    tables.AcceleratorCap.objects.bulk_create(caps)


def store_mappings(cluster: tables.Cluster | None, wanted: Iterable[MappingRow]) -> None:
    rows = tables.AcceleratorMapping.objects.filter(cluster=cluster)
    stored = {mapping_subject(row.value): row for row in rows}
    by_subject = {mapping_subject(value): value for value in wanted}
    for subject, value in by_subject.items():
        row = stored.get(subject) or tables.AcceleratorMapping(cluster=cluster)
        if row.pk is None or row.value != value:
            for name, field in row.fields_of(value).items():
                setattr(row, name, field)
            check_row(row, subject=subject)
            row.save()
    rows.filter(pk__in=[row.pk for key, row in stored.items() if key not in by_subject]).delete()


def _store_flags(cluster: tables.Cluster, wanted: Iterable[SharingFlag]) -> None:
    stored = {flag_subject(row.value): row for row in cluster.sharing_flags.all()}
    by_subject = {flag_subject(value): value for value in wanted}
    for subject, value in by_subject.items():
        row = stored.get(subject) or tables.SharingFlag(
            cluster=cluster, queue=value.queue, namespace=value.namespace, workload=value.workload
        )
        if row.pk is None or row.value != value:
            row.enable_share_gpu = value.enable_share_gpu
            check_row(row, subject=subject)
            row.save()
    gone = [row.pk for key, row in stored.items() if key not in by_subject]
    cluster.sharing_flags.filter(pk__in=gone).delete()


def store_policy(cluster: tables.Cluster, before: Policy, after: Policy) -> None:
    """Make the cluster's own rows say `after`. Rows that stay keep their ids."""
    validate_size(after)
    for name, override in after.queues.items():
        if before.queues.get(name) != override:
            store_queue(cluster, name, override)
    cluster.queue_policies.filter(name__in=before.queues.keys() - after.queues.keys()).delete()
    store_mappings(cluster, after.accelerator_mappings)
    _store_flags(cluster, after.sharing_flags)
    cluster.shared_names = list(after.shared_names)
    cluster.trial_conf = after.scheduler_conf or ""
    cluster.prices = {name: cap_text(price) for name, price in after.prices.items()}
    store_cluster(cluster, ["shared_names", "trial_conf", "prices"])


def store_cluster(cluster: tables.Cluster, fields: list[str]) -> None:
    """Writes only these fields, since others keep the mode and how far caps are enforced."""
    for name in {"scheduler_conf", "trial_conf"}.intersection(fields):
        # A conf that calls our extender has its secret in a URL, and viewers read policy.
        with as_validation_error(name):
            text = conf_in(getattr(cluster, name))
        setattr(cluster, name, text if text.strip() else "")
    check_row(cluster, only=fields)
    cluster.save(update_fields=fields if cluster.pk else None)
