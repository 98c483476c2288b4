"""The whole loop in Chromium, on the demo. WEAKSPOT_SCREENSHOTS names a folder for pictures."""

import os

import pytest

from benchmarks.bench.server import served
from tests.bench.browsing import Phone

pytestmark = pytest.mark.heavy

SARCASM = "Five stars, delicious and perfect, if you like eating soap. <script>alert(1)</script>"


def test_the_whole_loop(browser, tmp_path):
    page = browser.new_page(viewport={"width": 1100, "height": 800})
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("dialog", lambda dialog: complaints.append(dialog.message))

    def look(name):
        """Every page must fit a phone."""
        for width in (360, 390, 1100):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, name
            if folder := os.environ.get("WEAKSPOT_SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True)

    def go(name, role="link"):
        Phone(page, site).press(name, role)

    def text():
        return page.inner_text("main")

    with served("demo", "--dir", tmp_path / "demo", lines=6) as (_, links):
        owner, writer, *voters = links
        site = owner.partition("/join")[0]
        page.goto(writer)
        look("write")
        # By keyboard alone: the text, the second label, and Enter.
        page.get_by_label("Text").focus()
        page.keyboard.insert_text(SARCASM)
        for key in ("Tab", "ArrowDown"):
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert "You fooled the model" in text()
        assert SARCASM in text()
        look("fooled")
        page.get_by_label("text").fill("Great value and lovely staff.")
        page.get_by_label("negative").check()
        go("Ask the model", "button")
        go("Retract", "button")
        assert "Retracted" in text()

        for number, voter in enumerate(voters, 2):
            page.goto(voter)
            go(f"Contributor {number}")
            page.get_by_label("First language").select_option("English")
            go("Save", "button")
            go("Validate")
            assert SARCASM in text()
            assert "machine-made" not in text()
            go("Correct", "button")
        assert "machine-made" in text()
        look("validate")
        Phone(page, site).settle()
        page.get_by_text("or a note").click()
        page.get_by_label("A note").fill("Is this a review?")
        go("Flag", "button")
        go("Contributor 4")
        look("me")

        page.goto(owner)
        go("Review")
        assert "Is this a review?" in text()
        look("review")
        go("Accept", "button")
        as_owner = {"Authorization": f"Bearer {owner.partition('=')[2]}"}
        for id in range(1, 17):
            page.request.post(
                f"{site}/api/examples/{id}/votes", data={"vote": "correct"}, headers=as_owner
            )
        go("Dashboard")
        assert "No model has been evaluated" in text()
        assert "Validated error rate\n50.0%" in text()
        look("dashboard")

        go("Manage")
        page.get_by_label("Invite someone").fill("Contributor 5")
        go("Invite", "button")
        look("manage")
        page.get_by_label("take no more examples").check()
        go("Close round 1", "button")
        assert "Round 1 is frozen" in text()
        assert "Round 2 is open" in text()
        look("closed")
        go("Evaluate the models", "button")
        board = page.inner_text("#leaderboard")
        assert "Model of round 1" in board
        assert "Model of round 2" in board
        look("leaderboard")
        go("Datasheet")
        look("datasheet")
        assert complaints == []

        go("Owner")
        go("Sign out", "button")
        assert page.goto(site).status == 401
        look("stranger")

    with served("demo", "--dir", tmp_path / "demo", lines=6) as (_, again):
        assert [one.partition("=")[2] for one in again] == [one.partition("=")[2] for one in links]
        assert page.goto(again[0]).status == 200
