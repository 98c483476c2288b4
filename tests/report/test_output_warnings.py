import numpy as np
import polars as pl
import pytest

import weakspot
from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.definition import fit_outcome
from weakspot.report.output_warnings import output_warnings
from weakspot.wording import MISREAD

pytestmark = pytest.mark.usefixtures("streams_are_large")


def warnings_for(metric=None, **roles):
    table = pl.DataFrame({"row": np.arange(len(roles["label"]))})
    dataset = load_dataset(table, Roles(**roles))
    return output_warnings(fit_outcome(dataset, metric, must_be_a_mean=False).losses(dataset))


def classifier(seed, classes, rows=500, accuracy=0.75):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    other = (truth + rng.integers(1, classes, rows)) % classes
    return truth, np.where(rng.random(rows) < accuracy, truth, other)


def risk_model(seed, rows=400, mean=0.0, spread=2.0):
    rng = np.random.default_rng(seed)
    risk = 1 / (1 + np.exp(-rng.normal(mean, spread, rows)))
    return (rng.random(rows) < risk) * 1, risk


def regressor(seed, rows=500):
    rng = np.random.default_rng(seed)
    logs = rng.normal(11, 0.6, rows)
    return np.exp(logs + rng.normal(0, 0.3, rows)), np.exp(logs)


@pytest.mark.heavy
def test_sound_models_are_hardly_ever_warned_of():
    runs = []
    for seed in range(40):
        truth, risk = risk_model(seed)
        runs += [
            warnings_for(metric, label=truth, score=risk)
            for metric in ("error_rate", "brier", "auc", "recall")
        ]
        runs.append(warnings_for(label=truth, score=risk, prediction=(risk > 0.35) * 1))
        for truth, guess in (classifier(seed, 2), classifier(seed, 12), regressor(seed)):
            runs.append(warnings_for(label=truth, prediction=guess))
    assert np.mean([bool(one) for one in runs]) <= 0.01


@pytest.mark.heavy
@pytest.mark.parametrize("classes", [2, 3, 10])
def test_a_model_that_guesses_is_no_better_than_a_constant_and_is_not_called_misread(classes):
    guessing = (classifier(seed, classes, 2000, 1 / classes) for seed in range(100))
    runs = [" ".join(warnings_for(label=truth, prediction=guess)) for truth, guess in guessing]
    assert sum(MISREAD in one for one in runs) <= 3
    assert sum("no better than a constant" in one for one in runs) >= 75


@pytest.mark.parametrize(
    "coding", [[1, 0], [-1, 0], [1, 2, 0], [1, 2, 3, 4], [0, 1, 2, 3, 5, 4], [0, 2, 1]]
)
def test_another_coding_is_named_with_its_error_rate(coding):
    for seed in range(20):
        truth, guess = classifier(seed, len(coding))
        [warning] = warnings_for(label=truth, prediction=np.array(coding)[guess])
        assert warning.startswith(MISREAD)
        assert f"then {np.mean(truth != guess):.1%} are" in warning
        assert all(f"'{c}' means '{at}'" in warning for at, c in enumerate(coding) if c != at)


def test_scores_in_another_order_are_named():
    truth, guess = classifier(0, 3)
    scores = (np.eye(3) * 0.7 + 0.1)[guess][:, [1, 0, 2]]
    [warning] = warnings_for(label=truth, score=scores)
    assert "another order" in warning
    assert "'0' means '1' and '1' means '0'" in warning
    [warning] = warnings_for(label=truth, score=scores, prediction=guess)
    assert "disagree with its scores" in warning


@pytest.mark.parametrize("metric", ["error_rate", "log_loss", "auc"])
def test_the_other_classs_score_is_named(metric):
    for seed in range(20):
        truth, risk = risk_model(seed, mean=-3)
        [warning] = warnings_for(metric, label=truth, score=1 - risk)
        assert warning.startswith(MISREAD)
        assert "set the positive option to '0'" in warning


def test_predictions_from_another_model_than_the_scores():
    truth, risk = risk_model(0)
    guess = np.where(np.arange(400) < 40, risk < 0.5, risk >= 0.5) * 1
    [warning] = warnings_for(label=truth, score=risk, prediction=guess)
    assert "disagree with its scores" in warning


def test_a_model_that_flags_nobody_gets_a_threshold_to_try():
    truth, risk = risk_model(0, 2000, -3, 0.6)
    [warning] = warnings_for(label=truth, score=risk)
    assert "at this threshold the model flags nobody" in warning
    threshold = float(warning.split("threshold option to ")[1].split()[0])
    assert np.mean(risk >= threshold) == pytest.approx(truth.mean(), rel=0.3)
    assert not warnings_for("auc", label=truth, score=risk)
    assert not warnings_for("recall", label=truth, score=risk, threshold=0.05)


