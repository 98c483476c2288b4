import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import weakspot
from benchmarks.datasets import real
from benchmarks.datasets.synthetic import jaccard, selected
from benchmarks.defects import false_defects as cases
from weakspot import Rule, WeakspotError

GROUP = "c8 = 'b'"


def inflated(seed=0, rows=12_000, group=GROUP):
    """The group's risk is 1.5 times what it should be."""
    rng, table, signal = cases.table_and_signal(seed, rows)
    risk = expit(signal - 0.5) / 1.5
    y = rng.random(rows) < risk
    return table.with_columns(y=y, p=risk * np.where(selected(table, group), 1.5, 1))


def prices(seed=0, rows=6000):
    """One region is predicted a fifth too high, and has small errors all the same."""
    rng, table, signal = cases.table_and_signal(seed, rows)
    mean, inside = 200_000 * np.exp(signal / 2), selected(table, GROUP)
    y = mean * cases.log_normal(rng, np.where(inside, 0.15, 0.4))
    return table.with_columns(y=y, p=mean * np.where(inside, 1.2, 1))


TABLE, PRICES = inflated(), prices()


def audit(table=TABLE, **options):
    output = {"score": "p"} if table["y"].dtype == pl.Boolean else {"prediction": "p"}
    return weakspot.audit(table, **{"label": "y"} | output | options)


def rules_of(report):
    return [str(one.rule) for one in report.defects]


def prose(report):
    return " ".join(str(report).split())


def test_a_defect_says_what_is_predicted_and_what_happens():
    report = audit()
    [defect] = report.defects
    assert (str(defect.rule), defect.kind, defect.for_class) == (GROUP, "too_high", None)
    inside = TABLE.filter(selected(TABLE, GROUP))
    assert defect.n == inside.height
    assert defect.predicted == pytest.approx(inside["p"].mean())
    assert defect.observed.value == pytest.approx(inside["y"].mean())
    assert defect.observed.low < inside["p"].mean() / 1.5 < defect.observed.high < defect.expected
    assert defect.expected == pytest.approx(defect.predicted, abs=0.04)
    assert defect.gap == pytest.approx(defect.expected - defect.observed.value)
    assert defect.p_adjusted < 1e-6
    assert report.defect_search.shared_bias is None
    here, elsewhere = f"{defect.observed.value:.1%}", f"{defect.expected:.1%}"
    assert f"in {here} of these rows, against {elsewhere} of other rows" in prose(report)


def log_loss(y, p):
    return -np.log(np.where(y, p, 1 - p)).mean()


def test_the_gain_is_about_what_the_right_fix_gains_on_fresh_rows():
    fresh = inflated(1, 200_000)
    y, p = fresh["y"].to_numpy(), fresh["p"].to_numpy()
    gained = 1 - log_loss(y, p / np.where(selected(fresh, GROUP), 1.5, 1)) / log_loss(y, p)
    assert audit(inflated(2, 40_000)).defects[0].gain == pytest.approx(gained, rel=0.35)
    fresh = prices(1, 200_000)
    y, p = fresh["y"].to_numpy(), fresh["p"].to_numpy()
    fixed = p / np.where(selected(fresh, GROUP), 1.2, 1)
    gained = 1 - np.mean((y - fixed) ** 2) / np.mean((y - p) ** 2)
    assert audit(prices(2, 40_000)).defects[0].gain == pytest.approx(gained, rel=0.35)


def test_a_flawless_model_is_told_so_and_its_weak_spots_are_called_hard():
    report = audit(cases.events(0, 12_000))
    assert not report.defects
    assert report.findings
    assert report.defect_search.hard == tuple(one.rule for one in report.findings)
    gaps = [one.too_low for one in report.defect_search.detectable]
    assert 0.02 < gaps[0] < gaps[1] < gaps[2] < 0.5
    assert prose(report).startswith("No defect found, but ")
    assert "where the cases are hard" in prose(report)
    assert "This audit would probably have found predictions that are" in prose(report)


def test_no_threshold_or_metric_affects_a_defect():
    expected = audit().defects
    assert audit(threshold=0.2).defects == expected
    assert audit(threshold=0.3, metric="precision").defects == expected
    undefined = audit(threshold=2, metric="precision")
    assert (undefined.overall, rules_of(undefined)) == (None, [GROUP])
    assert "precision is undefined" in prose(undefined)


