"""An engine gives each row the loss that memory does."""

import duckdb
import narwhals as nw
import numpy as np
import polars as pl
import pytest

from weakspot.options.roles import Roles
from weakspot.outcomes.dataset import load_dataset
from weakspot.outcomes.definition import fit_outcome
from weakspot.outcomes.metrics import METRICS


def table():
    random, rows = np.random.default_rng(0), 300
    three = random.dirichlet([1, 1, 1], rows)
    frame = pl.DataFrame(
        {
            "y": random.choice(["no", "yes"], rows),
            "said": random.choice(["No", "Yes"], rows),
            "p": random.random(rows).round(1),
            "kind": random.integers(3, size=rows),
            **{f"p_{k}": three[:, k] for k in range(3)},
            "amount": random.poisson(2, rows).astype(float),
            "guess": random.gamma(2, size=rows),
            "many": random.integers(50, size=rows),
            "one of many": random.integers(50, size=rows),
        }
    )
    gaps = {name: pl.Series(random.random(rows) < 0.05) for name in frame.columns}
    return frame.select(pl.when(~gap).then(pl.col(name)) for name, gap in gaps.items())


def cases():
    for name, metric in METRICS.items():
        if metric.loss and metric.task == "numbers":
            yield name, {"label": "amount", "prediction": "guess"}
        elif metric.loss and name not in ("cost", "pass@K"):
            yield name, {"label": "y", "score": "p"}
            yield name, {"label": "y", "score": "p", "prediction": "said"}
            yield name, {"label": "kind", "score": ["p_0", "p_1", "p_2"], "positive": 1}
    yield "error_rate", {"label": "many", "prediction": "one of many"}
    yield "bias", {"label": "y", "score": "p"}
    yield None, {"label": "y", "score": "p", "costs": {"false_negative": 5}}
    yield None, {"loss": "guess"}
    yield None, {"quality": "p"}


@pytest.mark.heavy
@pytest.mark.parametrize(("metric", "roles"), list(cases()))
def test_duckdb_gives_the_losses_of_memory(metric, roles):
    frame = table()
    dataset = load_dataset(frame, Roles(**roles), recognise_roles=False)
    definition = fit_outcome(dataset, metric, must_be_a_mean=False)
    names = {role: column.name for role, column in definition.role_columns(dataset).items()}
    expressions, rows = definition.expressions(names), nw.from_native(duckdb.from_arrow(frame))
    for step in expressions.steps:
        rows = rows.with_columns(**step)
    found = rows.select(loss=expressions.loss, wrong=expressions.loss_if_wrong).collect("polars")
    losses = definition.losses(dataset)
    assert 0 < losses.counted.sum() < losses.if_wrong.counted.sum() + (metric == "precision")
    np.testing.assert_allclose(found["loss"].to_numpy(), losses.values, atol=1e-12)
    np.testing.assert_allclose(found["wrong"].to_numpy(), losses.if_wrong.values, atol=1e-12)
