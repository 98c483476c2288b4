"""How the labelled rows were drawn, and whether they look like a random sample."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import chdtrc

from weakspot.arrays import Floats, Mask
from weakspot.io.table import Table, is_text, kind_of
from weakspot.outcomes.grouping import Members
from weakspot.report.numbers import percent
from weakspot.report.rules import in_words
from weakspot.verbs.audit.api import audit
from weakspot.verbs.judge.means import Rows
from weakspot.wording import name_words, shortened

_FALSE_ALARMS = 0.01
_ABOUT_LABELS = ("label", "human", "annot", "review", "rated", "sampl", "gold", "check")


def labelled_shares(
    groups: Sequence[Members], is_labelled: Mask, notes: list[str]
) -> Floats | None:
    """Each row's chance of a label, if groups were sampled at different rates."""
    sizes = np.array([len(group.rows) for group in groups])
    labels = np.array([is_labelled[group.rows].sum() for group in groups])
    if len(groups) < 2 or labels.min() < 2 or labels.sum() == sizes.sum():
        return None
    usual = labels.sum() / sizes.sum()
    statistic = ((labels - usual * sizes) ** 2 / (sizes * usual * (1 - usual))).sum()
    if chdtrc(len(groups) - 1, statistic) > _FALSE_ALARMS:
        return None
    shares = np.ones(len(is_labelled))
    for group, share in zip(groups, labels / sizes, strict=True):
        shares[group.rows] = share
    notes.append(
        f"The share of labelled rows differs between groups, from {percent((labels / sizes).min())}"
        f" to {percent((labels / sizes).max())}. The labels were treated as a random sample within "
        "each group, and weighted to represent all rows."
    )
    return shares


def is_about_the_labels(column: pl.Series, is_labelled: Mask) -> bool:
    """Such as the rater's name or remarks, which only labelled rows have."""
    inside, outside = column.filter(is_labelled), column.filter(~is_labelled)
    if outside.is_empty() or column.dtype.is_nested():
        return False
    if not outside.count():
        return bool(inside.count())
    is_named_so = any(word.startswith(_ABOUT_LABELS) for word in name_words(column.name))
    return is_named_so and outside.n_unique() == 1 and not inside.eq(outside[0]).any()


def sampling_doubts(
    columns: Sequence[pl.Series], rows: Rows, is_labelled: Mask, shares: Floats | None, seed: int
) -> list[str]:
    """Warnings. For a random sample, the chance of any is at most 1%."""
    labelled = is_labelled[rows.at]
    frame = pl.DataFrame({own.name: own[rows.at] for column in columns for own in _traits(column)})
    if labelled.all() or not frame.width:
        return []
    excess = labelled - (0.0 if shares is None else shares[rows.at])
    clusters = rows.units if len(np.unique(rows.units)) < len(rows) else None
    found = [
        finding
        for loss in (excess, 1 - excess)
        for finding in audit(
            Table(frame),
            loss=loss,
            cluster=clusters,
            features=frame.columns,
            depth=1,
            top=1,
            min_size=5,
            alpha=_FALSE_ALARMS / 2,
            embed=False,
            examples=False,
            seed=seed,
        ).findings
    ]
    if not found:
        return []
    rule = min(found, key=lambda finding: finding.p_adjusted).rule
    inside = rule.mask(Table(frame))
    return [
        "Warning: the labelled rows do not look like a random sample. Where "
        f"{shortened(in_words(rule), 150)}, {percent(labelled[inside].mean())} of the rows are "
        f"labelled, compared with {percent(labelled[~inside].mean())} elsewhere. The true score "
        "and the agreement may be further off than their intervals suggest. If you drew the rows "
        "at random within groups, name that column in the by option. If you drew whole prompts, "
        "name their column in the cluster option. Otherwise, label a new, random sample."
    ]


def _traits(column: pl.Series) -> Iterator[pl.Series]:
    """A row's number says nothing of the row, and a text is known by its length."""
    if kind_of(column.dtype) == "other":
        return
    if is_text(column):
        yield column.str.len_chars().alias(f"the length of {column.name}")
    elif column.dtype.is_float() or column.dtype.is_temporal() or not column.is_unique().all():
        yield column


def order_notes(is_labelled: Mask) -> list[str]:
    places = np.flatnonzero(is_labelled)
    if is_labelled.all() or np.ptp(places) + 1 > len(places):
        return []
    return [
        f"The labelled rows form one block, from row {places[0] + 1:,} to row {places[-1] + 1:,}. "
        "They are a random sample only if the table's order is random."
    ]


def with_shares(labelled: Rows, shares: Floats | None) -> Rows:
    return (
        labelled
        if shares is None
        else replace(labelled, weights=labelled.weights / shares[labelled.at])
    )
