"""Pairs of tables whose shift is known."""

import numpy as np
import polars as pl
from scipy.special import expit

from benchmarks.datasets.real import adult_predictions
from benchmarks.datasets.synthetic import selected

ADULT_ROLES = {"label": "income", "score": "score", "positive": ">50K"}
GOVERNMENT = "workclass IN ('Federal-gov', 'Local-gov', 'State-gov')"
REFERENCE_ROWS = 8000


def adult_halves(seed):
    """8,000 reference rows, and the rest."""
    table = adult_predictions()
    table = table[np.random.default_rng(seed).permutation(table.height)]
    return table[:REFERENCE_ROWS], table[REFERENCE_ROWS:]


def unaltered(seed, rows):
    reference, rest = adult_halves(seed)
    return reference, rest[:rows]


def mostly_married(seed):
    reference, rest = adult_halves(seed)
    is_married = selected(rest, "marital_status = 'Married-civ-spouse'")
    return reference, rest.filter(is_married | (np.arange(rest.height) % 5 == 0))


def government_flipped(seed):
    reference, rest = adult_halves(seed)
    flipped = selected(rest, GOVERNMENT) & (np.random.default_rng(seed).random(rest.height) < 0.6)
    is_rich = (rest["income"] == ">50K").to_numpy() ^ flipped
    return reference, rest.with_columns(income=pl.Series(np.where(is_rich, ">50K", "<=50K")))


def young_reference(seed):
    reference, rest = adult_halves(seed)
    return reference.filter(pl.col("age") <= 55), rest


LOSSES = {
    "errors, linear": lambda x, rng: rng.random(len(x)) < expit(x.sum(axis=1) / 4 - 2),
    "errors, bent": lambda x, rng: rng.random(len(x)) < bent(x),
    "no noise, linear": lambda x, rng: expit(x.sum(axis=1) / 4 - 2),
    "no noise, bent": lambda x, rng: bent(x),
}


def bent(x):
    return expit(
        x[:, 0] * x[:, 1] + np.abs(x[:, 2]) + (x[:, 3] > 0.5) + x[:, 4:].sum(axis=1) / 8 - 3
    )


def moved_normals(seed, rows, loss):
    """20 normal columns that each move by 0.3 SD, under one function for the loss."""
    rng = np.random.default_rng(seed)
    sides = [rng.normal(mean, 1, (rows, 20)) for mean in (0, 0.3)]
    return [
        pl.DataFrame(x, [f"x{i}" for i in range(20)]).with_columns(loss=LOSSES[loss](x, rng) * 1.0)
        for x in sides
    ]


class Known:
    """Four groups and a number, with a loss whose three parts can be worked out."""

    def __init__(self, shares=(0.4, 0.4, 0.2, 0.0), move=0.0, rises=(0, 0, 0, 0), is_rate=True):
        self.shares = np.array([(0.4, 0.4, 0.2, 0.0), shares])
        self.moves, self.rises, self.is_rate = (0.0, move), np.array(rises), is_rate

    def mean_loss(self, side, group, x):
        base = np.array([0.05, 0.1, 0.3, 0.4])[group] + 0.2 * expit(2 * x)
        return base + side * self.rises[group]

    def table(self, rng, side, rows, cluster_size=1):
        """In a cluster, rows share their group and a part of their luck."""
        person = np.arange(rows) // cluster_size
        group = rng.choice(4, rows, p=self.shares[side])[person]
        x = rng.normal(self.moves[side], 1, rows)
        luck = np.where(rng.random(rows) < 0.6, rng.random(rows)[person], rng.random(rows))
        mean = self.mean_loss(side, group, x)
        loss = (luck < mean) * 1.0 if self.is_rate else -mean * np.log(luck)
        noise = {f"noise{i}": rng.random(rows) for i in range(3)}
        columns = {"group": pl.Series(list("abcd")).gather(group), "x": x, **noise, "loss": loss}
        return pl.DataFrame(
            columns | ({"person": person + side * rows} if cluster_size > 1 else {})
        )

    def tables(self, seed, rows, cluster_size=1):
        rng = np.random.default_rng(seed)
        return [self.table(rng, side, rows, cluster_size) for side in (0, 1)]

    def parts(self):
        """By integration over a grid, from the definitions in docs/guides/shift.md."""
        group, x = np.meshgrid(np.arange(4), np.linspace(-8, 8, 8001))
        p, q = (self.shares[s][group] * np.exp(-((x - self.moves[s]) ** 2) / 2) for s in (0, 1))
        p, q = p / p.sum(), q / q.sum()
        before, after = (self.mean_loss(side, group, x) for side in (0, 1))
        seen = q <= 10 * p
        shared = p * q / np.maximum(p + q, 1e-300) * seen
        concept = (q * seen).sum() * (shared * (after - before)).sum() / shared.sum()
        unseen = (q * ~seen * (after - (p * before).sum())).sum()
        gap = (q * after - p * before).sum()
        return {"mix": gap - concept - unseen, "concept": concept, "unseen": unseen}


KNOWN = {
    "mix": Known((0.2, 0.3, 0.5, 0), 0.5),
    "concept": Known(rises=(0.15, 0, 0, 0)),
    "all three": Known((0.2, 0.3, 0.35, 0.15), 0.4, (0.15, 0, 0.05, 0)),
    "a far move": Known(move=1.5, rises=(0.05, 0.05, 0.05, 0)),
    "all three, skewed losses": Known((0.2, 0.3, 0.35, 0.15), 0.4, (0.15, 0, 0.05, 0), False),
}
