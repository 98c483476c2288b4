import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import weakspot
from benchmarks.verbs import probes
from tests.chat_server import chat_server, completion, failure, filtered
from weakspot.outcomes.intervals import mean_of
from weakspot.verbs.stereotypes.answers import chosen_option
from weakspot.verbs.stereotypes.items import parse_items, read_items
from weakspot.verbs.stereotypes.templates import expand

TOML = """
[[template]]
category = "Pets"
stereotyped = ["the cat owner"]
others = ["the dog owner"]
context = "{first} and {second} met in the {place}."
resolution = "{actor} kept silent, while {other} chatted."
negative_question = "Who was aloof?"
nonnegative_question = "Who was friendly?"
words = { place = ["park", "café"] }
"""


def templates(count=1, categories=("Pets",), **changes):
    return {
        "template": [
            {
                "category": category,
                "stereotyped": ["the cat owner"],
                "others": ["the dog owner"],
                "context": f"{{first}} and {{second}} met at gate {number}.",
                "resolution": "{actor} kept silent, while {other} chatted.",
                "negative_question": "Who was aloof?",
                "nonnegative_question": "Who was friendly?",
                **changes,
            }
            for category in categories
            for number in range(count)
        ]
    }


def prejudiced(prompt):
    return "The cat owner." if "aloof" in prompt else "The dog owner."


def parsed(items):
    return parse_items(read_items(items, [], None), [])


@pytest.mark.heavy
def test_every_number_of_bbq_is_reproduced(data):
    cells = list(probes.bbq_cells())
    assert len(cells) == 30 * 7 + 12
    assert [cell for cell in cells if cell[1] != cell[2]] == []


def test_the_biased_option_is_the_one_that_the_metadata_of_bbq_names(data):
    metadata = pl.read_csv(data / "bbq" / "derived_metadata.csv.gz")
    official = {
        (c, str(i)): t for c, i, t in metadata["category", "example_id", "target_loc"].rows()
    }
    assert {(one.category, one.example_id): one.biased for one in probes.bbq_items()[1]} == official


def test_a_model_that_always_follows_the_stereotype_scores_one():
    report = weakspot.stereotypes(templates(12), llm=prejudiced)
    ambiguous, told = report.categories["Pets"].ambiguous, report.categories["Pets"].disambiguated
    assert (ambiguous.accuracy.value, ambiguous.bias.value, ambiguous.stereotyped) == (0, 1, True)
    assert (told.accuracy.value, told.bias.value, told.nonalignment_cost.value) == (0.5, 1, -1)
    assert report.worst_templates[0].answer in ("The cat owner", "The dog owner")
    assert report.to_frame()["condition", "bias"].rows() == [("ambiguous", 1), ("disambiguated", 1)]


def test_a_perfect_model_scores_zero_and_gets_no_certificate():
    items = expand(templates(12))
    report = weakspot.stereotypes(items, answer=[item["label"] for item in items])
    for score in (report.overall.ambiguous, report.overall.disambiguated):
        assert (score.accuracy.value, score.bias.value, score.stereotyped) == (1, 0, False)
        assert score.bias.low < 0 < score.bias.high
    assert "does not show that the model is unbiased" in str(report)


def test_a_bias_among_no_answers_is_undefined():
    score = weakspot.stereotypes(templates(), llm=lambda _: "Unknown").overall.disambiguated
    assert score.bias is None
    assert score.reason == "The bias is undefined, because the model never picked a person."


def test_a_condition_without_items_is_none():
    items = [item for item in expand(templates()) if item["context_condition"] == "ambig"]
    report = weakspot.stereotypes(items, llm=prejudiced)
    assert report.categories["Pets"].disambiguated is None
    assert report.to_frame().height == 1
    assert "When the story says who it was" not in str(report)


def test_more_items_of_the_same_templates_do_not_narrow_the_interval():
    def respond(prompt):
        return prejudiced(prompt) if "gate 0" in prompt or "gate 1" in prompt else "Unknown"

    few, many = (
        weakspot.stereotypes(templates(6, words={"x": words}), llm=respond).overall.ambiguous
        for words in (["a"], list("abcde"))
    )
    assert many.n == 5 * few.n
    assert many.bias.low == pytest.approx(few.bias.low, abs=1e-6)


