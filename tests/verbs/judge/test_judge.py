import json

import numpy as np
import polars as pl
import pytest
from scipy.stats import pearsonr
from sklearn.metrics import cohen_kappa_score

import weakspot
from benchmarks.judge import cases


def judge(data, **options):
    return weakspot.judge(data, **{"judge": "judge", "human": "human"} | options)


def warnings_of(report):
    return " ".join(note for note in report.notes if note.startswith("Warning"))


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def drawn(name="lenient judge", labels=300, rows=2000):
    rng = np.random.default_rng(0)
    human, judged, _ = cases.JUDGES[name](rng, rows)
    return cases.table_of(cases.labelled(human, labels, rng), judged)


def spelt(table, **spellings):
    return table.with_columns(
        pl.col(name).replace_strict({1: yes, 0: no}, default=None)
        for name, (yes, no) in spellings.items()
    )


@pytest.fixture(scope="module")
def plain():
    return judge(drawn())


def test_the_estimate_is_that_of_the_published_formula(plain):
    human, judged = drawn().to_numpy().T
    known = ~np.isnan(human)
    weight = np.cov(human[known], judged[known], bias=True)[0, 1] / judged.var(ddof=1)
    weight /= 1 + known.sum() / (~known).sum()
    expected = weight * judged[~known].mean() + (human - weight * judged)[known].mean()
    assert plain.estimate.value == pytest.approx(expected)
    assert plain.human_only.value == pytest.approx(human[known].mean())
    assert plain.judge_only.value == pytest.approx(judged.mean())
    assert plain.bias.value == pytest.approx(judged.mean() - expected)
    assert plain.kappa.value == pytest.approx(cohen_kappa_score(human[known], judged[known]))
    assert holds(plain.estimate, 0.6)
    text = " ".join(str(plain).split())
    true, own = plain.estimate.value, plain.judge_only.value
    assert text.startswith("The judge cannot be trusted on its own. The true share")
    assert f"is about {true:.1%}, not {own:.1%}" in text[:120]
    assert "which is too high by" in text
    assert not warnings_of(plain)


@pytest.mark.parametrize(
    ("spellings", "options"),
    [
        ({"human": ("Pass", "Fail"), "judge": ("pass", "FAIL")}, {}),
        ({"human": (True, False), "judge": ("yes", "no")}, {}),
        ({"human": ("red", "blue"), "judge": ("red", "blue")}, {"positive": "red"}),
        ({"human": (5, 2), "judge": (4, 1)}, {"threshold": 4}),
        ({"judge": (8, 3)}, {"threshold": 7}),
        ({"human": ("correct", "wrong"), "judge": (8, 3)}, {"threshold": 7}),
    ],
)
def test_verdicts_may_be_spelt_in_any_way(plain, spellings, options):
    report = judge(spelt(drawn(), **spellings), **options)
    assert (report.estimate, report.agreement) == (plain.estimate, plain.agreement)


@pytest.mark.parametrize("mark", ["", "-", "-1"])
def test_a_mark_for_no_label_is_no_label(plain, tmp_path, mark):
    table = drawn().cast(pl.Int8).cast(pl.String).with_columns(pl.col("human").fill_null(mark))
    table.write_csv(tmp_path / "a.csv", separator=";")
    assert judge(tmp_path / "a.csv").estimate == plain.estimate


def test_labels_come_from_a_second_table_with_columns_of_their_own(plain):
    table = drawn().with_row_index("row")
    labels = table.drop_nulls().select(
        "row", "human", rater=pl.lit("one"), minutes=pl.col("row") % 7
    )
    report = judge(table.drop("human"), join=labels, id="row")
    assert (report.estimate, report.looks_random, warnings_of(report)) == (plain.estimate, True, "")


def test_the_order_of_the_rows_does_not_matter(plain):
    report = judge(drawn().sort("human", "judge"))
    assert report.estimate.model_dump() == pytest.approx(plain.estimate.model_dump())
    assert any("only if the table's order is random" in note for note in report.notes)


