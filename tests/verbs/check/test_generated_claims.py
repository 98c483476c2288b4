"""Claims from an audit fail a constant model, and let a sound one pass."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

import weakspot
from weakspot.outcomes.metrics import METRICS, SEARCHABLE

pytestmark = pytest.mark.usefixtures("streams_are_large")
ROWS = 6000


def events(seed, rows=ROWS, rate=-3.0):
    """`audited` is blind in site a, and `repaired` is not."""
    rng = np.random.default_rng(seed)
    site, signal = rng.choice(list("abcd"), rows), rng.normal(0, 3, rows)
    chance = expit(signal + rate)
    return pl.DataFrame(
        {
            "site": site,
            "y": (rng.random(rows) < chance).astype(int),
            "audited": np.where(site == "a", rng.permutation(chance), chance),
            "repaired": chance,
            "guess": rng.permutation(chance),
        }
    ).with_columns(never=0.0, always=1.0, share=pl.col("y").mean())


def amounts(seed):
    rng = np.random.default_rng(seed)
    site, signal = rng.choice(list("abcd"), ROWS), rng.normal(0, 0.5, ROWS)
    return pl.DataFrame(
        {
            "site": site,
            "y": signal + rng.normal(0, 1, ROWS),
            "audited": signal + (site == "a") * rng.normal(0, 3, ROWS),
            "repaired": signal,
        }
    ).with_columns(never=0.0, share=0.1)


def verdicts(table, claims, role, models, **options):
    return [weakspot.check(table, claims=claims, **{role: m}, **options).verdict for m in models]


@pytest.mark.heavy
@pytest.mark.parametrize("metric", [m for m in SEARCHABLE if m not in ("cost", "poisson_deviance")])
@pytest.mark.parametrize("audited", ["audited", "repaired"])
def test_only_a_sound_model_passes(metric, audited):
    is_number = METRICS[metric].task == "numbers"
    make, role = (amounts, "prediction") if is_number else (events, "score")
    table, fresh = make(0), make(1)
    report = weakspot.audit(table, label="y", **{role: audited}, metric=metric, features="site")
    claims = report.to_claims(table)
    useless = [name for name in ("never", "always", "share", "guess") if name in fresh.columns]
    assert "supported" not in verdicts(fresh, claims, role, useless)
    assert verdicts(fresh, claims, role, ["repaired"]) == ["supported"]


@pytest.mark.heavy
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_model_that_flags_nobody_has_repaired_nothing(cli, engine):
    rng = np.random.default_rng(0)
    site, y = rng.choice(list("abcd"), ROWS), rng.random(ROWS) < 0.03
    repaired = 0.02 + 0.2 * (y & (rng.random(ROWS) < 0.5)) + rng.uniform(0, 0.1, ROWS)
    risk = repaired + 0.1 * (site == "a")
    columns = {"site": site, "label": y.astype(int), "risk": risk, "repaired": repaired}
    pl.DataFrame(columns).with_columns(dead=0.0).write_csv("rare.csv")
    roles = ("--label", "label", "--score", "risk", "--threshold", 0.15, "--features", "site")
    saving = ("--find", "errors", "--save-claims", "found.toml")
    assert cli("audit", "rare.csv", *roles, *saving).exit_code == 0
    words = ("check", "rare.csv", "--claims", "found.toml", "--engine", engine, "--score")
    dead = cli(*words, "dead")
    assert (dead.exit_code, "not shown to beat guessing" in " ".join(dead.stdout.split())) == (
        3,
        True,
    )
    assert [cli(*words, model).exit_code for model in ("risk", "repaired")] == [1, 0]


@pytest.mark.parametrize("metric", ["error_rate", "log_loss"])
def test_with_several_classes_the_commonest_is_no_model(metric):
    rng = np.random.default_rng(0)
    chances = softmax(rng.normal([3, 0, 0], 1, (2000, 3)), axis=1)
    table = pl.DataFrame({"y": (rng.random((2000, 1)) > chances.cumsum(axis=1)).sum(axis=1)})
    claims = [{"metric": metric, "at_most": 0.9, "beats_guessing": True}]
    scores = (chances, np.tile(chances.mean(axis=0), (2000, 1)))
    assert verdicts(table, claims, "score", scores, label="y") == ["supported", "not_established"]


def test_one_answer_to_every_question_is_no_model():
    table = pl.DataFrame({"y": ["no"] * 80 + ["Paris"] * 20}).with_columns(own="y", no=pl.lit("no"))
    claims = [{"metric": "exact_match", "at_least": 0.5, "beats_guessing": True}]
    found = verdicts(table, claims, "prediction", ["own", "no"], label="y")
    assert found == ["supported", "not_established"]


def test_given_losses_are_held_to_their_overall_level():
    def losses(seed, in_a, elsewhere):
        rng = np.random.default_rng(seed)
        site = rng.choice(list("abcd"), ROWS)
        wrong = rng.random(ROWS) < np.where(site == "a", in_a, elsewhere)
        return pl.DataFrame({"site": site, "wrong": wrong.astype(int)})

    claims = weakspot.audit(table := losses(0, 0.7, 0.05), loss="wrong").to_claims(table)
    assert weakspot.check(losses(1, 0.3, 0.3), claims=claims).verdict == "refuted"
    assert weakspot.check(losses(1, 0.05, 0.05), claims=claims).verdict == "supported"


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("metric", "role"),
    [("error_rate", "score"), ("brier", "score"), ("absolute_error", "prediction")],
)
def test_a_guess_seldom_passes_and_a_sound_model_mostly_does(metric, role):
    def passes(model, runs):
        claims = [{"metric": metric, "at_most": 1, "beats_guessing": True}]
        tables = (events(seed, 200, -1.0) for seed in range(runs))
        if role == "prediction":
            tables = (one.with_columns(pl.col("y") + 0.01) for one in tables)
        return [verdicts(one, claims, role, [model], label="y")[0] for one in tables]

    assert passes("guess", 60).count("supported") <= 7  # At 5%, more has a chance of 1%.
    assert passes("repaired", 10).count("supported") == 10


def test_a_saved_rule_keeps_its_value_exactly(tmp_path):
    city = "Zu\N{COMBINING DIAERESIS}rich\N{NO-BREAK SPACE}West"
    table = pl.DataFrame({"city": [city, "Bern"] * 100, "loss": [1, 0] * 100})
    (path := tmp_path / "c.toml").write_text(weakspot.audit(table).to_claims(table), "utf-8")
    assert weakspot.check(table, claims=path).claims[0].n == 100


def test_claims_know_their_rows_where_roles_decide_how_a_file_is_read(tmp_path):
    rng = np.random.default_rng(0)
    size, grade = rng.random(600), rng.choice(["NA", "low", "high"], 600)
    table = pl.DataFrame(
        {"size": size, "grade": grade, "given": np.where(size > 0.8, "low", grade)}
    )
    table.write_csv(path := tmp_path / "grades.csv")
    claims = weakspot.audit(path, label="grade", prediction="given").to_claims(path)
    assert "rows that chose the claims" in " ".join(weakspot.check(path, claims=claims).notes)
