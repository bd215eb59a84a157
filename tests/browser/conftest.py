"""Chromium at the demo cluster, served by real web, worker and beat processes."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.support.stack import PASSWORD, Stack
from tests.support.tools import tool

DEADLINE_MS = 90_000
WIDE, NARROW = {"width": 1360, "height": 800}, {"width": 375, "height": 700}


@pytest.fixture(scope="package")
def chromium():
    path = tool("chromium")
    expect.set_options(timeout=DEADLINE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="package")
def served(chromium, tmp_path_factory, migrated_home):
    stack = Stack(tmp_path_factory.mktemp("browser"))
    shutil.copytree(migrated_home, stack.home)
    stack.python("from queuewarden.management.commands import demo; demo.add_sample_cluster()")
    try:
        stack.start().wait_for("clusters/demo/jobs/", lambda reply: reply["results"])
        yield stack
    finally:
        stack.close()


@pytest.fixture
def page(chromium, served):
    """Fails its test on any console error, and on any request to another host."""
    context = chromium.new_context(base_url=served.url, viewport=WIDE)
    context.set_default_timeout(DEADLINE_MS)
    faults = []
    context.on("request", lambda r: r.url.startswith(f"{served.url}/") or faults.append(r.url))
    context.on("console", lambda line: line.type == "error" and faults.append(line.text))
    context.on("weberror", lambda error: faults.append(error.error.message))
    yield context.new_page()
    context.close()
    assert faults == []


def log_in(page, path="/"):
    page.goto(path)
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/login/" not in url)


def flaws(page, **options):
    """axe-core's serious violations, and a page that is wider than its screen."""
    page.wait_for_load_state()
    # The admin's buttons fade to a new theme, and axe would judge a colour on the way.
    page.evaluate("document.getAnimations().forEach(a => a.transitionProperty && a.finish())")
    # To preload, axe would copy style sheets inline, which the content security policy forbids.
    options |= {"preload": False, "resultTypes": ["violations"]}
    found = [
        f"{page.url}: {violation['id']}: {node['html'][:200]}"
        for violation in Axe().run(page, options=options).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        found.append(f"{page.url}: scrolls sideways")
    return found
