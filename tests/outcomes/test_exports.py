"""Predictions as other tools write them give the Brier score of the plain table."""

import numpy as np
import polars as pl
import pytest

import weakspot

RISK, GUESS, TRUTH = pl.col("risk"), pl.col("guess"), pl.col("truth")
SURE = pl.max_horizontal(RISK, 1 - RISK)


def named(column, first, second):
    return column.replace_strict({0: first, 1: second})


def entry(name, chance):
    return pl.struct(label=pl.lit(name), prob=chance)


EXPORTS = {
    "scikit-learn": {"y_true": TRUTH, "y_pred": GUESS, "y_proba": pl.concat_list(1 - RISK, RISK)},
    "scikit-learn in text": {"y_true": TRUTH, "y_proba": pl.format("[{} {}]", 1 - RISK, RISK)},
    "one output of a network": {"y_true": TRUTH, "y_proba": pl.concat_list(RISK)},
    "PyCaret": {"churn": TRUTH, "prediction_label": GUESS, "prediction_score": SURE},
    "PyCaret with another threshold": {
        "churn": named(TRUTH, "stay", "leave"),
        "prediction_label": named((RISK >= 0.3).cast(int), "stay", "leave"),
        "prediction_score": pl.when(RISK >= 0.3).then(RISK).otherwise(1 - RISK),
    },
    "PyCaret's raw scores": {
        "churn": TRUTH,
        "prediction_label": GUESS,
        "prediction_score_0": 1 - RISK,
        "prediction_score_1": RISK,
    },
    "PyCaret 2": {"churn": TRUTH, "Label": GUESS, "Score": SURE},
    "H2O": {"churn": TRUTH, "predict": (RISK >= 0.3).cast(int), "p0": 1 - RISK, "p1": RISK},
    "H2O with names": {
        "churn": named(TRUTH, "NO", "YES"),
        "predict": named(GUESS, "NO", "YES"),
        "NO": 1 - RISK,
        "YES": RISK,
    },
    "H2O with flags": {"y": TRUTH == 1, "predict": GUESS == 1, "FALSE": 1 - RISK, "TRUE": RISK},
    "tidymodels with numbers": {"truth": TRUTH, ".pred_X1": RISK, ".pred_X0": 1 - RISK},
    "AutoGluon": {"churn": named(TRUTH, " <=50K", " >50K"), " >50K": RISK, " <=50K": 1 - RISK},
    "AutoGluon in the cloud": {
        "churn": named(TRUTH, "<=50K", ">50K"),
        "pred": named(GUESS, "<=50K", ">50K"),
        ">50K_proba": RISK,
        "<=50K_proba": 1 - RISK,
    },
    "tidymodels": {
        ".pred_class": named(GUESS, "PS", "WS"),
        ".pred_WS": RISK,
        ".pred_PS": 1 - RISK,
        "churn": named(TRUTH, "PS", "WS"),
    },
    "Spark ML": {
        "label": TRUTH.cast(float),
        "probability": pl.struct(
            type=pl.lit(1, pl.Int8),
            size=pl.lit(None, pl.Int32),
            indices=pl.lit(None, pl.List(pl.Int32)),
            values=pl.concat_list(1 - RISK, RISK),
        ),
        "prediction": GUESS.cast(float),
    },
    "BigQuery ML": {
        "predicted_income": named(GUESS, "<=50K", ">50K"),
        "predicted_income_probs": pl.when(GUESS == 1)
        .then(pl.concat_list(entry(">50K", RISK), entry("<=50K", 1 - RISK)))
        .otherwise(pl.concat_list(entry("<=50K", 1 - RISK), entry(">50K", RISK))),
        "income": named(TRUTH, "<=50K", ">50K"),
    },
}


def warnings_in(report):
    return [note for note in report.notes if note.startswith("Warning")]


def brier_of(scored):
    return pytest.approx(((scored["risk"] - scored["truth"]) ** 2).mean())


