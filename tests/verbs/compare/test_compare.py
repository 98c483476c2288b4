import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest
from sklearn.metrics import log_loss

import weakspot
from benchmarks.support.runner import chance_limit
from benchmarks.verbs import compare as study
from weakspot.stats.one_sided_mean_test import sign_log_p

pytestmark = pytest.mark.usefixtures("streams_are_large")
FEW = ["c4", "x0", "x1"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    losses = study.planted(0, 6000, rate=0.5).select(*FEW, "new", "old")
    truth = pl.Series(rng.random(losses.height) < 0.4)
    return losses.with_columns(y=truth, new=pl.col("new") != truth, old=pl.col("old") != truth)


def compared(table, **options):
    return weakspot.compare(
        table, **{"label": "y", "prediction": "new", "baseline": "old"} | options
    )


@pytest.mark.parametrize(("above", "below"), [(0, 0), (1, 0), (3, 9), (7, 7), (400, 210), (60, 0)])
def test_the_sign_test_is_the_binomial_tail(above, below):
    expected = binomtest(above, above + below, alternative="greater").pvalue if above else 1
    assert np.exp(sign_log_p(above, below)) == pytest.approx(expected, rel=1e-9)


def test_the_overall_test_is_mcnemars_and_a_finding_has_its_own_numbers(table):
    result = compared(table)
    new, old = ((table[name] != table["y"]).to_numpy() for name in ("new", "old"))
    lost, won = int((new & ~old).sum()), int((old & ~new).sum())
    assert (result.worse_rows, result.better_rows) == (lost, won)
    assert result.p_value == pytest.approx(binomtest(lost, lost + won).pvalue)
    assert result.gap.value == pytest.approx(new.mean() - old.mean())
    assert (result.verdict, result.regressed, result.searched) == ("undecided", True, tuple(FEW))
    [finding] = result.findings
    rows = finding.rule.mask(table)
    assert str(finding.rule) == "c4 = 'a' AND x0 >= 0.8"
    assert (finding.n, finding.inside.value) == (rows.sum(), pytest.approx(new[rows].mean()))
    assert finding.baseline.value == pytest.approx(old[rows].mean())
    assert 0 < finding.gap.low < finding.gap.value < finding.gap.high
    assert result.to_frame()["gap_low"].to_list() == [finding.gap.low]


def test_a_positive_gap_is_worse_whatever_the_metric(table):
    by_errors, by_accuracy = compared(table), compared(table, metric="accuracy")
    assert by_accuracy.findings[0].gap == by_errors.findings[0].gap
    assert by_accuracy.overall.value == pytest.approx(1 - by_errors.overall.value)


def test_row_order_changes_nothing(table):
    shuffled = table.sample(fraction=1, shuffle=True, seed=1)
    assert compared(shuffled, hand_over=True) == compared(table, hand_over=True)


def test_a_baseline_can_be_an_array_a_model_or_decisions_beside_scores(table):
    expected = compared(table, depth=1).gap
    rest = table.drop("old")
    assert compared(rest, baseline=table["old"].to_list(), depth=1).gap == expected
    assert compared(rest, baseline=lambda rows: table["old"].to_numpy(), depth=1).gap == expected
    risks = table.with_columns(risk=pl.col("new") * 6 + 2, old=pl.col("old").cast(pl.Int8))
    options = {"prediction": None, "score": "risk", "threshold": 5, "depth": 1, "ignore": "new"}
    assert compared(risks, **options).gap == expected
    assert compared(risks.with_columns(pl.col("old") * 3 + 3), **options).gap == expected


def test_a_baseline_with_a_usual_name_is_not_taken_for_the_new_model(table):
    renamed = table.rename({"old": "pred", "new": "y_pred"})
    assert weakspot.compare(renamed, baseline="pred", depth=1).gap == compared(table, depth=1).gap
    [claim] = weakspot.check(renamed, claims=[{"baseline": "pred"}]).claims
    assert claim.gap.value == pytest.approx(compared(table, depth=1).gap.value)


def test_scores_for_several_classes():
    rng = np.random.default_rng(0)
    new, old, truth = *rng.dirichlet([1, 1, 1], (2, 90)), rng.choice(list("abc"), 90)
    columns = {
        f"{m}_{c}": p[:, i] for m, p in (("new", new), ("old", old)) for i, c in enumerate("abc")
    }
    result = weakspot.compare(
        pl.DataFrame({"y": truth, **columns}),
        label="y",
        score=["new_a", "new_b", "new_c"],
        baseline=["old_c", "old_a", "old_b"],
        metric="log_loss",
    )
    assert result.gap.value == pytest.approx(log_loss(truth, new) - log_loss(truth, old))
    assert (result.searched, result.guarantee) == ((), "approximate")


def test_qualities_of_different_ranges_share_a_scale():
    table = pl.DataFrame({"new": [0.2, 0.4, 0.9], "old": [0.5, 3.0, 1.0]})
    result = weakspot.compare(table, quality="new", baseline="old")
    assert (result.overall.value, result.baseline.value) == pytest.approx((0.5, 1.5))
    assert result.gap.value == pytest.approx(1.0)


def test_a_row_counts_for_both_or_for_neither():
    table = pl.DataFrame({"y": [1, 0, 1, 0], "new": [1, 1, None, 0], "old": [1, None, 0, 0]})
    result = compared(table)
    assert (result.n, result.gap.value) == (2, 0)
    assert result.gap.low < 0 < result.gap.high
    assert any("no output from the baseline" in note for note in result.notes)
    undefined = compared(table.with_columns(y=0), metric="recall")
    assert undefined.gap is None
    assert "Nothing could be measured" in str(undefined)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": None}, "Set the baseline option"),
        ({"baseline": "olde"}, "Did you mean 'old'"),
        ({"baseline": "x0"}, "holds fractions"),
        ({"baseline": "c4"}, "The baseline cannot be scored.*no class in common"),
        ({"baseline": ["old", "new"]}, "names 2 columns"),
        ({"metric": "precision", "hand_over": True}, "cannot be done by precision"),
        ({"must_include": ["old"]}, "not searched"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        compared(table, **options)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (study.equally_good, {}),
        (study.unevenly_better, {}),
        (study.skewed_losses, {}),
        (study.people, {"cluster": "person"}),
    ],
)
@pytest.mark.heavy
def test_a_model_that_is_nowhere_worse_rarely_gives_a_finding(make, options):
    assert study.alarms(make, range(15), features=FEW, depth=2, **options) <= chance_limit(15)


