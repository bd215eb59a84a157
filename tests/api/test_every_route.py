"""Who gets in where: every route of pages, admin, API, extender and probes, for every caller."""

import pytest
from axes.models import AccessAttempt
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.test import Client
from django.urls import get_resolver, resolve

from clusters.apply.drift import Drift
from clusters.apply.models import ManagedField
from clusters.models import Task
from clusters.notifications.models import Target
from policies import edits, roles
from policies.accounts.models import GroupMapping
from policies.accounts.tokens import issue_token
from policies.models import AcceleratorMapping, Cluster, QueueOwner, Revision
from tests.support.api import member

CALLERS = ("stranger", "no role", "read-only token", "viewer", "queue owner", "admin")
ANYONE = set(CALLERS)
ADMINS = {"admin"}
OWNERS = {"queue owner", *ADMINS}
VIEWERS = {"viewer", *OWNERS}
READERS = {"read-only token", *VIEWERS}  # An admin's, which opens no page.
NOBODY = set()


def get(who):
    return {"GET": who}


def post(who):
    return {"POST": who}


def form(readers, writers=None):
    return {"GET": readers, "POST": readers if writers is None else writers}


def row(writers):
    return {"GET": READERS, "PUT": writers, "PATCH": writers, "DELETE": writers}


def below(prefix, routes):
    return {prefix + path: access for path, access in routes.items()}


def model_pages(path, key, readers, writers, *, adders=None, deleters=None):
    return below(
        f"/admin/{path}/",
        {
            "": form(readers),
            "add/": form(writers if adders is None else adders),
            f"{key}/": form(VIEWERS),  # It only redirects to the next.
            f"{key}/change/": form(readers, writers),
            f"{key}/history/": form(readers),
            f"{key}/delete/": form(writers if deleters is None else deleters),
        },
    )


JOB = "jobs/vision/train/"

PAGES = {
    "/": get(VIEWERS),
    "/login/": form(ANYONE),
    "/logout/": post(ANYONE),
    # Without a provider they lead back to the login. dashboard/test_sign_on.py has one.
    **dict.fromkeys(("/sso/login/", "/sso/callback/"), get(NOBODY)),
    "/refused/role/": get(NOBODY),  # It only shows a refusal.
    **dict.fromkeys(("/my-jobs/", "/clusters/"), get(VIEWERS)),
    "/tokens/": form(VIEWERS),
    "/tokens/{token}/revoke/": post(VIEWERS),
    "/add-cluster/": form(ADMINS),
    "/tasks/{task}/": get(VIEWERS),
    "/api/v1/docs/": get(VIEWERS),
    **below(
        "/clusters/prod/",
        {
            **dict.fromkeys(("", "age/", "findings/", "evictions/", "settings/"), get(VIEWERS)),
            **dict.fromkeys(("queues/", "queues/research/", "jobs/", JOB), get(VIEWERS)),
            **below(
                "accelerators/", dict.fromkeys(("", "nodes/", "sharing/", "ray/"), get(VIEWERS))
            ),
            **dict.fromkeys(("dry-run/", "preview/", "replay/", "apply/"), form(VIEWERS)),
            "usage/": get(VIEWERS),
            **dict.fromkeys(("apply/manifests.yaml", "apply/writes/"), get(VIEWERS)),
            f"{JOB}fixes/": post(VIEWERS),
            **below(
                "settings/", dict.fromkeys(("sync/", "dump/", "extender-secret/"), post(ADMINS))
            ),
            **dict.fromkeys(("apply/switch/", "apply/drift/{drift}/"), post(ADMINS)),
        },
    ),
}

