"""`audit(peers=...)`."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import binom

import weakspot
from benchmarks.defects import peers as study
from benchmarks.support import runner
from weakspot.errors import DataError, OptionError, WeakspotError

PEERS = ["m1", "m2", "m3", "m4"]
BEHIND = "subject = 'subject 3'"


@pytest.fixture(scope="module")
def table():
    """Subject 0 is hard for all, and m0 alone is behind in subject 3."""
    table = study.results(0, models=5, reach=0.3).with_row_index("item")
    inside = weakspot.Rule.parse(BEHIND).mask(table)
    return study.lost(table, ["m0"], inside, 0.5, np.random.default_rng(1))


@pytest.fixture(scope="module")
def report(table):
    return weakspot.audit(table, quality="m0", peers=PEERS, id="item")


def figures(report):
    return [(str(one.rule), one.n, one.observed.value, one.expected) for one in report.defects]


def with_answers(table):
    key = pl.col("item") % 7
    answers = {m: pl.format("o{}", (key + 1 - pl.col(m).cast(int)) % 7) for m in ("m0", *PEERS)}
    return table.with_columns(**answers, key=pl.format("o{}", key))


def test_the_subject_in_which_the_model_is_behind_is_a_defect(table, report):
    [defect] = report.defects
    inside = table.filter(defect.rule.mask(table))
    assert (str(defect.rule), defect.kind, defect.n) == (BEHIND, "below_peers", inside.height)
    assert defect.observed.value == pytest.approx(inside["m0"].mean())
    assert defect.predicted == pytest.approx(inside[PEERS].to_numpy().mean())
    assert defect.observed.high < defect.expected
    assert defect.gain == pytest.approx(defect.gap * defect.n / (1 - table["m0"]).sum())
    assert report.searched == ("length", "subject")
    assert report.run.options["peers"] == PEERS


def test_a_finding_says_whether_the_peers_share_it(table):
    def among_peers(left_out):
        rows = table.filter(pl.col("subject") != left_out)
        report = weakspot.audit(rows, quality="m0", peers=PEERS, id="item", find="errors", top=1)
        [finding] = report.findings
        inside = rows.filter(finding.rule.mask(rows))[PEERS].to_numpy().mean()
        assert finding.among_peers.inside == pytest.approx(inside)
        assert ("shared by all models" in report._repr_html_()) == finding.among_peers.is_shared
        return finding.among_peers

    assert among_peers("subject 3").is_shared
    assert not among_peers("subject 0").is_shared


def test_the_report_speaks_of_peers_and_can_be_loaded(report, tmp_path):
    text = " ".join(str(report).split())
    assert "behind the other models" in text
    assert "predictions" not in text
    report.save(tmp_path / "peers.json")
    assert weakspot.load(tmp_path / "peers.json") == report


def test_peers_are_read_in_the_models_own_role(table, report):
    as_losses = table.with_columns(-pl.col("m0", *PEERS) + 1)
    by_loss = weakspot.audit(as_losses, loss="m0", peers=PEERS, id="item")
    roles = {"label": "key", "prediction": "m0", "id": "item"}
    by_answer = weakspot.audit(with_answers(table), **roles, peers=["m0", *PEERS])
    assert figures(by_loss) == figures(by_answer) == figures(report)


def test_files_are_matched_by_id(table, report, tmp_path):
    for seed, name in enumerate(("m0", *PEERS)):
        own = table.select("item", "subject", "length", right=name)
        own.sample(fraction=1, shuffle=True, seed=seed).write_csv(tmp_path / f"{name}.csv")
    for peers in (tmp_path, str(tmp_path / "*.csv"), [tmp_path / f"{m}.csv" for m in PEERS]):
        by_file = weakspot.audit(tmp_path / "m0.csv", quality="right", id="item", peers=peers)
        assert by_file.defect_search.peers.names == tuple(PEERS)
        assert figures(by_file) == figures(report)


def test_repeats_of_an_item_are_one_cluster(table):
    peers = {name: table.select("item", right=name) for name in PEERS}
    own = table.select("item", "subject", right="m0")
    report = weakspot.audit(pl.concat([own, own]), quality="right", id="item", peers=peers)
    assert report.guarantee == "clustered"
    assert [str(one.rule) for one in report.defects] == [BEHIND]


def test_a_peer_that_lacks_a_subject_does_not_hide_it(table):
    lacking = table.with_columns(pl.when(pl.col("subject") != "subject 3").then("m4").alias("m4"))
    report = weakspot.audit(lacking, quality="m0", peers=PEERS, id="item")
    assert [str(one.rule) for one in report.defects] == [BEHIND]
    assert any(note.startswith("Warning") and "leaves out 'm4'" in note for note in report.notes)


def test_a_few_missing_results_cost_rows_and_no_peer(table):
    lacking = table.with_columns(pl.when(pl.col("item") >= 10).then("m4").alias("m4"))
    report = weakspot.audit(lacking, quality="m0", peers=PEERS, id="item")
    assert (report.defect_search.n, report.n) == (table.height - 10, table.height)
    assert any("leaves out 10 rows" in note for note in report.notes)


def test_a_strength_makes_no_defect_of_the_other_subjects():
    table = study.results(2, models=5)
    strong = table.with_columns(
        pl.max_horizontal("m0", pl.col("subject") < "subject 2").alias("m0")
    )
    report = study.audit(strong)
    assert not report.defects
    assert report.defect_search.peers.strengths[0].rule.columns == ("subject",)
    assert "does better" in str(report)


@pytest.mark.parametrize("role", ["quality", "loss"])
def test_grades_are_compared_in_their_own_unit(role):
    table = study.results(0, models=5, graded=True, items=3000)
    table = table.with_columns(pl.col("m0") - (pl.col("subject") == "subject 3"))
    table = table.with_columns(-pl.col("m0", *PEERS) + 11) if role == "loss" else table
    defect = weakspot.audit(table, **{role: "m0"}, peers=PEERS).defects[0]
    assert str(defect.rule) == BEHIND
    assert (defect.observed.value > defect.expected) == (role == "loss")
    assert defect.gap == pytest.approx(0.8, abs=0.3)


def test_a_defect_becomes_a_claim_that_fails_until_it_is_mended(table, tmp_path):
    roles, answers = {"label": "key", "prediction": "m0"}, with_answers(table).drop("item")
    report = weakspot.audit(answers, **roles, peers=PEERS, find="defects")
    (claims := tmp_path / "claims.toml").write_text(report.to_claims(answers))
    fresh = answers[::-1].with_columns(pl.col("length") + 1)
    mended = fresh.with_columns(m0="key")
    verdicts = [weakspot.check(one, claims=claims).claims[0].verdict for one in (fresh, mended)]
    assert verdicts == ["refuted", "supported"]


def test_a_hypothesis_is_tested_against_the_peers(table):
    stated = [BEHIND, "subject = 'subject 0'"]
    behind, hard = study.audit(table.drop("item"), hypotheses=stated).hypotheses
    assert (behind.defect.kind, hard.defect) == ("below_peers", None)


@pytest.mark.parametrize(
    ("peers", "error", "message"),
    [
        (["m9"], WeakspotError, "The peers option names the column 'm9'"),
        (["m0"], OptionError, "names only the audited model"),
        ([3], OptionError, "Pass a list of column names"),
        (["subject"], DataError, "The peer 'subject' cannot be scored"),
    ],
)
def test_bad_peers_are_refused(table, peers, error, message):
    with pytest.raises(error, match=message):
        weakspot.audit(table, quality="m0", peers=peers)


@pytest.mark.parametrize("metric", ["precision", "selection_rate"])
def test_a_metric_that_sets_no_model_below_another_is_refused(table, metric):
    with pytest.raises(OptionError, match="Choose another metric"):
        weakspot.audit(table, label="m4", prediction="m0", peers=["m1"], metric=metric)


@pytest.mark.heavy
def test_a_subject_that_is_hard_for_all_is_rarely_a_defect():
    names = ("8 models", "2 models", "8 models that all lose 40%", "grades from 1 to 10")
    assert sum(study.alarms(study.FLAWLESS[n], range(6)) for n in names) <= runner.chance_limit(24)


def test_lost_answers_are_named_first():
    found = sum(study.is_named_first(study.results, seed) for seed in range(10))
    assert found >= binom.ppf(0.01, 10, 0.9)


def test_mmlu_pro_shows_one_models_fault_in_mathematics(data):
    table = pl.read_parquet(data / "mmlu_pro" / "results.parquet")
    table = table.select("category", "^correct_.*$")
    report = weakspot.audit(table, quality="correct_gemini15_pro", peers=table.columns[1:])
    assert str(report.defects[0].rule) == "category = 'math'"
