"""The worst few rows of a finding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from weakspot.arrays import Floats, Positions, where_true
from weakspot.io.fingerprint import reseeded
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.losses import Scored
from weakspot.records.base import Examples
from weakspot.search.media import Media
from weakspot.wording import plain_number, shortened

_ROWS = 5
_COLUMNS = 9


@dataclass(frozen=True)
class ExamplePicker:
    searched: Sequence[str]
    media: Media
    seed: int
    """Chooses among equal losses."""

    def pick(self, scored: Scored, rows: Positions, own: Sequence[str], losses: Floats) -> Examples:
        """`own` are the rule's columns, and `losses` say how bad each row is."""
        rows = where_true(rows, scored.counted[rows])
        if len(rows) > _ROWS:
            own_losses = losses[rows]
            is_worst = own_losses == own_losses.max()
            if np.count_nonzero(is_worst) < _ROWS:
                is_worst = own_losses >= np.partition(own_losses, -_ROWS)[-_ROWS]
            rows = rows[is_worst]
        order = reseeded(scored.keys[rows], self.seed)
        if len(rows) > _ROWS and np.ptp(losses[rows]) == 0:
            first = np.argpartition(order, _ROWS)[:_ROWS]
            rows, order = rows[first], order[first]
        worst, dataset = rows[np.lexsort((order, -losses[rows]))[:_ROWS]], scored.dataset
        shown = self._shown(dataset, own)
        names = tuple(column.name for column in shown)
        return Examples(
            columns=names,
            rows=tuple(zip(*(_texts(column[worst]) for column in shown), strict=True)),
            outcomes=tuple(column.name for column in _outcomes(dataset) if column.name in names),
            text=next((name for name in names if name in dataset.free_texts), None),
            thumbnails=self._thumbnails(dataset, worst, own),
        )

    def _thumbnails(
        self, dataset: Dataset, rows: Positions, own: Sequence[str]
    ) -> tuple[str | None, ...]:
        if not (
            images := [name for name in (*own, *self.media.images) if name in self.media.images]
        ):
            return ()
        from weakspot.models.images import thumbnail

        return tuple(map(thumbnail, dataset.table.frame[images[0]].gather(rows)))

    def _shown(self, dataset: Dataset, own: Sequence[str]) -> list[pl.Series]:
        frame = dataset.table.frame
        wanted = [frame[name] for name in (*own, *dataset.texts)]
        wanted += [*_outcomes(dataset), *dataset.scores[:3], *(frame[n] for n in self.searched)]
        by_name = {one.name: one for one in wanted if one.name not in self.media.embeddings}
        return list(by_name.values())[:_COLUMNS]


def _outcomes(dataset: Dataset) -> list[pl.Series]:
    columns = (dataset.label, dataset.prediction, dataset.loss, dataset.quality)
    return [column for column in columns if column is not None]


def _texts(column: pl.Series) -> list[str | None]:
    def text(value: Any) -> str:
        return plain_number(value).replace(",", "") if column.dtype.is_float() else str(value)

    return [None if v is None else shortened(text(v), 300) for v in column.to_list()]
