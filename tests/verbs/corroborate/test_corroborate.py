import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import weakspot
from benchmarks.datasets import leaderboards
from weakspot import WeakspotError, corroborate


def leaderboard(models=12):
    random = np.random.default_rng(0)
    old = np.linspace(0.7, 0.95, models)
    values = {"old": old, "new": 1.4 * old - 0.45, "sketch": old - 0.3}
    return pl.concat(
        pl.DataFrame(
            {
                "model": [f"m{at:02}" for at in range(models)],
                "benchmark": name,
                "accuracy": random.binomial(1000, rates) / 1000,
                "n": 1000,
            }
        )
        for name, rates in values.items()
    )


def column(table, benchmark):
    return table.filter(benchmark=benchmark)["accuracy"].to_numpy()


def test_fits_and_ranks_agree_with_scipy():
    table = leaderboard()
    report = corroborate(table, size_column="n")
    old, new, fit = column(table, "old"), column(table, "new"), report.fits["new"]
    for line, points in ((fit, (old, new)), (fit.probit, stats.norm.ppf((old, new)))):
        peer = stats.linregress(*points)
        found = line.slope.value, line.intercept.value, line.r_squared
        assert found == pytest.approx((peer.slope, peer.intercept, peer.rvalue**2))
    assert 1 < fit.slope.low < 1.4 < fit.slope.high
    assert fit.gap == pytest.approx((old - new).mean())
    assert report.benchmarks == ("old", "new", "sketch")
    assert report.agreements[0].spearman.value == pytest.approx(stats.spearmanr(old, new).statistic)
    residuals = report.to_frame().filter(benchmark="new").sort("model")["residual"].to_numpy()
    assert residuals == pytest.approx(new - fit.intercept.value - fit.slope.value * old)


def test_spread_is_told_from_sampling_error():
    table = {"benchmark": list("abcde"), "value": [0.78, 0.8, 0.83, 0.79, 0.81]}
    small, large = (
        corroborate({**table, "n": [n] * 5}, size_column="n").models[0] for n in (100, 10**6)
    )
    assert small.excess_spread.value == 0 < small.excess_spread.high
    assert 0 < large.excess_spread.low < large.excess_spread.value
    assert large.excess_spread.value == pytest.approx(large.spread, rel=0.01)
    assert (large.worst.benchmark, large.worst.value) == ("a", 0.78)
    assert 0.7 < large.next_benchmark.low < 0.78 < 0.83 < large.next_benchmark.high < 0.9
    [unsized] = corroborate(table).models
    assert unsized.excess_spread is None
    assert "size_column" in unsized.reason


def test_percent_gives_the_same_answer_in_its_own_unit():
    table = leaderboard()
    plain = corroborate(table, size_column="n")
    scaled = corroborate(table.with_columns(pl.col("accuracy") * 100), size_column="n")
    assert (plain.unit, scaled.unit) == ("fraction", "percent")
    for pick in (
        lambda report: report.fits["new"].intercept.low,
        lambda report: report.models[0].excess_spread.high,
        lambda report: report.models[0].next_benchmark.low,
        lambda report: report.models[0].worst.probit_residual,
    ):
        assert pick(scaled) == pytest.approx(100 * pick(plain))


def test_where_lower_is_better_the_worst_is_the_highest():
    table = leaderboard().select("model", "benchmark", rmse=3 - pl.col("accuracy"))
    report = corroborate(table)
    assert (report.reference_benchmark, report.models[0].worst.benchmark) == ("old", "sketch")
    assert report.fits["sketch"].gap == pytest.approx(0.3, abs=0.02)
    assert report.fits["sketch"].probit is None


def test_per_row_results_give_what_their_scores_give():
    table = leaderboard(4)
    rows = table.join(pl.DataFrame({"row": range(1000)}), how="cross").select(
        "model", "benchmark", right=pl.col("row") < (pl.col("accuracy") * 1000).round()
    )
    from_rows = corroborate(rows, quality="right", metric="accuracy")
    from_scores = corroborate(table, size_column="n")
    for pick in (
        lambda report: report.fits["new"].slope,
        lambda report: report.models[0].excess_spread,
        lambda report: report.models[0].worst,
    ):
        assert vars(pick(from_rows)) == pytest.approx(vars(pick(from_scores)))


def test_columns_are_recognised_by_their_usual_names():
    scores = leaderboard().drop("n").rename({"accuracy": "loss"})
    assert corroborate(scores).models[0].worst.n is None
    rows = {"benchmark": list("aabb"), "y_true": [0, 1, 0, 1], "y_pred": [0, 1, 1, 1]}
    assert [score.value for score in corroborate(rows).models[0].scores] == [0, 0.5]


