"""A plan as Kubernetes manifests, for teams that deploy from git."""

from collections.abc import Iterable
from typing import Any

import yaml

from clusters.apply import fields
from clusters.apply.plan import WritePlan, queue_object
from engine.model.policy import Policy, queues_under
from engine.model.snapshot import Queue
from engine.text import printable
from manifests import KINDS

HEADER = """\
# Merge these into the manifests that you keep. They hold only the fields that policy can set.
# To write them as they are, and keep all else, such as a queue's labels:
#   kubectl apply --server-side --force-conflicts --field-manager=queuewarden -f FILE
"""


def as_manifests(plan: WritePlan, queues: Iterable[Queue]) -> str:
    text = HEADER if plan.writes else _remark("There is nothing to write.")
    for problem in plan.problems:
        target = fields.Target(problem.kind, problem.namespace, problem.name)
        text += _remark(f"Left out: {target}. {problem.message}")
    for write in plan.writes:
        values = {change.field: change.after for change in write.changes}
        document: dict[str, Any]
        if write.kind == fields.QUEUE:
            state = queues_under(queues, Policy(queues={write.name: fields.as_override(values)}))
            queues = state.values()
            document = queue_object(state[write.name], {})
        else:
            entries = fields.with_flag((), fields.flag_value(values[fields.SHARE_GPU]))
            document = {
                "apiVersion": KINDS[write.kind].api_version,
                "kind": write.kind,
                "metadata": {"name": write.name, "namespace": write.namespace},
                "spec": {"extendedIndicator": entries},
            }
        text += "---\n"
        if write.interim:
            text += _remark("An interim step, without which Volcano's webhook refuses the next.")
        # A manifest cannot say this: kubectl removes only what the same manager set before.
        if removed := [field for field, value in values.items() if value is None]:
            text += _remark(f"Also take out, where it was set: {', '.join(removed)}")
        text += yaml.safe_dump(document, sort_keys=False)
    return text


def _remark(text: str) -> str:
    return f"# {printable(text)}\n"