ADMIN = {
    **below(
        "/admin/",
        {
            **dict.fromkeys(("", "policies/", "password_change/"), form(VIEWERS)),
            **dict.fromkeys(("jsi18n/", "password_change/done/"), get(VIEWERS)),
            "login/": form(NOBODY),  # It hands over to the dashboard's.
            "logout/": post(ANYONE),
            "autocomplete/": get(NOBODY),
            "r/{content_type}/{cluster}/": form(VIEWERS),
            "no-such-page": form(VIEWERS),
            "policies/cluster/{cluster}/policy/": form(VIEWERS, ADMINS),
            "policies/acceleratormapping/try/": form(VIEWERS),
            "policies/revision/{revision}/undo/": form(ADMINS),
            "auth/user/{user}/password/": form(ADMINS),
        },
    ),
    **model_pages("policies/cluster", "{cluster}", VIEWERS, ADMINS),
    **model_pages("policies/queuepolicy", "{queue}", VIEWERS, OWNERS),
    **model_pages("policies/sharingflag", "{flag}", VIEWERS, OWNERS),
    **model_pages("policies/acceleratormapping", "{mapping}", VIEWERS, ADMINS),
    **model_pages(
        "policies/revision", "{revision}", VIEWERS, ADMINS, adders=NOBODY, deleters=NOBODY
    ),
    **model_pages("policies/queueowner", "{ownership}", ADMINS, ADMINS),
    **model_pages("accounts/groupmapping", "{group}", ADMINS, ADMINS),
    **model_pages("auth/user", "{user}", ADMINS, ADMINS),
    **model_pages("axes/accessattempt", "{attempt}", ADMINS, ADMINS, adders=NOBODY),
    **model_pages("notifications/target", "{target}", ADMINS, ADMINS),
    "/admin/notifications/target/{target}/test/": form(ADMINS),
    **model_pages("notifications/rule", "{rule}", ADMINS, ADMINS),
    **model_pages("notifications/event", "{event}", ADMINS, NOBODY),
}

API = below(
    "/api/v1/",
    {
        "clusters/": form(READERS, ADMINS),
        **below(
            "clusters/prod/",
            {
                "": {"GET": READERS, "PATCH": ADMINS, "DELETE": ADMINS},
                "dump/": {"PUT": ADMINS},
                **dict.fromkeys(("jobs/", JOB, f"{JOB}history/", "queues/"), get(READERS)),
                **dict.fromkeys(("evictions/", "evictions/observed/", "findings/"), get(READERS)),
                **below(
                    "accelerators/", dict.fromkeys(("", "nodes/", "sharing/", "ray/"), get(READERS))
                ),
                **dict.fromkeys(("dry-run/", "preview/", f"{JOB}fixes/"), post(READERS)),
                **dict.fromkeys(("usage/", "job-log/"), get(READERS)),
                "replay/": post(READERS),
                "policy/": {"GET": READERS, "PUT": ADMINS, "PATCH": OWNERS},
                "apply/": {"GET": READERS, "PUT": ADMINS},
                "apply/preview/": post(READERS),
                **below("apply/", dict.fromkeys(("manifests/", "writes/", "drift/"), get(READERS))),
                **below(
                    "apply/drift/{drift}/", dict.fromkeys(("adopt/", "restore/"), post(ADMINS))
                ),
            },
        ),
        "queue-policies/": form(READERS, OWNERS),
        "queue-policies/{queue}/": row(OWNERS),
        "sharing-flags/": form(READERS, OWNERS),
        "sharing-flags/{flag}/": row(OWNERS),
        "accelerator-mappings/": form(READERS, ADMINS),
        "accelerator-mappings/{mapping}/": row(ADMINS),
        **dict.fromkeys(("revisions/", "revisions/{revision}/", "schema/"), get(READERS)),
        "revisions/{revision}/preview/": post(READERS),
        "revisions/{revision}/restore/": post(ADMINS),
        "revisions/{revision}/undo/": post(ADMINS),
        "tasks/{task}/": get(READERS),
        "me/": get(READERS),
        "tokens/": form(READERS, VIEWERS),
        "tokens/{token}/": {"DELETE": VIEWERS},
        "no-such-route/": dict.fromkeys(("GET", "POST", "PUT", "PATCH", "DELETE"), READERS),
    },
)

ROOT = {
    "/healthz": get(ANYONE),
    "/readyz": get(ANYONE),
    "/metrics": get(READERS),
    "/extender/prod/jobEnqueueable": form(NOBODY),  # It takes only the cluster's own secret.
}

TABLE = PAGES | ADMIN | API | ROOT
# These have nothing to show even to those whom they let in.
EMPTY = ("/admin/no-such-page", "/admin/r/{content_type}/{cluster}/", "/api/v1/no-such-route/")