@pytest.mark.parametrize(
    ("new", "sentence", "ranking"),
    [
        (np.arange(20), "put the models in the same order.", "but the ranking does ("),
        (np.arange(20)[::-1], "tend to do badly on new.", "and the ranking does not either"),
        (np.arange(20) * 7 % 20, "may not agree at all on the order", "and the ranking does not"),
    ],
)
def test_the_opening_says_how_far_scores_fall_and_whether_the_order_holds(new, sentence, ranking):
    table = {
        "model": [f"m{at}" for at in range(20)] * 2,
        "benchmark": ["old"] * 20 + ["new"] * 20,
        "accuracy": np.r_[70 + np.arange(20), 60 + new],
    }
    opening, _, advice = " ".join(str(corroborate(table)).split()).partition("What to do:")
    assert opening.startswith(f"The scores do not hold across benchmarks, {ranking}")
    assert "On average, the accuracy is 10.0 points worse on new than on old" in opening
    assert sentence in opening
    assert "Shortlist models on the benchmark that is most like your own data" in advice
    assert ("Of the top 5" in opening) == ("same order" not in sentence)


@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("error", -1)])
def test_a_high_rank_correlation_does_not_speak_for_the_best_models(metric, sign):
    old = np.arange(60)
    new = np.r_[old[:47], old[57:], old[50:57], old[47:50]]
    table = {
        "model": [f"m{at}" for at in old] * 2,
        "benchmark": ["old"] * 60 + ["new"] * 60,
        metric: 0.5 + sign * np.r_[old, new - 20] / 200,
    }
    report = corroborate(table, value_column=metric)
    assert report.agreements[0].spearman.value > 0.98
    assert "but the ranking mostly does" in words(report)
    assert "similar order. Of the top 10 on old, only 7 are in the top 10 on new" in words(report)
    assert f"pass --{'lower' if sign > 0 else 'higher'}-is-better" in words(report)


def words(report):
    return " ".join(str(report).split())


@pytest.mark.parametrize(
    ("scores", "size", "verdict", "advice"),
    [
        ([0.8, 0.79], 10_000, "hold across", "You can quote the scores on a"),
        ([0.8, 0.79], 50, "seem to hold", "Test on more examples"),
        ([0.8, 0.74], 50, "may not hold", "Test on more examples"),
        ([0.8, 0.74], 10_000, "do not hold", "Do not expect the same score"),
        ([0.99, 0.98], 10_000, "do not hold", "Do not expect the same score"),
    ],
)
def test_the_verdict_on_the_scores_allows_for_the_test_sets_size(scores, size, verdict, advice):
    table = {"benchmark": ["a", "b"], "accuracy": scores, "n": [size] * 2}
    text = words(corroborate(table, size_column="n"))
    assert text.startswith(f"The scores {verdict}")
    assert f"What to do: {advice}" in text


def test_a_range_from_few_benchmarks_stays_out_of_the_opening_and_is_possible():
    few, enough = (
        corroborate({"benchmark": list("abcde")[:count], "rmse": [1, 2, 9, 1, 2][:count]})
        for count in (3, 5)
    )
    assert "Three benchmarks are too few to predict its score" in words(few)
    assert "a new benchmark" not in words(few)
    assert enough.models[0].next_benchmark.low < 0
    assert "of this kind, expect 0 to 13.3" in words(enough)


@pytest.mark.parametrize("form", ["{}", "accuracy_{}", "{}_accuracy"])
def test_a_column_for_each_benchmark_gives_what_the_long_table_gives(form):
    long = leaderboard().drop("n")
    wide = long.pivot("benchmark", index="model")
    wide = wide.rename({name: form.format(name) for name in wide.columns[1:]})
    found, expected = corroborate(wide), corroborate(long)
    assert (found.models, found.fits) == (expected.models, expected.fits)


def test_sizes_may_have_a_column_for_each_benchmark_too():
    wide = leaderboard().pivot("benchmark", index="model")
    expected = corroborate(leaderboard(), size_column="n")
    assert corroborate(wide, size_column="n").models == expected.models
    with pytest.raises(WeakspotError, match="own column of sizes, such as 'n_old'"):
        corroborate(wide.drop("n_new"), size_column="n")


