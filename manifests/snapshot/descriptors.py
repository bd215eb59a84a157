"""Katalyst's ServiceProfileDescriptors. One that is malformed consents to nothing."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, field, structs

from engine.model.pods import OwnerRef
from engine.model.results import Finding
from engine.model.workloads import Descriptor
from manifests.schema.common import Fields, OwnerReference, Time
from manifests.schema.descriptors import DescriptorObject

ENTRY_NAME = "ReclaimResource"


class _Entry(Fields):
    name: str = ""
    baseline_percent: Any = None
    indicators: Any = None


class _Indicators(Fields):
    enable_share_gpu: bool | None = field(default=None, name="enableShareGPU")


class _Sentinel(Fields):
    time_stamp: Time
    pod_name: str


def descriptor(item: DescriptorObject) -> Descriptor:
    value = Descriptor(item.metadata.namespace, item.metadata.name)
    place = "spec.targetRef"
    try:
        if target := msgspec.convert(item.spec.target_ref, OwnerReference | None):
            value = structs.replace(
                value, target=OwnerRef(target.api_version, target.kind, target.name)
            )
        place = "spec.extendedIndicator"
        entries = msgspec.convert(item.spec.extended_indicator or [], list[_Entry])
        entry = next((entry for entry in entries if entry.name == ENTRY_NAME), None)
        if entry is None:
            return value
        value = structs.replace(value, has_entry=True)
        place = f"baselinePercent of {ENTRY_NAME}"
        percent = msgspec.convert(entry.baseline_percent, Annotated[int, Meta(ge=0, le=100)] | None)
        place = f"indicators of {ENTRY_NAME}"
        consent = _consent(entry.indicators or {})
        value = structs.replace(value, enable_share_gpu=consent, baseline_percent=percent)
        place = "the annotation extendedBaselineSentinel"
        sentinels = item.metadata.annotations.sentinels or "{}"
        last = msgspec.json.decode(sentinels, type=dict[str, _Sentinel | None]).get(ENTRY_NAME)
    except ValueError as error:
        return structs.replace(value, error=f"{place}: {error}")
    sentinel = (last.time_stamp.timestamp(), last.pod_name) if last else None
    return structs.replace(value, sentinel=sentinel)


def _consent(indicators: Any) -> bool | None:
    consent = msgspec.convert(indicators, _Indicators).enable_share_gpu
    if consent is None:
        # The CRD keeps any key here, so nothing else tells the owner of a typo.
        for key in indicators:
            if key != "enableShareGPU" and "share" in key.lower():
                raise ValueError(f"{key} is not read; the key is enableShareGPU")
    return consent


def descriptor_finding(value: Descriptor) -> Finding:
    workload = f" of {value.target.kind} {value.target.name}" if value.target else ""
    return Finding(
        code="malformed-descriptor",
        title="A descriptor cannot be read",
        message=f"The ServiceProfileDescriptor {value.namespace}/{value.name}{workload} cannot be "
        f"read, so it gives no consent to sharing: {value.error}.",
        remedy="Correct the descriptor.",
        evidence={"namespace": value.namespace, "name": value.name, "problem": value.error},
    )
