"""From a proof to the fix that people read, and its rank by harm."""

from msgspec import structs

from engine.fixes.advice import Fix
from engine.fixes.changes import DeleteObject, PatchObject, PatchPolicy, command, fix_change
from engine.fixes.edits import total_cost
from engine.fixes.prover import Prover
from engine.fixes.search import Proof
from engine.fixes.situation import Situation
from engine.model.results import Decisions, Eviction
from engine.simulation.effects import BLOCKED, Effects, compare
from engine.simulation.verdicts import decide
from engine.text.doubts import describe_doubts
from engine.text.phrases import counted, listed

_NAMED = 3  # jobs in a sentence; the fix's lists have them all


def harm(fix: Fix, proof: Proof) -> tuple[float, ...]:
    """Of the fixes that evict nobody, deleting what someone may still want is the last resort."""
    pods = {eviction.pod for eviction in proof.course.evictions if eviction.job in fix.evicts}
    draft = proof.draft
    return (
        len(fix.evicts),
        len(pods),
        draft.deletes_unread,
        draft.deletes_wanted,
        len(fix.stalls),
        len(fix.moves),
        total_cost(proof.plan),
    )


def judge(prover: Prover, proof: Proof) -> Fix:
    baseline, draft, job = prover.baseline, proof.draft, proof.after.job
    effects = _effects(baseline.decisions, proof)
    starts = tuple(key for key in effects.starts if key != job.key)
    doubts = _doubts(baseline, proof)
    notes = [*_eviction_notes(baseline.decisions, effects), *draft.notes]
    notes += [*_live_notes(prover, proof), *doubts]
    if job.assumed_pods and not baseline.pods_guessed:
        notes.append("The proof uses the pods that its owner's templates describe.")
    others = [
        f"{verb} {listed([baseline.decisions.name_of(key) for key in keys], _NAMED)}"
        for verb, keys in (
            ("evicts pods of", effects.evicted),
            ("restarts pods of", draft.moved),
            ("stalls", effects.stalls),
            ("also starts", starts),
        )
        if keys
    ]
    sentences = [steps(proof), _outcome(proof.after, certain=not doubts)]
    return Fix(
        message=" ".join([*sentences, *(f"This {other}." for other in others)]),
        changes=tuple(map(fix_change, draft.changes)),
        commands=tuple(
            command(c) for c in draft.changes if isinstance(c, PatchObject | DeleteObject)
        ),
        verdict=job.verdict,
        starts=starts,
        stalls=effects.stalls,
        evicts=effects.evicted,
        moves=tuple(draft.moved),
        deletes=tuple(draft.deleted),
        certain=not doubts,
        notes=tuple(notes),
        policy=draft.as_policy,
    )


def steps(proof: Proof) -> str:
    text = listed(proof.draft.phrases, most=len(proof.draft.phrases))
    return f"{text[0].upper()}{text[1:]}."


def _outcome(after: Situation, *, certain: bool) -> str:
    if after.stuck_pods:
        pods = counted(after.job.placed, "more pod")
        return f"The job {'then gets' if certain else 'may then get'} {pods} placed."
    once = " once the evicted pods are gone" if after.job.verdict == "preempts" else ""
    return f"The job {'then starts' if certain else 'may then start'}{once}."


def _effects(before: Decisions, proof: Proof) -> Effects:
    """Those of the next cycle, with all who are evicted on the way."""
    after, course = proof.after.decisions, proof.course
    first = compare(before, after)
    if not course.evictions:
        return first
    whole = compare(
        structs.replace(before, evictions=course.anyway),
        structs.replace(after, evictions=course.evictions),
    )
    evicted = {*first.evicted, *whole.evicted}
    by_pod: dict[str, Eviction] = {e.pod: e for e in (*whole.evictions, *first.evictions)}
    return structs.replace(
        first,
        starts=tuple(key for key in first.starts if key not in evicted),
        stalls=tuple(key for key in first.stalls if key not in evicted),
        evicted=tuple(sorted(evicted)),
        evictions=tuple(by_pod.values()),
    )


def _doubts(baseline: Situation, proof: Proof) -> list[str]:
    """Why the fix is not certain. Empty if it is."""
    job, course = proof.after.job, proof.course
    lasting = (doubt for doubt in baseline.job.doubts if doubt.cause == "not-modelled")
    own = (doubt for doubt in job.doubts if doubt.cause not in ("guessed-pods", "contested"))
    doubts = [*describe_doubts(list(dict.fromkeys((*own, *lasting)))), *proof.draft.doubts]
    if baseline.pods_guessed and (job.assumed_pods or job.pods > baseline.job.pods):
        doubts.append(
            "The job does not have all its pods yet, and no template of them was read. The real "
            "ones may differ from those of the proof in size, selector or tolerations."
        )
    if (rounds := course.rounds(job.key)) > 1:
        doubts.append(
            f"Other pods take the freed resources first, so it must evict in {rounds} cycles. "
            "How many pods go depends on how fast they end."
        )
    if not course.settled:
        doubts.append(
            f"The job kept its minimum for the {course.cycles} cycles that were run, but the "
            "cluster had not come to rest by then."
        )
    return doubts


def _eviction_notes(decisions: Decisions, effects: Effects) -> list[str]:
    evictions = effects.evictions
    if not evictions:
        return []
    parts = [f"evicts {counted(len(evictions), 'pod')}"]
    if gangs := sorted({decisions.name_of(e.job) for e in evictions if e.breaks_gang}):
        parts.append(f"breaks the gang of {listed(gangs, _NAMED)}")
    if queues := sorted({e.queue for e in evictions if e.below_guarantee}):
        parts.append(f"takes {listed(queues, _NAMED)} below the guarantee")
    elif queues := sorted({e.queue for e in evictions if e.below_share and e.action == "reclaim"}):
        parts.append(f"takes {listed(queues, _NAMED)} below the deserved share")
    return [f"It {listed(parts)}."]


def _live_notes(prover: Prover, proof: Proof) -> list[str]:
    """Says so where the commands alone would leave the job waiting."""
    draft, baseline = proof.draft, prover.baseline
    patches = (change.patch for change in draft.changes if isinstance(change, PatchPolicy))
    if keys := {key for patch in patches for key in patch}:
        acts = "It changes Queuewarden's policy, which acts once it is applied or enforced."
        return [] if keys == {"scheduler_conf"} else [acts]
    if baseline.decisions.live_evictions is None:
        return []
    if prover.left < 2:
        return ["The proof assumes the policy, from which the cluster differs: apply that too."]
    prover.spend(2)
    key = baseline.job.key
    live = decide(draft.snapshot, draft.policy, baseline.now, explain=()).jobs[key].live
    if live and live.verdict in BLOCKED:
        return ["The cluster differs from the policy, and the job waits until that is applied too."]
    return []
