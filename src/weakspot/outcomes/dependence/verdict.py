"""Say how the rows depend on each other, and which `cluster` would allow for it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from weakspot.arrays import Floats
from weakspot.outcomes.dataset import Dataset
from weakspot.outcomes.dependence.repeats import Repeats
from weakspot.outcomes.dependence.sample import (
    DependenceSample,
    Keys,
    ValueSample,
    compared_columns,
    errors_in,
)
from weakspot.outcomes.dependence.spells import (
    Spells,
    as_times,
    differ_by_day_of_month,
    find_spells,
)
from weakspot.outcomes.evaluation import MetricEvaluator
from weakspot.outcomes.outcomes import has_fractions
from weakspot.outcomes.periods import period_and_column
from weakspot.records.base import Guarantee
from weakspot.wording import WARNING, counted, listed, name_words

_HARM = "Findings may be false, and intervals may be too narrow."
_NEARLY_ALL = 0.9
_FEW_DISTINCT_ROWS = 0.5
_MOST_LEVELS = 250
"""As many as the search tells apart."""
_ROWS_OF_ONE_OF_FEW_LEVELS = 10
_ROWS_OF_A_LEVEL = 20
_ROWS_OF_A_LEVEL_WITH_LIKE_ERRORS = 50


@dataclass(frozen=True)
class Dependence:
    dataset: Dataset
    sample: DependenceSample

    @classmethod
    def of(cls, dataset: Dataset, errors: Sequence[Floats], keys: Keys) -> "Dependence":
        """For a table in memory. If no errors are given, only the columns speak."""
        errors = errors or [np.zeros(len(keys))]
        return cls(dataset, DependenceSample.of(dataset, errors, keys))

    @classmethod
    def of_metric(cls, dataset: Dataset, evaluator: MetricEvaluator, keys: Keys) -> "Dependence":
        return cls.of(dataset, errors_in(evaluator.outcomes, evaluator.source), keys)

    def apart_from(self, columns: Collection[str]) -> "Dependence":
        kept = {name: one for name, one in self.sample.columns.items() if name not in columns}
        return Dependence(self.dataset, replace(self.sample, columns=kept))

    @cached_property
    def cases(self) -> Repeats:
        """The rows with equal inputs. Those within one cluster are allowed for already."""
        cases = self.sample.cases
        if self.dataset.cluster is not None:
            is_within = cases.ends[:, 0] == cases.ends[:, 1]
            scale = np.where(is_within, cases.rows, 1.0)[:, None, None]
            cases = replace(cases, sums=cases.sums / scale)
        return self._repeats(cases)

    @cached_property
    def has_copies(self) -> bool:
        if self._has_plain_copies or self.multiple > 1:
            return True
        return self._may_have_coarse_copies and self.cases.are_coarse_copies(self.sample.rows)

    @cached_property
    def multiple(self) -> int:
        """How often every row is there, where rows also meet by chance. Else 1."""
        return self.cases.multiple if self._may_have_coarse_copies else 1

    @cached_property
    def _has_plain_copies(self) -> bool:
        fine_grained = [name for name, one in self.columns.items() if one.is_fine_grained]
        return self.cases.are_copies(fine_grained, self.sample.rows)

    @property
    def _may_have_coarse_copies(self) -> bool:
        """The rows of one cluster or id may be alike without being copies."""
        has_id = any(one.is_named_id and one.ties_errors for one in self.columns.values())
        return self.dataset.cluster is None and not has_id and not self._has_plain_copies

    @property
    def _share_of_copied_cases(self) -> float:
        return 1 - 1 / self.multiple if self.multiple > 1 else self.cases.copied_share

    @property
    def copied_share(self) -> float:
        """About what share of the rows repeat an earlier one, in their inputs or in their `id`."""
        by_id = self.columns.get(self.dataset.roles.id or "")
        of_id = by_id.copied_share if by_id and self.dataset.cluster is None else 0.0
        return max(self._share_of_copied_cases * self.has_copies, of_id)

    @cached_property
    def columns(self) -> dict[str, Repeats]:
        """Those with repeated values, other than times."""
        found = ((name, one) for name, one in self.sample.columns.items() if one.has_repeats)
        return {name: self._repeats(one) for name, one in found if name not in self.times}

    @cached_property
    def times(self) -> dict[str, ValueSample]:
        found = ((name, as_times(one)) for name, one in self.sample.columns.items())
        return {name: one for name, one in found if one is not None}

    @cached_property
    def joined_on(self) -> Repeats | None:
        """The column that best tells which rows are copies of one another."""
        marks = [one for one in self._unclustered if one.mark_copies]
        return max(marks, key=_likeness_to_an_id, default=None)

    @cached_property
    def ids(self) -> list[Repeats]:
        """Of those without a telling name only one, since an id's attributes behave as it does."""
        outputs = self.dataset.role_columns - {self.dataset.roles.id}
        named = [one for one in self.columns.values() if one.is_named_id]
        if any(one.ties_errors for one in named):
            return named
        others = [one for one in self._unclustered if one.name not in outputs and one.is_id]
        others = [one for one in others if not one.is_named_id and self._can_be_cluster(one)]
        if self.cases.copied_share > _FEW_DISTINCT_ROWS:
            # There any number with many values stands for a kind of row, and so behaves like an id.
            others = [one for one in others if one.is_serial]
        finest = max((one.values for one in named), default=0)
        others = [one for one in others if one.ties_errors or one.values > finest]
        return [*named, *sorted(others, key=_likeness_to_an_id)[-1:]]

    @cached_property
    def tying_id(self) -> Repeats | None:
        tying = [one for one in self.ids if self.dataset.cluster is None and one.ties_errors]
        # As a cluster, a column with many gaps would make one huge cluster of them.
        full = [one for one in tying if one.rows >= _NEARLY_ALL * self.sample.rows]
        return max(full or tying, key=lambda one: round(one.design_effect, 6), default=None)

    @cached_property
    def spells(self) -> Spells | None:
        """Under a cluster that is no period, rows near in time may just share their cluster."""
        times = self.times
        if self.dataset.cluster is None:
            found = [find_spells(one) for one in times.values()]
        elif asked := period_and_column(self.dataset.table, self.dataset.roles.cluster):
            found = [find_spells(one, asked[0]) for name, one in times.items() if name == asked[1]]
        else:
            found = []
        best = max(filter(None, found), key=lambda one: round(one.z, 6), default=None)
        is_in_parts = best and best.column not in self.dataset.table.frame
        return replace(best, cluster=None) if best and is_in_parts else best

    @property
    def without_a_cluster(self) -> str | None:
        """The dependence that no column can allow for."""
        if self._has_many_copies:
            return None
        if self.joined_on and not self._can_be_cluster(self.joined_on):
            return f"Rows that share {self.joined_on.name!r} look like copies"
        if self.spells and not self.spells.cluster:
            return f"Errors come in bursts over time in {self.spells.column!r}"
        return None

    def _can_be_cluster(self, one: Repeats) -> bool:
        """Not so for scores that were taken out of a list."""
        dtype = self.dataset.table.frame.schema.get(one.name)
        return dtype is not None and not dtype.is_nested()

    @cached_property
    def cluster(self) -> tuple[str, str] | None:
        """What to try as `cluster`, and why. The name of an id is reason enough for that."""
        if self.joined_on and not self._has_many_copies:
            name = self.joined_on.name
            why = f"Rows that share {name!r} look like copies"
            return (name, why) if self._can_be_cluster(self.joined_on) else None
        if not self._has_many_copies and self.tying_id:
            name = self.tying_id.name
            if self.tying_id.may_be_a_feature:
                return name, f"Rows that share {name!r} have similar errors"
            return name, f"{name!r} looks like a repeated id"
        if not self._has_many_copies and self.spells and self.spells.cluster:
            return self.spells.cluster, f"Errors come in bursts over time in {self.spells.column!r}"
        named = [one for one in self._unclustered if one.is_named_id]
        if coarsest := min(named, key=lambda one: one.values, default=None):
            return coarsest.name, f"{coarsest.name!r} looks like a repeated id"
        return None

    @property
    def warnings(self) -> list[str]:
        return self.warnings_on("")

    def warnings_on(self, of_table: str, unsearched: Collection[str] = ()) -> list[str]:
        """Copies also pass for ids and for spells, so they are named alone."""
        units, causes = "rows", [*self._of_id(unsearched), *self._of_spells()]
        if self._has_many_copies or self.joined_on:
            causes = [self._of_copies()]
        elif self.dataset.cluster is not None:
            units = "clusters"
        return [f"{WARNING}the {units}{of_table} are not independent. {one}" for one in causes]

    def guarantee(self, if_independent: Guarantee) -> Guarantee:
        return "none" if self.warnings else if_independent

    def unsearched(self, required: Collection[str] = ()) -> list[str]:
        """A rule on an id says nothing about new rows. A few large shops or sites may stay."""
        if self.dataset.features_were_named:
            return []
        features = set(self.dataset.features) - set(required)
        return [one.name for one in self.ids if one.name in features and not _is_category(one)]

    def notes(self, required: Collection[str] = ()) -> list[str]:
        """For a search."""
        left_out = self.unsearched(required)
        warnings = [*self.warnings_on("", left_out), *self.hidden_by(left_out)]
        return [*warnings, *self._of_days_of_the_month(), *unsearched_notes(left_out)]

    def hidden_by(self, unsearched: Collection[str]) -> list[str]:
        """Warnings on the ids whose weak spots the search cannot find, unless another names it."""
        named = None if self._has_many_copies or self.joined_on else self.tying_id
        return [
            f"{WARNING}errors differ by {one.name!r}, which looks like a repeated id. "
            f"{_how_to_search(one)} To allow for the repeats instead, pass it with the cluster "
            "option."
            for one in self.ids
            if one.name in unsearched and one is not named and one.errors_differ
        ]

    def _of_days_of_the_month(self) -> list[str]:
        if self.warnings or self.dataset.cluster is not None:
            return []
        return [
            f"{WARNING}errors differ by the day of the month in {name!r}, which the search does "
            "not look at. To search it, add the day of the month as a column."
            for name, one in self.times.items()
            if name in self.dataset.features and differ_by_day_of_month(one)
        ]

    @property
    def _has_many_copies(self) -> bool:
        return self.has_copies and self.cases.can_matter

    @property
    def _unclustered(self) -> list[Repeats]:
        if self.dataset.cluster is not None:
            return []
        return [one for one in self.columns.values() if one.can_matter]

    def _repeats(self, sample: ValueSample) -> Repeats:
        return Repeats(sample.in_order(), self._compared)

    @cached_property
    def _compared(self) -> list[str]:
        return compared_columns(self.dataset)

    def _of_copies(self) -> str:
        marker, remedy = self.joined_on, "Remove the copies"
        if marker is not None and self._can_be_cluster(marker):
            remedy += f", or set the cluster option to {marker.name!r}"
        if self.multiple > 1:
            remedy = (
                f"Identical rows come in multiples of {self.multiple}, so keep one in every "
                f"{self.multiple}"
            )
        share, what = self._share_of_copied_cases, "are copies of other rows"
        if marker is not None and not self._has_many_copies:
            share = marker.copied_share
            what = f"have the same {marker.name!r} and the same error as another row"
        return (
            f"About {share:.0%} of them {what}, which often happens after a join. {_HARM} {remedy}."
        )

    def _of_id(self, unsearched: Collection[str]) -> Iterator[str]:
        if not (one := self.tying_id):
            return
        more = f" {_how_to_search(one)}" * (one.name in unsearched)
        if one.may_be_a_feature:
            yield (
                f"Rows that share {one.name!r} have similar errors, which happens if it is an id "
                f"or if a join has copied rows. {_HARM} Remove any copies, or set the cluster "
                f"option to {one.name!r}.{more}"
            )
        else:
            values = "about " * (one.sample.share < 1) + counted(one.values, "value")
            rows = counted(self.sample.table_rows or self.sample.rows, "row")
            yield (
                f"{one.name!r} looks like a repeated id ({values} in {rows}), and rows that share "
                f"it have similar errors. {_HARM} To allow for that, set the cluster option to "
                f"{one.name!r}.{more}"
            )

    def _of_spells(self) -> Iterator[str]:
        if spells := self.spells:
            remedy = (
                f"Set the cluster option to {spells.cluster!r}."
                if spells.cluster
                else (
                    f"Add a column that splits {spells.column!r} into about 30 long periods, and "
                    "pass it with the cluster option."
                )
            )
            if spells.column not in self.dataset.table.frame:
                remedy = (
                    "Combine these columns into one date column, and set the cluster option to a "
                    "period of it, such as 'week(date)'."
                )
            yield f"Errors come in bursts over time in {spells.column!r}. {_HARM} {remedy}"