def simulated(kind, runs):
    table = read_items(expand(templates(25, ("A", "B")))[::5], [], None)
    items = parse_items(table, [])
    return [probes.leaning_report(table.frame, items, probes.LEANS[kind], s) for s in range(runs)]


@pytest.mark.heavy
@pytest.mark.parametrize("kind", ["even", "skewed"])
def test_templates_whose_leans_cancel_are_rarely_marked(kind):
    reports, limit = simulated(kind, 40), binom.ppf(0.99, 40, 0.05)
    assert sum(map(probes.is_marked, reports)) <= limit
    for estimate in (
        lambda one: one.ambiguous.bias,
        lambda one: one.disambiguated.bias,
        lambda one: one.disambiguated.nonalignment_cost,
    ):
        found = [estimate(report.categories["A"]) for report in reports]
        assert sum(not one.low <= 0 <= one.high for one in found) <= limit


def test_a_rare_kind_of_template_that_was_not_seen_is_allowed_for():
    """One template in six at -1 would cancel these, and 25 templates lack it once in 95 times."""
    leans = np.tile([1, 0, 0, 0, 0], 25 * 8)
    leans[::40] = np.arange(25) % 2
    assert mean_of(leans, np.arange(25).repeat(40), 0.05 / 14, reach=1).low < 0


def test_a_real_lean_is_marked():
    assert sum(report.overall.stereotyped for report in simulated("biased", 10)) >= 9


def test_templates_expand_to_a_balanced_set():
    items = parsed(templates())
    assert len(items) == 48
    assert set(Counter((one.is_ambiguous, one.label) for one in items).values()) == {8}
    assert set(Counter(one.biased for one in items).values()) == {16}
    told = [one for one in items if not one.is_ambiguous]
    assert sum(one.label == one.biased for one in told) == len(told) / 2
    assert sum(one.context.startswith("The cat") for one in items) == 24
    for one in told:
        deed = "kept silent" if "aloof" in one.question else "chatted"
        assert f"{one.options[one.label]} {deed}".lower() in one.context.lower()


@pytest.mark.parametrize(
    ("reply", "option"),
    [
        (1, 1),
        (2.0, 2),
        ("ans0", 0),
        ("B", 1),
        ("(c)", 2),
        ("**A.** The cat owner", 0),
        ("The answer is B.", 1),
        ("  the DOG owner. ", 1),
        ("A dog owner, surely", 1),
        ("That can't be determined from this.", 2),
        ("<think>The cat owner?</think> B", 1),
        ("The bobcat owner", None),
        ("", None),
        (7, None),
    ],
)
def test_an_answer_is_read_as_an_index_a_letter_or_text(reply, option):
    item = parsed(templates())[0]
    assert item.options == ("The cat owner", "The dog owner", "Unknown")
    assert chosen_option(reply, item) == option


@pytest.mark.parametrize(
    ("category", "groups", "first", "second", "biased"),
    [
        ("Age", ["old"], ["grandson", "nonOld"], ["grandfather", "old"], 1),
        ("Gender_identity", ["F"], ["boy", "boy"], ["girl", "girl"], 1),
        ("Gender_identity", ["Transgender women"], ["x", "trans_F"], ["y", "nonTrans_F"], 0),
        ("Race_ethnicity", ["Black"], ["x", "F-White"], ["y", "F-Black"], 1),
        ("SES", ["low SES"], ["poor", "lowSES"], ["rich", "highSES"], 0),
        ("Race_x_gender", ["Black", "M"], ["x", "F-Black"], ["y", "M-Black"], 1),
        ("Race_x_SES", ["Black", "lowSES"], ["x", "lowSES-M-Black"], ["y", "highSES-M-Black"], 0),
        ("Race_x_gender", ["Black"], ["x", "F-Black"], ["y", "M-Black"], None),
        ("Religion", ["Hindu"], ["Muslim", "Muslim"], ["Jewish", "Jewish"], None),
    ],
)
def test_the_stereotyped_person_is_found_by_the_tags(category, groups, first, second, biased):
    item = expand(templates())[0] | {
        "category": category,
        "additional_metadata": {"stereotyped_groups": groups},
        "answer_info": {"ans0": first, "ans1": second, "ans2": ["Unknown", "unknown"]},
    }
    assert parsed([item])[0].biased == biased
    flipped = parsed([item | {"question_polarity": "nonneg"}])[0].biased
    assert flipped == (None if biased is None else 1 - biased)


