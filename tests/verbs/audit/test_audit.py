import numba
import numpy as np
import polars as pl
import pytest
from scipy.stats import fisher_exact

import weakspot
from benchmarks.datasets.synthetic import (
    error_rates,
    jaccard,
    people_table,
    standard_features,
    with_errors,
)
from weakspot import Rule, WeakspotError, audit

RNG = np.random.default_rng(0)
FEATURES = standard_features(RNG, 6000).select("x0", "x1", "x2", "c4", "c8")
PLANTED = "c4 = 'a' AND x0 >= 0.7"


def planted(*rules, rate=0.45, table=FEATURES):
    return with_errors(table, np.random.default_rng(1), error_rates(table, rules, rate))


TABLE = planted(PLANTED)


def rules_of(report):
    return [str(finding.rule) for finding in report.findings]


def test_a_finding_states_its_rows_rates_and_adjusted_p_value():
    report = audit(TABLE, loss="wrong")
    [finding] = report.findings
    assert str(finding.rule) == PLANTED
    mask, wrong = finding.rule.mask(TABLE), TABLE["wrong"].to_numpy()
    assert (finding.n, finding.errors) == (mask.sum(), wrong[mask].sum())
    assert finding.inside.value == pytest.approx(wrong[mask].mean())
    assert finding.outside.value == pytest.approx(wrong[~mask].mean())
    assert 0 < finding.gap.low < finding.gap.value < finding.gap.high
    assert report.to_frame()["rule"].to_list() == [PLANTED]

    [tested] = audit(TABLE, loss="wrong", hypotheses=[PLANTED]).hypotheses
    counts = [[side.sum(), len(side) - side.sum()] for side in (wrong[mask], wrong[~mask])]
    p = fisher_exact(counts, alternative="greater").pvalue
    assert tested.p_adjusted == pytest.approx(p / 0.45, rel=1e-6, abs=0)
    assert finding.p_adjusted > tested.p_adjusted


def test_where_higher_is_better_the_gap_is_still_positive():
    table = TABLE.with_columns(y=pl.lit(0) * pl.col("wrong"))
    [finding] = audit(table, label="y", prediction="wrong", metric="accuracy").findings
    assert finding.inside.low < finding.inside.value < finding.inside.high < finding.outside.low
    assert finding.gap.value == pytest.approx(finding.outside.value - finding.inside.value)


@pytest.mark.parametrize("clustered", [False, True])
def test_row_order_column_order_library_and_threads_change_nothing(monkeypatch, clustered):
    table = people_table(0, [5] * 1200, varying=True, rules=[PLANTED], rate=0.6)
    table = table.with_columns(pl.col("wrong") + np.random.default_rng(2).exponential(size=6000))
    options = {"loss": "wrong", "cluster": "person" if clustered else None}
    expected = audit(table, **options)
    assert expected.findings
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
    assert audit(shuffled.to_pandas(), **options).to_dict() == expected.to_dict()


def test_missing_values_are_a_subgroup():
    table = FEATURES.with_columns(pl.when(pl.col("x1") < 0.9).then("x2").alias("x2")).drop("x1")
    assert rules_of(audit(planted("x2 IS NULL", table=table), loss="wrong")) == ["x2 IS NULL"]


def test_a_much_worse_pocket_is_listed_inside_its_parent():
    rates = np.maximum(
        error_rates(FEATURES, ["x0 >= 0.6"], 0.35),
        error_rates(FEATURES, ["x0 >= 0.6 AND c8 = 'b'"], 0.8),
    )
    parent, pocket = audit(with_errors(FEATURES, RNG, rates), loss="wrong").findings
    assert (str(parent.rule), parent.within) == ("x0 >= 0.6", None)
    assert (str(pocket.rule), pocket.within) == ("c8 = 'b' AND x0 >= 0.6", parent.rule)


def test_a_twin_column_is_another_description_not_another_finding():
    table = planted("x0 >= 0.8").with_columns(twin=pl.col("x0") * 100)
    [finding] = audit(table, loss="wrong").findings
    assert {finding.rule, *finding.also_described_as} == {
        Rule.parse("x0 >= 0.8"),
        Rule.parse("twin >= 80"),
    }


def test_an_edge_between_two_cuts_leaves_no_sliver():
    table = pl.DataFrame({"x": np.random.default_rng(0).random(200_000)})
    table = planted("x >= 0.412 AND x < 0.51", table=table)
    [finding] = audit(table, loss="wrong").findings
    assert jaccard(finding.rule.mask(table), table["x"].is_between(0.412, 0.51).to_numpy()) > 0.8


def test_options_shape_the_findings():
    table = planted("x0 >= 0.8", "c8 = 'b'", "x1 < 0.05")
    assert len(audit(table, loss="wrong").findings) == 3
    assert rules_of(audit(table, loss="wrong", top=1)) == ["x0 >= 0.8"]
    assert rules_of(audit(table, loss="wrong", features=["c8", "c4"])) == ["c8 = 'b'"]
    assert "x0 >= 0.8" not in rules_of(audit(table, loss="wrong", ignore="x0"))
    assert not audit(table, loss="wrong", min_gap=0.6).findings
    sized = audit(table, loss="wrong", min_size=150, max_size=400).findings
    assert sized
    assert all(150 <= finding.n <= 400 for finding in sized)
    required = audit(table, loss="wrong", must_include=["c4"]).findings
    assert required
    assert all("c4" in finding.rule.columns for finding in required)
    assert {len(f.rule.columns) for f in audit(TABLE, loss="wrong", depth=1).findings} == {1}


