"""Search the labelled rows for subgroups in which the judge errs more."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions
from weakspot.io.table import Table
from weakspot.options.search import SearchOptions
from weakspot.outcomes.classes import MISSING, spelling
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.weights import unequal
from weakspot.records.findings import Diagnosis, Finding
from weakspot.report.numbers import number
from weakspot.verbs.audit.api import audit
from weakspot.verbs.judge.means import Rows
from weakspot.verbs.judge.options import JudgeOptions
from weakspot.verbs.judge.ratings import Ratings


@dataclass(frozen=True)
class Errors:
    findings: tuple[Finding, ...] = ()
    searched: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    dependence: tuple[str, ...] = ()
    """Warnings that the labelled rows are not independent."""


def is_rate(ratings: Ratings) -> bool:
    return ratings.human is not None and ratings.grades is None


def holds_verdicts(column: pl.Series, ratings: Ratings) -> bool:
    """Another rater's verdicts say where people disagree, and not what kind of row it is."""
    if column.dtype != pl.String or ratings.grades is not None or not column.count():
        return False
    verdicts = {name.casefold() for name in ratings.names} - {"yes", "no"}
    known = [
        value for value in column.unique().drop_nulls() if spelling(value).casefold() in verdicts
    ]
    return len(known) > 1 and column.is_in(known).sum() > 0.9 * column.count()


def find_errors(
    dataset: Dataset, features: list[str], ratings: Ratings, rows: Rows, options: JudgeOptions
) -> Errors:
    """`rows` are those in which the judge and people are compared."""
    texts = list(dataset.texts)
    if not features and not texts:
        return Errors()
    whole = dataset.table
    shown = [one.name for one in (dataset.label, dataset.prediction) if one is not None]
    shown = [name for name in shown if name in dataset.role_columns - {*features, *texts}]
    table = replace(whole, frame=whole.frame[[*features, *texts, *shown]][rows.at], notes=())
    search = SearchOptions.of(options)
    report = audit(
        table,
        loss=pl.Series("judge's error", _errors(ratings, rows.at)),
        cluster=None if dataset.cluster is None else dataset.cluster[rows.at],
        weight=None if unequal(rows.weights) is None else pl.Series("weight", rows.weights),
        features=features if dataset.features_were_named else None,
        ignore=shown,
        text=texts or None,
        embed=False,
        examples=options.examples,
        seed=options.seed,
        **{name: getattr(search, name) for name in search.declared()},
    )
    dependence = tuple(note for note in report.notes if " are not independent." in note)
    # The clusters and the weights have been described for all rows.
    said = re.compile(r"clusters|effective sample size")
    others = (note for note in report.notes if not said.search(note))
    return Errors(
        tuple(_diagnosed(found, table, ratings, rows.at) for found in report.findings),
        report.searched if len(rows) >= 2 * search.min_size else (),
        tuple(note for note in others if note not in dependence),
        dependence,
    )


def _errors(ratings: Ratings, at: Positions) -> Floats:
    if ratings.human is not None and ratings.judge is not None and is_rate(ratings):
        return np.asarray(ratings.human[at] != ratings.judge[at], np.float64)
    human, judge = ratings.scores.human[at], ratings.scores.judge[at]
    farthest = np.maximum(human - human.min(), human.max() - human)
    return np.where(np.isnan(judge), farthest, np.abs(judge - human))


def _diagnosed(found: Finding, table: Table, ratings: Ratings, at: Positions) -> Finding:
    inside = at[found.rule.mask(table)]
    if ratings.human is not None and ratings.judge is not None and is_rate(ratings):
        pairs = zip(ratings.human[inside].tolist(), ratings.judge[inside].tolist(), strict=True)
        errors = Counter(pair for pair in pairs if pair[0] != pair[1])
        (human, judge), count = min(errors.items(), key=lambda item: (-item[1], item[0]))
        said = "gives no verdict" if judge == MISSING else f"says {ratings.names[judge]!r}"
        summary = (
            f"In {count:,} of these {errors.total():,} errors, the judge {said} where people say "
            f"{ratings.names[human]!r}."
        )
        return found.model_copy(
            update={"diagnosis": Diagnosis(summary=summary, driver="confusion")}
        )
    both = inside[~np.isnan(ratings.scores.judge[inside])]
    summary = "The judge gave no rating for these rows."
    if len(both):
        judged, people = (
            number(s[both].mean()) for s in (ratings.scores.judge, ratings.scores.human)
        )
        scale = "" if ratings.is_same_scale else " (converted to the human scale)"
        summary = f"Here the judge gives {judged} on average{scale}, and people give {people}."
    return found.model_copy(update={"diagnosis": Diagnosis(summary=summary)})
