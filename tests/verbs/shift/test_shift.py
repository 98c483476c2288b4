import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import weakspot
from weakspot import WeakspotError

ROLES = {"label": "y", "score": "p"}


def table(seed, rows=1500, *, move=0.0, regions="abc", flipped=None):
    """A calibrated model, which is less sure the higher x is. `flipped` spoils one region."""
    rng = np.random.default_rng(seed)
    x, z, region = rng.normal(move, 1, rows), rng.normal(size=rows), rng.choice(list(regions), rows)
    p = expit(z * np.where(x > 0.5, 1, 6))
    y = (rng.random(rows) < p) ^ ((region == flipped) & (rng.random(rows) < 0.5))
    return pl.DataFrame(
        {"x": x, "z": z, "idle": rng.normal(size=rows), "region": region, "y": y * 1, "p": p}
    )


@pytest.fixture(scope="module")
def tables():
    return table(0, 3000), table(1, 3000, move=0.7, regions="abcd", flipped="a")


@pytest.fixture(scope="module")
def report(tables):
    return weakspot.shift(*tables, **ROLES)


def test_all_three_parts_are_found_and_add_up(report):
    assert sum(part.value for _, part in report.parts) == pytest.approx(report.gap.value)
    assert report.gap.value == pytest.approx(
        report.target.overall.value - report.reference.overall.value
    )
    assert all(part.low > 0 for _, part in report.parts)
    assert [str(one.rule) for one in report.findings if not one.within] == ["region = 'a'"]
    assert str(report.uncovered[0].rule) == "region = 'd'"
    assert report.uncovered[0].share == pytest.approx(0.25, abs=0.03)
    assert report.grown[0].rule.columns == ("x",)
    assert {one.column: one.new_levels for one in report.drifted} == {"x": (), "region": ("d",)}
    assert "harmless" not in {one.verdict for one in report.drifted}
    assert {one.kind for one in report.causes} == {"sample_selection", "non_stationarity"}
    assert all(" may " in one.hypothesis for one in report.causes)


def test_a_finding_has_the_numbers_of_its_rows(report, tables):
    finding = report.findings[0]
    wrong = (pl.col("p") >= 0.5) != (pl.col("y") == 1)
    before, after = (t.filter(region="a").select(wrong).to_series() for t in tables)
    assert (finding.n_reference, finding.n) == (len(before), len(after))
    assert finding.before.value == pytest.approx(before.mean())
    assert finding.inside.value == pytest.approx(after.mean())
    assert 0 < finding.gap.low < finding.gap.value < after.mean() - before.mean()
    assert not finding.is_widespread
    assert report.to_frame()["rule"][0] == "region = 'a'"


def test_the_order_of_rows_and_columns_changes_nothing(report, tables):
    shuffled = [t.sample(fraction=1, shuffle=True, seed=1).select(t.columns[::-1]) for t in tables]
    assert weakspot.shift(*shuffled, **ROLES) == report


def test_accuracy_turns_the_metric_but_not_the_gap(report, tables):
    turned = weakspot.shift(*tables, **ROLES, metric="accuracy")
    assert (turned.gap, turned.parts) == (report.gap, report.parts)
    assert turned.label_free.low == pytest.approx(1 - report.label_free.high)


def test_without_labels_the_metric_is_estimated_and_its_blindness_is_told(report, tables):
    blind = weakspot.shift(tables[0], tables[1].drop("y"), **ROLES, hypotheses=["x > 0"])
    assert (blind.gap, blind.parts, blind.findings, blind.target.overall) == (None, None, (), None)
    assert blind.label_free == report.label_free
    assert blind.uncovered[0].rule == report.uncovered[0].rule
    assert blind.hypotheses[0].verdict == "untestable"
    assert "Only labels can reveal concept shift" in str(blind)


