"""The JSON of answers, as types. They extend the engine's own, so the document follows it."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from clusters.apply.writes import PlannedWrite, Problem
from clusters.history.forecasts import ForecastRecord
from engine.fixes import Advice, Fix, Hardware
from engine.model import inventory, results
from engine.model.replays import Replay
from engine.preview import Preview
from engine.report import EvictionReport, JobReport, LiveReport, QueueReport


class Error(Struct):
    detail: str
    fields: Mapping[str, list[str]] | UnsetType = UNSET


class NotSaved(Struct):
    """`preview` is null if it could not be made in time."""

    detail: str
    preview: Preview | UnsetType | None = UNSET
    clashes: list[str] | UnsetType = UNSET


class Freshness(Struct):
    """How old an answer is. `observed_at` is null until the cluster has been evaluated."""

    observed_at: datetime | None
    age_seconds: float | None
    stale: bool
    stale_cause: str
    revision: int | None
    policy_pending: bool


class Predictions(Struct):
    made: int
    true: int
    share: float | None


class ClusterStatus(Struct):
    volcano_version: str
    release: str
    assumptions: list[str]
    interval_seconds: float | None
    sync_seconds: float
    cycle_seconds: float
    verdicts: Mapping[str, int]
    findings: Mapping[str, int]
    predictions: Predictions
    forecasts: ForecastRecord | None


class Fixes(Advice, frozen=True, kw_only=True):
    """What the search for one job found."""


class Job(JobReport, kw_only=True):
    fixes: list[Fix]
    waiting_since: datetime | None
    prediction_missed: bool


class JobDetail(Job, kw_only=True):
    """`fixes` is empty, and `starts_after` and what follows it absent, until they are asked for."""

    freshness: Freshness
    fixes_url: str
    starts_after: list[str] | UnsetType = UNSET
    hardware: Hardware | UnsetType | None = UNSET
    budget_exhausted: bool | UnsetType = UNSET
    fix_notes: list[str] | UnsetType = UNSET


class QueueDrift(Struct):
    """Values are as an admin would type them, or "none"."""

    field: str
    cluster: str
    policy: str


class Queue(QueueReport, kw_only=True):
    verdicts: Mapping[str, int]
    accelerators: Mapping[str, inventory.QueueInventory]
    drift: list[QueueDrift]


class PredictedEviction(EvictionReport, kw_only=True):
    live: bool
    under_policy: bool
    job_name: str
    caused_by_name: str


class Node(inventory.NodeInventory, frozen=True, kw_only=True):
    holders: tuple[inventory.NodeHolder, ...]


class Accelerators(Struct):
    """`accelerators` has the totals by kind, and `results` splits them by vendor and model."""

    accelerators: Mapping[str, inventory.InventoryRow]
    results: list[inventory.ModelInventory]
    next: None
    freshness: Freshness


class DryRunLive(LiveReport, kw_only=True):
    evictions: list[EvictionReport]


class DryRunJob(JobReport, kw_only=True):
    fixes: list[Fix]
    live: DryRunLive | None
    evictions: list[EvictionReport]


class DryRun(Struct):
    summary: str
    jobs: list[DryRunJob]
    findings: list[results.Finding]


class Task(Struct):
    id: str
    url: str
    cluster: str
    kind: Literal["dry-run", "preview", "fixes", "replay"]
    status: Literal["pending", "running", "done", "failed"]
    progress: float | None
    result: DryRun | Preview | Fixes | Replay | None
    error: str
    created_at: datetime
    finished_at: datetime | None
    freshness: Freshness


class Difference(Struct):
    subject: str
    field: str
    before: Any
    after: Any
    message: str


class PolicyChange(Struct):
    """`revision` is null after a dry run, and if nothing changed."""

    revision: int | None
    difference: list[Difference]
    warnings: list[str] | UnsetType = UNSET


class Apply(Struct):
    mode: Literal["observe", "apply"]
    digest: str
    writes: tuple[PlannedWrite, ...]
    problems: tuple[Problem, ...]
    failures: list[str]
    freshness: Freshness
