import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from weakspot import WeakspotError
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.definition import row_losses

RNG = np.random.default_rng(0)
SCORE = RNG.random(200)
TRUTH = (RNG.random(200) < SCORE) * 1
GUESS = (SCORE >= 0.5) * 1


def losses_of(columns, metric=None, **given):
    roles = Roles(**(given or {"label": "y", "prediction": "p"}))
    return row_losses(load_dataset(pl.DataFrame(columns), roles), metric)


def value_of(losses):
    return losses.metric.from_loss(np.nanmean(losses.values))


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("error_rate", metrics.zero_one_loss(TRUTH, GUESS)),
        ("accuracy", metrics.accuracy_score(TRUTH, GUESS)),
        ("precision", metrics.precision_score(TRUTH, GUESS)),
        ("recall", metrics.recall_score(TRUTH, GUESS)),
        ("false_negative_rate", 1 - metrics.recall_score(TRUTH, GUESS)),
        ("false_positive_rate", 1 - metrics.recall_score(TRUTH, GUESS, pos_label=0)),
        ("log_loss", metrics.log_loss(TRUTH, SCORE)),
        ("brier", metrics.brier_score_loss(TRUTH, SCORE)),
        ("overconfidence", np.mean((TRUTH != GUESS) - np.minimum(SCORE, 1 - SCORE))),
    ],
)
@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"], ["zebra", "ant"]])
def test_binary_metrics_match_scikit_learn_whatever_the_names(metric, expected, names):
    columns = {"y": np.take(names, TRUTH), "s": SCORE}
    assert value_of(losses_of(columns, metric, label="y", score="s")) == pytest.approx(expected)


@pytest.mark.parametrize("prefix", ["", "p_"])
def test_class_probabilities_are_matched_by_name(data, prefix):
    jobs = pl.read_csv(data / "hpc_jobs" / "hpc_cv.csv")
    scores = [prefix + name for name in ("VF", "M", "F", "L")]
    columns = jobs.rename({name.removeprefix(prefix): name for name in scores})
    in_order = jobs.select("F", "L", "M", "VF").to_numpy()
    for metric, expected in {
        "accuracy": metrics.accuracy_score(jobs["obs"], jobs["pred"]),
        "log_loss": metrics.log_loss(jobs["obs"], in_order),
        "brier": metrics.brier_score_loss(jobs["obs"], in_order),
    }.items():
        assert value_of(losses_of(columns, metric, label="obs", score=scores)) == pytest.approx(
            expected
        )


def test_regression_metrics_and_their_default():
    columns = {"y": [1.5, 2.0, 7.0], "p": [1.0, 4.0, 7.0]}
    assert losses_of(columns).values.tolist() == [0.5, 2, 0]
    assert losses_of(columns, "squared_error").values.tolist() == [0.25, 4, 0]


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (["yes", "no", "no"], [1, 0, 1]),
        ([True, False, False], [1.0, 0.0, 1.0]),
        ([1, 2, 3], [1.0, 2.0, 2.0]),
        (["Yes ", "no", "No"], ["yes", "NO", "yes"]),
        (["101", "foo", "foo"], [101, None, 101]),
        (["a", "A", "a"], ["a", "A", "A"]),
        (["007", "7", "7"], ["007", "7", "007"]),
    ],
)
def test_spellings_of_a_class_are_matched(labels, predictions):
    values = losses_of({"y": labels, "p": predictions}).values
    np.testing.assert_array_equal(values, [0, np.nan if None in predictions else 0, 1])


def test_missing_and_infinite_values_are_left_out_and_counted():
    losses = losses_of({"l": [1.0, None, np.nan, np.inf, 0.0]}, loss="l")
    assert losses.counted.tolist() == [True, False, False, False, True]
    assert "Left out 3 rows" in losses.notes[0]


def test_quality_is_better_when_higher():
    losses = losses_of({"q": [2.0, 9.0]}, quality="q")
    assert losses.values[0] > losses.values[1]
    assert value_of(losses) == 5.5


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": [">50K.", "<=50K."], "p": [">50K", "<=50K"]}, {}, "'>50K.'.*no class in common"),
        ({"y": [0, 1], "p": [0.2, 0.9]}, {}, "with the score option"),
        ({"y": ["a", "b"], "p": [0.2, 0.9]}, {}, "with the score option"),
        ({"y": [0, 1], "s": [2, 9]}, {"label": "y", "score": "s"}, "Set the threshold option"),
        ({"y": list("abc"), "s": [0.1, 0.2, 0.3]}, {"label": "y", "score": "s"}, "each class"),
        ({"y": list("abc"), "p": list("abc")}, {"metric": "recall"}, "with the positive option"),
        ({"y": [0, 1], "p": [0, 1]}, {"metric": "brier"}, "needs probabilities"),
        ({"y": [0, 1], "p": [0, 1]}, {"metric": "auc"}, "not an average over rows"),
        ({"y": [0, 1], "p": [0, 1]}, {"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"y": [0, 1], "s": [0.1, 1]}, {"label": "y", "score": "s", "positive": 7}, "classes are"),
        ({"l": ["1", "n/k"]}, {"loss": "l"}, "must be a number.*'n/k'"),
        ({"l": [None, np.nan]}, {"loss": "l"}, "Every row"),
    ],
)
def test_outcomes_that_cannot_be_scored_are_refused(columns, options, message):
    with pytest.raises(WeakspotError, match=message):
        losses_of({k: pl.Series(v, strict=False) for k, v in columns.items()}, **options)
