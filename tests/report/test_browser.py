import shutil
from pathlib import Path

import pytest

import weakspot
from weakspot.demo.income import demo

pytestmark = pytest.mark.heavy
SAVED = sorted((Path(__file__).parents[1] / "compatibility" / "0.1.0" / "reports").glob("*.json"))


@pytest.fixture(scope="module")
def browser(need):
    from playwright.sync_api import sync_playwright

    need(shutil.which("chromium"), "Chromium is not on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def opened(browser, result, folder, **options):
    """The report at a phone's width, which must not complain, fetch or scroll sideways."""
    result.save(folder / "r.html")
    page, events = browser.new_page(viewport={"width": 390, "height": 800}, **options), []
    for event in ("console", "pageerror", "dialog", "request"):
        page.on(event, lambda happened: events.append(getattr(happened, "url", happened)))
    page.goto((folder / "r.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert events == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    return page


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