@pytest.mark.parametrize("metric", ["brier", "log_loss", "auc", "recall", "f1"])
def test_a_constant_score_is_pointed_out_by_any_metric(metric):
    [warning] = warnings_for(metric, label=risk_model(0)[0], score=np.full(400, 0.4))
    assert "no better than a constant" in warning or "flags nobody" in warning


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (np.log, "fit the logarithms of the labels"),
        (lambda values: values / 1000, "times its prediction"),
        (np.negative, "a different unit or sign"),
        (lambda values: np.full(len(values), values.mean()), "no better than a constant"),
    ],
)
@pytest.mark.parametrize("metric", ["absolute_error", "squared_error"])
def test_numbers_on_another_scale(change, said, metric):
    truth, guess = regressor(0)
    [warning] = warnings_for(metric, label=truth, prediction=change(guess))
    assert said in warning


def test_placeholders_are_pointed_out_with_the_figure_without_them():
    is_kept = np.arange(500) >= 40
    truth, guess = classifier(0, 3)
    for code in (-1, 999, "unknown"):
        labels = np.where(is_kept, truth.astype(str), str(code))
        [warning] = warnings_for(label=labels, prediction=guess.astype(str))
        assert f"Without those rows, {np.mean((truth != guess)[is_kept]):.1%}" in warning
    truth, guess = regressor(0)
    [warning] = warnings_for(label=np.where(is_kept, truth, -999), prediction=guess)
    assert f"is {np.abs(truth - guess)[is_kept].mean():,.0f}, instead of" in warning


def test_a_usual_code_among_like_values_is_no_placeholder():
    rng = np.random.default_rng(0)
    degrees = rng.normal(0, 8, 2000)
    assert not warnings_for(label=degrees.round(), prediction=degrees + rng.normal(size=2000))


VERBS = {
    "audit": lambda table, **given: weakspot.audit(table, **given),
    "groups": lambda table, **given: weakspot.groups(table, by="site", **given),
    "compare": lambda table, **given: weakspot.compare(table, baseline="old", **given),
    "check": lambda table, **given: weakspot.check(
        table, claims='[[claim]]\nmetric = "accuracy"\nat_least = 0.5\n', **given
    ),
    "shift": lambda table: weakspot.shift(table.collect()[:200], table.collect()[200:]),
}


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_and_engine_says_it_first(verb):
    truth, guess = classifier(0, 2)
    columns = {"label": truth + 1, "prediction": guess, "old": guess + 1, "site": ["a", "b"] * 250}
    table = pl.LazyFrame(columns)
    report = VERBS[verb](table)
    assert str(report).startswith("The outputs may be misread")
    assert "means" in " ".join(str(report).splitlines()[1:5])
    if verb != "shift":
        in_batches = VERBS[verb](table, engine="stream")
        assert [one for one in in_batches.notes if MISREAD in one] == [report.notes[0]]


def test_no_claim_is_supported_on_outputs_that_may_be_misread():
    truth, guess = classifier(0, 2)
    table = pl.DataFrame({"label": truth + 1, "prediction": guess, "size": np.arange(500) / 7})
    claims = 'positive = 2\n[[claim]]\nmetric = "false_positive_rate"\nat_most = 0.1\n'
    [claim] = weakspot.check(table, claims=claims).claims
    assert (claim.inside.value, claim.verdict) == (0, "not_established")


def test_numbering_from_one_is_named_in_a_small_table():
    runs = (classifier(seed, 2, rows=60) for seed in range(40))
    said = [" ".join(warnings_for(label=truth + 1, prediction=guess)) for truth, guess in runs]
    assert sum("'0' means '1' and '1' means '2'" in one for one in said) >= 34


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_many_classes_in_another_coding_are_not_taken_for_amounts(engine):
    truth, guess = classifier(0, 100, rows=3000)
    shuffled = np.random.default_rng(0).permutation(100)[guess]
    noisy = truth + np.random.default_rng(1).integers(-3, 4, 3000)
    for labels, outputs in ((truth + 1, guess), (truth, shuffled), (truth, noisy)):
        table = pl.LazyFrame({"label": labels, "prediction": outputs, "site": "a"})
        report = weakspot.groups(table, by="site", engine=engine)
        assert report.metric == ("absolute_error" if outputs is noisy else "error_rate")
        assert report.notes[0].startswith(MISREAD) == (outputs is not noisy)


def test_a_model_that_no_mapping_makes_useful_is_only_called_poor():
    rng = np.random.default_rng(0)
    truth = (rng.random(4000) < 0.7) * 1
    guess = (rng.random(4000) < np.where(truth, 0.1, 0.16)) * 1
    [warning] = warnings_for(label=truth, prediction=guess)
    assert "no better than a constant" in warning


def test_a_true_mean_of_mostly_zeros_is_no_constant():
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(-1.5, 0.8, 2000))
    assert not warnings_for(label=rng.poisson(rates), prediction=rates)
