import numpy as np
import polars as pl
import pytest
from scipy.stats import binom
from sklearn import metrics

import weakspot
from benchmarks.audit import weights as study
from benchmarks.support import runner
from weakspot.errors import DataError, OptionError
from weakspot.options.roles import Roles

CLASSES = {"label": "y", "score": "p", "find": "errors"}
NUMBERS = {"label": "amount", "prediction": "guess", "find": "errors"}


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 4000
    region, age = rng.choice(list("abcd"), rows), rng.integers(18, 90, rows)
    p, amount = rng.beta(0.3, 0.3, rows).clip(0.01, 0.99), rng.normal(50, 10, rows)
    y = (rng.random(rows) < np.where(region == "b", 0.5, p)).astype(int)
    guess = amount + rng.normal(0, 2, rows) + 6 * (region == "b")
    w = rng.lognormal(0, 0.5, rows) * np.where(y == 0, 4, 1)
    columns = {"y": y, "p": p, "amount": amount, "guess": guess, "w": w}
    return pl.DataFrame({"region": region, "age": age, **columns})


def audit(table, roles=CLASSES, **options):
    return weakspot.audit(table, features=["region", "age"], **roles, **options)


def figures(report):
    return report.model_dump(include={"n", "overall", "findings", "guarantee", "detectable"})


@pytest.mark.parametrize(
    ("roles", "metric", "reference"),
    [
        (CLASSES, "error_rate", lambda y, p, **w: metrics.zero_one_loss(y, p >= 0.5, **w)),
        (CLASSES, "recall", lambda y, p, **w: metrics.recall_score(y, p >= 0.5, **w)),
        (CLASSES, "log_loss", metrics.log_loss),
        (NUMBERS, "absolute_error", metrics.mean_absolute_error),
    ],
)
def test_figures_equal_scikit_learns(table, roles, metric, reference):
    truth, output = (table[name].to_numpy() for name in list(roles.values())[:2])

    def expected(rows):
        weights = table["w"].to_numpy()[rows]
        return pytest.approx(reference(truth[rows], output[rows], sample_weight=weights))

    report = audit(table, roles, weight="w", metric=metric)
    first = report.findings[0]
    inside = first.rule.mask(table)
    assert str(first.rule) == "region = 'b'"
    assert report.guarantee == "approximate"
    assert report.overall.value == expected(slice(None))
    assert (first.inside.value, first.outside.value) == (expected(inside), expected(~inside))
    for band in first.profiles[0].bands:
        assert band.value == expected(table["region"].to_numpy() == band.label)


def test_a_finding_counts_rows_and_describes_the_population(table):
    report = audit(table, weight="w")
    first, rows = report.findings[0], table.with_columns(wrong=(pl.col("p") >= 0.5) != pl.col("y"))
    inside = rows.filter(region="b")
    errors = inside.filter("wrong")
    assert first.n == inside.height
    assert first.effective_n == pytest.approx(inside["w"].sum() ** 2 / (inside["w"] ** 2).sum())
    assert first.share_of_weight == pytest.approx(inside["w"].sum() / table["w"].sum())
    assert first.share_of_loss == pytest.approx(errors["w"].sum() / rows.filter("wrong")["w"].sum())
    false_positives = errors.filter(y=0)["w"].sum() / errors["w"].sum()
    assert f"{false_positives:.0%} of the errors are false positives" in first.diagnosis.summary
    for band in report.outcome_profile.bands:
        own = rows.filter(y=int(band.label))
        assert band.inside.value == pytest.approx(np.average(own["wrong"], weights=own["w"]))
    assert report.detectable[0].gap > audit(table).detectable[0].gap


def test_equal_weights_give_the_unweighted_result(table):
    assert figures(audit(table, weight=np.full(table.height, 7.5))) == figures(audit(table))


def test_neither_the_unit_nor_the_order_matters(table):
    other = table.with_columns(pl.col("w") * 2**40).reverse()
    first, second = (audit(one, weight="w", examples=False) for one in (table, other))
    assert figures(first) == figures(second)


