"""Refreshing, keyboard, themes and narrow screens."""

import json
import re
from datetime import UTC, datetime

from playwright.sync_api import expect

from tests.support.browser import NARROW, WIDE, flaws, log_in
from tests.support.pages import PAGES, manifest
from tests.support.scenario import as_dump, conf, node, queue

DEMO = "/clusters/demo/"
EVERY_PAGE = [
    *(DEMO + path for path in PAGES if path != "age/"),
    f"{DEMO}queues/search/",
    f"{DEMO}jobs/search/embed/",
    "/tokens/",
    "/add-cluster/",
    "/admin/",
    "/admin/policies/queuepolicy/",
]
RULES_ON_LOOKS = [
    "color-contrast",
    "link-in-text-block",
    "link-name",
    "scrollable-region-focusable",
]


def refresh(page):
    """Let the page's own timer fire, and wait until it has taken in the answer."""
    page.evaluate("document.querySelector('h1').dataset.old = ''")
    page.clock.fast_forward(5000)
    expect(page.locator("h1[data-old]")).to_have_count(0)


def test_every_page_is_accessible_in_both_themes_and_widths(page):
    def check():
        found = flaws(page)
        page.emulate_media(color_scheme="dark")
        page.set_viewport_size(NARROW)
        found += flaws(page, runOnly=RULES_ON_LOOKS)
        page.emulate_media(color_scheme="light")
        page.set_viewport_size(WIDE)
        return found

    page.goto("/login/")
    found = check()
    log_in(page)
    for path in EVERY_PAGE:
        page.goto(path)
        found += check()
    assert found == []


def test_a_refresh_keeps_scroll_open_details_and_the_chart(page):
    page.clock.install()
    page.set_viewport_size(NARROW)
    log_in(page, f"{DEMO}queues/vision/")
    summary = page.get_by_text("How the limit comes about").last
    summary.click()
    scrolled = page.evaluate("scrollTo(0, 400), scrollY")
    refresh(page)
    assert page.evaluate("scrollY") == scrolled == 400
    expect(summary).to_be_focused()
    expect(page.locator("details[open]")).to_have_count(1)
    expect(page.locator(".chart canvas")).to_have_count(2)


def test_a_chart_gives_its_times_in_utc_wherever_the_reader_is(page):
    zone = {"timezoneId": "Asia/Kathmandu"}
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", zone)
    log_in(page, f"{DEMO}queues/vision/")
    chart = page.locator(".chart").first
    chart.locator(".u-over").hover()
    shown = chart.locator(".u-value").first
    expect(shown).to_contain_text(":")
    times = json.loads(chart.get_attribute("data-chart"))["times"]
    assert shown.inner_text() in {f"{datetime.fromtimestamp(t, UTC):%Y-%m-%d %H:%M}" for t in times}


def test_typed_text_outlasts_a_refresh_and_the_answer_arrives_beside_it(page):
    page.clock.install()
    log_in(page, f"{DEMO}dry-run/")
    box, text = page.get_by_label("Manifest"), manifest(16, to="speech")
    box.fill(text)
    box.blur()
    refresh(page)
    expect(box).to_have_value(text)
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("region", name="Verdict")).to_contain_text("Can never run")
    expect(box).to_have_value(text)
    assert flaws(page) == []


def test_filters_work_by_keyboard_and_live_in_the_url(page):
    page.clock.install()
    log_in(page, f"{DEMO}jobs/")
    page.keyboard.press("/")
    page.keyboard.type("tts")
    expect(page).to_have_url(re.compile(r"\?q=tts$"))
    refresh(page)
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_label("Verdict").select_option("running")
    expect(page.get_by_text("No job matches")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Search")).to_have_value("tts")
    expect(page.get_by_label("Verdict")).to_have_value("running")


def test_a_page_says_when_it_no_longer_refreshes(page):
    page.clock.install()
    log_in(page, f"{DEMO}jobs/")
    page.context.clear_cookies()
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_contain_text("stopped refreshing")
    expect(page.get_by_role("link", name="segmenter")).to_be_visible()


def test_the_chosen_theme_holds_in_the_admin_which_links_back(page):
    log_in(page)
    page.get_by_role("button", name="Switch between light and dark").click()
    page.get_by_role("link", name="Admin", exact=True).click()
    expect(page).to_have_url(re.compile("/admin/$"))
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.get_by_role("link", name="Dashboard", exact=True).click()
    expect(page.get_by_role("heading", name="What needs attention")).to_be_visible()
    page.goto("/api/v1/docs/")
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_the_node_map_is_filtered_and_sorted_and_names_who_uses_a_node(page):
    log_in(page, f"{DEMO}accelerators/nodes/")
    nodes = page.locator(".node-map > li")
    expect(nodes.filter(has_text="h100-2").get_by_role("link")).to_have_text(["llm/ablation"])
    page.get_by_label("Sort by").select_option("unused")
    expect(page).to_have_url(re.compile("sort=unused"))
    unused = [float(re.search(r"([\d.]+) of", text)[1]) for text in nodes.all_inner_texts()]
    assert unused == sorted(unused, reverse=True)
    page.get_by_label("Model").select_option("NVIDIA-L40S")
    page.get_by_label("Unused, at least").fill("2")
    expect(nodes).to_have_count(3)


def test_long_names_are_shown_whole(page, served):
    name, prefix = "europe-west4-production-training-cluster-0001", "gke-prod-a3-highgpu-8g-pool-1-"
    ((_, dump),) = as_dump([conf(), queue(), *(node(f"{prefix}7f3a9c21-000{n}") for n in (1, 2))])
    served.api("POST", "clusters/", data={"name": name}, files={"dump": dump}).raise_for_status()
    try:
        served.wait_for(f"clusters/{name}/accelerators/nodes/", lambda reply: reply["results"])
        log_in(page, f"/clusters/{name}/accelerators/nodes/")
        for size in (WIDE, NARROW):
            page.set_viewport_size(size)
            names = page.locator(".topbar .long, .node-map b")
            expect(names).to_have_text([name, re.compile("0001$"), re.compile("0002$")])
            assert names.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
            assert flaws(page, runOnly=RULES_ON_LOOKS) == []
    finally:
        served.api("DELETE", f"clusters/{name}/").raise_for_status()
