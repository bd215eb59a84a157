"""The API server's check of new pods, above all against ResourceQuotas. It holds under any conf."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction

from msgspec import structs

from engine.accelerators.members import still_to_come
from engine.model.pods import Container, Pod, PodShape
from engine.model.quota_names import is_limit, request_of, resource_of
from engine.model.quotas import charge
from engine.model.reasons import Reason
from engine.model.reasons.refusals import PodsRefused
from engine.model.snapshot import PodGroup, Quota, Snapshot
from engine.model.workloads import PodTemplate
from engine.volcano.conf import PluginConf
from engine.volcano.cycle.jobs import Job, Status
from engine.volcano.cycle.ledger import Ledger
from engine.volcano.plugins.resourcequota import QuotaCheck

_GONE = (Status.TERMINATING, Status.FAILED)


def checked_namespaces(snapshot: Snapshot) -> set[str]:
    """Those in which the API server may refuse a pod."""
    refused = (w.namespace for w in snapshot.workloads for t in w.templates if t.pod.refusal)
    return {*refused, *(quota.namespace for quota in snapshot.quotas)}


class PodQuota(QuotaCheck):
    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, PluginConf("pod-quota"))
        self._taken: defaultdict[tuple[str, str, str], Fraction] = defaultdict(Fraction)
        namespaces = checked_namespaces(ledger.snapshot)
        # Those that an earlier cycle placed were created first.
        jobs = [job for job in ledger.jobs if job.group.namespace in namespaces]
        jobs.sort(key=lambda job: (not job.ready, job.group.created, job.key))
        self._refusals = {job: self._create_pods(job) for job in jobs}

    def invalid(self, job: Job) -> Reason | None:
        return self._refusals.get(job)

    def _create_pods(self, job: Job) -> Reason | None:
        """Why not even the smallest pods that would make up the job's minimum can be created."""
        pods = [task.pod for task in job.tasks if task.status not in _GONE]
        lacking = max(1, job.group.min_member) - sum(not pod.from_template for pod in pods)
        if lacking <= 0:
            return None
        coming = self._coming(job, pods)
        problem = next((t.pod.refusal for t in coming if t.pod.refusal), "")
        coming = [template for template in coming if not template.pod.refusal]
        if problem and sum(template.replicas for template in coming) < lacking:
            return PodsRefused(problem=problem)
        needs = {}
        for quota in self._quotas.get(job.group.namespace, ()):
            for name, amount in _least_charge(quota, coming, lacking).items():
                key = quota.namespace, quota.name, name
                left = quota.hard[name] - quota.used.get(name, 0) - self._taken[key]
                if amount and amount > left:
                    reason = self._shortfall(quota, name, amount, left)
                    others = tuple(holder for holder in reason.holders if holder.job != job.key)
                    return structs.replace(reason, stage="create", holders=others)
                needs[key] = amount
        # Pods that an owner should have created long ago may never come.
        if any(pod.from_template for pod in pods):
            for key, amount in needs.items():
                self._taken[key] += amount
        return None

    def _coming(self, job: Job, pods: list[Pod]) -> Sequence[PodTemplate]:
        if from_template := [pod for pod in pods if pod.from_template]:
            counts = Counter(pod.shape for pod in from_template)
            return [
                PodTemplate(p, counts[p.shape])
                for p in {p.shape: p for p in from_template}.values()
            ]
        group, owners = job.group, self.ledger.owners
        if job.pending and not self.ledger.conf.plugin("gang"):
            return ()  # Nothing then keeps Volcano from placing the pods that exist.
        if group.owner is None or owners.state(group) not in ("active", "unknown"):
            return ()
        workload = owners.workload(group)
        # In the cycle that admits it, an owner that waits for that has not tried to create any.
        waits = workload.pods_after_admission if workload else not pods
        if waits and group.awaits_admission:
            return ()
        if workload and workload.templates:
            return still_to_come(pods, workload.templates)
        return [PodTemplate(pod, group.min_member) for pod in pods or [_average_pod(group)]]


def _average_pod(group: PodGroup) -> Pod:
    """For an owner that was not read, `minResources` is all that tells of its pods."""
    members = max(1, group.min_member)
    each = {name: amount / members for name, amount in (group.min_resources or {}).items()}
    limits = {resource_of(name): a for name, a in each.items() if is_limit(name)}
    requests = {request_of(name): a for name, a in each.items() if not is_limit(name)}
    requests.pop("pods", None)
    shape = PodShape((Container("main", requests, limits=limits),))
    return Pod(group.namespace, group.name, shape, priority_class=group.priority_class)


def _least_charge(quota: Quota, coming: Sequence[PodTemplate], pods: int) -> dict[str, Fraction]:
    charges = [(charge(quota, template.pod), template.replicas) for template in coming]
    return {
        name: _least([(amounts.get(name, 0), count) for amounts, count in charges], pods)
        for name in sorted({name for amounts, _ in charges for name in amounts})
    }


def _least(amounts: list[tuple[Fraction | int, int]], pods: int) -> Fraction:
    """What the smallest `pods` take together. Each amount comes with how many pods ask for it."""
    total = Fraction(0)
    for amount, count in sorted(amounts):
        total += amount * min(count, pods)
        pods -= min(count, pods)
    return total