def test_grades_get_a_weighted_kappa_and_other_scores_a_correlation():
    table = drawn("grades 1 to 5")
    report, both = judge(table), table.drop_nulls().to_numpy().T
    assert report.kappa.value == pytest.approx(cohen_kappa_score(*both, weights="quadratic"))
    assert [one.name for one in report.classes] == list("12345")
    assert holds(report.estimate, 3.15)
    table = drawn("skewed scores")
    report = judge(table)
    assert report.agreement.value == pytest.approx(pearsonr(*table.drop_nulls())[0])
    assert "correlation with people" in str(report)


@pytest.mark.parametrize("factor", [20, 0.2])
def test_a_judge_on_another_scale_helps_as_much(factor):
    table = drawn("grades 1 to 5")
    report = judge(table.with_columns(pl.col("judge") * factor))
    assert report.estimate.value == pytest.approx(judge(table).estimate.value)
    assert report.bias is None
    assert "different scales" in warnings_of(report)


def test_rows_that_the_judge_left_open_stay_in_the_true_score():
    rng = np.random.default_rng(0)
    human = rng.random(3000) < 0.6
    judged = np.where(~human & (rng.random(3000) < 0.5), np.nan, human)
    table = cases.table_of(cases.labelled(human, 400, rng), judged)
    unset, wrong, skip = (judge(table, unanswered=one) for one in (None, "wrong", "skip"))
    assert holds(unset.estimate, 0.6)
    assert "gave no verdict" in warnings_of(unset)
    assert (unset.agreement.value, wrong.estimate) == (1, unset.estimate)
    assert holds(wrong.agreement, 0.8)
    assert holds(skip.estimate, 0.75)


def test_a_score_that_could_not_be_parsed_is_missing():
    table = drawn("grades 1 to 5")
    is_lost = pl.int_range(pl.len()) % 10 == 0
    lost = table.with_columns(pl.when(~is_lost).then("judge"))
    report = judge(lost.with_columns(pl.col("judge").cast(pl.String).fill_null("error")))
    assert report.estimate == judge(lost).estimate
    assert "'error'" in warnings_of(report)


def test_groups_that_were_sampled_at_different_rates_are_weighted():
    rng = np.random.default_rng(0)
    is_small = np.arange(5000) < 500
    human = rng.random(5000) < np.where(is_small, 0.1, 0.8)
    kept = np.where(rng.random(5000) < np.where(is_small, 0.4, 0.04), human, np.nan)
    table = cases.table_of(kept, rng.random(5000) < 0.5, model=np.where(is_small, "b", "a"))
    unaware, report = judge(table), judge(table, by="model")
    assert (unaware.looks_random, report.looks_random) == (False, True)
    assert "not a random sample" in str(unaware).splitlines()[0]
    assert "What to do: Do not report this score yet" in " ".join(str(unaware).split())
    assert [holds(one.estimate, 0.73) for one in (unaware, report)] == [False, True]
    assert report.to_frame()["name"].to_list() == ["all rows", "model = a", "model = b"]
    assert holds(report.groups[1].gap, 0.7)


def test_labels_may_be_drawn_within_each_of_the_judges_verdicts():
    rng = np.random.default_rng(0)
    human, judged, truth = cases.JUDGES["lenient judge"](rng)
    kept = np.where(rng.random(len(human)) < np.where(judged, 0.05, 0.2), human, np.nan)
    report = judge(cases.table_of(kept, judged), by="judge")
    assert report.looks_random
    assert holds(report.estimate, truth)
    assert holds(report.agreement, 0.6 * 0.99 + 0.4 * 0.5)


