"""The kinds of task, their quotas, and the task file's own mistakes."""

import pytest

from tests.bench.toys import SENTIMENT, WITHOUT_MODEL, with_model
from weakspot.bench.folder import Bench
from weakspot.bench.importing import add_contexts
from weakspot.bench.task import parse_task, starter_task
from weakspot.errors import DataError

TEXT = 'input = [{ name = "text", max_length = 200 }]'
CLASSES = 'label = { classes = ["positive", "negative", "neutral"] }'
QUOTAS = """where = "length(text) >= 3"
quota = [
    { name = "Negation", where = "contains(text, 'not') AND label = 'negative'", at_least = 1 },
    { name = "Sarcasm", at_least = 2, prompt = "Be sarcastic." },
]
"""


def first_word(table):
    return [passage.split()[0] for passage in table["passage"]]


def by_age(table):
    return (table["age"] > 40).cast(int)


def reshaped(model, inputs, label):
    task = with_model(f'target = "{__name__}:{model}"')
    return task.replace(TEXT, f"input = [{inputs}]").replace(CLASSES, f"label = {label}")


def test_question_answering_on_given_contexts(make):
    inputs = '{ name = "passage", context = true }, { name = "question" }'
    team = make(reshaped("first_word", inputs, '{ type = "answer", span_of = "passage" }'))
    passage = "Paris lies on the Seine."
    assert add_contexts(team.bench, [("", {"passage": passage})] * 2)["added"] == 1
    context = team.get("w", "/api/contexts/next").json()["id"]

    def ask(label, **more):
        return team.post("w", "/api/examples", inputs={"question": "?"}, label=label, **more).json()

    assert ask("the Seine", context_id=context)["fooled"] is True
    assert ask("Paris lies", context_id=context)["fooled"] is False
    assert "'passage' does not contain the answer" in ask("Rome", context_id=context)["detail"]
    assert "'context_id' must name" in ask("Paris")["detail"]
    assert passage in team.get("w", "/").text
    form = {"context": context, "input.question": "Which river?", "label": "Seine"}
    assert team.send_form("w", "/examples", form).status_code == 303
    assert team.stored()[-1]["inputs"] == {"passage": passage, "question": "Which river?"}
    assert passage in team.get("v", "/validate").text
    team.close()
    assert team.get("w", "/api/contexts/next").json()["id"] == context


def test_tabular_records(make):
    inputs = """
        { name = "age", type = "integer", min = 0, max = 120 },
        { name = "income", type = "number", optional = true },
        { name = "region", type = "category", choices = ["north", "south"] },
        { name = "owns home", type = "boolean" }"""
    team = make(reshaped("by_age", inputs, "{ classes = [0, 1] }"))
    good = {"age": 50, "income": None, "region": "north", "owns home": False}
    reply = team.post("w", "/api/examples", inputs=good, label=0).json()
    assert (reply["prediction"], reply["fooled"]) == ("1", True)
    for bad in ({"age": 1.5}, {"age": 121}, {"age": True}, {"income": 10**400}, {"owns home": 1}):
        assert team.post("w", "/api/examples", inputs=good | bad, label=0).status_code == 422
    form = {"input.age": "50", "input.income": "", "input.region": "north", "label": "0"}
    form["input.owns home"] = "false"
    assert team.send_form("w", "/examples", form | {"input.income": "nan"}).status_code == 422
    assert team.send_form("w", "/examples", form).status_code == 303
    assert [one["inputs"] for one in team.stored()] == [good, good]


def test_quotas_and_inclusion(make):
    team = make(SENTIMENT + QUOTAS)
    for text, quota, words in [("no", None, "length(text) >= 3"), ("fine", "Negation", "is for")]:
        sent = {"inputs": {"text": text}, "label": "negative", "quota": quota}
        assert words in team.post("w", "/api/examples", **sent).json()["detail"]
    team.settle(team.write("w", "not good"))
    team.settle(team.write("w", "not bad"), "incorrect")
    team.write("w", "oh, great", quota="Sarcasm")
    quotas = team.stats()["rounds"][0]["quotas"]
    assert [(one["settled"], one["waiting"]) for one in quotas] == [(1, 0), (0, 1)]
    page = team.get("w", "/").text
    assert ("Be sarcastic." in page, "Negation" in page) == (True, False)
    assert "The quota 'Sarcasm' has 0 of 2 examples." in team.close()["notes"]


def test_disagreement_by_background_hides_small_groups(make):
    team = make()
    id = team.write("w", "good")
    for name in ("a", "b1", "b2", "b3"):
        language = "Another" if name == "a" else "English"
        team.post(name, "/api/background", background={"Language": language})
        team.vote(name, id, "incorrect" if name in ("a", "b1") else "correct")

    def dissent(name):
        found = team.get(name, "/api/stats").json()["rounds"][0]["dissent"]
        return {one["answer"]: one["against"]["value"] for one in found}

    assert dissent("owner") == {"English": 1 / 3, "Another": 1}
    assert dissent("w") == {"English": 1 / 3}
    assert "English" not in str(team.stored())


def test_the_starter_task_takes_its_longest_text(make):
    team = make(starter_task("Long", ["a", "b"], None))
    longest = "😀" * team.bench.task.input[0].max_length
    assert (
        team.send_form("w", "/examples", {"input.text": longest, "label": "a"}).status_code == 303
    )
    assert team.bench.task.longest_request <= team.bench.task.limits.request_bytes


def test_a_round_without_a_model(make):
    team = make(WITHOUT_MODEL)
    reply = team.post("w", "/api/examples", inputs={"text": "a"}, label="neutral").json()
    assert (reply["prediction"], reply["fooled"], reply["notice"]) == (None, None, None)
    team.settle(reply["id"])
    assert (team.stats()["collected"], team.stats()["error_rate"]) == (1, None)
    assert team.close()["test"] == 1
    assert "collected without a model" in team.get("w", "/datasheet").text


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("size = { test_examples = 4 }", "", "'size': it is missing"),
        ("test_examples = 4", "test_examples = 4, margin = 0.1", 'either "test_examples" or'),
        ('who = "Testers.", ', "", "'labelling.who': it is missing"),
        ("what =", "wat =", "no such key"),
        ('name = "text"', 'name = "Label"', "cannot be named 'label'"),
        ('"negative", "neutral"', '"Positive"', "two or more different"),
        ('"Anything."', '"a"\nwhere = "length(txt) > 1"', "Did you mean 'text'"),
        ('"Anything."', '"a"\nwhere = "text >"', "cannot be used"),
        ('"Anything."', "Anything", "not valid TOML"),
    ],
)
def test_a_faulty_task_file_is_explained(old, new, words):
    with pytest.raises(DataError, match=words):
        parse_task(SENTIMENT.replace(old, new), "task.toml")


def test_an_edit_of_the_task_file_is_followed_while_it_is_safe(make):
    team = make(WITHOUT_MODEL)
    path = team.bench.folder / "task.toml"
    path.write_text(SENTIMENT, "utf-16")
    Bench(path.parent).database.close()
    team.write("w", "good")
    assert team.stored()[0]["prediction"] == "positive"
    path.write_text(SENTIMENT.replace(', "neutral"', ""))
    with pytest.raises(DataError, match="no longer fits the stored examples"):
        Bench(path.parent)
