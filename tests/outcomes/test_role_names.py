import polars as pl
import pytest

import weakspot
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset

TRUTH, GUESS = [0, 1, 1, 0], [0, 1, 0, 0]
CHANCE = [0.1, 0.9, 0.4, 0.2]
REST = [1 - chance for chance in CHANCE]


@pytest.mark.parametrize(
    ("columns", "given", "chosen"),
    [
        ({"y_true": TRUTH, "y_pred": GUESS}, {}, {"label": "y_true", "prediction": "y_pred"}),
        ({"Target": TRUTH, "y": TRUTH, "proba": CHANCE}, {}, {"label": "Target", "score": "proba"}),
        ({"label": TRUTH, "prediction": CHANCE}, {}, {"label": "label", "score": "prediction"}),
        ({"paid": TRUTH, "pred": GUESS}, {"label": "paid"}, {"prediction": "pred"}),
        ({"y": TRUTH, "out": GUESS, "proba": CHANCE}, {"prediction": "out"}, {"label": "y"}),
        ({"y": TRUTH, "pred": GUESS, "score": CHANCE}, {}, {"label": "y", "prediction": "pred"}),
        (
            {"y": TRUTH, "pred": GUESS, "prob": CHANCE},
            {},
            {"label": "y", "prediction": "pred", "score": "prob"},
        ),
        (
            {"y": TRUTH, "pred": GUESS, "prob": [0.9, 0.85, 0.6, 0.8]},
            {},
            {"label": "y", "prediction": "pred", "score": "prob"},
        ),
        (
            {"y": TRUTH, "pred": GUESS, "score": [1, 9, 4, 2]},
            {"threshold": 5},
            {"label": "y", "score": "score"},
        ),
        (
            {"label": TRUTH, "proba_1": CHANCE, "proba_0": REST},
            {},
            {"label": "label", "score": ["proba_0", "proba_1"]},
        ),
        ({"is_correct": [1, 1, 0, 1], "label": TRUTH}, {}, {"quality": "is_correct"}),
        ({"obs": list("abba"), "b": CHANCE, "a": REST}, {}, {"label": "obs", "score": ["a", "b"]}),
        (
            {"obs": list("abba"), "pred": list("abaa"), "a": [1, 0, 0, 1], "b": TRUTH},
            {},
            {"label": "obs", "prediction": "pred"},
        ),
        ({"loss": [0, 0, 1, 0]}, {}, {"loss": "loss"}),
        (
            {"label": TRUTH, "target": TRUTH, "pred": GUESS},
            {"ignore": "target"},
            {"label": "label", "prediction": "pred"},
        ),
    ],
)
def test_usual_names_get_their_roles_and_a_note(columns, given, chosen):
    dataset = load_dataset(columns, Roles(**given))
    assert dataset.roles == Roles(**given, **chosen)
    assert not set(dataset.features) & dataset.roles.columns
    report = weakspot.audit(columns, **given)
    assert report.overall.value == (0.75 if "quality" in chosen else 0.25)
    [note] = [note for note in report.notes if "Based on the column names" in note]
    assert all(f"as the {role}" in note for role in chosen)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (
            {"label": TRUTH, "target": TRUTH, "pred": GUESS},
            "'label' and 'target'.*the label option",
        ),
        (
            {"label": TRUTH, "y_pred": GUESS, "pred": GUESS},
            "'y_pred' and 'pred'.*the prediction option",
        ),
        ({"label": TRUTH, "score": [610, 720, 650, 580]}, "'score' was not used as the score"),
        ({"a": TRUTH, "b": GUESS}, "The columns are 'a' and 'b'"),
    ],
)
def test_doubt_is_an_error_only_where_the_roles_are_needed(columns, message):
    assert load_dataset(columns, Roles()).table.frame.height == 4
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.audit(columns)


def test_the_command_prints_what_it_chose(cli):
    pl.DataFrame({"y_true": TRUTH, "y_pred": GUESS}).write_csv("t.csv")
    printed = " ".join(cli("audit", "t.csv").stdout.split())
    assert "'y_true' as" in printed
    assert "'y_pred' as" in printed