@pytest.mark.parametrize("roles", [CLASSES, {"loss": "amount"}, {"quality": "amount"}])
def test_zero_leaves_a_row_out(table, roles):
    kept = table["age"] < 70
    report = audit(table, roles, weight=kept, examples=False)
    assert figures(report) == figures(audit(table.filter(kept), roles, examples=False))
    assert [note for note in report.notes if "eft " in note] == [
        f"Left out {(~kept).sum():,} rows of the table with a weight of 0."
    ]


def test_the_weight_is_no_feature(table):
    assert "w" not in weakspot.audit(table, **CLASSES, weight="w").searched


@pytest.mark.parametrize(
    ("value", "words"),
    [(None, "missing"), (np.nan, "missing"), (-1.0, "negative"), (np.inf, "infinite")],
)
def test_a_bad_weight_is_an_error(table, value, words):
    with pytest.raises(DataError, match=f"'w' is {words} in 1 row of the table, first in row 6"):
        audit(table.with_columns(table["w"].clone().scatter(5, value)), weight="w")


def test_a_column_that_holds_no_weights_is_an_error(table):
    with pytest.raises(DataError, match="must be numbers"):
        audit(table, weight="region")
    with pytest.raises(DataError, match="0 in every row"):
        audit(table, weight=np.zeros(table.height))


def test_a_few_heavy_rows_are_warned_of(table):
    weights = np.where(np.arange(table.height) < 3, 12_000, 1)
    assert "just 2 of the 4,000 rows of the table carry 60% of the weight" in str(
        audit(table, weight=weights).notes
    )
    notes = " ".join(audit(table, weight="w").notes)
    assert "Warning" not in notes
    effective = table["w"].sum() ** 2 / (table["w"] ** 2).sum()
    assert f"as much information as {effective:,.0f} equally weighted" in notes


def test_hypotheses_are_judged_by_weight():
    """Without its weights the sample shows the reverse of both verdicts."""
    counts = [1000, 9000, 1000, 1000, 100, 1000]
    table = pl.DataFrame(
        {
            "site": np.repeat(list("aabbcc"), counts),
            "wrong": np.repeat([1, 0] * 3, counts),
            "w": np.repeat([1, 1, 1, 9, 4, 1], counts),
        }
    )
    rules = ["site = 'b'", "site = 'c'"]
    for weight, verdicts in (("w", ["refuted", "confirmed"]), (None, ["confirmed", "refuted"])):
        report = weakspot.audit(table, loss="wrong", weight=weight, hypotheses=rules)
        assert [one.verdict for one in report.hypotheses] == verdicts


def test_a_verb_that_cannot_honour_weights_refuses_them(table):
    with pytest.raises(TypeError, match="weight"):
        weakspot.shortcuts(table, label="y", weight="w")


@pytest.mark.parametrize(
    "given", [{"false_negative": 5}, ["false_negative=5"], "false-positive=1, false_negative=5"]
)
def test_costs_are_read(given):
    assert Roles(costs=given).costs == {"false_positive": 1, "false_negative": 5}


@pytest.mark.parametrize(
    "given", [5, {}, {"miss": 5}, ["false_negative"], {"false_negative": 0}, "false_negative=inf"]
)
def test_bad_costs_are_refused(given):
    with pytest.raises(OptionError, match="The costs option"):
        Roles(costs=given)


@pytest.mark.heavy
def test_noise_rarely_gives_a_finding():
    runs = [study.false_findings(case, range(6)) for case in study.NOISE.values()]
    alarms, covered = np.transpose(runs)
    assert alarms.sum() <= runner.chance_limit(6 * len(runs))
    assert alarms.max() <= runner.chance_limit(6)
    assert covered.sum() >= binom.ppf(0.01, 6 * len(runs), 0.95)


@pytest.mark.heavy
@pytest.mark.parametrize("name", study.FAILURES)
def test_a_planted_failure_is_found(name):
    assert study.recovered(study.FAILURES[name], range(2)) >= 1


@pytest.mark.heavy
def test_no_condition_is_added_just_to_leave_out_heavy_rows():
    findings, needless = study.needless_conditions(range(4))
    assert findings >= 10
    assert needless <= runner.chance_limit(findings)
