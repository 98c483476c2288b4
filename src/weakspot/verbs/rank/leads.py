"""Find the items of a benchmark that look broken. These are rules of thumb, and no tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.special import stdtrit

from weakspot.arrays import Floats, Mask
from weakspot.io.eval_logs import EvalLog
from weakspot.io.missing import GAPS
from weakspot.io.table import Table
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.item_columns import comparable, key_columns, question_columns
from weakspot.outcomes.matching import Matched
from weakspot.verbs.rank.result import Benchmark, ItemLead
from weakspot.verbs.rank.standings import Standings
from weakspot.wording import WARNING, counted, listed, shortened

_FEWEST_BETTER, _MOST_BETTER = 3, 10
_AGREEING = 0.75
_FEWEST_FOR_A_PATTERN = 6
_PATTERN_LEVEL = 0.005
_MOST_FAILED_BY_ALL = 0.1
"""Where more of the items are beyond every model, that only shows a hard benchmark."""
_MANY_DUPLICATES = 0.05
_LONGEST_QUESTION = 300
_NO_ANSWER = sorted({"", "[invalid]", *(gap.lower() for gap in GAPS)})


@dataclass(frozen=True)
class Leads:
    matched: Matched
    table: Table
    """A row for each item."""
    standings: Standings
    shows_questions: bool

    def found(self, notes: list[str]) -> tuple[tuple[ItemLead, ...], Benchmark]:
        unchecked, losses = list[str](), self.standings.sample.losses
        against_key = list(self._against_key(unchecked))
        patterns = (*self._weaker_do_better(unchecked), *self._none_right())
        known = {one.id for one in against_key}
        duplicates = list(self._duplicates(unchecked))
        if len(duplicates) > _MANY_DUPLICATES * len(self.matched.ids):
            if self.standings.sample.clusters is None:
                notes.append(
                    f"{WARNING}an earlier question is repeated in "
                    f"{counted(len(duplicates), 'item')}. Each copy counts as new evidence, so the "
                    "ranges of possible ranks may be too narrow. Remove the copies, or set the "
                    f"cluster option to {self._questions[0]!r}."
                )
        benchmark = Benchmark(
            alike=(np.ptp(losses, axis=0) == 0).sum(),
            all_right=(losses == 0).all(axis=0).sum() if self._is_graded else None,
            all_wrong=(losses == 1).all(axis=0).sum() if self._is_graded else None,
            unchecked=tuple(unchecked),
        )
        items = (*against_key, *(one for one in patterns if one.id not in known), *duplicates)
        return items, benchmark

    @property
    def _first(self) -> Dataset:
        return self.matched.models[0].dataset

    @property
    def _is_graded(self) -> bool:
        """Whether each answer is right or wrong."""
        metric = self.standings.scored.metric
        return metric.is_rate and metric.range == (0, 1)

    @cached_property
    def _losses(self) -> Floats:
        """Of every item, also those that some models lack. No answer is not a wrong one."""
        scored = self.standings.scored
        return np.where(scored.unanswered, np.nan, scored.losses)

    @cached_property
    def _questions(self) -> list[str]:
        return question_columns(self._first)

    @cached_property
    def _keys(self) -> pl.Series | None:
        return next((self.table.frame[name] for name in key_columns(self._first)), None)

    def _answers(self, model: int) -> pl.Series | None:
        dataset = self.matched.models[model].dataset
        column = dataset.prediction
        if column is None and isinstance(dataset.table, EvalLog):
            column = dataset.table.frame["answer"]
        return None if column is None or not column.count() else self.matched.by_item(model, column)

    def _against_key(self, unchecked: list[str]) -> Iterator[ItemLead]:
        order = np.argsort(self.standings.sample.means, kind="stable")
        better = order[: np.clip(len(order) // 2, _FEWEST_BETTER, _MOST_BETTER)].tolist()
        answers = [own for model in better if (own := self._answers(model)) is not None]
        if len(answers) < max(len(better), _FEWEST_BETTER) or not self._is_graded:
            unchecked.append(
                "The check for a wrong answer that the best models share was skipped. It needs at "
                "least three models, with their answers in the prediction option, and a metric "
                "that marks each answer right or wrong."
            )
            return
        texts = pl.concat(comparable(one).alias("") for one in answers)
        is_void = texts.is_in(_NO_ANSWER)
        if self._keys is not None:
            is_void &= ~texts.is_in(comparable(self._keys).implode())
        codes = texts.rank("dense").fill_null(0).to_numpy() * ~is_void.fill_null(True).to_numpy()
        losses = self._losses[better]
        wrong = np.where(losses > 0.5, codes.reshape(losses.shape), 0)
        backing = np.array([((wrong == own) & (own > 0)).sum(axis=0) for own in wrong])
        agreeing, asked = backing.max(axis=0), (~np.isnan(losses)).sum(axis=0)
        items = np.flatnonzero((agreeing >= _FEWEST_BETTER) & (agreeing >= _AGREEING * asked))
        failing = np.nanmean(self._losses[:, items], axis=0)
        strongest = np.lexsort((-failing, -agreeing[items], asked[items] - agreeing[items]))
        for item in items[strongest].tolist():
            answer = answers[int(backing[:, item].argmax())][item]
            who = "All" if agreeing[item] == asked[item] else f"{agreeing[item]} of the"
            why = f"{who} {asked[item]} best models that answered chose {listed([answer])}"
            if self._keys is not None:
                why += f", but the answer key says {listed([self._keys[item]])}"
            yield self._lead(item, reason="agree_against_key", why=f"{why}.", answer=str(answer))

    def _weaker_do_better(self, unchecked: list[str]) -> Iterator[ItemLead]:
        means = self.standings.sample.means[:, None]
        if len(means) < _FEWEST_FOR_A_PATTERN or not self.standings.beats.any():
            unchecked.append(
                "The check for items on which weaker models do better was skipped. It needs at "
                "least six models that are not all tied."
            )
            return
        known: Mask = ~np.isnan(self._losses)
        count = known.sum(axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            here = np.where(known, self._losses - np.nansum(self._losses, axis=0) / count, 0)
            overall = known * (means - (known * means).sum(axis=0) / count)
            spreads = np.square(here).sum(axis=0) * np.square(overall).sum(axis=0)
            correlation = (here * overall).sum(axis=0) / np.sqrt(spreads)
            freedom = np.arange(len(means) + 1) - 2
            t = stdtrit(freedom, _PATTERN_LEVEL)
            is_odd = correlation < (t / np.sqrt(freedom + t**2))[count]
        items = np.flatnonzero(is_odd & (count >= _FEWEST_FOR_A_PATTERN))
        for item in items[np.argsort(correlation[items], kind="stable")].tolist():
            why = (
                "The correlation between the models' results on this item and their overall "
                f"results is {correlation[item]:.2f}."
            )
            yield self._lead(item, reason="weaker_do_better", why=why)

    def _none_right(self) -> Iterator[ItemLead]:
        """Without the answers, it is the main sign of a wrong key."""
        count = (~np.isnan(self._losses)).sum(axis=0)
        is_failed = (count >= _FEWEST_FOR_A_PATTERN) & ((self._losses == 1).sum(axis=0) == count)
        if self._is_graded and self._answers(0) is None and is_failed.mean() <= _MOST_FAILED_BY_ALL:
            for item in np.flatnonzero(is_failed).tolist():
                why = f"None of the {count[item]} models that answered got it right."
                yield self._lead(item, reason="none_right", why=why)

    def _duplicates(self, unchecked: list[str]) -> Iterator[ItemLead]:
        if not self._questions:
            unchecked.append(
                "The check for duplicate questions was skipped. To run it, name the column of "
                "questions with the text option."
            )
            return
        parts = [comparable(self.table.frame[name]) for name in self._questions]
        keys = None if self._keys is None else comparable(self._keys)
        if keys is not None and isinstance(self._first.table, EvalLog):
            parts.append(keys)  # A log's question may lack its options.
        frame = pl.DataFrame({str(at): part for at, part in enumerate(parts)})
        earliest = pl.first("item").over(frame.columns)
        copies = (
            frame.with_row_index("item")
            .filter(pl.col("0") != "")
            .select("item", earliest=earliest)
            .filter(pl.col("item") != pl.col("earliest"))
            .rows()
        )
        differs = [keys is not None and keys[item] != keys[other] for item, other in copies]
        for at in np.argsort(np.logical_not(differs), kind="stable"):
            item, other = copies[at]
            twin = self._id(other)
            other_key = ", but has a different answer key" * differs[at]
            why = f"It repeats item {listed([twin])}{other_key}."
            yield self._lead(item, reason="duplicate", why=why, duplicate_of=twin)

    def _id(self, item: int) -> int | str:
        value = self.matched.ids[item]
        return value if isinstance(value, int) else str(value)

    def _lead(self, item: int, **fields: Any) -> ItemLead:
        key = None if self._keys is None else self._keys[item]
        question = None
        if self._questions and self.shows_questions:
            question = self.table.frame[self._questions[0]][item]
        return ItemLead(
            id=self._id(item),
            question=None if question is None else shortened(str(question), _LONGEST_QUESTION),
            key=None if key is None else str(key.to_list() if isinstance(key, pl.Series) else key),
            **fields,
        )
