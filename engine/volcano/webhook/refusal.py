"""A write that is refused, and why."""

from typing import Literal

from msgspec import Struct

from engine.model.queue_tree import ROOT
from engine.model.snapshot import Queue

Limit = Literal["capability", "deserved", "guarantee"]
Field = Literal[Limit, "name", "weight", "priority", "parent", "state", "annotations"]

LIMITS: tuple[Limit, ...] = ("capability", "deserved", "guarantee")
TOP = ("", ROOT)


class Refusal(Struct, frozen=True):
    """`message` is a sentence that names the queue and the field."""

    queue: str
    field: Field
    message: str
    resource: str = ""


def refuse(queue: Queue, field: Field, problem: str, resource: str = "") -> Refusal:
    subject = f"{field} of {resource}" if resource else field
    message = f"Queue {queue.name}: {subject} {problem}."
    return Refusal(queue.name, field, message, resource)
