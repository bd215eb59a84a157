"""Devices by kind and by card model, and what Ray makes of them."""

from collections.abc import Iterator

import msgspec

from engine.model.inventory import Inventory, RayTotals
from engine.text import number
from queuewarden.offline.tables.sections import devices
from queuewarden.offline.tables.terminal import Terminal


def show_inventory(out: Terminal, inventory: Inventory) -> None:
    if inventory.kinds:
        out.heading("Accelerators")
        headers = ("Kind", "Total", "Used", "Reserved", "Free", "Unusable", "Most unused on a node")
        rows = [
            (
                kind,
                f"{'at least ' if row.total_bounds else ''}{number(row.total)}",
                f"{'at least ' if row.used_bounds else ''}{number(row.used)}",
                f"{'at least ' if row.reserved_bounds else ''}{number(row.reserved)}",
                *map(number, (row.free, row.unusable, row.largest_free_block)),
            )
            for kind, row in inventory.kinds.items()
        ]
        out.table(headers, rows)
    _show_models(out, inventory)
    if inventory.ray:
        out.heading("Ray")
        columns = ("Workload", "Devices", "desiredGPU", "desiredTPU")
        out.table(columns, list(map(_ray_row, inventory.ray)), list(map(_ray_start, inventory.ray)))


def _show_models(out: Terminal, inventory: Inventory) -> None:
    if models := [
        (row.model, *map(number, (row.total, row.used, row.reserved, row.free, row.unusable)))
        for row in inventory.models
        if row.model
    ]:
        out.heading("Card models")
        out.table(("Model", "Total", "Used", "Reserved", "Free", "Unusable"), models)
    if uses := [
        (held.queue or "(no queue)", use.model, number(use.used), number(use.reserved))
        for held in inventory.queues
        for use in held.models
        if use.model and (use.used or use.reserved)
    ]:
        out.heading("Card models by queue")
        out.table(("Queue", "Model", "Used", "Reserved"), uses)
    if caps := [
        (held.queue, cap.name, *map(number, (cap.cap, cap.used, cap.reserved)), cap.enforced)
        for held in inventory.queues
        for cap in held.model_caps
    ]:
        out.heading("Caps per card model, with child queues")
        out.table(("Queue", "Model", "Cap", "Used", "Reserved", "In the cluster"), caps)


def _ray_row(workload: RayTotals) -> tuple[str, ...]:
    return (
        f"{workload.kind} {workload.namespace}/{workload.name}",
        devices(msgspec.to_builtins(workload)) or "none",
        f"{workload.desired_gpu:g}",
        f"{workload.desired_tpu:g}",
    )


def _ray_start(workload: RayTotals) -> Iterator[str]:
    for group in workload.groups:
        parameters = {"num-gpus": group.num_gpus, "resources": group.resources}
        passed = " ".join(f"--{key}={value}" for key, value in parameters.items() if value)
        if group.own_command:
            yield f"{group.name} starts Ray with its own command"
        elif passed:
            yield f"{group.name} starts Ray with {passed}"