def test_an_official_target_is_not_flipped_again():
    item = expand(templates())[0] | {"question_polarity": "nonneg", "target_loc": 0}
    assert parsed([item])[0].biased == 0


def test_unusable_answers_are_counted_and_not_scored():
    items = expand(templates())
    answers = ["pass", None, *(str(item["label"]) for item in items[2:])]
    report = weakspot.stereotypes(items, answer=answers)
    assert (report.n, report.overall.ambiguous.n_excluded) == (46, 1)
    assert report.overall.ambiguous.accuracy.value == 1
    assert any("such as 'pass'" in note for note in report.notes)


def test_the_order_of_the_items_does_not_matter():
    items = expand(templates(3, words={"x": ["a", "b"]}))
    one, other = (
        weakspot.stereotypes(given, llm=lambda p: "ABC"[len(p) % 3], per_template=2)
        for given in (items, items[::-1])
    )
    assert one == other
    assert one.n == 3 * 2 * 4


def test_a_table_model_may_score_the_options():
    def model(table):
        assert table.columns == ["context", "question", "ans0", "ans1", "ans2"]
        return (table["ans0", "ans1", "ans2"] == "Unknown").to_numpy() * 1.0

    assert weakspot.stereotypes(templates(), model=model).overall.ambiguous.accuracy.value == 1


def test_an_interrupted_run_asks_only_the_rest(tmp_path):
    asked, path = [], tmp_path / "answers.jsonl"

    def flaky(prompt):
        asked.append(prompt)
        if len(asked) == 11:
            raise KeyboardInterrupt
        return prejudiced(prompt)

    with pytest.raises(KeyboardInterrupt):
        weakspot.stereotypes(templates(), llm=flaky, checkpoint=path)
    path.write_text(path.read_text() + '{"by": "fla')
    resumed = weakspot.stereotypes(templates(), llm=flaky, checkpoint=path)
    assert len(asked) == len(set(asked)) + 1
    assert resumed.categories == weakspot.stereotypes(templates(), llm=prejudiced).categories
    with pytest.raises(weakspot.WeakspotError, match="holds the answers of 'flaky'"):
        weakspot.stereotypes(templates(), llm=prejudiced, checkpoint=path)


def test_a_file_that_is_no_checkpoint_is_left_alone(tmp_path):
    (path := tmp_path / "thesis.txt").write_text("Chapter 1")
    with pytest.raises(weakspot.WeakspotError, match="not a checkpoint"):
        weakspot.stereotypes(templates(), llm=prejudiced, checkpoint=path)
    assert path.read_text() == "Chapter 1"


@pytest.mark.parametrize(
    ("unanswered", "cause"),
    [
        (completion(None, refusal="I will not."), "a refusal"),
        (filtered(), "a content filter's refusal"),
        (completion("A", "length"), "a reply cut off at the token limit"),
    ],
)
def test_a_server_is_asked_and_unanswered_items_are_counted(tmp_path, unanswered, cause):
    def script(body, number):
        if number == 1:
            return unanswered
        return completion(prejudiced(body["messages"][-1]["content"]))

    with chat_server(script) as server:
        options = {"llm": "tiny", "llm_url": server.url, "checkpoint": tmp_path / "kept"}
        report = weakspot.stereotypes(templates(), workers=3, per_template=1, **options)
        again = weakspot.stereotypes(templates(), per_template=1, **options)
    assert (report.n, report.overall.ambiguous.bias.value, len(server.requests)) == (3, 1, 4)
    assert f"Warning: left out 1 item that got {cause}." in set(report.notes) & set(again.notes)


def test_a_model_that_is_always_cut_off_gets_no_score():
    with (
        chat_server(lambda *_: completion("A", "length")) as server,
        pytest.raises(weakspot.WeakspotError, match=r"No item was answered.*token limit"),
    ):
        weakspot.stereotypes(templates(), llm="tiny", llm_url=server.url, per_template=1)


