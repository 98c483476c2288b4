import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import weakspot
from weakspot.wording import DEPENDS_ON_UNANSWERED

WRONG = pl.col("truth") != pl.col("guess")
ROLES = {"label": "truth", "prediction": "guess"}


def silent(column, where):
    return pl.when(~where).then(pl.col(column))


def warning_in(report):
    [warning] = [note for note in report.notes if note.startswith("Warning") and " left " in note]
    return warning


def claim(limit, metric="accuracy", side="at_least"):
    return f'[[claim]]\nmetric = "{metric}"\n{side} = {limit}\n'


@pytest.fixture
def shy(scored):
    """The model is silent wherever it would be wrong."""
    return scored.with_columns(silent("guess", WRONG), silent("risk", WRONG), size="risk")


def test_the_figure_is_given_both_ways_until_the_user_chooses(scored, shy, engine):
    errors = scored.select(WRONG.mean()).item()
    table, given = shy.select("site", "truth", "guess").lazy(), ROLES | {"engine": engine}
    unset = weakspot.audit(table, **given)
    assert f"0.0% on the other rows, and {errors:.1%} if they count as wrong" in warning_in(unset)
    skip, wrong = (weakspot.audit(table, unanswered=way, **given) for way in ("skip", "wrong"))
    assert (skip.overall.value, wrong.overall.value) == (0, pytest.approx(errors))
    assert not [note for note in (*skip.notes, *wrong.notes) if "unanswered (" in note]
    assert "unanswered" in wrong.findings[0].diagnosis.summary


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("recall", lambda y, p: metrics.recall_score(y, p >= 0.5)),
        ("precision", lambda y, p: metrics.precision_score(y, p >= 0.5)),
        ("f1", lambda y, p: metrics.f1_score(y, p >= 0.5)),
        ("macro_f1", lambda y, p: metrics.f1_score(y, p >= 0.5, average="macro")),
        ("brier", metrics.brier_score_loss),
        ("log_loss", metrics.log_loss),
        ("auc", metrics.roc_auc_score),
    ],
)
def test_wrong_means_the_other_class_with_certainty(shy, metric, reference):
    expected = reference(shy["truth"], shy["risk"].fill_null(1 - shy["truth"]).to_numpy())
    given = {"by": "site", "label": "truth", "score": "risk", "metric": metric}
    wrong = weakspot.groups(shy, unanswered="wrong", **given)
    assert wrong.overall.value == pytest.approx(expected)
    shown = f"{expected:.1%}" if wrong.measure.is_rate else f"{expected:#.3g}"
    assert f"and {shown} if they" in warning_in(weakspot.groups(shy, **given))


def test_a_missing_number_counts_as_the_far_end_of_the_labels(engine):
    table = pl.LazyFrame({"g": "a", "y": [0.5, 2.5, 10.5, 4.0], "pred": [0.5, None, np.inf, 4.0]})
    report = weakspot.groups(table, by="g", unanswered="wrong", engine=engine)
    assert report.overall.value == (8 + 10) / 4


def test_an_audit_finds_where_the_model_is_silent_and_no_defect_there(scored):
    table = scored.select("site", "truth", silent("risk", pl.col("site") == "b"))
    report = weakspot.audit(table, label="truth", score="risk", unanswered="wrong")
    assert str(report.findings[0].rule) == "site = 'b'"
    assert not report.defects


def test_no_verdict_on_a_claim_depends_on_them(shy, engine):
    def verdict(limit, **given):
        report = weakspot.check(shy.lazy(), claims=claim(limit), engine=engine, **ROLES, **given)
        return report.verdict, DEPENDS_ON_UNANSWERED in " ".join(report.notes)

    assert verdict(0.9) == ("not_established", True)
    assert verdict(0.9, unanswered="wrong") == ("refuted", False)
    assert verdict(0.9, unanswered="skip") == ("supported", False)
    assert verdict(0.6) == ("supported", False)


def test_a_claims_file_can_choose_and_junit_carries_the_warning(shy):
    assert "unanswered" in weakspot.check(shy, claims=claim(0.6), **ROLES).to_junit()
    chosen = weakspot.check(shy, claims='unanswered = "wrong"\n' + claim(0.9), **ROLES)
    assert chosen.verdict == "refuted"


def test_an_infinite_loss_supports_no_claim(engine):
    losses = np.append(np.random.default_rng(0).random(999), np.inf)
    given = {"claims": claim(5, "loss", "at_most"), "loss": "loss", "engine": engine}
    report = weakspot.check(pl.LazyFrame({"loss": losses}), **given)
    assert report.verdict == "not_established"
    assert "infinitely bad" in warning_in(report)


