"""Findings about the extender at work. Where it stands in the conf is for the engine to judge."""

from collections.abc import Iterator
from functools import partial

from clusters.extender.derive import own_plugin
from clusters.extender.models import Cause, Extender
from clusters.extender.refresh import Refresh
from clusters.extender.rules import ExtenderRules
from clusters.extender.setup import reports_placements
from clusters.extender.starving import starving
from clusters.extender.status import CAUSES
from engine.evaluation import Evaluation
from engine.model.results import Finding
from engine.model.snapshot import Snapshot
from engine.text import listed
from engine.volcano import Conf, PluginConf, reach_in
from policies.models import Cluster


def find(
    cluster: Cluster,
    snapshot: Snapshot,
    evaluation: Evaluation,
    refresh: Refresh,
    extender: Extender,
) -> list[Finding]:
    findings = list(starving(cluster, snapshot, evaluation, refresh))
    if plugin := own_plugin(refresh.conf):
        findings += _arguments(plugin, refresh.rules.shared_names)
        findings += _placements(refresh.conf, refresh.rules)
        if extender.trouble:
            findings.append(_failing(plugin, extender))
    return findings


def _is_ignorable(plugin: PluginConf) -> bool:
    return plugin.arguments.boolean("extender.ignorable", default=False)


def _arguments(plugin: PluginConf, shared_names: tuple[str, ...]) -> Iterator[Finding]:
    if not _is_ignorable(plugin):
        yield Finding(
            code="extender-not-ignorable",
            title="An outage would stop scheduling",
            message="Queuewarden's extender is not ignorable, so Volcano refuses every job and "
            "node that it asks about while Queuewarden cannot be reached.",
            remedy="Add `extender.ignorable: true` to its arguments.",
        )
    managed = plugin.arguments.values.get("extender.managedResources")
    if plugin.arguments.text("extender.predicateVerb") and managed and isinstance(managed, list):
        missing = [name for name in shared_names if name not in managed]
        if missing:
            yield Finding(
                code="extender-misses-shared-name",
                title="Some guests need no consent",
                message="Volcano does not ask Queuewarden's extender about guests that ask only "
                f"for {', '.join(missing)}, so they need no consent.",
                remedy="List every shared name in `extender.managedResources`.",
                evidence={"names": missing},
            )


def _placements(conf: Conf, rules: ExtenderRules) -> Iterator[Finding]:
    if rules.models is None or not rules.models.names:
        return
    if reach_in(conf).of_cap([name] for name in rules.models.names).endswith("placement"):
        return
    can = reports_placements(conf.release)
    yield Finding(
        code="extender-misses-placements",
        title="Pods can pass a model's cap",
        message="Volcano does not tell Queuewarden's extender where it places every pod that asks "
        f"for {listed(rules.models.names)}. So a job that can run on several card models, and pods "
        "above a job's minimum, can pass a cap on a model.",
        remedy="Copy the extender's lines from the cluster's page."
        if can
        else "Upgrade to Volcano 1.13 or later, or give each job a selector for one model.",
        evidence={"names": list(rules.models.names)},
    )


def _failing(plugin: PluginConf, extender: Extender) -> Finding:
    cause, effect = CAUSES[extender.trouble], "Caps and consent are not being enforced."
    failure = partial(
        Finding,
        severity="error",
        evidence={
            "cause": extender.trouble,
            "last_asked": extender.asked_at and extender.asked_at.isoformat(),
        },
    )
    if extender.trouble == Cause.NOT_REACHED:
        return failure(
            code="extender-not-reached",
            title="The scheduler does not reach the extender",
            message=f"The scheduler's conf names Queuewarden's extender, but {extender.missed[0]} "
            f"was admitted without a call arriving. {effect}",
            remedy="Check that the scheduler can reach `extender.urlPrefix`, and that the URL has "
            "this cluster's name and current secret. The scheduler's log gives the error. A "
            "changed ConfigMap takes a minute or two to reach the scheduler.",
            jobs=tuple(extender.missed),
        )
    if extender.trouble in (Cause.REFUSED, Cause.MALFORMED):
        if not _is_ignorable(plugin):
            effect = "The extender is not ignorable, so Volcano refuses all that it asks about."
        return failure(
            code="extender-refused",
            title="The scheduler's calls are refused",
            message=f"{cause} {effect}",
            remedy="Put the lines of the cluster's page in the scheduler's conf, with the current "
            "secret. If that is lost, rotate it.",
        )
    return failure(
        code="extender-abstains",
        title="The extender cannot judge",
        message=f"{cause} {effect}",
        remedy="Remove the cause. The next call that succeeds ends this.",
    )
