"""A plan as Kubernetes manifests, for teams that deploy from git."""

from collections.abc import Iterable
from typing import Any

import yaml

from clusters.writeback import fields
from clusters.writeback.plan import Plan, queue_object
from engine.policy import Policy, queues_under
from engine.snapshot import Queue
from manifests import KINDS

HEADER = """\
# Merge these into the manifests that you keep, or write them in this order with
#   kubectl apply --server-side --force-conflicts --field-manager=queuewarden -f FILE
# They hold only the fields that policy can set, and null removes one. A plain `kubectl apply`
# would drop what they leave out, such as a queue's affinity or a descriptor's other entries.
"""


def as_manifests(plan: Plan, queues: Iterable[Queue]) -> str:
    text = HEADER if plan.writes else "# There is nothing to write.\n"
    for problem in plan.problems:
        target = fields.Target(problem.kind, problem.namespace, problem.name)
        text += f"# {' '.join(f'Left out: {target}. {problem.message}'.split())}\n"
    for write in plan.writes:
        document: dict[str, Any]
        if write.kind == fields.QUEUE:
            values = {change.field: change.after for change in write.changes}
            state = queues_under(queues, Policy(queues={write.name: fields.as_override(values)}))
            queues = state.values()
            document = queue_object(state[write.name], (f for f, v in values.items() if v is None))
        else:
            document = {
                "apiVersion": KINDS[write.kind].api_version,
                "kind": write.kind,
                "metadata": {"name": write.name, "namespace": write.namespace},
                **write.body,
            }
        text += "---\n"
        if write.interim:
            text += "# An interim step, without which Volcano's webhook refuses what follows.\n"
        text += yaml.safe_dump(document, sort_keys=False)
    return text
