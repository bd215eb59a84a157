"""One run of apply: read, plan and write until the cluster holds its policy."""

import logging
from datetime import timedelta
from http import HTTPStatus

import msgspec
from django.conf import settings
from django.db import transaction
from django.utils import timezone

from clusters.apply.contents import recall, remember
from clusters.apply.fields import DESCRIPTOR, EXISTS, Target
from clusters.apply.managed_fields import ManagedFields
from clusters.apply.models import ApplyState, Write
from clusters.apply.plan import WritePlan, make_plan
from clusters.apply.remote import Remote
from clusters.apply.writes import PlannedWrite
from clusters.kube.client import KubeClient
from clusters.kube.errors import KubeError
from clusters.kube.registered import connect_cluster
from manifests import InputError
from policies.models import Cluster
from policies.reading import current_policy, latest_revision

logger = logging.getLogger(__name__)

# The scheduler keeps updating a busy queue's status, so some in a row are to be expected.
MAX_CONFLICTS = 5
_CHANGED_MEANWHILE = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)
_NO_VERDICT = (0, HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)


def apply_policy(cluster: Cluster) -> bool:
    """Whether anything was written."""
    run = _Run(cluster)
    try:
        with connect_cluster(cluster) as client:
            while run.plan_and_write(client):
                pass
    except (KubeError, InputError) as error:
        logger.warning("Apply stopped: %s", error, extra={"cluster": cluster.name})
        run.failures.append(str(error))
    state = ApplyState.objects.filter(cluster=cluster)
    state.exclude(failures=run.failures).update(failures=run.failures)
    if run.written:
        expired = timezone.now() - timedelta(days=settings.HISTORY_RETENTION_DAYS)
        Write.objects.filter(cluster=cluster, created__lt=expired).delete()
    return run.written


class _Run:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.failures: list[str] = []
        self.written = False
        self._refused: set[Target] = set()
        self._conflicts = 0

    def plan_and_write(self, client: KubeClient) -> bool:
        """Returns whether to plan again. A run ends with a plan that has nothing to write."""
        policy, revision = current_policy(self.cluster)
        managed = ManagedFields(self.cluster)
        known = recall(self.cluster)
        if known is None or not self._applies():
            return False
        synced, holders = known
        with_descriptors = bool(policy.sharing_flags or managed.targets(DESCRIPTOR))
        if not (policy.queues or with_descriptors or any(managed)):
            return False

        read_at = timezone.now()
        remote = Remote(client, with_descriptors=with_descriptors)
        leave = self._refused | remote.malformed
        # PodGroups and nodes are not listed here, so the last sync speaks for them.
        contents = msgspec.structs.replace(
            synced, queues=remote.contents.queues, descriptors=remote.contents.descriptors
        )
        plan = make_plan(contents, holders, policy, managed, leave)
        for row in managed:
            if row.field == EXISTS:
                row.last_rest = remote.rest_of(row.target) or row.last_rest
        self._settle_interrupted(managed)
        managed.save()
        if self.written:
            remember(self.cluster, contents, read_at)
        return bool(plan.writes) and self._write_all(plan, remote, managed, revision)

    def _applies(self) -> bool:
        return Cluster.objects.filter(pk=self.cluster.pk, mode=Cluster.Mode.APPLY).exists()

    def _write_all(
        self, plan: WritePlan, remote: Remote, managed: ManagedFields, revision: int
    ) -> bool:
        for write in plan.writes:
            if not self._applies() or latest_revision(self.cluster) != revision:
                break
            record = self._write(write, remote, managed, revision)
            if record.result == Write.Result.WRITTEN:
                self.written, self._conflicts = True, 0
                continue
            if record.result == Write.Result.CONFLICT and self._conflicts < MAX_CONFLICTS:
                self._conflicts += 1
                break
            # What depends on this object is now out of reach, and the next plan knows that.
            self.failures.append(f"{write.target}: {record.message}")
            self._refused.add(write.target)
            return record.result != Write.Result.FAILED
        return True

    def _write(
        self, write: PlannedWrite, remote: Remote, managed: ManagedFields, revision: int
    ) -> Write:
        # Committed first: if this worker dies, the next can still tell our value from another's.
        with transaction.atomic():
            marked = managed.sending(write.target, write.changes)
            managed.save()
            record = self._record(write, revision)
        try:
            remote.send(write)
        except KubeError as error:
            record.message = error.server_message or str(error)
            if error.status in _NO_VERDICT or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
                record.result = Write.Result.FAILED  # It may have arrived all the same.
            else:
                changed = error.status in _CHANGED_MEANWHILE
                record.result = Write.Result.CONFLICT if changed else Write.Result.REFUSED
                for row in marked:
                    row.sent.pop()
        else:
            record.result, record.message = Write.Result.WRITTEN, ""
            managed.arrived(write.target, write.changes)
        with transaction.atomic():
            managed.save()
            record.save()
        logger.info(
            "%s: %s %s", record, record.result, record.message, extra={"cluster": self.cluster.name}
        )
        return record

    def _record(self, write: PlannedWrite, revision: int) -> Write:
        """A write that is refused again at each sync keeps its one row."""
        same = {"cluster": self.cluster, **write.target._asdict(), "revision": revision}
        changes = msgspec.json.decode(msgspec.json.encode(write.changes))
        last = Write.objects.filter(**same).first()
        unwritten = (Write.Result.REFUSED, Write.Result.FAILED)
        if last is None or last.changes != changes or last.result not in unwritten:
            return Write.objects.create(**same, verb=write.verb, changes=changes)
        last.attempts += 1
        last.result = Write.Result.PENDING
        last.save()
        return last

    def _settle_interrupted(self, managed: ManagedFields) -> None:
        found = {(row.target, row.field): row.found for row in managed}
        for record in Write.objects.filter(cluster=self.cluster, result=Write.Result.PENDING):
            # A field that is no longer managed is back at its original.
            if all(
                found.get((record.target, c["field"]), c["after"]) == c["after"]
                for c in record.changes
            ):
                record.result, record.message = Write.Result.WRITTEN, ""
            else:
                record.result = Write.Result.FAILED
                record.message = "The worker stopped before the write had arrived."
            record.save()