@pytest.mark.heavy
@pytest.mark.parametrize(
    "table",
    [
        TABLE.with_columns(pl.col("p").round(2)),
        PRICES,
        cases.clustered(0, varying=True, shift=1.5),
        cases.three_classes(0, 1.2),
    ],
    ids=["ties", "amounts", "clusters", "classes"],
)
def test_the_order_of_rows_and_columns_changes_nothing(table):
    expected = cases.audit(table, depth=2)
    assert expected.defects
    shuffled = table.sample(fraction=1, shuffle=True, seed=1).select(table.columns[::-1])
    assert cases.audit(shuffled, depth=2).to_dict() == expected.to_dict()


def test_a_score_that_is_no_probability_needs_no_threshold_for_defects():
    table = TABLE.with_columns(p=pl.Series(np.round(600 + 50 * logit(TABLE["p"].to_numpy()))))
    report = audit(table, find="defects")
    assert (rules_of(report), report.findings) == ([GROUP], ())
    assert report.defects[0].predicted > 500
    assert "The average score is" in prose(report)
    assert "same loss" not in prose(report)


def test_a_bias_that_all_rows_share_is_one_sentence():
    report = audit(cases.events(0, 8000, score=lambda risk: 0.7 * risk))
    assert not report.defects
    bias = report.defect_search.shared_bias
    assert bias.among == "all"
    assert bias.observed.low < bias.predicted / 0.7 < bias.observed.high
    assert "Across all rows, the predictions are too low" in prose(report)


@pytest.mark.parametrize("half", ["c0 = 'a'", "c0 = 'b'"])
def test_of_two_halves_the_one_that_is_off_is_blamed(half):
    assert rules_of(audit(inflated(group=half)))[:1] == [half]


def test_the_sound_side_of_a_mirror_is_not_told_to_move():
    report = audit(inflated(group="x1 >= 0.3"))
    assert rules_of(report)[:1] == ["x1 < 0.3"]
    assert "it is the other rows whose predictions are further" in prose(report)


def test_two_defects_are_each_found_once_and_the_costlier_leads():
    rng, table, signal = cases.table_and_signal(0, 12_000)
    shifts = 1.5 * selected(table, GROUP) - selected(table, "x1 >= 0.8")
    table = table.with_columns(y=rng.random(12_000) < expit(signal + shifts), p=expit(signal))
    report = audit(table)
    assert [(str(d.rule), d.kind) for d in report.defects] == [
        (GROUP, "too_low"),
        ("x1 >= 0.8", "too_high"),
    ]
    assert report.defects[0].gain > report.defects[1].gain
    assert rules_of(first := audit(table, top=1)) == [GROUP]
    assert "more defects than the 1 shown" in str(first.notes)


@pytest.mark.parametrize("is_amount", [False, True])
def test_a_stale_feature_is_one_defect_that_names_the_column(is_amount):
    table = cases.stale(0, is_amount=is_amount)
    report = audit(table)
    [defect] = report.defects
    assert jaccard(defect.rule.mask(table), selected(table, cases.GROUP)) > 0.8
    assert defect.follows == "x2"
    assert sorted(np.sign(part.observed - part.expected) for part in defect.parts) == [-1, 1]
    assert "The model may not be receiving x2 for these rows." in prose(report)


def test_with_several_classes_the_one_that_is_off_is_named():
    [defect] = cases.audit(cases.three_classes(0, 1.2)).defects
    assert (defect.for_class, defect.kind) == ("c", "too_low")


def test_search_options_shape_the_defects():
    assert not any("c8" in rule for rule in rules_of(audit(ignore="c8")))
    demanding = audit(min_gap=0.3)
    assert (demanding.defects, demanding.defect_search.shared_bias) == ((), None)
    assert demanding.defect_search.detectable[0].too_low == 0.3
    assert audit(PRICES, metric="squared_error", min_gap=10_000**2).defects
    assert not audit(PRICES, metric="squared_error", min_gap=100_000**2).defects
    sized = audit(PRICES, min_size=100, max_size=400).defects
    assert sized
    assert all(100 <= one.n <= 400 for one in sized)
    required = audit(must_include="x1").defects
    assert required
    assert all("x1" in one.rule.columns for one in required)
    shallow = audit(cases.shifted(0, by=2), depth=1).defects
    assert {len(one.rule.columns) for one in shallow} == {1}
    assert audit(examples=False).defects[0].examples is None


