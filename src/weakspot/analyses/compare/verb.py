"""The `compare` function."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from weakspot.analyses.compare.baseline import options_of, reserving
from weakspot.analyses.compare.hand_over import handed_over, handed_over_unseen
from weakspot.analyses.compare.paired import Differences
from weakspot.analyses.compare.regressions import Regressions, find_regressions, rows_in
from weakspot.analyses.compare.study import Pair, detectable_regressions, paired_losses
from weakspot.analyses.evidence import measure_of, p_value
from weakspot.analyses.options import SearchOptions, whole_number
from weakspot.analyses.provenance import describe_run
from weakspot.analyses.suspects import GiveAway, give_aways, repeated_id_warnings
from weakspot.errors import OptionError
from weakspot.metrics.losses import with_predictions
from weakspot.results.base import Estimate
from weakspot.results.compare import Comparison, HandOver, Regression
from weakspot.rules.grid import cell_rule
from weakspot.rules.rule import Rule
from weakspot.rules.tree import Node, any_of
from weakspot.rules.weights import Focus, Weights
from weakspot.search.binning import Binned, bin_columns
from weakspot.search.counting import Slice
from weakspot.search.selection import Discovery
from weakspot.tables.fingerprint import row_keys
from weakspot.tables.reader import Data
from weakspot.tables.roles import Column, Names, Roles, load_dataset
from weakspot.tables.table import Table
from weakspot.wording import counted


def compare(
    data: Data,
    *,
    baseline: Column = None,
    label: Column = None,
    prediction: Column = None,
    score: Column = None,
    threshold: float | None = None,
    positive: object = None,
    model: object = None,
    loss: Column = None,
    quality: Column = None,
    cluster: Column = None,
    join: Data = None,
    id: str | None = None,
    features: Names = None,
    ignore: Names = None,
    text: Names = None,
    header: Names = None,
    types: Mapping[str, str] | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    sheet: str | None = None,
    metric: str | None = None,
    hand_over: bool = False,
    alpha: float = 0.05,
    depth: int = 3,
    top: int = 10,
    min_size: int = 20,
    max_size: int | None = None,
    must_include: Names = (),
    min_gap: float | None = None,
    seed: int = 0,
) -> Comparison:
    """Test a new model against a baseline on the same rows, and find where it is worse.

    With probability at least 1 - `alpha`, the new model has a higher expected loss than the
    baseline in every finding, however many rules were searched. That assumes independent rows (or
    clusters) that neither model was trained on.

    Args:
        data: A path, or a pandas, Polars or Arrow table.
        baseline: The old model's column, of the same role as the new one's (`prediction`,
            `score`, `loss` or `quality`). Also an array, a model, or people's decisions.
        hand_over: The baseline is people's decisions: say which cases to hand to them, and what
            model and people score together on rows that did not choose those cases.
        min_gap: The least regression that matters, in the metric's unit.
        seed: Chooses the folds of `hand_over`. Findings do not depend on it.

    The other arguments are those of `audit`.

    Raises:
        WeakspotError: The data or an option cannot be used.
    """
    roles = Roles.among(locals())
    options = SearchOptions.checked(
        alpha=alpha,
        depth=depth,
        top=top,
        min_size=min_size,
        max_size=max_size,
        must_include=must_include,
        min_gap=min_gap,
    )
    seed = whole_number(seed, "seed", 0)
    dataset = load_dataset(data, reserving(roles, [baseline]))
    roles = dataset.roles
    dataset = with_predictions(dataset, roles, data)
    new, old = paired_losses(dataset, roles, baseline, metric, data)
    keys = row_keys(dataset.table)
    recorded = {"baseline": baseline, **options_of(roles), "metric": new.metric.name}
    recorded |= {**asdict(options), "hand_over": bool(hand_over) or None, "seed": seed}
    common: dict[str, Any] = {
        "metric": new.metric.name,
        "measure": measure_of(new.metric),
        "alpha": options.alpha,
        "run": describe_run(dataset.table, keys, recorded),
    }
    notes = [*dataset.table.notes, *new.notes]
    if not new.counted.any():
        notes.append(f"Warning: there are no {new.metric.counts}, so the metric is undefined.")
        return Comparison(**common, **_UNDEFINED, notes=tuple(notes))

    suspects = {one.column: one for side in (old, new) for one in give_aways(dataset, side, keys)}
    notes += [*repeated_id_warnings(dataset), *(one.note for one in suspects.values())]
    dropped = {one.column for one in suspects.values() if one.is_dropped}
    table = dataset.table.where(new.counted)
    binned = bin_columns(table, [n for n in dataset.features if n not in dropped], dataset.texts)
    pair = Pair.of(dataset, new, old, notes)
    differences, level = pair.differences, options.alpha / 2
    weights = _weights(table, binned, options)
    search = partial(find_regressions, weights=weights, options=options)
    regressions = search(differences, binned.codes)
    notes += [*binned.notes, *regressions.notes, *_obstacles(differences, binned, options)]
    if regressions.stopped_early:
        notes.append(f"There are more findings than the {options.top} shown; `top` sets how many.")

    describer = _Describer(pair, binned, options.alpha, list(suspects.values()))
    plan = None
    if hand_over:
        order = np.lexsort((pair.old, pair.new, keys[new.counted]))
        unseen = handed_over_unseen(differences, binned.codes, search, order, seed)
        plan = describer.hand_over(regressions, unseen)
    gap = differences.gap(level)
    return Comparison(
        **common,
        n=len(pair.new),
        overall=pair.mean(pair.new, level),
        baseline=pair.mean(pair.old, level),
        gap=gap,
        p_value=p_value(differences.log_p),
        verdict="worse" if gap.low > 0 else "better" if gap.high < 0 else "undecided",
        **_changes(differences.values),
        findings=tuple(map(describer.finding, regressions.found)),
        widespread=regressions.is_widespread,
        hand_over=plan,
        guarantee=differences.guarantee,
        searched=tuple(dict.fromkeys(axis.term.column for axis in binned.axes)),
        detectable=detectable_regressions(differences, weights, options),
        notes=tuple(notes),
    )


_UNDEFINED: dict[str, Any] = {
    **dict.fromkeys(("overall", "baseline", "gap", "p_value", "hand_over")),
    **dict.fromkeys(("n", "worse_rows", "better_rows"), 0),
    **dict.fromkeys(("findings", "searched", "detectable"), ()),
    "verdict": "undecided",
    "widespread": False,
    "guarantee": "exact",
}


@dataclass(frozen=True)
class _Describer:
    pair: Pair
    binned: Binned
    alpha: float
    suspects: Sequence[GiveAway]

    def finding(self, found: Discovery) -> Regression:
        pair, rows = self.pair, rows_in(found, self.binned.codes)
        rule, level = Rule(self._node(found.part)), self.alpha * found.weight
        return Regression(
            rule=rule,
            n=found.contrast.inside.rows,
            inside=pair.mean(pair.new, level, rows),
            baseline=pair.mean(pair.old, level, rows),
            gap=pair.differences.where(rows).gap(level),
            p_adjusted=p_value(found.log_p_adjusted),
            **_changes(pair.differences.values[rows]),
            within=Rule(self._node(found.parent.part)) if found.parent else None,
            also_described_as=tuple(Rule(self._node(alias)) for alias in found.aliases),
            caution=next((one.note for one in self.suspects if one.column in rule.columns), None),
        )

    def hand_over(self, regressions: Regressions, unseen: NDArray[np.bool_]) -> HandOver:
        pair, level = self.pair, self.alpha / 2
        handed = handed_over(regressions, self.binned.codes, len(unseen))
        is_some = bool(handed.any() and not handed.all())
        parts = [self._node(found.part) for found in regressions.found if found.parent is None]
        routed = [np.where(to_people, pair.old, pair.new) for to_people in (unseen, handed)]
        reach = pair.differences.scale.span / 2

        def gap_to(alone: NDArray[np.float64]) -> Estimate:
            return _spanning(
                *(Differences(r - alone, pair.clusters, reach).gap(level) for r in routed)
            )

        return HandOver(
            cases="some" if is_some else "all" if handed.any() else "none",
            rule=Rule(any_of(parts)) if is_some else None,
            share=float(handed.mean()),
            combined=_spanning(*(pair.mean(losses, level) for losses in routed)),
            gap_to_model=gap_to(pair.new),
            gap_to_people=gap_to(pair.old),
        )

    def _node(self, part: Slice) -> Node:
        return cell_rule(part, self.binned.axes) if isinstance(part, tuple) else part


def _spanning(unseen: Estimate, seen: Estimate) -> Estimate:
    """The folds' rules are not quite the reported one, so their interval alone is too narrow."""
    low, high = min(unseen.low, seen.low), max(unseen.high, seen.high)
    return Estimate(value=unseen.value, low=low, high=high)


def _changes(differences: NDArray[np.float64]) -> dict[str, Any]:
    return {"worse_rows": int((differences > 0).sum()), "better_rows": int((differences < 0).sum())}


def _weights(table: Table, binned: Binned, options: SearchOptions) -> Weights:
    columns = [axis.term.column for axis in binned.axes]
    for column in options.must_include:
        if table.column(column, "must_include").name not in columns:
            raise OptionError(
                f"`must_include` names {column!r}, which is not searched. Name a feature that has "
                "no role, is not ignored, and has values to split."
            )
    required = frozenset(map(columns.index, options.must_include))
    return Weights(binned.axes, options.depth, [Focus(1.0, [1.0] * len(columns))], required)


def _obstacles(differences: Differences, binned: Binned, options: SearchOptions) -> list[str]:
    rows = len(differences.values)
    if not differences.values.any():
        return ["Warning: both have the same loss in every row. Check that `baseline` is right."]
    if not binned.axes:
        return ["Warning: there is no column to slice on, so only the overall test was made."]
    if rows < 2 * options.min_size:
        return [
            f"Warning: {counted(rows, 'row')} are too few for a subgroup and a rest of `min_size` "
            f"({options.min_size}), so only the overall test was made."
        ]
    return []
