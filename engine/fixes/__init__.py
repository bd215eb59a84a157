"""Changes that are proved to start a waiting job."""

from engine.fixes.advice import Advice, Fix, Hardware, advice_json
from engine.fixes.adviser import Adviser, advise

__all__ = ["Advice", "Adviser", "Fix", "Hardware", "advice_json", "advise"]