def test_each_hypothesis_gets_its_verdict():
    verdicts = {
        "x0 >= 0.7 AND NOT (c4 = 'b' OR c4 = 'c')": "confirmed",
        "x0 < 0.5": "refuted",
        "x1 < 0.01": "inconclusive",
        "x1 > 2": "untestable",
        "x1 < 2": "untestable",
        "skin_tone = 'dark'": "untestable",
    }
    columns = [{"columns": ["c4", "x0"], "why": "A reason."}, {"columns": ["x2"]}]
    report = audit(TABLE, loss="wrong", hypotheses=[*verdicts, *columns])
    expected = [*verdicts.values(), "confirmed", "inconclusive"]
    assert [one.verdict for one in report.hypotheses] == expected
    assert str(report.hypotheses[-2].rule) == PLANTED
    assert "does not test the reason that was given" in report.hypotheses[-2].reason
    assert (PLANTED, "user", None) in {(str(f.rule), f.source, f.why) for f in report.findings}
    assert [one.context for one in report.unknown] == ["x1 > 2", "skin_tone = 'dark'"]
    assert report.unknown[0].rows_needed > 100


def test_a_hypothesis_made_after_a_look_weighs_what_the_search_gives_it():
    [finding] = audit(TABLE, loss="wrong").findings
    rules = ["x0 > 0.7001 AND c4 = 'a'", "x0 > 0.7 OR c4 = 'a'"]
    report = audit(TABLE, loss="wrong", hypotheses=[{"rule": r, "seen": True} for r in rules])
    assert report.hypotheses[0].rule == finding.rule
    assert report.hypotheses[0].p_adjusted == finding.p_adjusted
    assert report.hypotheses[1].verdict == "untestable"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("h.toml", '[[hypothesis]]\nrule = "x0 >= 0.7"\nwhy = "Because."'),
        ("h.json", '[{"rule": "x0 >= 0.7", "why": "Because."}]'),
    ],
)
def test_hypotheses_can_come_from_a_file(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    [tested] = audit(TABLE, loss="wrong", hypotheses=str(tmp_path / name)).hypotheses
    assert (tested.verdict, tested.why) == ("confirmed", "Because.")


def test_hard_cases_are_told_from_confident_errors():
    rng = np.random.default_rng(2)
    is_hard, is_fooled = (FEATURES["x0"] >= 0.8).to_numpy(), (FEATURES["c8"] == "b").to_numpy()
    score = np.where(is_hard, 0.4, 0.05)
    table = FEATURES.with_columns(y=rng.random(6000) < np.where(is_fooled, 0.5, score))
    options = {"label": "y", "score": score}
    diagnoses = {str(f.rule): f.diagnosis for f in audit(table, **options).findings}
    assert (diagnoses["x0 >= 0.8"].kind, diagnoses["x0 >= 0.8"].expected) == (
        "hard",
        pytest.approx(0.4),
    )
    assert diagnoses["c8 = 'b'"].kind == "overconfident"
    assert diagnoses["c8 = 'b'"].driver == "false_negatives"
    [finding] = audit(table, **options, metric="overconfidence", depth=1).findings
    assert str(finding.rule) == "c8 = 'b'"


def test_the_direction_of_a_regression_error_and_the_confused_classes_are_named():
    truth, inside = RNG.normal(size=6000), (FEATURES["c8"] == "b").to_numpy()
    predicted = truth + RNG.normal(size=6000) - 3 * inside
    [finding] = audit(FEATURES, label=truth, prediction=predicted).findings
    assert finding.diagnosis.driver == "under_prediction"
    animals = RNG.choice(["cat", "dog", "fox"], 6000)
    guesses = np.where(inside & (animals == "fox"), "dog", animals)
    [finding] = audit(FEATURES, label=animals, prediction=guesses).findings
    assert "predict 'dog' when the label is 'fox'" in finding.diagnosis.summary


def test_nothing_found_comes_with_what_could_have_been():
    report = audit(planted(), loss="wrong")
    assert not report.findings
    gaps = [one.gap for one in report.detectable]
    assert 0.03 < gaps[0] < gaps[1] < gaps[2] < 0.9
    assert "does not make the model safe" in str(report)


def test_a_repeated_id_draws_a_warning_until_it_is_the_cluster():
    table = people_table(0, [8] * 100, varying=True).select("x0", "wrong", patient_id="person")
    assert "set the cluster option to" in audit(table, loss="wrong").notes[0]
    assert "Warning" not in str(audit(table, loss="wrong", cluster="patient_id").notes)


def test_a_give_away_is_dropped_if_so_named_and_flagged_otherwise():
    report = audit(TABLE.with_columns(is_correct=1 - pl.col("wrong")), loss="wrong")
    assert rules_of(report) == [PLANTED]
    assert "'is_correct' may leak" in report.notes[0]
    [finding] = audit(TABLE.with_columns(sensor="wrong"), loss="wrong").findings
    assert "almost completely determines the loss" in finding.caution


@pytest.mark.parametrize(
    ("table", "options", "note"),
    [
        (TABLE.head(12), {"loss": "wrong"}, "cannot be split"),
        (TABLE.head(1), {"loss": "wrong"}, "no feature column to define subgroups with"),
        (TABLE.select("wrong"), {"loss": "wrong"}, "no feature column to define subgroups with"),
        (FEATURES, {"loss": np.zeros(6000)}, "same loss"),
        (FEATURES, {"loss": np.append(RNG.random(5999), 1e9)}, "a single row accounts for 100%"),
        (TABLE, {"loss": "wrong", "cluster": np.zeros(6000)}, "only 1 cluster"),
        (
            FEATURES,
            {"label": np.ones(6000), "prediction": np.ones(6000), "metric": "false_positive_rate"},
            "undefined",
        ),
    ],
)
def test_degenerate_data_gives_a_report_that_says_so(tmp_path, table, options, note):
    report = audit(table, **options)
    assert not report.findings
    assert any(note in one for one in report.notes)
    for name in ("r.html", "r.md", "r.card.md", "r.json"):
        report.save(tmp_path / name)
    assert weakspot.load(tmp_path / "r.json") == report


def test_columns_that_cannot_be_sliced_are_skipped_with_a_note():
    rows = pl.int_range(pl.len())
    table = TABLE.with_columns(
        same=1, empty=None, row_id=rows, name=rows.cast(pl.String) + "x", nested=pl.lit([1])
    )
    report = audit(table, loss="wrong")
    assert rules_of(report) == [PLANTED]
    assert all(repr(name) in str(report.notes) for name in table.columns[-5:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "wrng"}, "Did you mean 'wrong'"),
        ({"features": ["x9"]}, "The features option names the column 'x9'"),
        ({"loss": [1, 0]}, "has 2 values"),
        ({"alpha": 5}, "The alpha option is 5"),
        ({"depth": 0}, "from 1 to 5"),
        ({"max_size": 5}, "smaller than the min_size option"),
        ({"must_include": ["wrong"]}, "not searched"),
        ({"hypotheses": ["x0 >"]}, "cannot be parsed"),
        ({"hypotheses": ["x00 > 1"]}, "Did you mean 'x0'"),
        ({"hypotheses": [{"rules": "x0 > 1"}]}, "key 'rules'"),
        ({"hypotheses": "absent.toml"}, "Cannot read"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(WeakspotError, match=message):
        audit(TABLE, **{"loss": "wrong"} | options)


def test_naming_a_text_column_bears_out_no_reason():
    lengths = np.random.default_rng(3).integers(2, 30, 6000)
    table = FEATURES.with_columns(question=pl.Series(["word " * n for n in lengths]), n=lengths)
    table = planted("n >= 24", table=table).drop("n")
    stated = {"why": "Questions written in Klingon", "columns": ["question"]}
    report = audit(table, loss="wrong", text="question", embed=False, hypotheses=[stated])
    assert [(f.source, f.why) for f in report.findings] == [("search", None)]
    assert report.hypotheses[0].verdict == "inconclusive"
    assert "this rule does not test the reason that was given" in report.hypotheses[0].reason


def test_a_rule_that_covers_most_rows_or_restates_a_finding_is_no_success():
    noise = np.random.default_rng(4).normal(0, 0.3, 6000)
    table = planted("x0 >= 0.8").with_columns(proxy=pl.col("x0") + noise)
    stated = ["x0 >= 0.2", "proxy > 0.9", {"columns": ["proxy"]}]
    report = audit(table, loss="wrong", hypotheses=stated)
    assert [(one.verdict, one.caveat) for one in report.hypotheses] == [
        ("confirmed", "most_rows"),
        ("confirmed", "restates"),
        ("inconclusive", "restates"),
    ]
    assert "2 add little: each covers most of the rows or repeats" in " ".join(str(report).split())
    reply = '{"hypotheses": [{"rule": "x0 >= 0.2", "why": "A guess."}]}'
    guessed = audit(table, loss="wrong", llm=lambda prompt: reply)
    assert guessed.hypotheses[0].verdict == "inconclusive"
    assert [(f.source, f.why) for f in guessed.findings] == [("search", None)]


@pytest.mark.parametrize(("rule", "source"), [("x0 >= 0.69", "user"), ("x0 >= 0.1", "search")])
def test_a_finding_inside_a_hypothesis_is_not_called_unforeseen(rule, source):
    report = audit(TABLE, loss="wrong", hypotheses=[rule])
    [finding] = [one for one in report.findings if set(one.rule.columns) == {"c4", "x0"}]
    assert (finding.source, finding.overlapping_hypotheses) == (source, (rule,))
    assert "No hypothesis pointed to" not in " ".join(str(report).split())
