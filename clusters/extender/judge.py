"""A cluster's rules as a web process holds them.

The queries here and in grants.py are plain SQL, because the ORM takes longer to write one than
the whole call may take.
"""

import hmac
import time
from typing import NamedTuple

import msgspec
from django.db import connection

from clusters.extender.model_judge import ModelJudge
from clusters.extender.rules import Amounts, Cap, ExtenderRules, decode_rules
from clusters.extender.secrets import digest
from engine.accelerators import Converter, NodeClass
from manifests.values.shapes import Shapes


class Caller(NamedTuple):
    """The cluster that a call is for, as its extender stood then."""

    cluster_id: int
    cluster_name: str
    edition: str
    secret_digest: str
    works: bool

    def has(self, secret: str) -> bool:
        return hmac.compare_digest(self.secret_digest, digest(secret))


class Judge:
    """One edition of the rules. Its caches end with it, at the next sync."""

    def __init__(self, cluster_id: int, edition: str, rules: ExtenderRules) -> None:
        self.cluster_id, self.edition = cluster_id, edition
        self.rules = rules
        self.converter = Converter(rules.mappings)
        self.shapes = Shapes()
        self.minimums: dict[object, Amounts] = {}  # of jobs that are alike
        self.models = ModelJudge(cluster_id, rules.models, self.converter) if rules.models else None
        self.new_nodes: dict[object, NodeClass] = {}  # as calls described them
        self.caps: dict[str, list[Cap]] = {}
        for cap in rules.caps:
            for queue in cap.queues:
                self.caps.setdefault(queue, []).append(cap)

    @property
    def stale(self) -> bool:
        return time.time() - self.rules.observed_at > self.rules.max_age_seconds

    def latest(self) -> "Judge":
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT edition FROM enforcement_extender WHERE cluster_id = %s", [self.cluster_id]
            )
            return judge_for(self.cluster_id, *cursor.fetchone())


_judges: dict[int, Judge] = {}


def caller_for(cluster_name: str) -> Caller | None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT e.cluster_id, c.name, e.edition, e.secret_digest, "
            "e.asked_at IS NOT NULL AND e.trouble = '' FROM enforcement_extender e "
            "JOIN policies_cluster c ON c.id = e.cluster_id WHERE c.name = %s",
            [cluster_name],
        )
        row = cursor.fetchone()
    return Caller(*row) if row else None


def judge_for(cluster_id: int, edition: str) -> Judge:
    judge = _judges.get(cluster_id)
    if judge is None or judge.edition != edition:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT edition, rules FROM enforcement_extender WHERE cluster_id = %s",
                [cluster_id],
            )
            edition, rules = cursor.fetchone()
        judge = _judges[cluster_id] = Judge(cluster_id, edition, _decoded(rules))
    return judge


def _decoded(rules: bytes) -> ExtenderRules:
    try:
        return decode_rules(rules)
    except msgspec.DecodeError as error:
        # As after an upgrade, until the next sync. It must not pass for a fault in the request.
        raise RuntimeError("The stored rules cannot be read.") from error
