"""Katalyst's ServiceProfileDescriptors."""

from typing import Any

from manifests.schema.common import FrozenFields, Object


class DescriptorSpec(FrozenFields, frozen=True):
    """Checked later, in snapshot.descriptors: a malformed one is a finding, also in a file."""

    target_ref: Any = None
    extended_indicator: Any = None


class DescriptorObject(Object):
    spec: DescriptorSpec = DescriptorSpec()