@pytest.mark.parametrize("metric", ["error_rate", "recall", "precision", "log_loss", "brier"])
def test_estimates_follow_a_change_of_mix(metric):
    found = weakspot.shift(table(0, 4000), table(1, 4000, move=1), **ROLES, metric=metric)
    assert found.gap.low > 0
    assert not found.findings
    headline, reweighted = (abs(e.value - found.target.overall.value) for e in found.estimates[:2])
    assert headline < found.gap.value / 2
    assert reweighted < found.gap.value


def test_label_shift_correction_follows_a_change_of_class_shares():
    reference, target = (table(seed, 6000).with_columns(p=pl.col("p") ** 4) for seed in (0, 1))
    target = target.filter((pl.col("y") == 1) | (np.arange(6000) % 5 == 0))
    found = weakspot.shift(reference, target, **ROLES)
    [corrected] = [one for one in found.estimates if one.method == "label_shift"]
    assert (
        found.reference.overall.high < corrected.low < found.target.overall.value < corrected.high
    )
    assert "y" in [one.column for one in found.drifted_outcomes]


def test_a_few_late_labels_reveal_what_confidence_misses(report, tables):
    reference, target = (t.with_row_index("id") for t in tables)
    late = target.select("id", "y")[:1000]
    found = weakspot.shift(reference, target.drop("y"), **ROLES, join=late, id="id")
    assert (found.target.n, found.target.rows) == (1000, 3000)
    assisted = found.estimates[-1]
    assert assisted.method == "some_labels"
    assert found.label_free.high < assisted.low < report.target.overall.value < assisted.high


def test_drift_is_ordered_by_cost_and_harmless_drift_is_called_so():
    target = table(1, 8000, move=0.5).with_columns(idle=pl.col("idle") + 0.7)
    found = weakspot.shift(table(0, 8000), target, **ROLES)
    assert [(d.column, d.verdict) for d in found.drifted] == [
        ("x", "harmful"),
        ("idle", "harmless"),
    ]
    assert found.drifted[1].distance > found.drifted[0].distance


def test_a_column_that_went_missing_is_drift_and_uncovered():
    target = table(1).with_columns(idle=pl.when(pl.int_range(pl.len()) % 4 > 0).then("idle"))
    found = weakspot.shift(table(0), target, **ROLES)
    assert [(d.column, d.reference_missing, d.missing) for d in found.drifted] == [
        ("idle", 0, 0.25)
    ]
    assert [str(one.rule) for one in found.uncovered] == ["idle IS NULL"]


def test_tables_without_like_cases_are_not_split():
    far = table(1, move=12).with_columns(pl.col("z", "idle") + 12)
    found = weakspot.shift(table(0), far, **ROLES)
    assert found.overlap.is_poor
    assert (found.parts, found.findings) == (None, ())
    assert any("too different" in note and "'x'" in note for note in found.notes)


def test_a_tag_or_serial_number_does_not_make_every_case_unseen():
    sides = [
        table(side).with_columns(site=pl.lit(name), serial=pl.int_range(pl.len()) + 1500 * side)
        for side, name in enumerate(["lab", "field"])
    ]
    found = weakspot.shift(*sides, **ROLES)
    assert found.overlap.unseen_share == 0
    assert any("'site' and 'serial'" in note for note in found.notes)


def test_regression_that_got_worse_everywhere_is_called_widespread():
    sides = [
        table(side).select(
            "x", "region", guess="z", truth=pl.col("z") + pl.col("idle") * (1 + side)
        )
        for side in (0, 1)
    ]
    found = weakspot.shift(*sides, label="truth", prediction="guess")
    assert found.metric == "absolute_error"
    assert found.parts.concept.low < (2 / np.pi) ** 0.5 < found.parts.concept.high
    assert found.findings
    assert all(one.is_widespread for one in found.findings)


def test_one_way_errors_in_one_place_suggest_gaming():
    target = table(1, 3000).with_columns(y=pl.col("y") | (pl.col("region") == "b").cast(pl.Int64))
    found = weakspot.shift(table(0, 3000), target, **ROLES)
    [gaming] = [one for one in found.causes if one.kind == "adversarial_change"]
    assert "predictions of '0'" in gaming.evidence[0]