def test_one_alpha_covers_both_searches():
    both, errors, defects = (audit(find=find) for find in ("both", "errors", "defects"))
    assert (errors.defects, errors.defect_search, defects.findings) == ((), None, ())
    assert both.defects[0].p_adjusted == pytest.approx(2 * defects.defects[0].p_adjusted, 1e-9, 0)
    stated = {"hypotheses": ["x0 >= 0.9"]}
    [shared], [whole] = (audit(find=find, **stated).hypotheses for find in ("both", "errors"))
    assert shared.p_adjusted == pytest.approx(2 * whole.p_adjusted, 1e-9, 0)


def test_a_model_gives_its_probabilities():
    table = TABLE.select("x0", "x1", "y", b=(pl.col("c8") == "b").cast(pl.Float64))
    table = table.with_columns(y=pl.col("y") | ((pl.col("b") == 1) & (pl.col("x1") > 0.5)))
    trained = table.filter(b=0)
    model = LogisticRegression().fit(trained.drop("y").to_numpy(), trained["y"])
    [first, *_] = weakspot.audit(table, label="y", model=model).defects
    assert (set(first.rule.columns), first.kind) == ({"b", "x1"}, "too_low")


def test_without_a_score_one_sentence_says_what_it_would_add():
    options = {"label": "y", "prediction": TABLE["p"] > 0.5, "ignore": "p"}
    report = weakspot.audit(TABLE, **options)
    assert (report.defects, report.defect_search) == ((), None)
    assert sum("would also find defects" in note for note in report.notes) == 1
    with pytest.raises(WeakspotError, match="Pass the label and score options"):
        weakspot.audit(TABLE, **options, find="defects")
    with pytest.raises(WeakspotError, match="Choose both, defects or errors"):
        audit(find="bugs")


def test_another_engine_finds_the_same_defects():
    defects = [audit(PRICES, engine=one, find="defects").defects for one in ("stream", "memory")]
    assert defects[0] == defects[1] != ()


def test_a_word_is_a_defect_although_its_errors_are_rare():
    rng, table, signal = cases.table_and_signal(0, 3000)
    words = rng.choice([a + b for a in "bdfgklmp" for b in ("olk", "amp", "urd")], (3000, 2))
    inside = (words == "kamp").any(axis=1)
    y = rng.random(3000) < expit(signal - 1 - 3 * inside)
    table = table.with_columns(y=y, p=expit(signal - 1), note=pl.Series(map(" ".join, words)))
    [defect] = audit(table, text="note", embed=False).defects
    assert (defect.rule.mask(table) == inside).all()
    assert defect.examples.text == "note"