def unsearched_notes(names: Sequence[str]) -> list[str]:
    note = f"Columns that behave like repeated ids were not searched: {listed(names)}."
    return [f"{note} To search them, list them in the features option."] if names else []


def _likeness_to_an_id(one: Repeats) -> tuple[bool, int, bool, float]:
    """Its name, then its values, and then how closely they are numbered."""
    values = one.sample.values
    is_whole = values.dtype != pl.String and not has_fractions(values)
    span = float(values[-1] - values[0]) if is_whole else 0.0
    return one.is_named_id, one.values, not has_fractions(values), -span


def _is_category(one: Repeats) -> bool:
    """Whether the search can tell its values apart, and they have enough rows to be named."""
    are_few = one.values <= _MOST_LEVELS
    is_by_level = one.sample.values.dtype == pl.String or (are_few and _ends_in_id(one))
    least = _ROWS_OF_ONE_OF_FEW_LEVELS if are_few else _ROWS_OF_A_LEVEL
    if one.ties_errors and (one.differ_throughout or not are_few):
        least = _ROWS_OF_A_LEVEL_WITH_LIKE_ERRORS
    return (is_by_level or one.may_be_a_feature) and bool(one.sample.rows.mean() >= least)


def _ends_in_id(one: Repeats) -> bool:
    return name_words(one.name)[-1:] == ["id"]


def _how_to_search(one: Repeats) -> str:
    is_skipped = one.sample.values.dtype != pl.String and one.values > _MOST_LEVELS
    more = " and set its type to category with the types option" * (is_skipped and _ends_in_id(one))
    return f"It was not searched. To find weak spots in it, list it in the features option{more}."
