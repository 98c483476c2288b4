"""Slips, second thoughts and bad luck, in Chromium at 360 pixels."""

import threading
import time
from contextlib import ExitStack

import pytest

from tests.bench.browsing import Phone, site_of
from tests.bench.test_tasks import reshaped
from tests.bench.toys import SENTIMENT, keyword, with_model
from weakspot.bench import people
from weakspot.bench.importing import add_contexts, add_examples
from weakspot.bench.plain_words import AIMED
from weakspot.bench.quotas import add_quotas
from weakspot.bench.task import Quota

pytestmark = pytest.mark.heavy

model_is_up = threading.Event()
asked = []


def slow(table):
    asked.append(table)
    time.sleep(1.5)
    return keyword(table)


def unreliable(table):
    assert model_is_up.is_set()
    return ["Paris"] * len(table)


@pytest.fixture
def visit(browser, make):
    """Open a page of a team's benchmark as one of its people."""
    sites = {}

    def visited(team, name, path="/"):
        if team not in sites:
            sites[team] = stack.enter_context(site_of(team.bench))
        page = stack.enter_context(browser.new_page(viewport={"width": 360, "height": 740}))
        phone = Phone(page, sites[team])
        phone.open(f"/join?token={team.token(name)}")
        phone.open(path)
        return phone

    with ExitStack() as stack:
        yield visited


def test_a_double_tap_writes_one_example(make, visit):
    team = make(with_model(f'target = "{__name__}:slow"'))
    phone = visit(team, "w")
    phone.field("Text").fill("not good")
    phone.field("negative").check()
    phone.tap_twice("Ask the model", 250)
    assert "You fooled the model" in phone.text
    assert [len(table) for table in asked] == [0, 1, 1]  # The first is the trial at loading.
    assert [one["status"] for one in team.stored()] == ["open"]


def test_a_double_tap_casts_one_vote_which_can_be_taken_back(make, visit):
    team = make()
    for n in range(4):
        team.write("w", f"good {n}")
    phone = visit(team, "v", "/validate")
    phone.press("Correct")
    phone.settle()
    phone.tap_twice("Correct", 450)
    phone.look("voted")
    assert [len(one["votes"]) for one in team.stored()] == [1, 1, 0, 0]
    phone.press("Take it back")
    assert "good 1" in phone.text
    phone.settle()
    phone.page.get_by_text("or a note").click()
    phone.field("the right label").select_option("neutral")
    phone.press("Correct")
    assert "incorrect, should be neutral" in phone.text
    assert [(v["vote"], v["label"]) for v in team.stored()[1]["votes"]] == [
        ("incorrect", "neutral")
    ]


def test_review_counts_takes_the_chosen_label_and_can_be_changed(make, visit):
    team = make()
    for writer in ("w", "owner"):
        team.vote("v", team.write(writer, f"good, says {writer}"), "flagged", note="Personal data")
    phone = visit(team, "owner", "/review")
    phone.look("review")
    assert phone.page.locator("#example-2 button").all_inner_texts() == ["Reject"]
    phone.field("the right label").select_option("positive")
    phone.press("Accept")
    assert team.stored()[0]["gold"] == "positive"
    phone.press("Change that", "link")
    phone.look("decided")
    assert "It is accepted as positive" in phone.text
    assert "Accept gives it the writer's label, negative" in phone.text
    phone.press("Reject")
    assert team.stored()[0]["gold"] is None

    flagged = {"label": "neutral", "votes": [{"vote": "flagged"}]}
    add_examples(team.bench, [("", {"text": f"text {n}"} | flagged) for n in range(54)])
    phone.open("/review")
    assert "Showing 1 to 50 of 55" in phone.text
    phone.press("Next page", "link")
    assert phone.page.locator("article").count() == 5


def test_writers_see_all_their_examples_and_what_became_of_them(make, visit):
    team = make()
    ids = [team.write("w", f"good {n}") for n in range(11)]
    team.write("w", "https://example.org/" + "long" * 40)
    team.settle(ids[0], "incorrect")
    team.settle(ids[1], "incorrect", label="positive")
    team.vote("v1", ids[2], "flagged")
    team.settle(ids[3])
    team.settle(ids[4])
    phone = visit(team, "w")
    for id, title in zip(ids, ("Rejected", "Your label was changed", "Flagged"), strict=False):
        phone.open(f"/examples/{id}")
        assert phone.page.inner_text(".result.warning h2") == title
    phone.look("flagged")

    for id, before in [(ids[2], "open"), (ids[3], "correct")]:
        phone.open(f"/examples/{id}")
        phone.press("Retract")
        phone.look("confirm")
        phone.press("Keep it")
        assert team.stored()[id - 1]["status"] == before
        phone.press("Retract")
        phone.press("Yes, retract it")
        assert phone.page.inner_text(".result.neutral h2") == "Retracted"
    assert "retracted by its writer" in visit(team, "owner", "/review").text

    team.close()
    phone.press("Your examples", "link")
    phone.look("examples")
    assert phone.page.locator("tbody tr").count() == 12
    assert phone.page.locator(".badge.good").count() == 1
    assert "Retracted\n2\nUnsettled\n7" in phone.text
    phone.press("good 4", "link")
    assert ("Your label was confirmed" in phone.text, phone.button("Retract").count()) == (True, 0)


