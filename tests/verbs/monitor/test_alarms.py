from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import weakspot
from benchmarks.datasets.synthetic import selected
from benchmarks.monitor.logs import START, calm, calm_roles, days_of, failing, parted
from weakspot.demo import income, production
from weakspot.verbs.monitor.schedule import Schedule

RULE, ROLES = "c1 = 'a' AND x0 >= 0.7", {"time": "day", "loss": "wrong"}
SMALL = {"weekly": 700, "reference": 7000, "columns": 4}


def week(number):
    return START + timedelta(weeks=number)


def log_of(rates, weeks=12, shares=lambda weeks: 0.25):
    """`rates` are by the table and each row's week, and `shares` those of the region 'a'."""
    rng, days = np.random.default_rng(0), days_of(weeks, 700, 7000)
    is_a = rng.random(len(days)) < shares(days // 7)
    region = np.where(is_a, "a", rng.choice(list("bcd"), len(days)))
    table = pl.DataFrame({"region": region, "x": rng.random(len(days))})
    wrong = rng.random(len(days)) < rates(table, days // 7)
    return parted(table.with_columns(wrong=wrong * 1), days)


def summary(report):
    return [
        (str(one.rule), one.period, c.closed)
        for one, c in zip(report.alarms, report.courses, strict=True)
    ]


@pytest.fixture(scope="module")
def sides():
    return failing(0, RULE, 0.5, first=4, last=10, weeks=14, **SMALL)


@pytest.fixture(scope="module")
def report(sides):
    return weakspot.monitor(*sides, **ROLES)


def test_one_failure_is_one_alarm_with_the_numbers_of_its_rows(report, sides):
    [alarm], [course] = report.alarms, report.courses
    assert (alarm.period, alarm.began, course.recovered_from) == (week(4), week(4), week(10))
    assert set(alarm.rule.columns) == {"c1", "x0"}
    before, later = (side.filter(alarm.rule.mask(side)) for side in sides)
    window = later.filter(pl.col("day").is_between(alarm.window_start, week(5), "left"))
    assert (alarm.n, alarm.n_reference) == (len(window), len(before))
    assert alarm.inside.value == pytest.approx(window["wrong"].mean())
    assert 0 < alarm.gap.low < alarm.gap.value
    assert alarm.gap.value == pytest.approx(window["wrong"].mean() - before["wrong"].mean())
    assert (alarm.mix, report.guarantee, report.open_alarms) == ("does_not_explain", "exact", ())
    assert [bool(one.open_alarms) for one in report.periods[:10]] == [False] * 4 + [True] * 6
    weekly = later.group_by(pl.col("day").dt.truncate("1w")).agg(pl.mean("wrong")).sort("day")
    assert [one.value for one in course.values] == pytest.approx(weekly["wrong"].to_list())
    assert report.to_frame().row(0, named=True)["closed"] == course.closed


def test_the_order_of_rows_and_columns_changes_nothing(report, sides):
    shuffled = [t.sample(fraction=1, shuffle=True, seed=1).select(t.columns[::-1]) for t in sides]
    assert weakspot.monitor(*shuffled, **ROLES) == report


@pytest.mark.parametrize("trait", ["days weights", "skewed"])
def test_more_periods_never_change_an_earlier_alarm(trait):
    reference, log = calm(0, trait, weeks=9, weekly=700, reference=7000)
    is_hit = (pl.col("day") >= week(2)) & (pl.col("region") == "d")
    is_wild = pl.col("day") >= week(7)
    if trait == "skewed":
        log = log.with_columns(loss=pl.col("loss") * (1 + 5 * is_hit + 1e9 * is_wild))
    else:
        log = log.with_columns(
            label=pl.col("label") | is_hit.cast(pl.Int8), w=pl.col("w") * (1 + 7 * is_wild)
        )
    log = log.with_columns(device=pl.when(~is_wild).then("device"), x=pl.col("x") + 50 * is_wild)
    early, late = (
        weakspot.monitor(reference, one, **calm_roles(trait))
        for one in (log.filter(pl.col("day") <= week(6)), log)
    )
    assert str(early.alarms[0].rule) == "region = 'd'"
    assert early.alarms == late.alarms[: len(early.alarms)]
    assert early.periods[:6] == late.periods[:6]


def test_the_levels_add_up_to_alpha_over_all_time():
    schedule = Schedule(0.05, 52)
    spent = np.cumsum([sum(schedule.levels(period).values()) for period in range(5148)])
    assert spent[[51, -1]] == pytest.approx([0.025, 0.0495])


def test_a_rise_everywhere_is_one_alarm_for_all_rows():
    found = weakspot.monitor(*log_of(lambda _, weeks: 0.1 + 0.15 * (weeks >= 3)), **ROLES)
    assert summary(found) == [("None", week(3), None)]


def test_a_later_failure_is_named_while_an_alarm_for_all_rows_is_open():
    def rates(table, weeks):
        return 0.1 + 0.15 * (weeks >= 1) + 0.5 * (weeks >= 8) * selected(table, "region = 'b'")

    found = weakspot.monitor(*log_of(rates), **ROLES)
    assert summary(found) == [("None", week(1), None), ("region = 'b'", week(8), None)]


def test_a_relapse_and_a_failure_elsewhere_are_alarms_of_their_own():
    def rates(table, weeks):
        first = np.isin(weeks, (1, 2, 9, 10, 11)) & selected(table, "region = 'b'")
        return 0.1 + 0.4 * first + 0.4 * (weeks >= 5) * selected(table, "region = 'c'")

    assert summary(weakspot.monitor(*log_of(rates), **ROLES)) == [
        ("region = 'b'", week(1), week(3)),
        ("region = 'c'", week(5), None),
        ("region = 'b'", week(9), None),
    ]


def test_an_old_weak_spot_is_no_alarm_until_it_grows_and_then_the_mix_explains_it():
    sides = log_of(
        lambda table, _: 0.1 + 0.4 * selected(table, "region = 'a'"),
        shares=lambda weeks: np.where(weeks >= 8, 0.7, 0.25),
    )
    [alarm] = weakspot.monitor(*sides, **ROLES).alarms
    assert (alarm.rule, alarm.period, alarm.mix) == (None, week(8), "explains")
    assert alarm.parts.concept.low < 0 < alarm.parts.concept.high


def test_min_gap_mutes_a_small_rise_but_not_a_large_one_inside_it():
    def rates(table, weeks):
        return 0.1 + 0.06 * (weeks >= 0) + 0.4 * (weeks >= 9) * selected(table, "region = 'b'")

    sides = log_of(rates)
    assert weakspot.monitor(*sides, **ROLES).alarms[0].rule is None
    assert summary(weakspot.monitor(*sides, **ROLES, min_gap=0.15)) == [
        ("region = 'b'", week(9), None)
    ]


def test_a_column_that_went_missing_is_named():
    reference, log = log_of(lambda t, weeks: 0.1 + 0.4 * (weeks >= 5) * selected(t, "x > 0.8"))
    log = log.with_columns(x=pl.when((pl.col("day") < week(5)) | (pl.col("x") <= 0.8)).then("x"))
    found = weakspot.monitor(reference, log, **ROLES)
    assert summary(found) == [("x IS NULL", week(5), None)]
    assert found.alarms[0].mix == "new_cases"
    assert any("missing values in 'x' that never occur" in one for one in found.notes)


def test_an_alarm_whose_rows_are_gone_is_closed_but_not_called_recovered():
    reference, log = log_of(
        lambda t, weeks: 0.1 + 0.4 * (weeks >= 1) * selected(t, "region = 'a'"),
        shares=lambda weeks: 0.25 * (weeks < 4),
    )
    found = weakspot.monitor(reference, log, **ROLES)
    assert [one.ending for one in found.courses] == ["no_rows"]
    assert "does not mean that the model recovered" in found._as("markdown")


@pytest.mark.parametrize(("old", "new", "kinds"), [(0, 1.5, ["too_low"]), (1.5, 0, [])])
def test_a_new_defect_is_an_alarm_though_the_error_rate_stays_and_a_mended_one_is_none(
    old, new, kinds
):
    rng, days = np.random.default_rng(0), days_of(8, 1400, 10_000)
    logit, shop = rng.normal(-0.75, 1, len(days)), rng.choice(list("abcdefgh"), len(days))
    label = rng.random(len(days)) < expit(logit + (shop == "a") * np.where(days >= 14, new, old))
    table = pl.DataFrame({"shop": shop, "label": label, "score": expit(logit)})
    # At this threshold, either outcome is about as often an error before as after.
    found = weakspot.monitor(
        *parted(table, days), time="day", label="label", score="score", threshold=0.32
    )
    assert [(str(a.rule), a.kind) for a in found.alarms] == [("shop = 'a'", k) for k in kinds]


def test_weights_and_costs_choose_what_is_worse():
    reference, log = calm(0, weeks=6, weekly=1400)
    rng, roles = np.random.default_rng(0), calm_roles()
    reference, log = (
        t.with_columns(w=1 + 30.0 * (rng.random(len(t)) < 0.1)) for t in (reference, log)
    )
    missed = (pl.col("w") > 1) & (pl.col("x") < -0.5) & (pl.col("idle") > 0)
    log = log.with_columns(label=pl.col("label") | missed.cast(pl.Int8))
    roles |= {"weight": "w", "costs": {"false_negative": 5}}
    found = weakspot.monitor(reference, log, **roles)
    alarm = found.alarms[0]
    rows = log.filter(pl.col("day").is_between(alarm.window_start, alarm.period + timedelta(6)))
    rows = rows.filter(alarm.rule.mask(rows))
    wrong = (rows["score"] >= 0.5) != (rows["label"] == 1)
    assert (found.metric, alarm.rule.columns) == ("cost", ("idle", "x"))
    assert alarm.inside.value == pytest.approx(
        np.average(wrong * (1 + 4 * rows["label"]), weights=rows["w"])
    )


def test_a_hypothesis_is_credited_and_can_lie_beyond_the_grid():
    rule = "x0 + x1 > 1.6"
    sides = failing(0, rule, 0.5, first=2, weeks=6, **SMALL)
    stated = "(x0 > 0.9 AND x1 > 0.7) OR (x0 > 0.7 AND x1 > 0.9) OR (x0 > 0.8 AND x1 > 0.8)"
    found = weakspot.monitor(*sides, **ROLES, hypotheses=[stated, "x0 > 7"])
    assert [(one.source, one.rule) for one in found.alarms] == [
        ("user", weakspot.Rule.parse(stated))
    ]
    assert any("'x0 > 7' is not monitored" in note for note in found.notes)


def test_a_reference_without_errors_and_an_absurd_loss_hide_nothing():
    reference, log = log_of(lambda t, weeks: 0.3 * (weeks >= 2) * selected(t, "region = 'b'"), 4)
    assert summary(weakspot.monitor(reference, log, **ROLES)) == [("region = 'b'", week(2), None)]
    noisy = [
        t.with_columns(wrong=pl.col("wrong") + pl.int_range(pl.len()) % 7 / 7)
        for t in (reference, log)
    ]
    noisy[1][len(log) - 900, "wrong"] = 1e12
    assert str(weakspot.monitor(*noisy, **ROLES).alarms[0].rule) == "region = 'b'"


def test_an_alarm_that_was_too_wide_gives_way_to_the_subgroup_that_accounts_for_it():
    rule = "c4 = 'a' AND x0 >= 0.8"
    reference, log = failing(0, rule, 0.3, first=1, weeks=10, columns=10)
    # At first, the other rows of that level happen to look bad too.
    is_unlucky = pl.col("day").is_between(week(1), week(2), "left") & (pl.col("c4") == "a")
    is_unlucky &= pl.int_range(pl.len()) % 6 == 0
    log = log.with_columns(wrong=pl.col("wrong") | is_unlucky.cast(pl.Int8))
    found = weakspot.monitor(reference, log, **ROLES)
    assert [str(one.rule) for one in found.alarms] == ["c4 = 'a'", rule]
    assert found.open_alarms == found.alarms[1:]


def test_the_sample_log_raises_one_alarm_for_its_fault_and_says_once_what_to_do():
    tables = {one.name: one.content for one in (*income.samples(), *production.samples())}
    found = weakspot.monitor(
        tables["income.csv"], tables["income_log.csv"], time="date", label="income", score="score"
    )
    [alarm] = found.open_alarms
    assert (str(alarm.rule), str(alarm.began)) == ("education = 'Bachelors'", "2025-02-17")
    text = " ".join(str(found).split())
    assert text.count("Find out what changed") == text.count("It began around") == 1
    assert text.index("What to do: Find out what changed") < text.index("adjusted p")
    assert (
        text.index("was 30.7% in the latest week") < text.index("What to do") < text.index("28.2")
    )


def words_of(report):
    return " ".join(str(report).split())


def test_an_alarm_stays_open_while_a_clear_part_of_the_rise_remains():
    sides = log_of(lambda _, weeks: 0.1 + 0.5 * (weeks == 1) + 0.1 * np.isin(weeks, range(2, 8)))
    found = weakspot.monitor(*sides, **ROLES)
    assert summary(found) == [("None", week(1), week(8))]
    assert found.courses[0].recovered_from == week(8)
    assert "had come more than halfway back to the reference" in words_of(found)
    assert "recovered" not in words_of(found)
    assert summary(weakspot.monitor(*sides, **ROLES, min_gap=0.2)) == [("None", week(1), week(2))]


@pytest.mark.parametrize(("later_spread", "closed"), [(3.0, week(3)), (0.3, None)])
def test_a_mended_defect_stays_open_while_its_rows_have_a_clearly_higher_loss(later_spread, closed):
    rng, days = np.random.default_rng(0), days_of(5, 1400, 7000)
    logit = rng.normal(0, np.where(days >= 21, later_spread, 3.0))
    # Recall cannot fall when more of the rows with high scores are positive.
    label = rng.random(len(days)) < expit(logit + 3 * np.isin(days // 7, (1, 2)) * (logit > 0))
    sides = parted(pl.DataFrame({"label": label, "score": expit(logit)}), days)
    found = weakspot.monitor(*sides, time="day", label="label", score="score", metric="recall")
    assert (found.alarms[0].kind, found.courses[0].closed) == ("too_low", closed)


def test_the_report_opens_with_a_typical_week_and_numbers_open_alarms_first():
    def rates(table, weeks):
        early = 0.5 * (weeks == 0) * selected(table, "region = 'b'")
        return 0.1 + early + 0.18 * (weeks >= 4) + 0.3 * (weeks >= 6)

    found = weakspot.monitor(*log_of(rates), **ROLES)
    assert summary(found) == [("region = 'b'", week(0), week(1)), ("None", week(4), None)]
    text, values = words_of(found), [one.inside.value for one in found.periods]
    opening = text[: text.index("What to do")]
    assert f"The mean loss was {values[-1]:.1%} in the latest week checked" in opening
    assert f"Overall, the mean loss was {np.median(values[4:]):.1%} in a typical week" in opening
    assert f"{values[4]:.1%}" not in opening
    order = ["Open alarms", "1. The mean loss got worse", "Closed alarms", "2. region = 'b'"]
    assert sorted(order, key=text.index) == order
    weekly = [row for row in found._as("markdown").splitlines() if row.startswith("| 2024")]
    assert [weekly[at].split("|")[-2].strip() for at in (0, 2, 4)] == ["2", "", "1"]


def test_an_open_alarm_leads_with_a_typical_period_and_says_why_a_good_one_leaves_it_open():
    reference = {"wrong": [1] * 50 + [0] * 450}
    log = {"day": np.repeat([1, 2, 3, 4], [100, 100, 100, 10]), "wrong": [1, 0] * 150 + [0] * 10}
    log["wrong"][-1] = 1
    bad, good = (
        " ".join(str(weakspot.monitor(reference, log, **ROLES, every=1, until=until)).split())
        for until in (4, 5)
    )
    typical = "was 50.0% in a typical period since the problem began, against 10.0%"
    assert good.index(typical) < good.index("was 10.0% in the latest period checked (4)")
    assert "the alarm stays open until there is enough evidence of a recovery" in good
    assert typical in bad
    assert "stays open" not in bad