@pytest.mark.parametrize(
    "columns",
    [
        {"accuracy": [0.5, 0.6], "f1": [0.4, 0.5]},
        {"law": [50, 60], "art": [40, 50], "params_b": [7, 70]},
        {"law": [50, 60], "art": [40, 50], "Average": [45, 55]},
        {"law": [50, 60], "art": [0.4, 0.5]},
        {"acc_a": [0.5, 0.6], "acc_b": [0.5, 0.6], "f1_a": [0.5, 0.6], "f1_b": [0.5, 0.6]},
        {"model": ["a", "a"], "dataset": ["x", "y"], "top": [0.5, 0.6], "other": [0.4, 0.5]},
        {"y_true": [0, 1], "y_pred": [0, 1]},
    ],
)
def test_an_unclear_table_is_refused_without_blaming_an_option(columns):
    with pytest.raises(WeakspotError, match=r"^It is not clear which benchmark each"):
        corroborate({"model": ["a", "b"]} | columns)


def test_row_order_changes_nothing():
    table = leaderboard().drop("n")
    assert corroborate(table) == corroborate(table.sample(fraction=1, shuffle=True, seed=0))


@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 0.5)],
        [("a", "x", 1.0), ("a", "y", 1.0), ("a", "z", 1.0), ("b", "x", 0.0), ("b", "y", None)],
        [(model, name, 0.5) for model in "abc" for name in "xy"],
        [(m, name, at / 2 if name == "x" else 0) for at, m in enumerate("abc") for name in "xy"],
        [(m, name, float(m == "a")) for m in "abcd" for name in ("<script>", "y", None)],
    ],
)
@pytest.mark.parametrize("sizes", [None, "n"])
def test_thin_tables_give_a_report_in_every_form(rows, sizes, tmp_path):
    table = pl.DataFrame(rows, ["model", "benchmark", "value"], orient="row").with_columns(n=5)
    report = corroborate(table, value_column="value", size_column=sizes)
    report.save(tmp_path / "r.json")
    assert weakspot.load(tmp_path / "r.json") == report
    assert "<script>" not in report._as("html") + report._as("markdown")
    assert "nan" not in str(report)
    for one in report.models:
        assert (
            one.next_benchmark.low < one.next_benchmark.high if one.next_benchmark else one.reason
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"value_column": None}, "Name the column of scores"),
        ({"value_column": "model"}, "must be a number"),
        ({"model_column": "n"}, "has 12 scores on 'new'"),
        ({"benchmark_column": "bench"}, "Did you mean 'benchmark'"),
        ({"reference_benchmark": "older"}, "Did you mean 'old'"),
        ({"size_column": "accuracy"}, "a whole number"),
        ({"value_column": "n", "unit": "percent"}, "runs from 1,000"),
        ({"unit": "points"}, "Choose fraction"),
        ({"quality": "accuracy"}, "Pass only one"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(WeakspotError, match=message):
        corroborate(leaderboard(), **{"value_column": "accuracy"} | options)


def test_the_command_gives_what_python_gives(cli, tmp_path):
    leaderboard().write_csv(tmp_path / "t.csv")
    words = ("corroborate", "t.csv", "--size-column", "n", "--reference-benchmark", "new")
    result = cli(*words, "--format", "json", "--out", "r.html", "--out", "r.json")
    expected = corroborate(tmp_path / "t.csv", size_column="n", reference_benchmark="new")
    assert json.loads(result.stdout) == expected.to_dict()
    assert (tmp_path / "r.html").read_text().count('<figure class="xy">') == 2
    assert cli("report", "r.json").stdout == f"{expected}\n"


def published(fit):
    lines = (fit, fit.probit)
    return [round(one.value, 4) for line in lines for one in (line.slope, line.intercept)]


def test_cifar_10_1(data):
    fit = corroborate(leaderboards.cifar_scores(), size_column="n").fits["v4"]
    assert published(fit) == pytest.approx([1.6166, -65.5093, 0.9515, -0.3986], abs=2e-4)
    from_rows = corroborate(
        leaderboards.cifar_rows(), label="label", prediction="predicted", metric="accuracy"
    )
    assert published(from_rows.fits["v4"]) == [1.6166, -0.6551, 0.9515, -0.3986]


def test_imagenet_v2(data):
    table = leaderboards.imagenet_scores(["ImageNet", "V2"])
    report = corroborate(table, model_column=["model", "img_size"])
    assert published(report.fits["V2"]) == [1.1438, -22.5025, 0.9635, -0.3229]
    assert (report.fits["V2"].n, round(report.agreements[0].spearman.value, 4)) == (1556, 0.995)
