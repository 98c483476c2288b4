import numpy as np
import polars as pl
import pytest

import weakspot as ws
from benchmarks.datasets.dependent import patients_table, spells_table

pytestmark = pytest.mark.usefixtures("streams_are_large")
ENGINES = ["memory", "stream"]


def judged(data, engine, claim, **roles):
    [result] = ws.check(data, claims=[claim], engine=engine, **roles).claims
    return result, next(one for one in result.conditions if one.name == "independent_rows")


def cases(rows):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=rows)
    numbers = {name: rng.random(rows).round(4) for name in ("x", "z")}
    return pl.DataFrame(numbers | {"label": label, "prediction": label ^ (np.arange(rows) < 6)})


@pytest.mark.parametrize("engine", ENGINES)
def test_sixty_rows_thirty_times_each_establish_nothing(engine, tmp_path):
    path, claim = tmp_path / "copies.csv", {"metric": "accuracy", "at_least": 0.85}
    pl.concat([cases(60)] * 30).write_csv(path)
    result, condition = judged(path, engine, claim)
    assert result.inside.low > 0.85
    assert (result.verdict, result.guarantee) == ("not_established", "none")
    assert (condition.status, "97%" in condition.detail) == ("failed", True)
    for report in (ws.audit(path, engine=engine), ws.groups(path, rules="x < 0.5", engine=engine)):
        assert report.guarantee == "none"
        assert any("About 97% of them are copies" in note for note in report.notes)
    assert judged(cases(1800).lazy(), engine, claim)[0].verdict == "supported"


@pytest.mark.parametrize("engine", ENGINES)
def test_copies_are_found_by_the_score_alone(engine):
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"score": rng.random(100)})
    table = table.with_columns(label=rng.random(100) < table["score"].to_numpy())
    copied, claim = pl.concat([table] * 30).lazy(), {"metric": "accuracy"}
    low = ws.groups(copied, rules="score >= 0", metric="accuracy").overall.low
    result, _ = judged(copied, engine, claim | {"at_least": low - 0.001})
    assert result.verdict == "not_established"


@pytest.mark.parametrize("engine", ENGINES)
def test_rows_that_share_an_id_are_copies(engine):
    table = cases(2000).with_columns(key=np.arange(2000) // 2).lazy()
    claim = {"metric": "accuracy", "at_least": 0.85}
    assert judged(table, engine, claim, id="key")[1].status == "failed"


@pytest.mark.parametrize(
    ("table", "cluster"), [(spells_table(0, 5000, 5), "week(ts)"), (patients_table(0), "k")]
)
def test_every_engine_tries_the_cluster_and_blocks_only_what_it_overturns(table, cluster):
    by_rows = ws.groups(table, by="c0", loss="wrong").overall.high
    for limit, verdict in ((by_rows + 0.001, "not_established"), (0.3, "supported")):
        (ours, condition), (theirs, streamed) = (
            judged(table.lazy(), engine, {"at_most": limit}, loss="wrong") for engine in ENGINES
        )
        assert ours.verdict == theirs.verdict == verdict
        assert condition == streamed
        assert f"With the cluster option set to {cluster!r}" in condition.detail


@pytest.mark.parametrize("engine", ENGINES)
def test_spells_without_a_period_to_try_support_nothing(engine):
    table = spells_table(0, 5000, 5).select("wrong", timestamp=pl.col("ts").dt.epoch("s") - 16e8)
    result, condition = judged(table.lazy(), engine, {"at_most": 0.3}, loss="wrong")
    assert (result.verdict, condition.status) == ("not_established", "failed")
