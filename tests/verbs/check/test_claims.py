import json
import re
import tomllib
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta
from sklearn.metrics import precision_score

import weakspot
from benchmarks.datasets.synthetic import standard_table
from benchmarks.support.runner import chance_limit
from benchmarks.verbs import check as study

HEAD = 'label = "y"\nprediction = "pred"\n'


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    age, truth = rng.integers(18, 80, 4000), rng.random(4000) < 0.4
    return pl.DataFrame(
        {
            "age": age,
            "site": rng.choice(["a", "b", "c"], 4000),
            "y": truth,
            "pred": truth ^ (rng.random(4000) < np.where(age >= 70, 0.4, 0.1)),
            "old": truth ^ (rng.random(4000) < 0.25),
        }
    )


def judged(table, **claim):
    return weakspot.check(table, claims=[claim], label="y", prediction="pred").claims[0]


def test_bounds_are_one_sided_and_corrected_for_the_number_of_claims(table):
    right = int((table["y"] == table["pred"]).sum())
    limits = (0.8, 0.9, right / 4000 - 0.002)
    claims = [{"metric": "accuracy", "at_least": limit} for limit in limits]
    report = weakspot.check(table, claims=claims, label="y", prediction="pred")
    assert report.to_frame()["verdict"].to_list() == ["supported", "refuted", "not_established"]
    assert report.verdict == "refuted"
    low = beta.ppf(0.05 / 3, right, 4000 - right + 1)
    assert report.claims[0].inside.low == pytest.approx(low)
    assert f"at least {np.floor(low * 1000) / 10:g}%" in report.claims[1].narrower


def test_few_flawless_rows_are_no_pass_and_it_says_how_many_would_do():
    def flawless(rows):
        return judged(pl.DataFrame({"y": [1] * rows, "pred": [1] * rows}), at_most=0.2)

    assert (flawless(5).verdict, flawless(5).rows_needed) == ("not_established", 14)
    assert flawless(5).inside.high > 0.4
    assert (flawless(13).verdict, flawless(14).verdict) == ("not_established", "supported")


def test_an_approximate_bound_needs_thirty_rows():
    table = pl.DataFrame({"y": np.linspace(0, 1, 12), "pred": np.linspace(0.1, 1.2, 12)})
    claim = judged(table, at_most=100)
    assert (claim.verdict, claim.rows_needed, claim.narrower) == ("not_established", 30, None)


@pytest.mark.parametrize(
    "claim",
    [
        {"at_most": 0.5},
        {"metric": "f1", "at_least": 0.1},
        {"by": "site", "gap_at_most": 0.5},
        {"baseline": "old", "shows": "progress", "second_label": "old"},
        {"subgroup_size": 5, "at_most": 0.5},
        {"at_most": 0.5, "shows": "decision", "costs": {"false_positive": 1, "false_negative": 2}},
    ],
)
def test_a_rule_that_selects_no_rows_is_not_established(table, claim):
    report = weakspot.check(
        table, claims=[claim | {"where": "age > 200"}], label="y", prediction="pred"
    )
    [result] = report.claims
    assert (result.verdict, result.n, result.inside) == ("not_established", 0, None)
    assert "selects no rows" in report._repr_html_()


def test_gaps_between_levels_and_between_rules(table):
    by_site = judged(table, by="site", gap_at_most=0.06)
    rates = table.group_by("site").agg(e=(pl.col("y") != pl.col("pred")).mean())["e"]
    assert by_site.gap.value == pytest.approx(rates.max() - rates.min())
    assert (by_site.verdict, str(by_site.parts[0].rule)) == ("supported", "site = 'a'")
    assert judged(table, between=["age < 70", "age >= 70"], gap_at_most=0.06).verdict == "refuted"
    empty = judged(table, between=["age < 70", "age > 200"], gap_at_most=0.9)
    assert (empty.verdict, empty.gap) == ("not_established", None)


