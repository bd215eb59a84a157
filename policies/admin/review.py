"""What happens to a posted form: work the change out, preview it, ask where it harms, save it."""

import hashlib
import json
from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied, ValidationError

from policies.accounts.throttle import seconds_to_wait
from policies.admin.previews import ClusterPreview, affected_clusters, previews_of
from policies.changes import SCHEDULER_SETTINGS, Change, Conflict
from policies.difference import CLUSTER, Entry, label_of
from policies.forms.base import ChangeForm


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
        return any(each.may_harm for each in self.previews)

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
    note = form.cleaned_data["note"]
    trial = form.submit(author=user, note=note, dry_run=True)
    outcome = Review(difference=trial.difference, held_back=not only_preview)
    if only_preview or form.data.get("_confirm") != outcome.token:
        clusters = affected_clusters(trial)
        if clusters and seconds_to_wait(user):
            outcome.status = 429
            outcome.previews = [ClusterPreview(each, missing="throttled") for each in clusters]
        else:
            outcome.previews = previews_of(trial, clusters, user)
        if only_preview or outcome.harms:
            return outcome
    return Review(saved=form.submit(author=user, note=note))
