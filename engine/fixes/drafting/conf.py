"""Edits to the scheduler conf."""

import shlex
from collections.abc import Sequence
from functools import lru_cache

import yaml
from msgspec import structs

from engine.fixes.changes import Target
from engine.fixes.drafting.conf_typos import mend_typo
from engine.fixes.drafting.draft import Draft, RefusedError
from engine.fixes.edits import (
    BreakGangs,
    DropPlugin,
    Edit,
    MendActions,
    MendTypo,
    Pack,
    SetAction,
    SetArgument,
    SetFlag,
    SetOvercommit,
)
from engine.model.snapshot import SchedulerSetup
from engine.text.phrases import listed
from engine.text.spelling import nearest
from engine.volcano.conf import ACTIONS, BUILT_IN_CONF, Arguments, load_conf_document, parse_conf
from engine.volcano.conf_text import Document, find_plugin, rewrite, take_plugin

_EDITS = (
    BreakGangs,
    DropPlugin,
    MendActions,
    MendTypo,
    Pack,
    SetAction,
    SetArgument,
    SetFlag,
    SetOvercommit,
)
_PACKING_WEIGHT = 10
_ALL_ADMITTED = (
    "Without enqueue every job is admitted at once: overcommit, resourcequota and the queues' "
    "limits at admission no longer hold jobs back. Queue limits still hold for placement."
)
_ONLY_TRIED = "This conf is only tried: it takes effect once it is in Volcano's ConfigMap."
_WARNINGS = {
    "gang": "Any gang in the cluster can then lose pods that it needs to run.",
    "pdb": "Volcano then ignores every disruption budget in that action.",
    "capacity": "The limits of parent queues then no longer hold for their children.",
}


def edit_conf(draft: Draft, edits: Sequence[Edit]) -> None:
    wanted = tuple(edit for edit in edits if isinstance(edit, _EDITS))
    if not wanted:
        return
    written = draft.policy.conf_text(draft.snapshot)
    old = BUILT_IN_CONF if written is None else written
    text, phrases = _edited(old, wanted, draft.snapshot.scheduler.version)
    draft.phrases += phrases
    for edit in wanted:
        if isinstance(edit, SetAction) and not edit.value:
            draft.note(*_without_enqueue(draft))
        elif isinstance(edit, SetFlag) and not edit.value and edit.plugin in _WARNINGS:
            draft.note(_WARNINGS[edit.plugin])
        elif isinstance(edit, BreakGangs):
            draft.note(_WARNINGS["gang"])
    _write(draft, old, text)


@lru_cache(maxsize=256)  # On a small cluster, reading the YAML takes longer than a cycle.
def _edited(old: str, edits: tuple[Edit, ...], version: str) -> tuple[str, tuple[str, ...]]:
    refused = bool(parse_conf(old, version).refusal)
    document = _mended(old, version) if refused else load_conf_document(old)
    if document is None:  # an empty file, which some releases accept
        raise RefusedError
    phrases = [f'write the conf\'s actions as "{document["actions"]}"'] if refused else []
    try:
        phrases += [_apply(document, edit) for edit in edits if not isinstance(edit, MendActions)]
    except LookupError as error:
        raise RefusedError from error
    text = rewrite(old, document)
    if text == old or parse_conf(text, version).refusal:
        raise RefusedError
    return text, tuple(phrases)


def _write(draft: Draft, old: str, text: str) -> None:
    scheduler = draft.snapshot.scheduler
    in_cluster = draft.policy.scheduler_conf is None and scheduler.conf_name
    # A patch replaces the whole file, and we hold it without its passwords.
    if in_cluster and "REDACTED" not in text:
        target = Target("v1", "ConfigMap", scheduler.conf_name, scheduler.conf_namespace)
        draft.patch(target, {"data": {scheduler.conf_key: text}})
        draft.update(scheduler=structs.replace(scheduler, conf=text))
    else:
        draft.patch_policy({"scheduler_conf": text}, scheduler_conf=text)
        draft.note(_by_hand(scheduler, old, text) if in_cluster else _ONLY_TRIED)
    # Saving a trial conf would change nothing in the cluster, so the admin is not offered for it.
    draft.express(None)


def _by_hand(scheduler: SchedulerSetup, old: str, new: str) -> str:
    place = [f"--namespace={scheduler.conf_namespace}", "--", scheduler.conf_name]
    editor = shlex.join(["kubectl", "edit", "configmap", *place])
    before = {line.strip() for line in old.splitlines()}
    lines = [line.strip() for line in new.splitlines() if line.strip() not in before]
    shown = listed([f"`{line}`" for line in lines if "REDACTED" not in line], most=len(lines))
    return (
        "The conf holds a password, which Queuewarden does not keep and a patch would overwrite. "
        f"Make this change by hand with `{editor}`, and leave the URL as it is."
        + (f" Write {shown}." if shown else "")
    )