@pytest.mark.heavy
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_is_read_as_it_is(scored, tool, engine, tmp_path):
    scored.select("site", **EXPORTS[tool]).write_parquet(path := tmp_path / "export.parquet")
    label = "churn" if "churn" in EXPORTS[tool] else None
    report = weakspot.audit(path, label=label, metric="brier", engine=engine, find="errors")
    assert report.overall.value == brier_of(scored)
    assert report.searched == ("site",)
    assert [str(one.rule) for one in report.findings] == ["site = 'a'"]
    assert not warnings_in(report)


def test_bigquery_in_json(scored, tmp_path):
    scored.select("site", **EXPORTS["BigQuery ML"]).write_ndjson(path := tmp_path / "ml.json")
    assert weakspot.groups(path, by="site", metric="brier").overall.value == brier_of(scored)


def test_the_prediction_of_old_pycaret_is_not_taken_for_the_label(scored):
    with pytest.raises(weakspot.WeakspotError, match="Name the first with the label option"):
        weakspot.audit(scored.select("site", **EXPORTS["PyCaret 2"]))


def test_pycarets_confidence_brings_its_prediction_along(scored):
    table = scored.select("site", **EXPORTS["PyCaret"])
    report = weakspot.groups(
        table, by="site", label="churn", score="prediction_score", metric="brier"
    )
    assert report.overall.value == brier_of(scored)


def test_a_confidence_under_any_name_is_read_as_one_with_a_warning(scored, engine):
    table = scored.select("site", "truth", "guess", sure=SURE).lazy()
    roles = {"label": "truth", "prediction": "guess", "score": "sure"}
    report = weakspot.groups(table, by="site", metric="brier", engine=engine, **roles)
    assert report.overall.value == brier_of(scored)
    assert "confidence in the predicted class" in warnings_in(report)[0]


def test_high_scores_that_a_threshold_cuts_are_no_confidence(scored, engine):
    table = scored.with_columns(risk=0.5 + RISK / 2)
    roles = {"label": "truth", "prediction": "guess", "score": "risk"}
    report = weakspot.groups(table.lazy(), by="site", metric="brier", engine=engine, **roles)
    assert report.overall.value == brier_of(table)


def test_a_confidence_among_three_classes_is_not_used(three_classes):
    sure = pl.max_horizontal("c0", "c1", "c2")
    table = three_classes.select("site", "truth", prediction_label=GUESS, prediction_score=sure)
    report = weakspot.audit(table)
    assert report.overall.value == pytest.approx(
        (table["truth"] != table["prediction_label"]).mean()
    )
    assert report.searched == ("site",)


def test_lists_serve_a_baseline_and_a_second_table(scored, engine):
    table = scored.select(
        "site", "truth", new=pl.concat_list(1 - RISK, RISK), old=pl.concat_list(0.5, 0.5)
    )
    roles = {"label": "truth", "score": "new", "metric": "brier"}
    report = weakspot.compare(table.lazy(), baseline="old", engine=engine, **roles)
    assert (report.overall.value, report.baseline.value) == (brier_of(scored), pytest.approx(0.25))
    moved = weakspot.shift(table[:300], table[300:], ignore="old", **roles)
    assert moved.target.overall.value == brier_of(scored[300:])


def test_lists_of_unequal_length_are_refused(scored, engine):
    lists = pl.when(RISK > 0.9).then(pl.concat_list(RISK)).otherwise(pl.concat_list(1 - RISK, RISK))
    with pytest.raises(weakspot.WeakspotError, match="one probability for each class"):
        weakspot.audit(scored.select("truth", "site", proba=lists).lazy(), engine=engine)


def test_a_score_named_after_the_other_class_is_that_ones(scored, engine):
    table = scored.select("site", "truth", (1 - RISK).alias(".pred_0"), RISK.alias("run_0"))
    errors = (scored["truth"] != scored["guess"]).mean()
    for score, warnings in ((".pred_0", 1), ("run_0", 0)):
        report = weakspot.groups(table.lazy(), by="site", score=score, engine=engine)
        assert report.overall.value == pytest.approx(errors)
        assert len(warnings_in(report)) == warnings


def test_the_candidates_of_a_tuning_run_are_not_pooled_silently(scored):
    table = scored.select("site", **EXPORTS["tidymodels"]).with_columns(
        pl.Series(".config", np.tile(["Model1", "Model2"], 300))
    )
    report = weakspot.groups(table, by="site", label="churn")
    assert "2 candidate models" in warnings_in(report)[0]


