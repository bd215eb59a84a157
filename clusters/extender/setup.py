"""How to put the extender in a scheduler's conf, and how far it enforces today."""

import re
import textwrap
from dataclasses import dataclass
from datetime import datetime

import msgspec
import yaml

from clusters.extender.models import Extender
from clusters.extender.secrets import extender_url
from clusters.extender.status import CAUSES, UNCONFIRMED, extender_of
from clusters.models import ClusterState
from engine.volcano import (
    DECIDING_PLUGINS,
    Conf,
    Release,
    enforcement,
    knows,
    parse_conf,
    reach_in,
    release_for,
)
from policies.models import Cluster

ADVICE_ONLY = "advice only"
# Far above what a call takes. Volcano's own default is a second.
TIMEOUT_MILLISECONDS = 250
OUTAGE = (
    "While Queuewarden is down or its data is too old, scheduling goes on: jobs are admitted over "
    "their caps, and guests are placed without consent. Volcano's own queue limits still hold. "
    f"If it hangs, the scheduler still waits {TIMEOUT_MILLISECONDS} ms for each job that it asks "
    "about, and for each node that it asks about for a pod, and every other job waits with it. "
    "Take these lines out until that is mended."
)
_CAPS_ON = "Jobs without minResources, and pods above a job's minimum, escape a cap."
_MODELS_ON = "Pods are kept off the models whose cap is full, and each placement counts at once."
_MODELS_ESCAPE = (
    "A job that can run on several models, and pods above a job's minimum, escape a cap."
)
_CONSENT_ON = "A guest goes only to a node with open devices. The node's agent picks the card."
_CAPS_OFF = {
    "": "The scheduler's conf does not call the extender.",
    "no-verb": "The scheduler's conf does not ask the extender about admission.",
    "replaced": "A later extender in the scheduler's conf is asked about admission in its place.",
    "no-enqueue": "The scheduler's conf has no enqueue action, so Volcano takes no vote.",
    "never-asked": "An earlier tier decides each admission, so the extender is never asked.",
}


class _CappedNames(msgspec.Struct):
    names: tuple[str, ...]


class _Needs(msgspec.Struct):
    """The part of the stored rules that says which calls are of any use."""

    offers_shared: bool = True
    models: _CappedNames | None = None


@dataclass(frozen=True)
class Setup:
    has_secret: bool
    asked_at: datetime | None
    present: bool
    caps: str
    caps_detail: str
    model_caps: str  # empty where the policy has none
    model_caps_detail: str
    consent: str
    consent_detail: str
    placement: str
    lines: str
    outage: str = OUTAGE


def setup_for(cluster: Cluster, url: str = "", base_url: str = "") -> Setup:
    """Only a digest of the secret is kept, so the lines hold it only if `url` is given."""
    state = ClusterState.objects.get(cluster=cluster)
    extender = extender_of(cluster)
    failure = "" if extender.works else CAUSES.get(extender.trouble, UNCONFIRMED)
    conf = parse_conf(state.scheduler_conf or None, state.volcano_version)
    enforced = enforcement(conf)
    needs = _needs(cluster)
    by_model, by_model_detail = _model_caps(conf, needs, works=not failure)
    return Setup(
        model_caps=by_model,
        model_caps_detail=by_model_detail,
        has_secret=bool(extender.secret_digest),
        asked_at=extender.asked_at,
        present=enforced.present,
        caps="enforced at admission" if enforced.caps and not failure else ADVICE_ONLY,
        caps_detail=(failure or _CAPS_ON) if enforced.caps else _CAPS_OFF[enforced.problem],
        consent="enforced per node" if enforced.consent and not failure else ADVICE_ONLY,
        consent_detail=(failure or _CONSENT_ON)
        if enforced.consent
        else "The scheduler's conf does not ask the extender about nodes.",
        placement=_placement(conf),
        lines=_lines(cluster, state, needs, url or extender_url(cluster, "SECRET", base_url)),
    )


def reports_placements(release: Release) -> bool:
    return knows(release, "extender.allocateFuncVerb")


def _needs(cluster: Cluster) -> _Needs:
    rules = Extender.objects.filter(cluster=cluster).values_list("rules", flat=True).first()
    return msgspec.json.decode(rules, type=_Needs) if rules else _Needs()


def _model_caps(conf: Conf, needs: _Needs, *, works: bool) -> tuple[str, str]:
    if needs.models is None:
        return "", ""
    enforced = reach_in(conf, works=works).of_cap([name] for name in needs.models.names)
    if enforced.endswith("placement"):
        return enforced, _MODELS_ON
    if not reports_placements(conf.release):
        return enforced, f"Before 1.13, Volcano does not report its placements. {_MODELS_ESCAPE}"
    if enforced == ADVICE_ONLY:
        return enforced, "They are enforced once the scheduler calls with the lines below."
    return enforced, f"The scheduler's conf lacks some of the lines below. {_MODELS_ESCAPE}"


def _placement(conf: Conf) -> str:
    for number, tier in enumerate(conf.tiers, 1):
        voters = (p for p in tier if p.name in DECIDING_PLUGINS and p.enabled("enableJobEnqueued"))
        if voter := next(voters, None):
            return (
                f"Put these lines at the end of tier {number}, the one with {voter.name}. In a "
                "later tier the extender is never asked, and in an earlier one an outage would "
                "switch the queue limits off."
            )
    return "Put these lines at the end of the last tier."


def _lines(cluster: Cluster, state: ClusterState, needs: _Needs, url: str) -> str:
    arguments: dict[str, object] = {
        "urlPrefix": url,
        "ignorable": True,
        "httpTimeout": f"{TIMEOUT_MILLISECONDS}ms",
        "jobEnqueueableVerb": "jobEnqueueable",
    }
    release = release_for(state.volcano_version)
    if release.tells_extender_of_admission:
        arguments["jobEnqueuedVerb"] = "jobEnqueued"
    if reports_placements(release):
        capped = needs.models.names if needs.models else ()
        if names := list(dict.fromkeys([*cluster.shared_names, *capped])):
            arguments["predicateVerb"] = "predicate"
            if capped:
                arguments["allocateFuncVerb"] = "allocateFunc"
                arguments["deallocateFuncVerb"] = "deallocateFunc"
            # Without the list, Volcano would call once for every pod and node.
            arguments["managedResources"] = names
    elif cluster.shared_names and needs.offers_shared:  # which these releases always do
        arguments["predicateVerb"] = "predicate"
    plugin = {"name": "extender", "arguments": {f"extender.{k}": v for k, v in arguments.items()}}
    neighbour = re.search(r"plugins:(?: *(?:#.*)?\r?\n)+( *)-", state.scheduler_conf)
    indent = neighbour[1] if neighbour else "  "
    return textwrap.indent(yaml.safe_dump([plugin], sort_keys=False), indent)