def _mended(text: str, version: str) -> Document:
    """A refused conf with its actions spelt right. Any other fault is the admin's to mend."""
    try:
        document = load_conf_document(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise RefusedError from error
    if not isinstance(document, dict):
        raise RefusedError
    written = document.get("actions")
    parts = written if isinstance(written, list) else [written]
    words = " ".join(part for part in parts if isinstance(part, str)).replace(",", " ").split()
    actions = [nearest(word, ACTIONS) for word in words]
    if None in actions:
        raise RefusedError
    document["actions"] = ", ".join(map(str, actions))
    if parse_conf(rewrite(text, document), version).refusal:
        raise RefusedError
    return document


def _apply(document: Document, edit: Edit) -> str:
    match edit:
        case SetAction(action=action, value=present):
            written = str(document.get("actions") or "")
            document["actions"] = ", ".join(_with_action(written, edit))
            if present:
                return f"add the {action} action to the scheduler conf"
            return f"drop the {action} action from the scheduler conf"
        case SetFlag(plugin=plugin, flag=flag, value=value):
            find_plugin(document, plugin)[1][flag] = value
            return f"set {flag}: {str(value).lower()} on the {plugin} plugin"
        case SetArgument(plugin=plugin, argument=argument, value=value):
            _set_arguments(find_plugin(document, plugin)[1], {argument: value})
            return f"set {argument}: {str(value).lower()} in the arguments of the {plugin} plugin"
        case SetOvercommit():
            factor = float(edit.value)
            _set_arguments(find_plugin(document, "overcommit")[1], {"overcommit-factor": factor})
            return f"raise overcommit-factor to {factor:g}"
        case BreakGangs(action=action):
            for entry in document["configurations"]:
                if isinstance(entry, dict) and entry.get("name") == action:
                    _set_arguments(entry, {"allowWholeBundle": True})
            return f"set allowWholeBundle: true on the {action} action"
        case MendTypo():
            return mend_typo(document, edit)
        case DropPlugin(plugin=plugin):
            take_plugin(document, plugin)
            return f"remove the {plugin} plugin from the scheduler conf"
        case _:
            assert isinstance(edit, Pack)
            _pack(document, edit.resource)
            return f"make the binpack plugin fill nodes by {edit.resource}"


def _with_action(written: str, edit: SetAction) -> list[str]:
    actions = [name for name in map(str.strip, written.split(",")) if name not in ("", edit.action)]
    if edit.value and edit.action == "allocate":
        actions.insert(actions[:1] == ["enqueue"], "allocate")
    elif edit.value:
        actions.insert(len(actions) - (actions[-1:] == ["backfill"]), edit.action)
    return actions


def _without_enqueue(draft: Draft) -> list[str]:
    notes, snapshot = [_ALL_ADMITTED], draft.snapshot
    with_pods = {(pod.namespace, pod.group) for pod in snapshot.pods}
    if reserving := sorted(
        group.known_key
        for group in snapshot.groups
        if group.phase == "Inqueue" and (group.namespace, group.name) not in with_pods
    ):
        notes.append(f"Other jobs may then take what is reserved for {listed(reserving, most=3)}.")
    caps = [
        f"{kind} in queue {name}"
        for name, override in sorted(draft.policy.queues.items())
        for kind in sorted({*override.accelerator_caps, *override.model_caps})
    ]
    if caps:
        notes.append(f"Without it, these caps cannot be enforced at admission: {listed(caps)}.")
    return notes


def _set_arguments(entry: Document, arguments: Document) -> None:
    entry["arguments"] = {**(entry.get("arguments") or {}), **arguments}


def _pack(document: Document, resource: str) -> None:
    try:
        entry = find_plugin(document, "binpack")[1]
    except LookupError:
        entry = {"name": "binpack"}
        find_plugin(document, "predicates")[0].append(entry)
    arguments: Document = {"binpack.weight": _PACKING_WEIGHT}
    if resource not in ("cpu", "memory"):
        written = Arguments(entry.get("arguments") or {}).text("binpack.resources")
        names = dict.fromkeys(filter(None, [*map(str.strip, written.split(",")), resource]))
        arguments["binpack.resources"] = ", ".join(names)
        arguments[f"binpack.resources.{resource}"] = _PACKING_WEIGHT
    _set_arguments(entry, arguments)