@pytest.mark.parametrize("output", ["guess", "risk"])
def test_minus_100_marks_a_row_without_a_label(scored, output, engine):
    hidden = (pl.col("site") == "b") & (RISK > 0.5)
    table = scored.select("site", label=pl.when(hidden).then(-100).otherwise(TRUTH), pred=output)
    kept = scored.filter(~hidden)
    report = weakspot.audit(table.lazy(), engine=engine, find="errors")
    assert report.n == kept.height
    assert report.overall.value == pytest.approx((kept["truth"] != kept["guess"]).mean())
    assert "-100" in warnings_in(report)[0]


def test_a_series_in_another_order_than_the_table_is_pointed_out(scored):
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(scored.select("site", "truth", "guess").to_dict(as_series=False))
    shuffled = table["guess"].sample(frac=1, random_state=0)

    def warns(report):
        return any(
            "in a different order" in one and "reindex" in one for one in warnings_in(report)
        )

    roles = {"data": table[["site", "truth"]], "label": "truth"}
    assert warns(weakspot.groups(by="site", prediction=shuffled, **roles))
    assert warns(weakspot.compare(prediction=table["guess"], baseline=shuffled, **roles))
    elsewhere = table["guess"].set_axis(table.index + 300)
    for clear in (shuffled.reindex(table.index), shuffled.to_numpy(), elsewhere):
        assert not warns(weakspot.groups(by="site", prediction=clear, **roles))


def test_a_class_that_only_the_scores_know(three_classes):
    rows = three_classes.filter(TRUTH < 2, GUESS < 2)
    report = weakspot.audit(rows.rename({"guess": "predict", "c0": "p0", "c1": "p1", "c2": "p2"}))
    assert report.run.options["score"] == ["p0", "p1", "p2"]


@pytest.mark.parametrize(
    "extra",
    [
        {"probs": pl.concat_list(-3 * RISK, 3 * RISK)},
        {"probability": pl.when(GUESS == 1).then(pl.concat_list(RISK)).otherwise([0.5, 0.5])},
        {"probability": 100 * RISK},
    ],
)
def test_scores_that_cannot_be_read_do_not_stop_a_prediction(scored, extra):
    report = weakspot.groups(scored.select("site", "truth", pred=GUESS, **extra), by="site")
    assert report.overall.value == pytest.approx((scored["truth"] != scored["guess"]).mean())


def test_the_names_of_exports_give_way_to_plainer_ones(scored):
    tables = [
        scored.select("site", "truth", score=RISK, predict=1),
        scored.select("site", correct=TRUTH == GUESS, answer=pl.lit("a"), pred_answer=pl.lit("b")),
    ]
    errors = (scored["truth"] != scored["guess"]).mean()
    values = [weakspot.groups(table, by="site").overall.value for table in tables]
    assert values == pytest.approx([errors, 1 - errors])


def test_scores_found_by_name_are_checked_against_the_predictions(scored, engine):
    table = scored.select("site", "truth", prediction=TRUTH, proba=RISK).lazy()
    assert "disagree" in warnings_in(weakspot.groups(table, by="site", engine=engine))[0]


def test_a_score_that_was_passed_over_is_named(scored):
    table = scored.select("site", "truth", score=pl.when(RISK < 0.99).then(RISK).otherwise(-1))
    with pytest.raises(weakspot.WeakspotError, match="'score' was not used as the score"):
        weakspot.audit(table)


def test_recall_for_a_commoner_class_that_was_guessed_gets_a_warning(scored):
    rows = scored.filter((TRUTH == 0) | (pl.col("site") == "a"))
    table = rows.select("site", label=named(TRUTH, "stay", "churn"), score=1 - RISK)
    given = {"by": "site", "metric": "recall"}
    assert (
        "recall is measured with 'stay' as the positive class"
        in warnings_in(weakspot.groups(table, **given))[0]
    )
    assert not warnings_in(weakspot.groups(table, positive="stay", **given))
