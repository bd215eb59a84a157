"""Findings about device names, caps and Ray workloads."""

from engine.accelerators.census import Census
from engine.accelerators.convert import Converter
from engine.accelerators.findings import names, workloads
from engine.policy import Policy
from engine.results import Finding
from engine.snapshot import Snapshot


def find(snapshot: Snapshot, policy: Policy, converter: Converter) -> tuple[Finding, ...]:
    census = Census.of(snapshot, converter)
    return (
        *names.unmapped(census),
        *names.caps_without_rows(policy),
        *names.misread_nodes(census, policy),
        *workloads.slices_for_cards(census),
        *workloads.unknown_under_cap(census, policy),
        *workloads.ray_parameters(census),
    )