def test_a_baseline_with_and_without_a_margin(table):
    assert judged(table, baseline="old").verdict == "supported"
    assert judged(table, baseline="old", margin=0.2).verdict == "refuted"
    assert judged(table, baseline="old", where="age >= 70").verdict == "refuted"
    assert judged(table, baseline="old", where="age >= 70", margin=-0.3).verdict == "supported"
    assert judged(table.with_columns(old="pred"), baseline="old").verdict == "not_established"
    claim = judged(table, baseline="old", metric="precision")
    old, new = (precision_score(table["y"], table[name]) for name in ("old", "pred"))
    assert (claim.verdict, claim.gap.value) == ("supported", pytest.approx(old - new))


def test_all_subgroups_are_bounded_at_once_over_the_stated_grid():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.choice(list("xyz"), 900), "b": rng.choice(list("uv"), 900)})
    table = table.with_columns(y=1, pred=(rng.random(900) > 0.1).astype(int))
    cells = [
        (group.height, group.height - group["pred"].sum())
        for columns in (["a"], ["b"], ["a", "b"])
        for _, group in table.group_by(columns)
        if group.height >= 150
    ]
    high = max(beta.isf(0.05 / len(cells), errors + 1, rows - errors) for rows, errors in cells)
    claim = judged(table, subgroup_size=150, at_most=high + 0.001)
    assert (claim.verdict, claim.inside.high) == ("supported", pytest.approx(high))
    assert f"All {len(cells)} subgroups of 150 or more rows" in claim.grid
    # An audit finds nothing here, which is no support.
    assert judged(table, subgroup_size=150, at_most=high - 0.001).verdict == "not_established"
    assert judged(table, subgroup_size=5000, at_most=0.9).verdict == "not_established"


@pytest.mark.parametrize("side", ["at_most", "at_least"])
def test_approximate_subgroup_bounds_are_the_worst_of_each_ones_own(side):
    rng = np.random.default_rng(1)
    table = pl.DataFrame({"g": rng.choice(list("abcde"), 600, p=[0.5, 0.2, 0.1, 0.1, 0.1])})
    table = table.with_columns(q=rng.beta(1, 2, 600))
    each = [{"where": f"g = '{level}'", side: 0.3} for level in "abcde"]
    own = weakspot.check(table, claims=each, quality="q").to_frame()
    worst = own.select("inside", "inside_low", "inside_high")
    worst = worst.max() if side == "at_most" else worst.min()
    claim = {"subgroup_size": 30, side: 0.3}
    inside = weakspot.check(table, claims=[claim], quality="q").claims[0].inside
    assert (inside.value, inside.low, inside.high) == pytest.approx(worst.row(0), abs=1e-3)


def test_a_bad_subgroup_refutes_and_is_named(table):
    claim = judged(
        table, metric="accuracy", subgroup_size=0.05, at_least=0.8, features=["age", "site"]
    )
    assert claim.verdict == "refuted"
    assert (table.filter(claim.parts[0].rule.mask(table))["age"] >= 65).all()