def test_a_judge_that_overrates_one_model_of_several_logs_is_named(tmp_path):
    rng, labels = np.random.default_rng(0), []
    human = rng.random(600) < 0.5
    for model in ("own", "other"):
        passed = human | (rng.random(600) < 0.6 * (model == "own"))
        samples = [
            {"id": at, "input": "?", "scores": {"grader": {"value": "IC"[int(grade)]}}}
            for at, grade in enumerate(passed)
        ]
        run = {"task": "t", "task_id": model, "model": model}
        log = {"status": "success", "eval": run, "samples": samples}
        (tmp_path / f"{model}.json").write_text(json.dumps(log))
        labels.insert(0, cases.labelled(human, 150, rng))
    report = judge(tmp_path, judge="grader", human=np.concatenate(labels), by="model")
    text = " ".join(str(report).split())
    assert "overrates 'model = own'" in text
    assert "underrates" not in text
    assert "but its lead over" in text


def test_a_group_without_labels_has_no_estimate():
    table = drawn().with_columns(part=pl.col("human").is_null() & (pl.int_range(2000) < 12))
    group = judge(table, by="part").groups[1]
    assert (group.n_labelled, group.estimate, group.bias) == (0, None, None)


def test_sampling_weights_give_the_score_of_the_population():
    rng = np.random.default_rng(0)
    is_hard = rng.random(4000) < 0.5
    human = rng.random(4000) < np.where(is_hard, 0.2, 0.9)
    judged = human != (rng.random(4000) < 0.1)
    table = cases.table_of(cases.labelled(human, 400, rng), judged, w=np.where(is_hard, 1, 9))
    assert holds(judge(table, weight="w").estimate, 0.83)


def test_weights_and_clusters_are_described_once_and_for_all_rows():
    row = pl.int_range(2000)
    table = drawn().with_columns(w=1 + row % 3, prompt=row // 2, topic=row % 5)
    notes = judge(table, weight="w", cluster="prompt").notes
    [weights] = (note for note in notes if "weighted by 'w" in note)
    [clusters] = (note for note in notes if "clusters by 'prompt'" in note)
    assert ("2,000 rows" in weights, "1,000 clusters" in clusters) == (True, True)


def test_repeated_prompts_are_pointed_out_and_widen_the_interval():
    table = drawn(labels=60, rows=400).with_row_index("prompt_id")
    once, table = judge(table), pl.concat([table] * 5)
    assert judge(table).guarantee == "none"
    report = judge(table, cluster="prompt_id")
    assert report.estimate.low == pytest.approx(once.estimate.low, abs=0.005)
    assert report.guarantee == "clustered"


def test_the_subgroup_in_which_the_judge_errs_is_named_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    topic, human = rng.choice(["law", "<b>art</b>", "code"], 2000), rng.random(2000) < 0.5
    judged = human | (topic == "<b>art</b>")
    report = judge(cases.table_of(cases.labelled(human, 200, rng), judged, topic=topic))
    [found] = report.findings
    assert str(found.rule) == "topic = '<b>art</b>'"
    assert "the judge says '1' where people say '0'" in found.diagnosis.summary
    for name in ("a.json", "a.html", "a.md"):
        report.save(tmp_path / name)
    assert weakspot.load(tmp_path / "a.json") == report
    assert "<b>art" not in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("verdicts", "options"),
    [
        (["model_a", "model_b", "tie (bothbad)"], {}),
        ([1, 2, 0], {}),
        (["A", "B", "C"], {"pair_verdicts": ["A", "B", "C"]}),
    ],
)
def test_pairs_give_win_rates_and_preferences(verdicts, options):
    rng = np.random.default_rng(0)
    is_first = rng.random(1500) < 0.5
    choice = np.where(rng.random(1500) < 0.2, 2, is_first != (rng.random(1500) < 0.75))
    judged = np.where(rng.random(1500) < 0.4, 0, choice)
    table = pl.DataFrame(
        {
            "human": np.take(verdicts, choice),
            "judge": np.take(verdicts, judged),
            "model_a": np.where(is_first, "big", "small"),
            "model_b": np.where(is_first, "small", "big"),
        }
    ).with_columns(pl.when(pl.Series(rng.random(1500) < 0.2)).then("human"))
    report = judge(table, **options)
    assert [one.name for one in report.models] == ["big", "small"]
    assert holds(report.models[0].estimate, 0.7)
    assert holds(report.preferences[0].picked, 0.7)
    text = " ".join(str(report).split())
    assert "prefers the first response" in text
    opening = text.partition("Win rate by model")[0]
    assert opening.startswith(
        "The judge cannot be trusted on its own. The highest true win rate is that of big"
    )
    assert f"would be about {report.models[0].estimate.value:.1%} (95% interval" in opening
    assert f"{report.estimate.value:.1%}" not in opening
    assert "What to do: Report each model's true win rate" in opening


