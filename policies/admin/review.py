"""What happens to a posted form: work the change out, preview it, ask where it harms, save it."""

import hashlib
import json
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from msgspec import Struct

from policies.accounts.throttle import seconds_to_wait, spend_allowance
from policies.backend import cluster_backend
from policies.changes import SCHEDULER_SETTINGS, Change, ClashError, Conflict, lock_policy
from policies.difference import CLUSTER, Entry, label_of
from policies.forms.base import ChangeForm
from policies.models import Cluster
from policies.previews import make_previews, previews_to_make
from policies.warnings import warnings_of


class Shown(Struct):
    """One cluster's preview."""

    cluster: str
    as_applied: bool
    preview: dict[str, Any] | None
    missing: str


class Review(Struct):
    """Why a form was not saved. It is kept, as JSON, for the page that follows the POST."""

    conflict: list[str] | None = None  # who changed the same row first, and what
    retyped: dict[str, Any] = {}  # after a conflict: what was typed, on top of the newer values
    clashes: list[str] = []
    difference: list[Entry] | None = None  # None unless there is a change to show
    warnings: list[str] = []
    previews: list[Shown] = []
    harms: bool = False
    held_back: bool = False  # a save that waits for confirmation
    replay: str = ""  # the task that tries the change on last week

    @property
    def token(self) -> str:
        """Confirms this very difference, so that an edit made afterwards is asked about anew."""
        return _digest(self.difference)

    @property
    def overrule_token(self) -> str:
        return _digest(self.clashes)

    @property
    def unpreviewed(self) -> list[str]:
        """These describe the cluster itself, which is the same on both sides of a preview."""
        fields = [entry["field"] for entry in self.difference or () if entry["subject"] == CLUSTER]
        return [name for name in fields if name in map(label_of, SCHEDULER_SETTINGS)]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def form_digest(user: User, path: str, data: Any) -> str:
    """Equal for two clicks on one button."""
    typed = {name: values for name, values in data.lists() if name != "csrfmiddlewaretoken"}
    return _digest([user.pk, path, typed])


def review(form: ChangeForm, user: User, digest: str) -> Change | Review:
    """Saves the form, unless it is only previewed, needs confirmation or has errors to show."""
    if not form.is_valid():
        return Review()
    try:
        return _review(form, user, digest)
    except Conflict as conflict:
        return Review(conflict=conflict.changes)
    except ClashError as clash:
        return Review(clashes=clash.clashes)
    except PermissionDenied as denial:
        form.add_error(None, str(denial))
    except ValidationError as error:
        form.show(error)
    return Review()


def _review(form: ChangeForm, user: User, digest: str) -> Change | Review:
    only_preview = "_preview" in form.data
    note = form.cleaned_data["note"]
    try:
        trial = form.submit(author=user, note=note, dry_run=True)
    except ClashError as clash:
        # The editor's own values win only against the very values that they were shown.
        if form.overruled != _digest(clash.clashes):
            raise
        form.overrule = True
        trial = form.submit(author=user, note=note, dry_run=True)
    outcome = Review(difference=trial.difference)
    if "_replay" in form.data:
        return _replay(trial, form.data["_replay"], user)
    if only_preview or form.data.get("_confirm") != outcome.token:
        previews = previews_to_make(trial)
        if previews and seconds_to_wait(user):
            for each in previews:
                each.missing = "throttled"
        else:
            previews = make_previews(previews, user)
        outcome.previews = [
            Shown(p.cluster.name, p.as_applied, p.preview, p.missing) for p in previews
        ]
        outcome.harms = any(each.may_harm for each in previews)
        asks = outcome.harms or (form.always_asks and bool(trial.difference))
        if only_preview or asks:
            outcome.held_back = not only_preview
            made = (each.preview for each in previews if each.preview)
            said = {text for preview in made for text in preview["warnings"] + preview["errors"]}
            outcome.warnings = [warning for warning in warnings_of(trial) if warning not in said]
            return outcome
        if any(each.cluster.mode == Cluster.Mode.APPLY for each in previews):
            # A change that was saved during the preview may do harm together with this one.
            with transaction.atomic():
                lock_policy()
                if form.submit(author=user, note=note, dry_run=True).policies == trial.policies:
                    return form.submit(author=user, note=note, form_digest=digest)
            return _review(form, user, digest)  # The user's allowance of previews ends this.
    return form.submit(author=user, note=note, form_digest=digest)


def _replay(trial: Change, name: str, user: User) -> Review:
    spend_allowance(user)
    for each in previews_to_make(trial):
        if each.cluster.name == name:
            return Review(
                replay=cluster_backend().replay_last_week(each.cluster, user, *each.sides)
            )
    raise ValidationError("This changes nothing on that cluster, so there is nothing to try.")
