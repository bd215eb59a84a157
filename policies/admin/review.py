"""What happens to a posted form: work the change out, preview it, ask where it harms, save it."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from policies import signals
from policies.accounts.throttle import seconds_to_wait
from policies.changes import SCHEDULER_SETTINGS, Change, Conflict
from policies.difference import CLUSTER, Entry, label_of
from policies.forms.base import ChangeForm
from policies.models import Cluster


@dataclass
class ClusterPreview:
    cluster: Cluster
    preview: dict[str, Any] | None  # None if the cluster has not been read yet, or it failed
    failed: bool


@dataclass
class Review:
    status: int = 200
    saved: Change | None = None
    conflict: Conflict | None = None
    difference: list[Entry] | None = None  # None unless there is a change to show
    previews: list[ClusterPreview] = field(default_factory=list)
    held_back: bool = False  # a save that waits for confirmation

    @property
    def harms(self) -> bool:
        return any(each.failed or (each.preview or {}).get("harms") for each in self.previews)

    @property
    def token(self) -> str:
        """Confirms this very difference, so that an edit made afterwards is asked about anew."""
        return hashlib.sha256(json.dumps(self.difference).encode()).hexdigest()

    @property
    def unpreviewed(self) -> list[str]:
        """These describe the cluster itself, which is the same on both sides of a preview."""
        fields = [entry["field"] for entry in self.difference or () if entry["subject"] == CLUSTER]
        return [name for name in fields if name in map(label_of, SCHEDULER_SETTINGS)]


def review(form: ChangeForm, user: User) -> Review:
    """Saves the form, unless it is only previewed, needs confirmation or has errors to show."""
    if not form.is_valid():
        return Review()
    try:
        return _review(form, user)
    except Conflict as conflict:
        return Review(conflict=conflict)
    except PermissionDenied as denial:
        form.add_error(None, str(denial))
        return Review(status=403)
    except ValidationError as error:
        form.show(error)
        return Review()


def _review(form: ChangeForm, user: User) -> Review:
    only_preview = "_preview" in form.data
    if only_preview and (seconds := seconds_to_wait(user)):
        form.add_error(None, f"Too many previews. Try again in {seconds} seconds.")
        return Review(status=429)
    note = form.cleaned_data["note"]
    trial = form.submit(author=user, note=note, dry_run=True)
    outcome = Review(difference=trial.difference)
    if only_preview or form.data.get("_confirm") != outcome.token:
        outcome.previews = _previews(trial)
        if only_preview or outcome.harms:
            outcome.held_back = not only_preview
            return outcome
    return Review(saved=form.submit(author=user, note=note))


def _previews(change: Change) -> list[ClusterPreview]:
    # A cluster that the dry run added is gone again.
    stored = Cluster.objects.in_bulk([cluster.pk for cluster in change.policies])
    previews = []
    for cluster, (before, after) in change.policies.items():
        if before == after or cluster.pk not in stored:
            continue
        # A preview that fails is logged, and must not stand in the way of mending the policy.
        answers: list[tuple[Any, Any]] = signals.preview_asked.send_robust(
            Cluster, cluster=stored[cluster.pk], before=before, after=after
        )
        for _, answer in answers:
            failed = isinstance(answer, Exception)
            previews.append(ClusterPreview(cluster, None if failed else answer, failed))
    return previews
