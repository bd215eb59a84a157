"""The books of the caps per card model: the last sync's, and on top of them the grants since."""

import time
from collections import defaultdict

from django.db import connection

from clusters.extender.model_rules import ModelRules, as_claims
from clusters.extender.models import Stage
from clusters.extender.rules import decode_claims
from engine.accelerators import Converter, ModelBooks, ModelCaps, Offers


class ModelJudge:
    """Threads share its books, so nobody changes those."""

    def __init__(self, cluster_id: int, rules: ModelRules, converter: Converter) -> None:
        self.cluster_id, self.rules = cluster_id, rules
        over = defaultdict(list)
        # For each queue, those that share a cap with it: all that are below its highest cap.
        self._rivals: dict[str, frozenset[str]] = {}
        for limit in sorted(rules.limits, key=lambda limit: len(limit.queues)):
            for queue in limit.queues:
                over[queue].append((limit.queue, limit.name))
                self._rivals[queue] = limit.queues
        self.caps = ModelCaps({(c.queue, c.name): c.devices for c in rules.limits}, dict(over))
        pools = {converter.node_class(pool.example): pool.nodes for pool in rules.pools}
        self.offers = Offers(pools, converter)
        self._synced: dict[frozenset[str], ModelBooks] = {}
        self._latest: dict[frozenset[str], tuple[object, ModelBooks]] = {}

    def books(self, queue: str, *, without: str, guesses: bool) -> ModelBooks:
        """With the grants that bear on the queue, but for the one to that UID."""
        queues = self._rivals[queue]
        marks = ", ".join(["%s"] * len(queues))
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT job, queue, stage, claims, COUNT(*) FROM enforcement_modelgrant "  # noqa: S608 (only marks are put in)
                f"WHERE cluster_id = %s AND expires_at > %s AND uid <> %s AND queue IN ({marks}) "
                "AND claims <> '[]' GROUP BY job, queue, stage, claims ORDER BY 1, 2, 3, 4",
                [self.cluster_id, time.time(), without, *queues],
            )
            rows = [row for row in cursor.fetchall() if guesses or row[2] != Stage.GUESS]
        known, books = self._latest.get(queues, (None, None))
        if books is None or known != rows:
            books = self._as_synced(queues).copy()
            for job, own_queue, stage, text, count in rows:
                claims = decode_claims(text)
                if stage == Stage.POD:
                    books.place(job, own_queue, {c.models[0]: c.devices for c in claims}, count)
                else:
                    books.reserve(job, own_queue, as_claims(claims))
            self._latest[queues] = rows, books
        return books

    def _as_synced(self, queues: frozenset[str]) -> ModelBooks:
        if queues not in self._synced:
            rules = self.rules
            books = ModelBooks(self.caps, {(c.queue, c.name): c.used for c in rules.limits})
            for job, claims in rules.reserved.items():
                if rules.queues[job] in queues:
                    books.reserve(job, rules.queues[job], as_claims(claims))
            self._synced[queues] = books
        return self._synced[queues]
