"""Describe each confirmed rule for the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from weakspot.analyses.audit.budget import Placed
from weakspot.analyses.audit.diagnosis import Diagnostician
from weakspot.analyses.audit.profiles import profiles_of
from weakspot.analyses.audit.study import Study
from weakspot.analyses.evidence import p_value
from weakspot.results.audit import Examples, Finding, Source
from weakspot.rules.rule import Rule, rows_of
from weakspot.search.counting import Scope
from weakspot.search.selection import Discovery, Selector
from weakspot.search.snapping import snap
from weakspot.wording import shortened

_EXAMPLE_ROWS = 5
_EXAMPLE_COLUMNS = 9


@dataclass(frozen=True)
class Describer:
    study: Study
    selector: Selector
    placed: Sequence[Placed]
    example_order: NDArray[np.uint64] | None
    """A key for each row of the data set, to choose among equal losses; None for no examples."""

    def finding(self, found: Discovery) -> Finding:
        study, gauge, contrast = self.study, self.study.gauge, found.contrast
        node = self.selector.node(found.part)
        rule = Rule(node)
        level = study.options.alpha * found.weight
        inside, gap = gauge.mean(contrast.inside, level), gauge.gap(contrast, level, level)
        if study.table is study.dataset.table:
            rows = study.counter.rows(Scope((found.part,)))
        else:
            rows = np.flatnonzero(rows_of(node, study.dataset.table.frame))
        cell = (
            found.part if isinstance(found.part, tuple) else snap(node, study.axes, study.counter)
        )
        source, why = self._credit(found)
        is_count = gauge.scale.is_binary and (gauge.scale.least, gauge.scale.span) == (0, 1)
        leaks = [one for one in study.give_aways if one.column in rule.columns]
        aliases = dict.fromkeys(Rule(self.selector.node(alias)) for alias in found.aliases)
        return Finding(
            rule=rule,
            n=contrast.inside.rows,
            inside=inside,
            outside=gauge.mean(contrast.outside, level),
            gap=gap,
            p_adjusted=p_value(found.log_p_adjusted),
            source=source,
            why=why,
            diagnosis=self._diagnostician.diagnose(rows, inside.value, gap.value),
            within=Rule(self.selector.node(found.parent.part)) if found.parent else None,
            also_described_as=tuple(alias for alias in aliases if alias != rule),
            errors=round(contrast.inside.loss) if is_count else None,
            share_of_loss=self._share_of_loss(found),
            caution=leaks[0].note if leaks else None,
            profiles=profiles_of(cell or (), study.axes, study.counter, gauge),
            examples=self._examples(rows, rule),
        )

    @cached_property
    def _diagnostician(self) -> Diagnostician:
        return Diagnostician(self.study.losses)

    def _credit(self, found: Discovery) -> tuple[Source, str | None]:
        """The hypothesis that named the rule or nearly the same rows, or else its columns."""
        parts = (found.part, *found.aliases)
        by_rule = [one for part in parts for one in self.placed if one.part == part]
        axes = {position for position, _ in found.part} if isinstance(found.part, tuple) else None
        by_columns = [one for one in self.placed if axes and axes <= set(one.axes)]
        for one in (*by_rule, *sorted(by_columns, key=lambda one: len(one.axes))):
            if not one.hypothesis.seen or one.hypothesis.source == "user":
                return one.hypothesis.source, one.hypothesis.why
        return "search", None

    def _share_of_loss(self, found: Discovery) -> float | None:
        scale, inside, whole = self.study.gauge.scale, found.contrast.inside, self.study.everything
        if scale.least < 0:
            return None
        return scale.loss(inside.mean) * inside.rows / (scale.loss(whole.mean) * whole.rows)

    def _examples(self, rows: NDArray[np.intp], rule: Rule) -> Examples | None:
        if self.example_order is None:
            return None
        dataset, losses = self.study.dataset, self.study.losses.values
        rows = rows[~np.isnan(losses[rows])]
        if len(rows) > _EXAMPLE_ROWS:
            rows = rows[losses[rows] >= np.partition(losses[rows], -_EXAMPLE_ROWS)[-_EXAMPLE_ROWS]]
        worst = rows[np.lexsort((self.example_order[rows], -losses[rows]))[:_EXAMPLE_ROWS]]
        frame = dataset.table.frame
        outcomes = (dataset.label, dataset.prediction, dataset.loss, dataset.quality)
        wanted = [frame[name] for name in (*rule.columns, *dataset.texts)]
        wanted += [column for column in (*outcomes, *dataset.scores[:3]) if column is not None]
        wanted += [frame[axis.term.column] for axis in self.study.axes]
        media = self.study.media
        by_name = {column.name: column for column in wanted if column.name not in media.embeddings}
        shown = list(by_name.values())[:_EXAMPLE_COLUMNS]
        cells = [_texts(column.gather(worst)) for column in shown]
        names = tuple(column.name for column in shown)
        images = [name for name in (*rule.columns, *media.images) if name in media.images]
        return Examples(
            columns=names,
            rows=tuple(zip(*cells, strict=True)),
            outcomes=tuple(c.name for c in outcomes if c is not None and c.name in names),
            text=next((name for name in names if name in self.study.texts), None),
            thumbnails=_thumbnails(frame[images[0]].gather(worst)) if images else (),
        )


def _thumbnails(paths: pl.Series) -> tuple[str | None, ...]:
    from weakspot.features.images import thumbnail

    return tuple(map(thumbnail, paths))


def _texts(column: pl.Series) -> list[str | None]:
    pattern = "{:.6g}" if column.dtype.is_float() else "{}"
    return [None if v is None else shortened(pattern.format(v), 300) for v in column.to_list()]
