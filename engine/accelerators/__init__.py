"""Resource names as physical devices: totals, caps across vendors, Ray and GPU sharing."""

from engine.accelerators.caps import CapAccounts
from engine.accelerators.convert import Converter
from engine.accelerators.devices import ZERO, Devices, add_exact, by_kind, number
from engine.accelerators.holders import devices_by_job, holders_by_node
from engine.accelerators.model_accounts import ModelAccounts
from engine.accelerators.model_books import ModelBooks, ModelCaps
from engine.accelerators.model_names import matches_model, model_words
from engine.accelerators.nodes import NodeClass
from engine.accelerators.offers import Claims, Offers
from engine.accelerators.ray.kuberay import pod_count
from engine.accelerators.rows import RowError, check_row, check_rows, check_ties, kinds_of, row_key
from engine.accelerators.sharing.consent import Consent, Consents, deciding_flag
from engine.accelerators.sharing.guest_devices import guest_devices
from engine.accelerators.table import MappingTable
from engine.accelerators.trial import Match, try_resources
from engine.accelerators.usage import DeviceUsage

__all__ = [
    "ZERO",
    "CapAccounts",
    "Claims",
    "Consent",
    "Consents",
    "Converter",
    "DeviceUsage",
    "Devices",
    "MappingTable",
    "Match",
    "ModelAccounts",
    "ModelBooks",
    "ModelCaps",
    "NodeClass",
    "Offers",
    "RowError",
    "add_exact",
    "by_kind",
    "check_row",
    "check_rows",
    "check_ties",
    "deciding_flag",
    "devices_by_job",
    "guest_devices",
    "holders_by_node",
    "kinds_of",
    "matches_model",
    "model_words",
    "number",
    "pod_count",
    "row_key",
    "try_resources",
]