@pytest.fixture
def things(prod):
    """One of everything that a route can name. The queue and the flag are the owner's."""
    policy = {
        "queues": {"research": {"deserved": {"nvidia.com/gpu": 2}}},
        "sharing_flags": [{"queue": "research", "enable_share_gpu": True}],
    }
    edits.patch_policy(prod, policy, author="a test")
    Cluster.objects.update(mode=Cluster.Mode.APPLY, source=Cluster.Source.CONTEXT)
    owner, bystander = member(roles.QUEUE_OWNER), User.objects.create_user("bystander")
    drift = {"kind": "Queue", "name": "research", "field": "weight", "wanted": "2", "found": "1"}
    ManagedField.objects.create(cluster=prod, drifted=True, **drift)
    target = Target.objects.create(name="chat")
    return {
        "cluster": prod.pk,
        "queue": prod.queue_policies.get(name="research").pk,
        "flag": prod.sharing_flags.get().pk,
        "mapping": AcceleratorMapping.objects.first().pk,
        "revision": Revision.objects.first().number,
        "ownership": QueueOwner.objects.create(user=owner, cluster=prod, queue="root").pk,
        "user": bystander.pk,
        "group": GroupMapping.objects.create(group="researchers").pk,
        "attempt": AccessAttempt.objects.create(failures_since_start=1).pk,
        "target": target.pk,
        "rule": target.rules.create(policy=True).pk,
        "event": target.events.create(kind="policy", title="Policy changed").pk,
        "drift": Drift(namespace="", **drift).id,
        "content_type": ContentType.objects.get_for_model(Cluster).pk,
    }


def user_of(caller):
    if caller == "queue owner":
        return User.objects.get(username="queue-owner")
    if caller in ("stranger", "no role"):
        return User.objects.create_user("nobody")
    return member(roles.VIEWER if caller == "viewer" else roles.ADMIN)


def outcome(reply, path):
    sent_to_login = "/login/?next=" in reply.get("Location", "") and path != "/login/"
    if reply.status_code in (401, 403) or sent_to_login:
        return "refused"
    if reply.status_code in (200, 201, 202, 204, 302, 400, 409) or path in EMPTY:
        return "let in"
    return f"status {reply.status_code}"


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.sqlite_only
def test_access(things, caller, monkeypatch):
    monkeypatch.setattr("policies.accounts.throttle.PER_MINUTE", 1000)
    user = user_of(caller)
    token, secret = issue_token(user, read_only=caller == "read-only token")
    task = Task.objects.create(cluster_id=things["cluster"], owner=user, kind=Task.Kind.PREVIEW)
    browser, program = Client(), Client()
    if caller != "stranger":
        program = Client(headers={"Authorization": f"Bearer {secret}"})
        if caller == "read-only token":
            browser = program
        else:
            browser.force_login(user)
    cookies = {name: cookie.value for name, cookie in browser.cookies.items()}

    def call(method, path):
        url = path.format(**things, token=token.pk, task=task.pk)
        browser.cookies.load(cookies)
        with transaction.atomic():
            if path in API or path in ROOT:
                reply = program.generic(method, url, "{}", "application/json")
            else:
                reply = browser.generic(method, url)
            transaction.set_rollback(True)
        return reply

    wrong = {}
    for path, methods in TABLE.items():
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE") if path in API else ("GET", "POST"):
            if method in methods:
                expected = "let in" if caller in methods[method] else "refused"
            elif caller == "admin" and method == "GET" and path in PAGES and path != "/logout/":
                expected = "let in"  # An action's URL leads to its page.
            elif caller == "admin":
                expected = "status 405"  # So the table lacks no method either.
            else:
                continue
            if (actual := outcome(call(method, path), path)) != expected:
                wrong[method, path] = f"{actual}, not {expected}"
    assert wrong == {}


def views(patterns, prefix=""):
    for entry in patterns:
        route = prefix + str(entry.pattern).removeprefix("^")
        yield from views(entry.url_patterns, route) if hasattr(entry, "url_patterns") else [route]


def test_no_route_is_missing_from_the_table():
    class Any(dict):
        def __missing__(self, key):
            return Task().pk if key == "task" else 1

    listed = {resolve(path.format_map(Any())).route for path in TABLE}
    assert set(views(get_resolver().url_patterns)) == listed