@pytest.mark.parametrize("make", [study.planted, study.quiet_slice])
def test_a_planted_regression_is_recovered(make):
    assert (study.overlaps(make, range(6), features=FEW) >= 0.8).sum() >= 5


@pytest.mark.heavy
def test_the_interval_of_the_gap_covers():
    assert study.gap_misses(range(40), 100, 0.2, 0.05, 0.5) <= chance_limit(40)


def test_a_model_that_is_worse_everywhere_gets_no_arbitrary_rule():
    even = study.compared(study.worse_everywhere(0), features=FEW)
    assert (even.verdict, even.widespread, even.findings) == ("worse", True, ())
    assert even.regressed
    table = study.worse_everywhere(0, inside=0.45)
    uneven = study.compared(table, features=FEW)
    assert uneven.widespread
    assert [str(one.rule) for one in uneven.findings] == ["c4 = 'a' AND x0 >= 0.8"]


def test_hand_over_finds_the_cases_and_scores_them_on_unseen_rows():
    plan, truth = study.hand_over_run(0, rows=8000)
    assert (plan.cases, str(plan.rule)) == ("some", "x0 >= 0.8")
    assert plan.combined.value == pytest.approx(truth, abs=0.01)
    assert max(plan.gap_to_model.high, plan.gap_to_people.high) < 0


@pytest.mark.parametrize(("new", "cases", "share"), [(0.02, "none", 0), (0.3, "all", 1)])
def test_hand_over_of_nothing_or_everything(new, cases, share):
    rng, table = study.features(0, 2000)
    result = study.compared(study.two_models(rng, table[FEW], new), hand_over=True, depth=1)
    assert (result.hand_over.cases, result.hand_over.share) == (cases, share)
    assert result.hand_over.combined == (result.baseline if share else result.overall)


def test_nothing_is_handed_over_for_less_than_the_least_gap():
    rng, table = study.features(0, 2000)
    both = study.two_models(rng, table[FEW], 0.2)
    result = study.compared(both, hand_over=True, depth=1, min_gap=0.3)
    assert (result.verdict, result.hand_over.cases) == ("worse", "none")


def test_the_command_gates_and_writes_every_form(cli, table, tmp_path):
    table.rename({"c4": "<b>c4"}).write_csv(tmp_path / "t.csv")
    words = ("compare", "t.csv", "--label", "y", "--prediction", "new", "--baseline", "old")
    result = cli(*words, "--hand-over", "--out", "r.html", "--out", "r.json", "--out", "r.md")
    assert result.exit_code == 0
    assert "worse in 1 subgroup" in result.stdout
    assert cli("report", "r.json").stdout == result.stdout
    page = (tmp_path / "r.html").read_text()
    assert "<svg" in page
    assert "<b>c4" not in page
    assert "Hand-over" in (tmp_path / "r.md").read_text()
    gated = cli(*words, "--fail-on-findings", "--format", "json")
    assert (gated.exit_code, json.loads(gated.stdout)["kind"]) == (1, "compare")
    assert cli(*words, "--fail-on-findings", "--features", "x1").exit_code == 0


def test_two_real_models_on_hatecheck(data):
    cases = pl.read_csv(data / "hatecheck" / "test_suite_cases.csv.gz")
    result = weakspot.compare(
        cases.select("case_id", "functionality", "target_ident", "label_gold", "templ_id"),
        join=data / "hatecheck" / "predictions.csv.gz",
        id="case_id",
        label="label_gold",
        prediction="pred_perspective",
        baseline="pred_siftninja",
        metric="accuracy",
        cluster="templ_id",
        features=["functionality", "target_ident"],
    )
    assert (result.overall.value, result.baseline.value) == pytest.approx(
        (0.7664, 0.3323), abs=5e-5
    )
    assert result.verdict == "better"
    non_hateful = (cases["label_gold"] == "non-hateful").to_numpy()
    assert non_hateful[result.findings[0].rule.mask(cases)].all()


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_rows_without_the_baselines_output_are_counted_once(engine):
    table = pl.DataFrame({"y": [0, 1] * 50, "new": [0, 0] * 50, "old": [None] * 3 + [1] * 97})
    report = weakspot.compare(table, label="y", prediction="new", baseline="old", engine=engine)
    assert [note for note in report.notes if "Left out" in note] == [
        "Left out 3 rows with no output from the baseline."
    ]


@pytest.mark.heavy
@pytest.mark.parametrize("setting", [(200, "t(3)"), (1000, "t(3)"), (1000, 1.0, 8)], ids=str)
def test_a_baseline_with_a_long_tail_does_not_make_an_equal_model_worse(setting):
    assert study.called_worse(range(120), *setting)[0] <= chance_limit(120, 0.025)


def test_a_model_with_three_times_the_loss_of_such_a_baseline_is_called_worse():
    assert study.called_worse(range(20), 2000, "t(3)", factor=3)[0] >= 14
