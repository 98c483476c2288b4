"""The `rank` function."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from weakspot.errors import DataError
from weakspot.io.fingerprint import mixed_with, row_keys
from weakspot.io.table import Table
from weakspot.options.declaration import takes
from weakspot.options.values import names
from weakspot.outcomes.dependence.verdict import Dependence
from weakspot.outcomes.grouping import Members, partition
from weakspot.outcomes.matching import Matched
from weakspot.records.base import Guarantee
from weakspot.report.result import Run
from weakspot.report.run_record import describe_run
from weakspot.verbs.rank import view
from weakspot.verbs.rank.inputs import matched_models
from weakspot.verbs.rank.item_losses import ItemLosses, item_losses
from weakspot.verbs.rank.leads import Leads
from weakspot.verbs.rank.options import RankOptions
from weakspot.verbs.rank.result import RankResult
from weakspot.verbs.rank.standings import Standings, group_rankings
from weakspot.wording import DEPENDS_ON_UNANSWERED, counted, joined, listed

_MOST_GROUPS = 250


class RankReport(RankResult):
    """The result of `rank`. Print it to read the report, or read its fields."""

    _document = view.document


@takes(RankOptions)
def rank(options: RankOptions) -> RankReport:
    """Rank several models on the same test items, and say which of them are tied.

    Each model gets a range of possible ranks, because another sample of items could give another
    order. With the default `alpha`, the chance is about 95% or more that every model's true rank
    is in its range. This assumes that the items, or their clusters, are a random sample of the
    task. The result also lists items that may be faulty, such as those with a wrong answer key.

    Example:
        >>> import weakspot
        >>> table = {"old": [1, 0, 0, 0] * 50, "new": [1, 1, 1, 0] * 50, "rival": [1, 1, 0, 1] * 50}
        >>> report = weakspot.rank(table, quality=["old", "new", "rival"])
        >>> [(model.name, model.best_rank, model.worst_rank) for model in report.models]
        [('new', 1, 2), ('rival', 1, 2), ('old', 3, 3)]
    """
    matched, alpha, seed = matched_models(options), options.alpha, options.seed
    notes, table = list(matched.notes), matched.item_table()
    scored = item_losses(matched, options.metric, notes)
    standings = Standings.of(matched.names, scored, np.arange(len(matched.ids)), alpha, seed)
    groups = _groups(table, names(options.by, "by"), scored, notes)
    items, benchmark = Leads(matched, table, standings, options.examples).found(notes)
    dependent = _dependence(matched, table, standings, options)
    sample = standings.sample
    guarantee: Guarantee = "approximate" if sample.clusters is None else "clustered"
    return RankReport(
        n=sample.size,
        metric=scored.metric.name,
        measure=scored.metric.measure,
        alpha=alpha,
        guarantee="none" if dependent else guarantee,
        models=standings.models(alpha),
        pairs=tuple(standings.pairs()),
        groups=group_rankings(standings, groups, alpha, seed),
        items=items,
        benchmark=benchmark,
        notes=tuple(dict.fromkeys([*_on_unanswered(standings), *notes, *dependent])),
        run=_run(matched, table, scored, options),
    )


def _groups(
    table: Table, by: tuple[str, ...], scored: ItemLosses, notes: list[str]
) -> list[Members]:
    if not by:
        return []
    for name in by:
        if table.column(name, "by").dtype.is_nested():
            raise DataError(
                f"The by option names {name!r}, which holds lists. Name a column with one value "
                "for each item."
            )
    groups = list(partition(table, by, np.arange(table.frame.height)))
    if len(groups) > _MOST_GROUPS:
        raise DataError(
            f"Grouping by {listed(by)} would make {counted(len(groups), 'group')}, and at most "
            f"{_MOST_GROUPS} can be ranked. Group by fewer columns, or by one with fewer values."
        )
    compared = scored.compared(scored.losses)
    if small := [one.name for one in groups if compared[one.rows].sum() < 2]:
        notes.append(
            f"The models were not ranked within {listed(small)}, because fewer than two items "
            "there have a result for every model."
        )
    return [one for one in groups if one.name not in small]


def _dependence(
    matched: Matched, table: Table, standings: Standings, options: RankOptions
) -> list[str]:
    """Warns of copied items, and of those that share a passage which is not their `cluster`."""
    first, scored = matched.models[0].dataset, standings.scored
    if first.cluster is not None:
        return []
    leader, second = scored.losses[np.argsort(standings.sample.means, kind="stable")[:2]]
    unset: dict[str, Any] = dict.fromkeys(("label", "prediction", "loss", "quality", "weight"))
    items = replace(first, table=table, scores=(), **unset)
    found = Dependence.of(items, [leader - second, leader], row_keys(table))
    return found.apart_from(names(options.by, "by")).warnings


def _on_unanswered(standings: Standings) -> Iterator[str]:
    """Warns only if they decide which models could be first. The report lists the other ties."""
    without, with_them = standings.comparisons.beats(), standings.beats_if_wrong
    if (without.any(axis=0) == standings.beats.any(axis=0)).all():
        return
    withdrawn = without & ~with_them & ~standings.beats.any(axis=0)
    reversed_pairs = withdrawn & with_them.T
    ahead, behind = np.argwhere(reversed_pairs if reversed_pairs.any() else withdrawn)[0]
    otherwise = "it is worse" if reversed_pairs.any() else "that is not confirmed"
    yield (
        f"{DEPENDS_ON_UNANSWERED} If the unanswered items are left out, "
        f"{standings.names[ahead]!r} is better than {standings.names[behind]!r}, but if they count "
        f"as wrong, {otherwise}. So the two are reported as tied."
    )


def _run(matched: Matched, table: Table, scored: ItemLosses, options: RankOptions) -> Run:
    sources = list(dict.fromkeys(one.dataset.table.name for one in matched.models))
    name = joined(sources) if len(sources) <= 3 else counted(len(sources), "file")
    keys = mixed_with(row_keys(table), np.nan_to_num(scored.losses, nan=-1.0))
    recorded = options.recorded | {"metric": scored.metric.name}
    return describe_run(replace(table, name=name), keys, recorded)