@pytest.mark.parametrize("name", study.CLAIMS)
@pytest.mark.heavy
def test_a_claim_that_is_just_false_is_rarely_supported_and_a_true_one_usually_is(name):
    just_false = study.verdicts(study.CLAIMS[name], range(15), -study.NUDGE)
    assert sum("supported" in run for run in just_false) <= chance_limit(15)
    true = study.verdicts(study.CLAIMS[name], range(20), 1)
    assert sum(run == {"supported"} for run in true) >= 0.75 * len(true)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[[claim]]\natleast = 0.8",
            'Claim 1 .* key "atleast": it is unknown. Did you mean "at_least".* at_most',
        ),
        (
            '[[claim]]\nname = "A"\nat_least = "80%"',
            r'\(\'A\'\).* "at_least": \'80%\' .* fractions',
        ),
        ('[[claim]]\nmetric = "accuracy"\nat_least = 80', '"at_least": 80 .* from 0 to 1'),
        ("[[claim]]\nat_most = nan", '"at_most": nan'),
        ("[[claim]]\nat_most = true", '"at_most": True'),
        ('[[claim]]\nmetric = "acuracy"\nat_least = 0.8', '"metric".*"accuracy".* recall'),
        ('[[claim]]\nmetric = "AUC"\nat_least = 0.8', 'Did you mean "auc"'),
        ('[[claim]]\nat_most = 0.2\nshows = "all"', "\"shows\": 'all' .* population, deployment"),
        ('[[claim]]\nat_most = 0.2\nwhere = "age >"', 'Claim 1 .* key "where"'),
        ('[[claim]]\nat_most = 0.2\nwhere = "agee > 1"', "key \"where\".*Did you mean 'age'"),
        ('[[claim]]\nbaseline = "olde"', "key \"baseline\".*Did you mean 'old'"),
        ('[[claim]]\nbaseline = "old"\nat_most = 0.2', 'key "at_most": it cannot be used'),
        ('[[claim]]\nby = "site"', 'needs "gap_at_most"'),
        ("[[claim]]\nat_least = 0.1\nat_most = 0.2", "not both"),
        ('[[claim]]\nname = "Empty"', 'needs either "at_least" or "at_most"'),
        ('[[claim]]\nat_most = 0.2\nlabel = "y"', '"label": it is unknown. It belongs at the top'),
        ('[[claim]]\nat_most = 0.2\ngrounds.unseen = "x"', '"grounds".*enough_rows'),
        ('[[claim]]\nat_most = 0.2\nshows = "decision"', 'needs "costs"'),
        ("[[claim]]\nat_most = 0.2\ncosts.false_positive = 1", '"costs".* false_negative'),
        ('[[claim]]\nat_most = 0.2\ntarget = "none.csv"', 'key "target"'),
        ('[[claim]]\nat_most = 0.2\nshows = "limit"', 'Use "at_least"'),
        ('[[claim]]\nmetric = "f1"\nat_least = 0.5\nsubgroup_size = 9', "not an average over rows"),
        ("[[claims]]\nat_most = 0.2", 'key "claims": it is unknown. Did you mean "claim"'),
        ("[claim]\nat_most = 0.2", r'key "claim".*\[\[claim\]\]'),
        ("at_most = 0.2", "It belongs under"),
        ("", "There is no claim"),
        ("[[claim]]\nat_most = 20%", "not valid TOML.*line 4"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_the_allowed_values(table, text, message):
    with pytest.raises(weakspot.WeakspotError, match=message):
        weakspot.check(table, claims=HEAD + text)


def test_an_option_overrides_the_file(table):
    text = HEAD + "[[claim]]\nat_most = 0.2"
    assert weakspot.check(table, claims=text).verdict == "supported"
    assert weakspot.check(table, claims=text, model=lambda rows: rows["old"]).verdict == "refuted"


@pytest.mark.parametrize(
    ("where", "status", "tag"),
    [("age < 70", 0, "system-out"), ("age >= 70", 1, "failure"), ("age > 200", 3, "error")],
)
def test_exit_statuses_and_every_form(cli, table, tmp_path, where, status, tag):
    name = "<script>\x1b[31m & co"
    table.write_csv(tmp_path / "t.csv")
    text = f'{HEAD}[[claim]]\nname = {json.dumps(name)}\nwhere = "{where}"\nat_most = 0.2'
    (tmp_path / "c.toml").write_text(text, "utf-8-sig")
    saves = ("--out", "r.json", "--out", "r.html", "--out", "r.md", "--junit", "r.xml")
    result = cli("check", "t.csv", "--claims", "c.toml", *saves)
    assert result.exit_code == status
    assert "\x1b" not in result.stdout
    assert cli("report", "r.json").stdout == result.stdout
    page = (tmp_path / "r.html").read_text()
    assert "<script>" not in page
    assert ("Error rate" in page) == (status != 3)
    [case] = ElementTree.parse(tmp_path / "r.xml").iter("testcase")
    assert ([one.tag for one in case], case.get("name")) == ([tag], r"<script>\x1b[31m & co")
    assert cli("check", "t.csv").exit_code == 2
    assert cli("check", "t.csv", "--claims", "c.toml", "--junit", "t.csv").exit_code == 2


def test_the_assertion_for_pytest(table):
    weakspot.check(table, claims=HEAD + "[[claim]]\nat_most = 0.2").assert_supported()
    with pytest.raises(AssertionError, match=r"(?s)1 of 1 claims.*not established.*would settle"):
        weakspot.check(table[:20], claims=HEAD + "[[claim]]\nat_most = 0.2").assert_supported()


def test_findings_become_regression_tests_for_fresh_rows():
    def scored(seed, rate):
        return standard_table(seed, 3000, ["x0 >= 0.8"], rate).select("x0", "c4", "wrong")

    def warns(table):
        return any("rows that chose" in note for note in weakspot.check(table, claims=text).notes)

    audited = scored(0, 0.4)
    text = weakspot.audit(audited, loss="wrong").to_claims(audited)
    assert [one.get("where") for one in tomllib.loads(text)["claim"]] == ["x0 >= 0.8", None]
    assert weakspot.check(scored(1, 0.4), claims=text).verdict == "refuted"
    assert weakspot.check(scored(1, 0.1), claims=text).verdict == "supported"
    assert warns(audited.reverse())
    assert warns(audited.with_columns(retrained=pl.col("wrong") * 0))
    assert warns(audited.with_columns(wrong=pl.col("wrong") * 0))
    assert not warns(scored(1, 0.4))
    guard = weakspot.audit(scored(0, 0.1), loss="wrong").to_claims(scored(0, 0.1))
    assert weakspot.check(scored(1, 0.1), claims=guard).verdict == "supported"
    assert weakspot.check(scored(1, 0.4), claims=guard).verdict == "refuted"


def test_the_command_saves_claims_for_check(cli, table, tmp_path):
    table[:2000].write_csv(tmp_path / "audited.csv")
    table[2000:].write_csv(tmp_path / "fresh.csv")
    audit = ("audit", "audited.csv", "--label", "y", "--prediction", "pred", "--ignore", "old")
    assert cli(*audit, "--save-claims", "c.csv").exit_code == 2
    assert cli(*audit, "--save-claims", "c.toml").exit_code == 0
    fresh, again = (cli("check", f"{n}.csv", "--claims", "c.toml") for n in ("fresh", "audited"))
    assert (fresh.exit_code, "age >= 70" in fresh.stdout) == (1, True)
    assert ("rows that chose" in fresh.stdout, "rows that chose" in again.stdout) == (False, True)
    report = weakspot.audit(table, label="y", prediction="pred")
    with pytest.raises(weakspot.WeakspotError, match="not the table that was audited"):
        report.to_claims(table[:10])


def test_a_claim_on_learned_clusters_applies_to_fresh_rows():
    def embedded(seed):
        rng = np.random.default_rng(seed)
        kind = rng.integers(4, size=1500)
        vectors = 3 * np.eye(4)[kind] + rng.normal(0, 0.3, (1500, 4))
        wrong = rng.random(1500) < np.where(kind == 0, 0.5, 0.1)
        return pl.DataFrame({"vector": vectors.tolist(), "wrong": wrong})

    text = weakspot.audit(embedded(0), loss="wrong", embedding="vector").to_claims(embedded(0))
    fresh = weakspot.check(embedded(1), claims=text)
    assert (fresh.verdict, fresh.notes) == ("refuted", ())
    assert fresh.claims[0].inside.value == pytest.approx(0.5, abs=0.07)


def test_generated_answers_are_scored_as_in_an_audit():
    table = pl.DataFrame(
        {
            "task": ["a", "b"] * 50,
            "y": "The Nile",
            "pred": ["nile."] * 90 + ["Amazon"] * 10,
            "old": "the Nile river",
        }
    )
    roles = {"label": "y", "prediction": "pred", "metric": "exact_match"}
    assert weakspot.groups(table, by="task", **roles).overall.value == pytest.approx(0.9)
    assert weakspot.compare(table, baseline="old", **roles).gap.value == pytest.approx(-0.9)
    claim = judged(table, metric="token_f1", baseline="old")
    assert (claim.verdict, claim.baseline.value) == ("supported", pytest.approx(2 / 3))


def test_compas_does_not_have_equal_false_positive_rates(data):
    races = ["race = 'African-American'", "race = 'Caucasian'"]
    [claim] = weakspot.check(
        data / "compas" / "compas.csv",
        claims=[{"metric": "false_positive_rate", "between": races, "gap_at_most": 0.1}],
        label="two_year_recid",
        score="decile_score",
        threshold=5,
    ).claims
    assert [one.inside.value for one in claim.parts] == pytest.approx([0.4485, 0.2345], abs=5e-5)
    assert claim.verdict == "refuted"


def test_claims_that_were_pasted_from_a_page_are_read(tmp_path):
    pasted = "```toml\r\nloss\N{NO-BREAK SPACE}= 'wrong'\r\n[[claim]]\r\nat_most = 0.5\r\n```\r\n"
    (tmp_path / "c.toml").write_bytes(pasted.encode())
    result = weakspot.check({"wrong": [0] * 90 + [1] * 10}, claims=tmp_path / "c.toml")
    assert (result.verdict, result.claims[0].inside.value) == ("supported", pytest.approx(0.1))


def test_junit_carries_the_warnings_in_every_test_case():
    table = {"y": [0, 1] * 100, "guess": [0, 1] * 99 + [None, None]}
    result = weakspot.check(table, label="y", prediction="guess", claims=[{"at_most": 0.5}] * 2)
    cases = ElementTree.fromstring(result.to_junit()).iter("testcase")
    assert ["2 rows unanswered" in case.findtext("system-err") for case in cases] == [True, True]


def test_the_report_names_the_true_level_and_asks_each_open_question_once(table):
    claims = [{"name": "Equal", "between": ["age < 70", "age >= 70"], "gap_at_most": 0.05}]
    claims += [{"at_most": 0.5}] * 3
    report = weakspot.check(table, claims=claims, label="y", prediction="pred")
    text, gap = " ".join(str(report).split()), f"{100 * report.claims[0].gap.value:.1f} points"
    assert text.startswith("Of 4 claims, 1 is refuted and 3 are supported")
    assert f"For “Equal”, the gap is {gap} and should be at most 5.0 points." in text
    assert f"Refuted: the groups differ by {gap} (97.5% interval" in text
    assert text.count("Was the model trained without these rows?") == 1


def test_the_example_in_the_help_is_a_claims_file_that_runs(table, cli):
    for text in (cli("check", "--help").stdout, weakspot.check.__doc__):
        example = "\n".join(text[text.index("[[claim]]") :].splitlines()[:5])
        [claim] = weakspot.check(table, claims=HEAD + example).claims
        assert (claim.metric, claim.at_least) == ("recall", 0.8)
        assert "age >= 60" in claim.statement


@pytest.mark.parametrize(
    ("count", "words"),
    [
        (1, "These are 90% intervals, because only one end of an interval decides"),
        (3, "These are 96.7% intervals, because the 5% chance of error is divided among 3 claims"),
    ],
)
def test_an_unusual_interval_is_explained_before_it_appears(table, count, words):
    claims = [{"metric": "accuracy", "at_least": 0.5 + at / 10} for at in range(count)]
    text = " ".join(str(weakspot.check(table, claims=claims, label="y", prediction="pred")).split())
    assert text.index(words) < text.index("Supported:")
    assert re.search(r'such as grounds\.\w+ = "your reason"\.', text)
