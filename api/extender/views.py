"""One plain view, since the scheduler's cycle waits for every call."""

import base64
import logging
import re
import time

import msgspec
from django.http import HttpRequest, HttpResponse, UnreadablePostError
from django.views.decorators.csrf import csrf_exempt

from api.extender.hooks import HOOKS, Hook, Reply
from clusters.extender.calls import count_unchecked, note_call
from clusters.extender.judge import Caller, caller_for, judge_for
from clusters.extender.locking import BusyError
from clusters.extender.models import Cause
from clusters.extender.secrets import USER

logger = logging.getLogger(__name__)

# Each pod is in a job's body four times. This is room for some thousands of them.
MAX_BODY_BYTES = 64 * 2**20
MAX_REFUSED_BYTES = 2**20  # that are read of a call without the secret
_CLUSTER_NAME = re.compile(r"[-_a-z0-9]{1,63}")
_UID = re.compile(r'"(?:uid|PgUID)": ?"([^"]{1,253})"')


@csrf_exempt
def call(request: HttpRequest, cluster: str, verb: str) -> HttpResponse:
    if not _CLUSTER_NAME.fullmatch(cluster):
        return _unauthorised()
    hook, secret = HOOKS.get(verb), _secret(request)
    try:
        caller = caller_for(cluster)
    except Exception:
        if not secret:
            return _unauthorised()
        # The secret cannot be checked, but this answer tells nothing and stops nothing.
        logger.exception("The extender cannot read the database.", extra={"cluster": cluster})
        count_unchecked(cluster)
        return _json(hook.no_objection if hook else {})
    if caller is None:
        return _unauthorised()
    if request.method != "POST":  # Volcano only posts, so this says nothing of its calls.
        if not caller.has(secret):
            return _unauthorised()
        return _json({"detail": "Use POST."}, 405, Allow="POST") if hook else _no_such_verb()
    if not caller.has(secret):
        note_call(caller, Cause.REFUSED, _uids_in(request))
        return _unauthorised()
    response, trouble = _respond(request, caller, verb)
    note_call(caller, trouble)
    return response


def _respond(request: HttpRequest, caller: Caller, verb: str) -> tuple[HttpResponse, str]:
    """The response, and the cause if the call has not succeeded."""
    if (hook := HOOKS.get(verb)) is None:
        return _no_such_verb(), Cause.MALFORMED
    try:
        trouble, reply = _answer(request, caller, hook)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        detail = f"This is not a request of Volcano's for {verb}: {error}"
        return _json({"detail": detail}, 400), Cause.MALFORMED
    except BusyError:
        trouble, reply = Cause.BUSY, hook.no_objection
    except Exception:
        logger.exception("The extender failed on %s.", verb, extra={"cluster": caller.cluster_name})
        trouble, reply = Cause.ERROR, hook.no_objection
    return _json(reply), trouble


def _answer(request: HttpRequest, caller: Caller, hook: Hook) -> tuple[str, Reply]:
    """Why there is no judgement in time, if there is none, and the reply."""
    started = time.monotonic()
    if int(request.META.get("CONTENT_LENGTH") or 0) > MAX_BODY_BYTES:
        return Cause.TOO_LARGE, hook.no_objection
    body = hook.body.decode(request.read())  # `request.body` has the lower limit of forms
    if hook.answer is None:
        return "", hook.no_objection
    if not caller.edition:
        return Cause.NO_DATA, hook.no_objection
    judge = judge_for(caller.cluster_id, caller.edition)
    if judge.stale:
        return Cause.STALE, hook.no_objection
    reply = hook.answer(judge, body)
    return Cause.LATE if time.monotonic() - started > judge.rules.timeout_seconds else "", reply


def _secret(request: HttpRequest) -> str:
    scheme, _, credentials = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    try:
        user, _, secret = base64.b64decode(credentials, validate=True).decode().partition(":")
    except ValueError:
        return ""
    return secret if scheme.lower() == "basic" and user == USER else ""


def _uids_in(request: HttpRequest) -> frozenset[str]:
    """The body may be anyone's, so it is searched and not decoded."""
    try:
        return frozenset(_UID.findall(request.read(MAX_REFUSED_BYTES).decode("latin-1")))
    except UnreadablePostError:
        return frozenset()


def _no_such_verb() -> HttpResponse:
    return _json({"detail": f"The verbs are {', '.join(HOOKS)}."}, 404)


def _unauthorised() -> HttpResponse:
    detail = "Use the URL that `queuewarden cluster extender-url` prints for this cluster."
    return _json({"detail": detail}, 401, **{"WWW-Authenticate": 'Basic realm="extender"'})


def _json(reply: Reply, status: int = 200, **headers: str) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(reply), "application/json", status, headers=headers)