def test_hypotheses_of_people_and_models_get_verdicts(tables):
    def llm(*_):
        entry = {
            "why": "A new form is in use there.",
            "columns": ["region"],
            "rule": "region = 'a'",
        }
        return json.dumps({"failure_expected": True, "assessment": "", "hypotheses": [entry]})

    sides = table(0, 8000), table(1, 8000, regions="abcd", flipped="a")
    stated = ["region IN ('b', 'c')", "region = 'd'"]
    found = weakspot.shift(*sides, **ROLES, hypotheses=stated, context="Loans.", llm=llm)
    assert [one.verdict for one in found.hypotheses] == ["refuted", "untestable", "confirmed"]
    assert (found.findings[0].source, found.context.reader) == ("llm", "llm")
    assert found.hypotheses[2].gap == found.findings[0].gap.model_copy(
        update={"high": found.hypotheses[2].gap.high}
    )


def test_a_model_is_called_on_a_target_without_labels():
    found = weakspot.shift(table(0), table(1).drop("y"), label="y", model=lambda rows: rows["p"])
    assert found.label_free.method == "confidence"


def test_a_column_on_one_side_is_noted_and_narrower_types_are_no_change():
    target = table(1).with_columns(pl.col("x").cast(pl.Float32), pl.col("y") == 1, extra=1)
    found = weakspot.shift(table(0), target.drop("idle"), **ROLES)
    assert found.searched == ("region", "x", "z")
    assert not found.drifted
    assert "Left out columns that only the reference has: 'idle'." in found.notes
    assert "Left out columns that only the target has: 'extra'." in found.notes


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (
            lambda t: t.with_columns(x=pl.lit("high")),
            {},
            "'x' holds numbers .* text such as 'high'",
        ),
        (
            lambda t: t.with_columns(y=pl.lit("cat")),
            {"score": None, "prediction": "guess"},
            "no class in common",
        ),
        (lambda t: t.with_columns(y=pl.lit("cat")), {}, "no class in common"),
        (lambda t: t.drop("p"), {}, "'p', which is not in the target"),
        (lambda t: t, {"label": np.zeros(100)}, "cannot be used with two tables"),
        (lambda t: t, {"ignore": "regoin"}, "Did you mean 'region'"),
        (lambda t: t, {"time": "region"}, "no clear order in time"),
        (lambda t: t, {"metric": "selection_rate"}, "neither better nor worse"),
        (lambda t: None, {}, "nothing to compare"),
    ],
)
def test_unusable_input_is_explained(change, options, message):
    reference = table(0, 100).with_columns(guess=pl.col("p").round().cast(pl.Int8))
    with pytest.raises(WeakspotError, match=message):
        weakspot.shift(reference, change(reference), **ROLES | options)


@pytest.mark.parametrize(
    "sides",
    [
        (table(0, 1), table(1, 1)),
        (table(0, 300), table(1, 3)),
        (table(0, 12), table(1, 300)),
        (table(0, 200), table(0, 200)),
        [table(seed, 200).select("y", "p") for seed in (0, 1)],
        [table(seed, 200).with_columns(y=pl.col("p").round()) for seed in (0, 1)],
        (table(0, 200), table(1, 200).with_columns(y=None, p=None)),
    ],
)
@pytest.mark.parametrize("options", [{}, {"metric": "false_positive_rate", "cluster": "y"}])
def test_degenerate_tables_give_a_report_without_findings(sides, options):
    if options and len(sides[0]) == 1:
        options = {"cluster": "y"}
    found = weakspot.shift(*sides, **ROLES, **options)
    assert not found.findings
    assert found._as("html")


