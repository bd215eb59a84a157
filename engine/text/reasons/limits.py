"""A limit of a queue, a namespace or the cluster leaves too little."""

from engine.model import reasons as r
from engine.text.amounts import amount_of, bare
from engine.text.phrases import counted, listed, number

_NAMED = 3  # holders in one sentence


def describe_step(step: r.LimitStep, resource: str) -> str:
    amount, operand = bare(resource, step.amount), step.operand or 0
    other, subject = bare(resource, operand), step.subject
    return {
        "cluster-size": f"the cluster has {amount_of(resource, step.amount, slices=True)}",
        "other-guarantees": f"other queues are guaranteed {other}, which leaves {amount}",
        "other-queues": f"queues that weight does not limit take {other}, which leaves {amount}",
        "capability": f"the capability of {subject} is {amount}",
        "parent": f"its parent {subject} passes on {amount}",
        "root-omits": "the capability of root leaves it out, which counts as 0",
        "weight-share": f"weight {number(operand)} of {number(step.total or 0)} gives {amount}",
        "request": f"its jobs ask for {amount} in all",
        "guarantee": f"the guarantee of {subject} makes it {amount}",
        "overcommit-factor": f"overcommit-factor {operand:g} makes it {amount}",
        "quota": f"the ResourceQuota {subject} allows {amount}",
        "accelerator-cap": f"the cap of {subject} is {amount}",
    }[step.source]


def _holder_name(holder: r.Holder) -> str:
    return f"{holder.job.partition('/')[0]}/{holder.name}"


def describe_holder(holder: r.Holder, resource: str) -> str:
    """Without a `resource`, the amount is devices."""
    name = _holder_name(holder)
    amount = bare(resource, holder.amount) if resource else counted(holder.amount, "device")
    if holder.in_use is not None:
        return f"{name} counts with {amount}, its minimum, and uses {bare(resource, holder.in_use)}"
    if holder.ahead:
        return f"{name} is ahead of it in this cycle, and counts with {amount}"
    return f"{name} holds {amount}"


def shortfall(reason: r.Shortfall, who: str, limit: str, *, fixed: bool = True) -> str:
    """`who` has the `limit`. A `fixed` one does not grow when other jobs end."""
    resource = reason.resource
    needs = f"Needs {amount_of(resource, reason.requested, slices=reason.slices)}."
    most = f"{limit} of {bare(resource, reason.limit)}"
    if not reason.limit and reason.derivation[:1] == (r.LimitStep("cluster-size", 0),):
        return f"{needs} The cluster has no {resource}."
    if number(reason.requested - reason.available) == "0":
        return (
            f"{needs} {who}'s {limit} works out a rounding error below "
            f"{bare(resource, reason.limit)}, and Volcano compares without tolerance."
        )
    if fixed and reason.requested > reason.limit:
        return f"{needs} {who} has a {most}, so waiting cannot help."
    if reason.available == reason.limit:
        return f"{needs} {who} has a {most}."
    if reason.available < 0:
        left = f"is already {bare(resource, -reason.available)} over"
    else:
        left = f"has {bare(resource, reason.available) if reason.available else 'none'} left of"
    return " ".join([f"{needs} {who} {left} its {most}.", *_uncounted(reason)])


def _uncounted(reason: r.Shortfall) -> list[str]:
    """Why the numbers are not those of the queue's accounts."""
    sentences, resource = [], reason.resource
    if ahead := [holder for holder in reason.holders if holder.ahead]:
        names = listed([_holder_name(holder) for holder in ahead], _NAMED)
        sentences.append(f"That is after {names}, ahead of it in this cycle.")
    if elastic := [holder for holder in reason.holders if holder.in_use is not None]:
        figures = [
            f"{bare(resource, h.amount)} of the {bare(resource, h.in_use or 0)} "
            f"that {_holder_name(h)} uses"
            for h in elastic
        ]
        sentences.append(f"Admission counts only a job's minimum: {listed(figures, _NAMED)}.")
    return sentences


def queue_capability(reason: r.QueueCapability) -> str:
    who, last = f"Queue {reason.queue}", reason.derivation[-1] if reason.derivation else None
    if last is None or (last.source == "capability" and last.subject == reason.queue):
        return shortfall(reason, who, "capability")
    sentence = shortfall(reason, who, "real capability")
    source = {
        "cluster-size": "That limit is the cluster's size." if last.amount else "",
        "other-guarantees": "That limit is what the guarantees of other queues leave.",
        "guarantee": "That limit is its guarantee.",
        "capability": f"That limit is the capability of {last.subject}.",
        "parent": f"That limit comes from its parent {last.subject}.",
        "root-omits": f"The capability of root leaves out {reason.resource}, which counts as 0.",
    }.get(last.source, "")
    return f"{sentence} {source}".rstrip()


def queue_share(reason: r.QueueShare) -> str:
    return shortfall(reason, f"Queue {reason.queue}", "deserved share", fixed=False)


def cluster_overcommit(reason: r.ClusterOvercommit) -> str:
    sentence = shortfall(reason, "The cluster", "limit")
    return (
        f"{sentence} That limit is its size times overcommit-factor." if reason.limit else sentence
    )


def namespace_quota(reason: r.NamespaceQuota) -> str:
    sentence = shortfall(reason, f"The ResourceQuota {reason.quota}", "hard limit")
    return f"{sentence} The API server refuses its pods." if reason.stage == "create" else sentence


def accelerator_cap(reason: r.AcceleratorCap) -> str:
    return shortfall(reason, f"Queue {reason.queue}", "cap")