@pytest.mark.heavy
@pytest.mark.parametrize("names", [("guess", "old"), ("old", "guess")])
def test_no_winner_depends_on_them(scored, names, engine):
    row = pl.int_range(pl.len())
    table = scored.select(
        "site",
        "truth",
        guess=silent("truth", row % 5 < 2),
        old=pl.when(row % 5 == 4).then(1 - pl.col("truth")).otherwise("truth"),
    ).lazy()
    given = {"label": "truth", "prediction": names[0], "baseline": names[1], "engine": engine}
    skip, wrong = (weakspot.compare(table, unanswered=way, **given) for way in ("skip", "wrong"))
    assert {skip.verdict, wrong.verdict} == {"better", "worse"}
    unset = weakspot.compare(table, **given)
    assert (unset.verdict, unset.depends_on_unanswered) == ("undecided", True)
    assert str(unset).startswith("The result depends on unanswered rows")
    assert "40.0% if they count as wrong" in warning_in(unset)


def test_a_clear_winner_survives_a_few_of_them(scored):
    table = scored.with_columns(new=silent("truth", pl.int_range(pl.len()) < 5))
    report = weakspot.compare(table, label="truth", prediction="new", baseline="guess")
    assert (report.verdict, report.depends_on_unanswered) == ("better", False)


def test_a_claim_against_a_baseline_does_not_depend_on_them(shy, engine):
    claims = '[[claim]]\nmetric = "accuracy"\nbaseline = "truth2"\nmargin = -0.05\n'
    table = shy.with_columns(truth2="truth").lazy()
    report = weakspot.check(table, claims=claims, engine=engine, **ROLES)
    assert report.verdict == "not_established"


def test_groups_says_when_the_worst_group_depends_on_them(scored, engine):
    table = scored.with_columns(silent("guess", (pl.col("site") == "b") & (pl.col("risk") < 0.9)))
    report = weakspot.groups(table.lazy(), by="site", engine=engine, **ROLES)
    assert report.notes[0].startswith(DEPENDS_ON_UNANSWERED)
    assert "'site = b'" in report.notes[0]


@pytest.mark.parametrize("metric", ["error_rate", "recall", "brier"])
def test_shift_warns_for_each_table_and_can_count_them(scored, shy, metric):
    tables = [one.select("site", "truth", "risk") for one in (scored, shy)]
    given = {"label": "truth", "score": "risk", "metric": metric}
    assert "the model in the target left" in warning_in(weakspot.shift(*tables, **given))
    report = weakspot.shift(*tables, unanswered="wrong", **given)
    alone = weakspot.groups(tables[1], by="site", unanswered="wrong", **given)
    assert report.target.overall.value == pytest.approx(alone.overall.value)


def test_a_target_without_losses_is_unlabelled_and_not_unanswered(scored):
    reference = scored.select("site", loss=WRONG.cast(int))
    report = weakspot.shift(reference, reference.drop("loss"), unanswered="wrong")
    assert report.target.overall is None


def test_a_function_cannot_count_them_as_wrong(shy):
    given = ROLES | {"by": "site", "metric": metrics.accuracy_score}
    assert "look better than it is" in warning_in(weakspot.groups(shy, **given))
    with pytest.raises(weakspot.WeakspotError, match="Fill in the missing outputs"):
        weakspot.groups(shy, unanswered="wrong", **given)


def test_an_unknown_choice_is_refused(shy):
    with pytest.raises(weakspot.WeakspotError, match="Choose wrong or skip"):
        weakspot.audit(shy, unanswered="drop", **ROLES)


def test_a_missing_loss_costs_both_models_the_same(engine):
    old = np.random.default_rng(0).exponential(2, 500)
    table = pl.LazyFrame({"old": old, "new": np.where(old < 3, old * 0.9, np.nan)})
    given = {"loss": "new", "baseline": "old", "engine": engine}
    wrong = weakspot.compare(table, unanswered="wrong", **given)
    assert wrong.overall.value == pytest.approx(np.where(old < 3, old * 0.9, old.max()).mean())
    assert weakspot.compare(table, **given).verdict == "undecided"


def test_labels_that_a_join_leaves_without_an_output_get_a_warning(scored):
    table = scored.with_row_index("case")
    given = {"by": "site", "join": table.select("case", "truth"), "id": "case"} | ROLES
    outputs = table.filter(~WRONG).select("case", "site", "guess")
    assert "the data lacks" in warning_in(weakspot.groups(outputs, **given))
    assert "Warning" not in " ".join(weakspot.groups(outputs, unanswered="skip", **given).notes)


def test_shift_says_first_if_its_verdict_depends_on_them(scored, shy):
    tables = [one.select("site", "truth", "guess") for one in (scored, shy)]
    assert str(weakspot.shift(*tables, **ROLES)).startswith("The result depends on unanswered")