def test_every_form_tells_the_story_and_keeps_text_as_text(tables, tmp_path):
    hostile = [t.rename({"region": "<b>region"}) for t in tables]
    found = weakspot.shift(*hostile, **ROLES)
    page = found._as("html")
    assert "<b>region" not in page
    assert page.index('<figure class="waterfall">') == page.index("<figure")
    for form in (page, found._as("markdown"), str(found)):
        assert all(
            words in " ".join(form.split())
            for words in ("Concept", "data to collect", "approximate")
        )
    found.save(tmp_path / "shift.json")
    assert weakspot.load(tmp_path / "shift.json") == found


def test_a_result_of_the_first_format_opens():
    saved = weakspot.load(
        Path(__file__).parents[2] / "compatibility" / "0.1.0" / "reports" / "shift.json"
    )
    assert "region = 'a'" in str(saved)


def test_the_command_gates_on_findings_and_takes_one_table_with_a_time(cli, tables):
    tables[0].with_row_index("day").write_csv("a.csv")
    tables[1].write_csv("b.csv")
    words = ("--label", "y", "--score", "p", "--fail-on-findings")
    result = cli("shift", "a.csv", "b.csv", *words, "--out", "shift.html")
    assert result.exit_code == 1
    assert "region = 'a'" in result.stdout
    assert Path("shift.html").exists()
    result = cli("shift", "a.csv", *words, "--time", "day", "--format", "json")
    assert result.exit_code == 0
    assert json.loads(result.stdout)["timeline"]["change_point"] is None
    assert cli("shift", "a.csv", *words).exit_code == 2


@pytest.mark.parametrize("metric", ["recall", "false_positive_rate"])
def test_changed_labels_are_concept_also_where_labels_choose_the_rows(metric):
    found = weakspot.shift(table(0, 3000), table(1, 3000, flipped="a"), **ROLES, metric=metric)
    assert found.parts.concept.value > 0.8 * found.gap.value > 0
    assert sum(part.value for _, part in found.parts) == pytest.approx(found.gap.value)
    finding = found.findings[0]
    assert "region = 'a'" in str(finding.rule)
    assert finding.gap.value == pytest.approx(
        abs(finding.inside.value - finding.before.value), abs=0.08
    )


def test_a_feature_never_stands_in_for_the_labels_that_the_target_lacks():
    reference, target = (table(seed, 300).rename({"y": "paid"}) for seed in (0, 1))
    sides = [
        t.with_columns(outcome=(pl.col("idle") > 0) * 1) for t in (reference, target.drop("paid"))
    ]
    found = weakspot.shift(*sides, label="paid", score="p")
    assert found.gap is None
    assert "outcome" in found.searched


def test_another_spelling_in_the_target_is_pointed_out():
    reference, target = table(0, 300), table(1, 300)
    with pytest.raises(WeakspotError, match="'y' in the reference, but the target has 'Y'"):
        weakspot.shift(reference, target.rename({"y": "Y"}), **ROLES)
    shouted = target.with_columns(pl.col("region").str.to_uppercase())
    assert "'region' has the categories 'A' and 'a'" in " ".join(
        weakspot.shift(reference, shouted, **ROLES).notes
    )


@pytest.mark.parametrize("option", [{"ignore": "when"}, {"types": {"when": "category"}}])
def test_reading_options_may_name_a_column_of_one_file(tmp_path, option):
    table(1, 300).with_columns(when=pl.lit("01/02/2024")).write_csv(tmp_path / "t.csv")
    assert weakspot.shift(table(0, 300), tmp_path / "t.csv", **ROLES, **option).target.n == 300


def test_max_size_leads_to_smaller_findings(tables):
    found = weakspot.shift(*tables, **ROLES, max_size=500)
    assert found.findings
    assert all(one.n <= 500 and "region" in one.rule.columns for one in found.findings)


@pytest.mark.heavy
@pytest.mark.usefixtures("encoder")
def test_the_context_names_columns_as_in_an_audit(tables):
    found = weakspot.shift(*tables, **ROLES, context="We are expanding to a new region.")
    assert "region" in {match.column for match in found.context.matches}
    assert ("context", "confirmed") in {(one.source, one.verdict) for one in found.hypotheses}
