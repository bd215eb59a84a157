"""Queues and descriptors as the API server has them now, and the calls that change them."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import msgspec

from clusters.apply import fields
from clusters.apply.contents import Contents
from clusters.apply.fields import DESCRIPTOR, QUEUE, Target
from clusters.apply.writes import PlannedWrite
from clusters.kube.client import KubeClient
from clusters.kube.errors import KubeError
from clusters.kube.listing import PAGE_SIZE
from manifests import KINDS, Objects, build_snapshot


class Remote:
    def __init__(self, client: KubeClient, *, with_descriptors: bool) -> None:
        self._client = client
        self._items: dict[Target, dict[str, Any]] = {}
        objects = Objects()
        self._list(objects, QUEUE)
        if with_descriptors:
            try:
                self._list(objects, DESCRIPTOR)
            except KubeError as error:
                if error.status != HTTPStatus.NOT_FOUND:  # A cluster without Katalyst is normal.
                    raise
        snapshot = build_snapshot(objects)
        queues = tuple(q for q in snapshot.queues if Target(QUEUE, "", q.name) in self._items)
        self.contents = Contents(queues, snapshot.descriptors if with_descriptors else None)
        understood = {Target(QUEUE, "", queue.name) for queue in queues}
        self.malformed = {t for t in self._items if t.kind == QUEUE} - understood

    def rest_of(self, target: Target) -> dict[str, Any] | None:
        """What a queue's manifest has besides the fields that policy can set."""
        if (item := self._items.get(target)) is None:
            return None
        annotations = item["metadata"].get("annotations", {}).items()
        metadata = {
            "labels": item["metadata"].get("labels"),
            # Those of other tools may hold anything, and viewers read the plan.
            "annotations": {key: text for key, text in annotations if "volcano.sh/" in key},
        }
        spec = item.get("spec", {}).items()
        return {
            "metadata": {key: value for key, value in metadata.items() if value},
            "spec": {key: value for key, value in spec if key not in fields.SPEC_KEYS},
        }

    def send(self, write: PlannedWrite) -> None:
        target = write.target
        kind = KINDS[target.kind]
        path = kind.path_in(kind.api_version, quote(target.namespace))
        # An older CRD would drop a field that it lacks, such as `priority`, and report success.
        query = {"fieldManager": "queuewarden", "fieldValidation": "Strict"}
        if write.verb == "create":
            reply = self._client.request("POST", path, query=query, body=write.body)
        else:
            reply = self._client.request(
                "PATCH",
                f"{path}/{quote(target.name)}",
                query=query,
                body=self._patch(write),
                content_type="application/merge-patch+json",
            )
        # A second write to the same queue is planned on the outcome of this one.
        self._items[target] = msgspec.json.decode(reply)

    def _patch(self, write: PlannedWrite) -> dict[str, Any]:
        item, spec = self._items[write.target], write.body["spec"]
        if write.kind == DESCRIPTOR:
            # A merge patch replaces a list whole, so the other entries have to be repeated.
            entries = item.get("spec", {}).get("extendedIndicator") or []
            flag = fields.flag_value(write.changes[0].after)
            spec = {"extendedIndicator": fields.with_flag(entries, flag) or None}
        return {"metadata": {"resourceVersion": item["metadata"]["resourceVersion"]}, "spec": spec}

    def _list(self, objects: Objects, kind: str) -> None:
        token = ""
        while True:
            query: dict[str, str | int] = {"limit": PAGE_SIZE, "continue": token}
            page = self._client.request("GET", KINDS[kind].path, query=query)
            token = objects.add_page(kind, page)
            for item in msgspec.json.decode(page)["items"]:
                metadata = item["metadata"]
                self._items[Target(kind, metadata.get("namespace", ""), metadata["name"])] = item
            if not token:
                return
