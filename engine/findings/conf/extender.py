"""Queuewarden's extender in a place where Volcano does not ask it, or asks it too early."""

from collections.abc import Iterator

from engine.findings.conf.tiers import enqueue_voters
from engine.model.results import Finding
from engine.text.phrases import listed
from engine.volcano.conf import Conf, is_own_extender
from engine.volcano.extender import enforcement, own_hook

_ONE_FOR_EACH_VERB = "Volcano asks one extender for each verb. Take the verb out of the other one."


def extender_findings(conf: Conf) -> Iterator[Finding]:
    if (plugin := next(filter(is_own_extender, conf.plugins()), None)) is None:
        return
    enforced = enforcement(conf)
    voters = enqueue_voters(conf)
    move = f"Move the extender into the tier of {listed(voters)}."
    evidence = {"problem": enforced.problem, "caps": enforced.caps, "consent": enforced.consent}
    if plugin.arguments.text("extender.predicateVerb") and not own_hook(conf, "predicate"):
        yield Finding(
            code="extender-predicate-replaced",
            title="Consent is not enforced",
            message="A later extender sets extender.predicateVerb too, and takes the place of "
            "Queuewarden's. So guests need no consent, and no cap is enforced at placement.",
            remedy=_ONE_FOR_EACH_VERB,
            evidence=evidence,
        )
    if enforced.problem == "before-limits":
        if plugin.arguments.boolean("extender.ignorable", default=False):
            yield Finding(
                code="extender-skips-limits",
                title="An outage would skip queue limits",
                severity="error",
                message=f"Queuewarden's extender stands in a tier before {listed(voters)}. Volcano "
                "takes an ignorable error for a permit, so whenever it cannot reach Queuewarden it "
                "admits every job without asking the queue limits.",
                remedy=move,
                evidence=evidence,
            )
    elif enforced.problem:
        cause, remedy = {
            "no-verb": (
                "It lacks extender.jobEnqueueableVerb, or has enableJobEnqueued: false.",
                "Copy the extender's lines from the cluster's page.",
            ),
            "replaced": (
                "A later extender sets extender.jobEnqueueableVerb too, and takes its place.",
                _ONE_FOR_EACH_VERB,
            ),
            "no-enqueue": ("The conf has no enqueue action.", "Add enqueue to the actions."),
            "never-asked": ("An earlier tier decides every admission.", move),
        }[enforced.problem]
        # Using it for consent alone is a choice.
        chosen = enforced.consent and enforced.problem == "no-verb"
        yield Finding(
            code="extender-never-asked",
            title="Caps are not enforced",
            severity="info" if chosen else "warning",
            message="Volcano never asks Queuewarden's extender whether to admit a job, so no cap "
            f"is enforced. {cause}",
            remedy=remedy,
            evidence=evidence,
        )