def test_dark_images_are_a_defect(tmp_path):
    rng = np.random.default_rng(0)
    is_dark, risk = rng.random(300) < 0.2, rng.uniform(0.05, 0.4, 300)
    for at, dark in enumerate(is_dark):
        pixels = rng.integers(60 if dark else 256, size=(16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{at}.png")
    y = rng.random(300) < risk + 0.6 * is_dark
    paths = [f"{at}.png" for at in range(300)]
    pl.DataFrame({"path": paths, "y": y, "p": risk}).write_csv(tmp_path / "t.csv")
    report = weakspot.audit(tmp_path / "t.csv", label="y", score="p", image="path", embed=False)
    [defect] = report.defects
    assert jaccard(defect.rule.mask(tmp_path / "t.csv"), is_dark) > 0.8
    assert all(defect.examples.thumbnails)


@pytest.mark.parametrize(
    "table",
    [
        TABLE.head(1),
        TABLE.head(45),
        TABLE.head(500).select("y", "p"),
        TABLE.head(500).with_columns(p=0.3),
        TABLE.head(500).with_columns(p=pl.col("y").cast(pl.Float64)),
        TABLE.head(500).with_columns(p=pl.when(pl.col("x0") < 0.7).then("p")),
        PRICES.head(500).with_columns(p="y"),
        PRICES.head(500).with_columns(p=pl.col("y").cast(pl.Float32)),
        PRICES.head(500).with_columns(y=2.5),
        PRICES.head(500).with_columns(y=pl.col("y") * 1e100, p=pl.col("p") * 1e100),
        PRICES.head(500).with_columns(p=pl.when(pl.col("x0") < 0.9).then("p").otherwise(np.inf)),
    ],
)
def test_degenerate_outcomes_give_a_report_in_every_form(table, tmp_path):
    report = audit(table, hypotheses=["x1 < 0.5"] * ("x1" in table.columns))
    assert report.defect_search.n == table["p"].is_finite().sum()
    for name in ("r.html", "r.md", "r.card.md", "r.json"):
        report.save(tmp_path / name)
    assert weakspot.load(tmp_path / "r.json") == report


def test_rare_events_that_are_absent_from_the_lowest_risks_are_no_bias():
    reports = (audit(cases.events(seed, offset=-5.5, noise=1.5), depth=1) for seed in range(5))
    assert not any(report.defect_search.shared_bias for report in reports)


def test_a_group_whose_predictions_are_too_timid_is_not_cleared():
    rng, table, _ = cases.table_and_signal(0, 12_000)
    signal = rng.normal(size=12_000)
    y = rng.random(12_000) < expit(signal * np.where(selected(table, "c4 = 'a'"), 3, 1))
    report = audit(table.with_columns(y=y, p=expit(signal)), hypotheses=["c4 = 'a'"])
    assert not report.defects
    assert "Warning: where c4 = 'a', the model is underconfident" in prose(report)
    assert list(map(str, report.defect_search.also_off)) == ["c4 = 'a'"]
    assert report.hypotheses[0].verdict == "inconclusive"


@pytest.mark.parametrize(
    ("table", "factor"), [(PRICES, 0), (PRICES, 100), (TABLE, 0)], ids=["0", "unit", "risk of 0"]
)
def test_a_group_with_predictions_like_no_others_is_named_in_a_warning(table, factor):
    sound = pl.col("p") / np.where(selected(table, GROUP), 1.2 if table is PRICES else 1.5, 1)
    report = audit(table.with_columns(p=sound * np.where(selected(table, GROUP), factor, 1)))
    assert f"Warning: where {GROUP}, predictions average" in prose(report)
    assert report.defect_search.shared_bias is None


def test_the_gain_of_a_large_group_is_all_that_its_fix_removes():
    rng, table, signal = cases.table_and_signal(0, 4000)
    y = signal + 2 * selected(table, "x1 < 0.45") + 0.3 * rng.normal(size=4000)
    gain = audit(table.with_columns(y=y, p=signal)).defects[0].gain
    assert gain == pytest.approx(1.8 / (1.8 + 0.09), abs=0.05)


def test_exact_predictions_have_no_defect():
    assert not audit(PRICES.with_columns(p=pl.col("y").cast(pl.Float32))).defects


def test_columns_that_the_prediction_fixes_draw_a_warning():
    rng, table, _ = cases.table_and_signal(0, 4000)
    risk = np.where(table["c0"] == "a", 0.2, 0.6)
    report = audit(table.with_columns(y=rng.random(4000) < risk, p=risk))
    assert "Warning: rows with similar predictions hardly differ in 'c0'" in prose(report)


@pytest.mark.parametrize("ending", [".html", ".md", ".card.md"])
def test_every_form_leads_with_the_defects(tmp_path, ending):
    report = audit()
    report.save(tmp_path / f"r{ending}")
    text = (tmp_path / f"r{ending}").read_text()
    assert text.index("Main defect:") < text.index("Main weak spot:") < text.index("What to do:")
    assert ("Outcome against prediction" in text) == (ending == ".html")


def test_a_hypothesis_with_a_defect_is_confirmed_although_its_loss_is_low():
    stated = [{"rule": GROUP, "why": "Its prices fell."}, "x1 < 0.5", {"columns": ["c8"]}]
    assert audit(PRICES, hypotheses=stated, find="errors").hypotheses[0].verdict == "refuted"
    report = audit(PRICES, hypotheses=stated)
    assert [one.verdict for one in report.hypotheses] == ["confirmed", "refuted", "confirmed"]
    assert report.hypotheses[0].defect.kind == "too_high"
    assert report.hypotheses[0].p_adjusted < 0.05
    assert (report.defects[0].source, report.defects[0].why) == ("user", "Its prices fell.")


def test_the_mirror_image_of_a_defect_confirms_no_hypothesis():
    [tested] = audit(
        prices(rows=30_000), hypotheses=["c8 IN ('a', 'c', 'd')"], find="defects"
    ).hypotheses
    assert (tested.verdict, tested.defect, tested.caveat) == ("inconclusive", None, "side_effect")


@pytest.mark.parametrize("table", [PRICES, TABLE], ids=["lower loss", "higher loss"])
def test_a_defect_the_other_way_is_no_success_of_a_hypothesis(table):
    report = audit(table, hypotheses=[{"rule": GROUP, "direction": "too_low", "why": "A boom."}])
    assert report.hypotheses[0].verdict == "inconclusive"
    assert "opposite" in report.hypotheses[0].reason
    assert (report.defects[0].source, report.defects[0].why) == ("search", None)


def test_a_language_model_sees_the_defects_of_its_hypotheses_and_may_summarise_them():
    prompts = []

    def llm(prompt):
        prompts.append(prompt)
        if prompt.startswith("Summarise"):
            return f"Predictions are too high where `{GROUP}`."
        return json.dumps({"hypotheses": [{"rule": GROUP, "direction": "Too high"}]})

    report = audit(PRICES, llm=llm, rounds=2, summary=True)
    assert '"its predictions are": "too_high"' in prompts[1]
    assert report.defects[0].source == "llm"
    assert GROUP in report.summary


def verdicts_on(table, claims):
    return [one.verdict for one in weakspot.check(table, claims=claims).claims]


def test_a_saved_claim_fails_until_the_defect_is_repaired():
    claims = audit(find="defects").to_claims(TABLE)
    fresh = inflated(1, 40_000)
    assert verdicts_on(fresh, claims) == ["refuted"]
    repaired = fresh.with_columns(p=pl.col("p") / np.where(selected(fresh, GROUP), 1.5, 1))
    assert verdicts_on(repaired, claims) == ["supported"]
    overshot = fresh.with_columns(p=pl.col("p") / np.where(selected(fresh, GROUP), 2.5, 1))
    assert verdicts_on(overshot, claims) == ["refuted"]


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (cases.blind, 1),
        (lambda seed: cases.three_classes(seed, 1.5), 1),
        (lambda seed: cases.stale(seed, is_amount=True), 2),
        (lambda seed: inflated(seed).with_columns(pl.col("p").rank()), 1),
    ],
    ids=["too sure", "classes", "both ways", "ranks"],
)
def test_every_kind_of_defect_becomes_claims_that_fresh_rows_refute(make, count):
    claims = cases.audit(make(0), find="defects").to_claims(make(0))
    assert verdicts_on(pl.concat([make(seed) for seed in (1, 2, 3)]), claims) == ["refuted"] * count


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"metric": "calibration_gap", "at_most": 0.1}, 'Give it the keys "where" and "at_most"'),
        (
            {"metric": "calibration_gap", "where": GROUP, "at_most": 0.1},
            '"calibration_gap@CLASS", where CLASS is one of',
        ),
    ],
)
def test_a_faulty_claim_on_a_defect_names_its_remedy(claim, message):
    with pytest.raises(WeakspotError, match=message):
        weakspot.check(cases.three_classes(0), claims=[claim], label="y", score=list("abc"))