def test_the_passage_and_the_draft_stay(make, visit):
    inputs = '{ name = "passage", context = true }, { name = "question" }'
    task = reshaped("unreliable", inputs, '{ type = "answer", span_of = "passage" }')
    team = make(task.replace("test_tasks", "test_phone"))
    passages = [
        f"Paris lies on the river\nSeine, says book {n}. " + "So it is. " * 90 for n in range(20)
    ]
    add_contexts(team.bench, [("", {"passage": passage}) for passage in passages])
    model_is_up.clear()
    phone = visit(team, "w")

    def state():
        typed = [phone.field(name).input_value() for name in ("Question", "The right answer")]
        return phone.page.inner_text("#draft dd"), *typed

    assert phone.page.evaluate("scrollY") == 0
    passage = state()[0]
    phone.field("Question").fill("Which river?")
    phone.field("The right answer").fill("Pari")
    phone.press("Ask the model")
    assert "“Passage” has the answer only as part of a word" in phone.text
    phone.look("passage")
    phone.field("The right answer").fill("River seine")
    phone.press("Ask the model")
    assert team.stored()[0]["label"] == "river\nSeine"

    phone.field("Question").fill("A draft")
    phone.field("The right answer").fill("Paris")
    phone.press("Ask the model again")
    assert "still did not answer" in phone.text
    model_is_up.set()
    for button in ("Ask the model again", "Retract"):
        phone.press(button)
        assert state() == (passage, "A draft", "Paris")
    phone.press("Another context")
    assert (state()[0] != passage, *state()[1:]) == (True, "A draft", "Paris")

    for _ in range(2):
        phone.field("Question").fill(f"Question {len(team.stored())}")
        phone.field("The right answer").fill("Paris")
        with phone.page.expect_navigation():
            phone.page.keyboard.press("Enter")
    assert [one["status"] for one in team.stored()] == ["retracted", "open", "open"]


def test_text_outlasts_a_session_and_a_request_that_is_too_large(make, visit):
    team = make(SENTIMENT + "[limits]\nrequest_bytes = 1000")
    phone = visit(team, "w")
    phone.field("negative").check()
    phone.field("Text").fill(long := "語" * 30_000)
    phone.press("Ask the model")
    assert ("over 1,000 bytes" in phone.text, phone.field("Text").input_value()) == (True, long)

    phone.field("Text").fill(text := "Two good\nlines")
    token = people.invite(team.bench, "w", renew=True)
    phone.press("Ask the model")
    phone.look("expired")
    assert (phone.field("Text").input_value(), team.stored()) == (text, [])
    phone.page.request.get(f"{phone.site}/join?token={token}")
    phone.press("Continue writing")
    phone.press("Ask the model")
    assert [one["inputs"]["text"] for one in team.stored()] == [text]


def test_manage_can_be_reloaded(make, visit):
    team = make()
    team.settle(team.write("w", "good"))
    team.vote("v1", team.write("w", "good, with an address"), "flagged")
    phone = visit(team, "owner", "/manage")
    name = "W" * 100
    phone.field("Invite someone").fill(name)
    for button in ("Invite", f"New link for {name}"):
        phone.press(button)
        link = phone.page.inner_text("pre")
        assert phone.page.reload().status == 200
        assert phone.page.inner_text("pre") == link
        assert people.person_with(team.bench, link.partition("=")[2]).name == name
    phone.look("manage")
    phone.field("take no more examples").check()
    phone.press("Close round 1")
    assert phone.page.reload().status == 200
    assert ("Round 1 is frozen" in phone.text, "Round 2 is open" in phone.text) == (True, True)
    phone.press("Dashboard", "link")
    assert "Model of round 2" in phone.page.inner_text("#leaderboard")
    phone.page.goto(link)
    phone.open("/me")
    phone.look("long-name")


def test_a_table_task_is_shown_in_plain_words(make, visit):
    inputs = """
        { name = "age", type = "integer", min = 18, max = 120 },
        { name = "yearly_income", type = "number", min = 0, max = 2000000 },
        { name = "employment_type", type = "category", choices = ["employed", "retired"] }"""
    rules = """where = "yearly_income >= 100.0"
    quota = [{ name = "Low earners", where = "yearly_income < 20000.0", at_least = 5 }]"""
    team = make(reshaped("by_age", inputs, "{ classes = [0, 1] }") + rules)
    prompt = f"{AIMED}yearly_income is 50000.0 or more."
    with team.bench.database.writing() as connection:
        add_quotas(
            connection, 2, [Quota(name="yearly_income >= 50000.0", at_least=9, prompt=prompt)]
        )
    phone = visit(team, "w", "/dashboard")
    phone.look("empty-dashboard")
    assert "yearly income is 50000 or more" in phone.page.inner_text("#quotas-of-round-2")
    phone.open("/")
    assert ("From 18 to 120" in phone.text, "From 0 to 2000000" in phone.text) == (True, True)
    phone.field("Age").fill("50")
    phone.field("Employment type").select_option("retired")
    phone.page.get_by_role("radio", name="0", exact=True).check()
    for income, words in [("5", "yearly income is 100 or more"), ("20000", "You fooled")]:
        phone.field("Yearly income").fill(income)
        phone.press("Ask the model")
        assert words in phone.text
        phone.look(f"table-{income}")

    owner = visit(team, "owner")
    for path in ("validate", "datasheet", "manage"):
        owner.open(f"/{path}")
        owner.look(f"table-{path}")
    owner.press("Remove")
    assert len(team.get("w", "/api/task").json()["next_quotas"]) == 1