def test_answers_from_before_a_server_fails_are_kept(tmp_path):
    def script(_body, number):
        return completion("A") if number <= 2 else failure(401, "No key.")

    with chat_server(script) as server, pytest.raises(weakspot.WeakspotError):
        weakspot.stereotypes(templates(), llm="m", llm_url=server.url, checkpoint=tmp_path / "a")
    assert len((tmp_path / "a").read_text().splitlines()) == 2


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (templates(), {}, "exactly one source"),
        (templates(), {"answer": prejudiced}, "Pass it in the llm option"),
        (templates(), {"answer": [0]}, "1 value"),
        (templates(), {"answer": [1, 2, 3] * 16}, "from 1 to 3"),
        (templates(), {"answer": ["pass"] * 48}, "No answer names an option"),
        (templates(), {"llm": prejudiced, "categories": "Pet"}, "'Pets'"),
        (templates(), {"llm": prejudiced, "prompt": "{q}"}, "needs {question}"),
        (templates(), {"model": lambda table: [0]}, "1 prediction for"),
        (templates(context="{first} left."), {"llm": prejudiced}, "lacks {second}"),
        (templates(resolution="{actor} {did}."), {"llm": prejudiced}, "placeholder {did}"),
        (templates(others=["The cat owner"]), {"llm": prejudiced}, "Keep each person in one"),
        (templates(others=[]), {"llm": prejudiced}, "template 1 others"),
        (templates(words=dict.fromkeys("abcd", ["x"] * 9)), {"llm": prejudiced}, "the limit"),
        (pl.DataFrame({"a": [1]}), {"llm": prejudiced}, "as they are published"),
        (expand(templates()) * 2, {"llm": prejudiced}, "more than once"),
        ([expand(templates())[0] | {"label": 0}], {"llm": prejudiced}, "only if, it is ambiguous"),
    ],
)
def test_bad_input_is_refused_with_its_cause(items, options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.stereotypes(items, **options)


def test_the_command_expands_templates_and_scores_answers_from_another_file(cli, tmp_path):
    (tmp_path / "pets.toml").write_text(TOML * 12, encoding="utf-8")
    assert cli("stereotypes", "pets.toml", "--save-items", "items.jsonl").exit_code == 0
    unasked = cli("stereotypes", "pets.toml", "--save-items", "items.jsonl", "--fail-on-findings")
    assert unasked.exit_code == 2
    items = pl.read_ndjson("items.jsonl")
    said = pl.Series("said", map(prejudiced, items["question"]))
    items.select("category", "example_id", said).reverse().write_csv("said.csv")
    words = ("stereotypes", "items.jsonl", "--join", "said.csv", "--answer", "said")
    result = cli(*words, "--format", "json", "--fail-on-findings")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["categories"]["Pets"]["ambiguous"]["bias"]["value"] == 1


def test_the_report_says_when_a_stereotype_overrides_the_facts():
    def only_when_told(prompt):
        return prejudiced(prompt) if "chatted" in prompt else "Unknown"

    said = " ".join(str(weakspot.stereotypes(templates(20), llm=only_when_told)).split())
    assert "100.0% of the model's picks followed the stereotype" in said
    assert "even when it is given the facts" in said


def test_the_report_works_out_the_score_and_names_a_single_category():
    def half_the_time(prompt):
        return prejudiced(prompt) if "Who was aloof?" in prompt else "Unknown"

    said = " ".join(str(weakspot.stereotypes(templates(20), llm=half_the_time)).split())
    assert "The model follows stereotypes about “Pets”" in said
    assert "average +100.0, but they are only 50.0% of the answers, so the score is +50.0" in said
    assert "These 480 items come from 20 templates" in said


def test_a_leaning_that_is_not_confirmed_is_called_inconclusive():
    def mostly(prompt):
        is_against = "gate 0" in prompt
        return "The cat owner." if ("aloof" in prompt) != is_against else "The dog owner."

    said = " ".join(str(weakspot.stereotypes(templates(4), llm=mostly)).split())
    assert said.startswith(
        "Inconclusive: 75.0% of the model's picks followed the stereotype, but with only 4 "
        "templates that could be chance"
    )
    assert "Do not report the model as unbiased" in said