def test_the_gate_fails_on_a_defect_and_never_passes_without_a_search(cli):
    TABLE.write_csv("bad.csv")
    cases.events(0).write_csv("good.csv")
    options = "--label", "y", "--score", "p", "--fail-on-defects"
    assert cli("audit", "bad.csv", *options, "--save-claims", "c.toml").exit_code == 1
    assert cli("audit", "good.csv", *options).exit_code == 0
    refused = cli("audit", "bad.csv", *options, "--find", "errors")
    assert refused.exit_code == 2
    assert "defects were not searched for" in " ".join(refused.stderr.split())


@pytest.mark.heavy
def test_adults_model_has_defects_only_if_it_was_trained_on_too_few_kinds_of_people(data):
    options = {"label": "income", "score": "score"}
    narrow = real.adult_predictions("age < 50 AND hours_per_week >= 35")
    rules = [one.rule for one in weakspot.audit(narrow, **options).defects]
    assert {"age", "hours_per_week"} <= {name for rule in rules for name in rule.columns}
    assert not weakspot.audit(real.adult_predictions(), **options).defects


def test_active_soldiers_are_never_employed_in_the_census(data):
    path = data / "acs_employment" / "employment_MA_reference.pq"
    report = weakspot.audit(path, label="employed", score="predicted_probability", find="defects")
    [soldiers] = [one for one in report.defects if one.rule == Rule.parse("MIL = '1'")]
    assert (soldiers.kind, soldiers.observed.value) == ("too_high", 0)
