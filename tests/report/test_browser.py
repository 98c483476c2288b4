import re
import shutil
from pathlib import Path

import pytest

import weakspot
from weakspot.demo.income import demo

pytestmark = pytest.mark.heavy
SAVED = sorted((Path(__file__).parents[1] / "compatibility" / "0.1.0" / "reports").glob("*.json"))
WIDTHS = (1100, 800, 360)
OVERFLOWS = (Path(__file__).parent / "overflows.js").read_text()
LONGER = {
    "education": "highest_level_of_education_completed_at_the_time_of_application",
    "marital_status": "marital_status_as_declared_on_the_most_recent_tax_return",
    "Bachelors": "Bachelors degree or an equivalent professional qualification",
    "west": "WestRidingUniversityTeachingHospitalsFoundationTrust",
    "model_b": "organisation/model-b-70b-instruct-2025-01-15-quantised-awq",
    "premise": "premise_sentence_as_shown_to_the_model_after_cleaning",
}


@pytest.fixture(scope="module")
def browser(need):
    from playwright.sync_api import sync_playwright

    need(shutil.which("chromium"), "Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, result, folder, **options):
    """The report, which must not complain, fetch anything or overflow at any of the widths."""
    result.save(folder / "r.html")
    page, events = browser.new_page(**options), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda happened: events.append(getattr(happened, "url", happened)))
    page.goto((folder / "r.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert events == [page.url]
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(OVERFLOWS) == [], (result.kind, width)
    return page


def with_long_names(result, folder):
    text = result._as("json")
    for name, longer in LONGER.items():
        text = re.sub(rf"\b{name}\b", longer, text)
    (folder / "long.json").write_text(text)
    return weakspot.load(folder / "long.json")


def brightness(page, colour):
    channels = page.evaluate(f"getComputedStyle(document.body).{colour}.match(/\\d+/g)")
    return sum(map(int, channels[:3])) / 3


def test_the_demo_reads_in_dark_mode_and_in_print(browser, tmp_path):
    page = opened(browser, demo(), tmp_path, color_scheme="dark")
    assert "2 defects and" in page.inner_text("h1")
    assert brightness(page, "backgroundColor") < 50 < 200 < brightness(page, "color")
    page.emulate_media(media="print")
    assert brightness(page, "color") < 50 < 200 < brightness(page, "backgroundColor")


@pytest.mark.parametrize("report", ["hostile_report", "hostile_defects"])
def test_hostile_text_is_shown_as_text(browser, report, tmp_path, request):
    page = opened(browser, request.getfixturevalue(report), tmp_path)
    assert "<script>alert(1)</script>" in page.inner_text("main")
    assert page.locator("script, img").count() == 0


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_kind_of_report_opens(browser, path, tmp_path):
    assert opened(browser, weakspot.load(path), tmp_path).inner_text("h1")


def test_no_commands_report_overflows(browser, every_result, tmp_path):
    for result in every_result.values():
        opened(browser, result, tmp_path).close()
        opened(browser, with_long_names(result, tmp_path), tmp_path).close()


@pytest.mark.parametrize(
    ("selector", "style", "fault"),
    [
        ("table", "min-width: 500px", "A table outgrows its box"),
        ("h1", "overflow: hidden; white-space: nowrap; width: 50px", "Clipped"),
        ("article h3 > :last-child", "white-space: nowrap; font-size: 90px", "Text leaves its box"),
        ("header", "width: 500px", "The page scrolls sideways"),
    ],
)
def test_an_overflow_is_noticed(browser, tmp_path, selector, style, fault):
    page = opened(browser, weakspot.load(SAVED[0].with_name("audit.json")), tmp_path)
    page.locator(selector).first.evaluate("(one, style) => one.style.cssText = style", style)
    assert any(found.startswith(fault) for found in page.evaluate(OVERFLOWS))
