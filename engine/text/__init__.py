"""Sentences and amounts for people."""

from engine.text.amounts import bare, humanise
from engine.text.escapes import printable
from engine.text.phrases import counted, duration, listed, number
from engine.text.reasons import REASON_LABELS
from engine.text.secrets import redact

__all__ = [
    "REASON_LABELS",
    "bare",
    "counted",
    "duration",
    "humanise",
    "listed",
    "number",
    "printable",
    "redact",
]