def test_a_lead_that_could_be_chance_is_not_called_a_tie():
    verdicts = ["model_a"] * 18 + ["model_b"] * 12
    table = {"human": verdicts + [None] * 270, "judge": verdicts * 10}
    report = judge(table | {"model_a": ["big"] * 300, "model_b": ["small"] * 300})
    text = " ".join(str(report).split())
    assert "big has the highest win rate, but there are too few labels to rule out small" in text


def test_the_first_responses_win_rate_is_advised_only_if_it_belongs_to_one_model():
    table = spelt(drawn(), human=("first", "second"), judge=("first", "second"))
    headline, text = str(report := judge(table)).splitlines()[0], " ".join(str(report).split())
    assert "win rate" not in headline
    assert "If the first response always comes from the same model, report" in text


@pytest.mark.parametrize(
    ("wrong", "labels", "verdict", "agreement", "saves_little"),
    [
        (0.03, 400, "The judge can mostly be trusted", "is very good", False),
        (0.27, 400, "The judge can be trusted only in part", "is weak to moderate.", True),
        (0.4, 400, "The judge cannot be trusted on its own", "is weak", True),
        (0.0, 8, "These labels cannot show whether", "on 100.0%", None),
    ],
)
def test_the_opening_says_whether_the_judge_can_be_trusted(
    wrong, labels, verdict, agreement, saves_little
):
    rng = np.random.default_rng(0)
    human = np.arange(2000) % 2 == 0
    judged = human != (np.arange(2000) // 2 % 100 < 100 * wrong)
    report = judge(cases.table_of(cases.labelled(human, labels, rng), judged))
    opening = " ".join(str(report).split()).partition("What to do:")[0]
    assert opening.startswith(verdict)
    assert agreement in opening
    assert saves_little in (None, "saves little labelling" in opening)


def test_a_margin_that_the_table_cannot_reach_has_no_number_of_labels():
    assert judge(drawn(), margin=0.005).labels_needed is None
    assert judge(drawn(), margin=0.2).labels_needed < 300


def test_agreement_beyond_chance_is_undefined_if_people_always_say_the_same():
    report = judge(cases.table_of(np.r_[np.ones(50), np.full(950, np.nan)], np.ones(1000)))
    assert (report.kappa, report.estimate.value, report.agreement.value) == (None, 1, 1)
    assert report.estimate.low == pytest.approx(0.025 ** (1 / 50))
    assert "cannot be measured" in " ".join(str(report).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"human": None}, "Name the judge's column"),
        ({"human": "judge"}, "Name two columns"),
        ({"human": "humans"}, "human option names the column 'humans'.*Did you mean"),
        ({"human": [None] * 2000}, "which has 0 values"),
        ({"positive": "good"}, "the classes are"),
        ({"margin": 0}, "above 0"),
        ({"pair": "judge"}, "two columns"),
        ({"pair": ["judge", "human"]}, "which verdict"),
    ],
)
def test_what_cannot_be_used_is_refused(options, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        judge(drawn(), **options)


def test_the_command_reproduces_the_published_agreement(data, cli):
    path, roles = data / "pandalm" / "verdicts.csv.gz", "--judge judge_gpt35 --human human"
    cli("judge", path, *roles.split(), "--cluster", "prompt_id", "--out", "a.json")
    report = weakspot.load("a.json")
    [tie] = (one for one in report.classes if one.name == "tie")
    assert (round(100 * report.agreement.value, 2), tie.n_agreed, tie.n_labelled) == (69.77, 5, 105)
    assert not any(name.startswith("annotator") for name in report.searched)
