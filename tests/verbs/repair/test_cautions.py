import json
import warnings
from datetime import date

import numpy as np
import polars as pl
import pytest

import weakspot
from tests.verbs.repair.cases import TABLES, repaired
from weakspot import Rule
from weakspot.verbs.repair.patch import Step, masks_of
from weakspot.verbs.repair.ranges import range_warnings, ranges_of, time_warnings

NEW = pl.DataFrame({"Rate": [0.5, 1.0, 1.5, 3.0, None], "p": 100.0})


@pytest.fixture(scope="module")
def result():
    rate, rng = np.linspace(1, 2, 300), np.random.default_rng(0)
    table = {"rate": rate, "p": rng.uniform(99, 101, 300), "y": rng.normal(100 + 20 * (rate > 1.7))}
    return weakspot.repair(table, label="y", prediction="p", top=1)


def test_rows_outside_the_range_are_counted_wherever_a_patch_is_applied(result):
    assert result.column_ranges == {"rate": (1, 2)}
    message = r"in 2 of 5 rows, 'rate' is outside the range that the patch was built on \(1 to 2\)"
    with pytest.warns(UserWarning, match=message):
        result.apply(NEW)
    with pytest.warns(UserWarning, match=message):
        result.wrap(lambda rows: rows["p"]).predict(NEW)
    with warnings.catch_warnings(action="error"):
        result.apply(pl.DataFrame({"rate": [0.99] + [1.5] * 99, "p": 100.0}))


def test_the_command_warns_and_a_patch_without_ranges_still_applies(result, cli, tmp_path):
    NEW.write_csv("new.csv")
    result.save("patch.json")
    stored = result.to_dict()
    del stored["column_ranges"]
    (tmp_path / "old.json").write_text(json.dumps(stored))
    new, old = (cli("apply", name, "new.csv") for name in ("patch.json", "old.json"))
    assert "Warning: in 2 of 5 rows, 'rate' is outside the range" in new.stderr
    assert (old.exit_code, old.stdout, old.stderr) == (0, new.stdout, "")


def test_a_range_of_dates_is_saved_and_checked(result, tmp_path):
    days = pl.DataFrame({"day": [date(2024, 1, 1), None, date(2024, 3, 1)]})
    steps = [Step(rule=Rule.parse("day > DATE '2024-02-01'"))]
    fields = {"column_ranges": ranges_of(steps, days), "column_kinds": {"day": "date"}}
    result.model_copy(update=fields).save(tmp_path / "patch.json")
    later = days.with_columns(pl.col("day").cast(pl.Datetime).dt.offset_by("1d"))
    [warning] = range_warnings(weakspot.load(tmp_path / "patch.json"), later)
    assert "1 of 3 rows" in warning
    assert "(2024-01-01 to 2024-03-01)" in warning


def test_the_summary_names_a_subgroup_that_the_patch_moves_the_wrong_way():
    sound = repaired("events")
    figures = {"observed": 0.047, "predicted_before": 0.062, "predicted_saved": 0.097}
    figures |= {"metric_before": 0.17, "metric_saved": 0.18, "rule": Rule.parse("shop = 'east'")}
    harmed = sound.model_copy(
        update={"other_defects": (sound.effects[0].model_copy(update=figures),)}
    )
    before, after = (" ".join(str(one).split()) for one in (sound, harmed))
    assert "No subgroup was shown to get worse" in before
    assert "No subgroup was shown to get worse" not in after
    assert "may do harm where shop is “east”" in after
    assert "from 6.2% to 9.7%, and the actual value is 4.7%" in after


def test_a_step_says_whose_figures_it_shows_and_what_log_odds_are():
    one = repaired("events")
    steps = (Step(rule=None, slope=-0.5), one.patch[0])
    two = one.model_copy(update={"patch": steps, "effects": one.effects[:1] * 2})
    text = " ".join(str(two).split())
    assert "Move the probability towards 50% (subtract 50% of the original log-odds)." in text
    assert "p / (1 - p), and the log-odds are their logarithm." in text
    assert text.count("all steps together take the average prediction") == 2


@pytest.mark.parametrize("kind", ["events", "amounts"])
def test_a_steps_figures_are_those_of_the_patch_that_is_applied(kind):
    one, table = repaired(kind), TABLES[kind]()
    patched, masks = one.apply(table), masks_of((step.rule for step in one.patch), table)
    means = [patched[rows].mean() for rows in masks]
    assert [effect.predicted_saved for effect in one.effects] == pytest.approx(means)
    if kind == "amounts":
        errors = [np.square(patched - table["y"].to_numpy())[rows].mean() for rows in masks]
        assert [effect.metric_saved for effect in one.effects] == pytest.approx(errors)


def test_figures_of_trial_patches_are_named_so_and_overlapping_steps_add_up():
    one = repaired("amounts")
    figures = {"observed": 10.3, "predicted_before": 8.2, "predicted_after": 17.0}
    figures |= {"metric_before": 48.0, "metric_after": 145.0}

    def text(predicted, metric):
        saved = {"predicted_saved": predicted, "metric_saved": metric}
        effects = [one.effects[-1].model_copy(update=figures | saved)] * 2
        steps = (Step(rule=None, slope=0.994), Step(rule=one.patch[-1].rule, slope=-0.73))
        return " ".join(str(one.model_copy(update={"patch": steps, "effects": effects})).split())

    new, old = text(9.5, 42.3), text(None, None)
    assert "Add 99.4% of the original prediction." in new
    assert "Subtract 73% of the original prediction." in new
    assert "from 8.20 to 9.50" in new
    assert "from 48.0 to 42.3 (145 with the trial patches)" in new
    assert "Expect that gain only on rows like these." in new
    assert "may do harm" not in new
    assert "the trial patches move the average prediction from 8.20 to 17.0" in old
    assert "the trial patches take the average prediction from 8.20 to 17.0" in old


def test_a_patch_that_uses_the_calendar_warns_of_it():
    table = TABLES["amounts"](rows=400).select("y", "p", mnth=(pl.col("shop") == "web") + 3)
    text = " ".join(str(weakspot.repair(table, label="y", prediction="p", top=2)).split())
    assert "Warning: the patch uses 'mnth', which may say when a row was recorded." in text
    names = ["hr", "weekday", "day_of_week", "hours_per_week", "visits_per_year", "sold"]
    frame = pl.DataFrame(dict.fromkeys(names, 1) | {"sold": date(2024, 1, 1)})
    [warning] = time_warnings(names, frame)
    assert "uses 'sold', which" in warning
